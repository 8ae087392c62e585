"""`/dagflow remember`: proposes a team rule as a pull request, so that what the bot learns is reviewed like code."""

import re

from bot.data import clip, digest
from bot.git import drafts
from bot.github.snapshot import PullRequestSnapshot
from bot.github.transport import GitHubError
from bot.pull_request.policy import default_branch_of
from bot.pull_request.repository import PullRequestRepository
from bot.review.render.escaping import block, code, inline
from bot.review.rules import FOLDER
from bot.rounds.commands import IssuedCommand
from bot.rounds.state import Response


def propose_rule(snapshot: PullRequestSnapshot, repository: PullRequestRepository, signal: IssuedCommand) -> Response:
    """The same comment always gives the same branch and commit, so doing it twice makes one pull request."""
    if not (text := signal.command.text):
        return signal.reply("Say what to remember: `/dagflow remember TEXT`.")
    change, api = repository.change, snapshot.api
    name = "-".join([*re.findall("[a-z0-9]+", text.lower()[:60])[:5], digest(text)[:6]])
    path, branch = f"{FOLDER}{name}.md", f"dagflow/rule-{name}"
    if path in change.tip.entries:
        return signal.reply(f"That is a rule already: {code(path)}.")
    title = f"Add a review rule: {clip(text, 50)}"
    draft = drafts.with_files(change.git, change.commits.tip, {path: (drafts.FILE, f"{text}\n".encode())})
    commit = drafts.finished(change.git, draft, change.commits.tip, f"{title}\n\nRequested-by: {signal.by}", signal.at)
    body = f"{code(signal.by)} asked for this rule in #{api.address.number}.\n\n{block(text)}"
    try:
        if not (number := api.open_pull_from(branch)):
            # The branch may be left from an attempt that was cut short.
            refusal = None if repository.has_branch(branch) else repository.push(commit, branch, expected="")
            if refusal:
                raise GitHubError(refusal)
            number = api.open_pull(branch, default_branch_of(snapshot.pull), title, body)
    except GitHubError as error:
        by_hand = f"To add the rule yourself, put this in {code(path)}:\n\n{block(text)}"
        return signal.reply(f"No pull request was opened: {inline(str(error))}\n\n{by_hand}")
    return signal.reply(f"Proposed as #{number}. The rule applies once that is merged.")

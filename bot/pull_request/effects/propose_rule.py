"""Opens a pull request that adds a team rule, for `/dagflow remember`. So a rule is reviewed like code."""

import re

from bot.data import clip, digest
from bot.git import drafts
from bot.github.transport import GitHubError
from bot.pull_request.context import JobContext
from bot.pull_request.policy import default_branch_of
from bot.review.render.escaping import block, code, inline
from bot.review.rules import FOLDER
from bot.rounds import published
from bot.rounds.commands.issued import IssuedCommand


def propose_rule(context: JobContext, issued: IssuedCommand) -> None:
    published.queue_reply(context.state, issued.reply(_open_pull_request(context, issued)))


def _open_pull_request(context: JobContext, issued: IssuedCommand) -> str:
    """Opens the pull request, and returns the reply. One text always gives one branch, so a retry doubles nothing."""
    snapshot, repository, text = context.snapshot, context.repository, issued.command.text
    change, api = repository.change, snapshot.api
    name = "-".join([*re.findall("[a-z0-9]+", text.lower()[:60])[:5], digest(text)[:6]])
    path, branch = f"{FOLDER}{name}.md", f"dagflow/rule-{name}"
    if path in change.tip.entries:
        return f"That is a rule already: {code(path)}."
    title = f"Add a review rule: {clip(text, 50)}"
    draft = drafts.with_files(change.git, change.commits.tip, {path: (drafts.FILE, f"{text}\n".encode())})
    commit = drafts.squash(change.git, draft, change.commits.tip, f"{title}\n\nRequested-by: {issued.by}", issued.at)
    body = f"{code(issued.by)} asked for this rule in #{api.address.number}.\n\n{block(text)}"
    try:
        if not (number := api.open_pull_from(branch)):
            # The branch may be left from an attempt that was interrupted.
            refusal = None if repository.has_branch(branch) else repository.push(commit, branch, expected="")
            if refusal:
                raise GitHubError(refusal)
            number = api.open_pull(branch, default_branch_of(snapshot.pull), title, body)
    except GitHubError as error:
        by_hand = f"To add the rule yourself, put this in {code(path)}:\n\n{block(text)}"
        return f"No pull request was opened: {inline(str(error))}\n\n{by_hand}"
    return f"Proposed as #{number}. The rule applies once that is merged."

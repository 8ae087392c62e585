"""Finds the withdrawn findings that later code has made true.

Each round verifies a withdrawn finding again. But a verifier made the mistake once, so its word alone is not enough:
the code that it quotes, or the code that refuted the finding, must have changed since the withdrawal.
"""

from collections.abc import Iterable, Iterator

from bot.git.tree import Tree, Unreadable
from bot.pull_request.repository import PullRequestRepository
from bot.review.findings import Commits, Evidence, Finding, at_least
from bot.review.report import Report
from bot.rounds.findings import without_rewordings
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Withdrawal

_LINES_AROUND = 2


def true_again(state: ReviewState, report: Report, repository: PullRequestRepository) -> Iterator[Finding]:
    report = without_rewordings(state, report)  # The fault may have come back in other words.
    for finding in (*report.verified, *report.would_block):
        if withdrawal := state.withdrawals.get(finding.id):
            is_graver = not at_least(withdrawal.severity, finding.severity)
            if is_graver or finding.proof or _has_changed(finding, withdrawal, repository):
                yield finding


def _has_changed(finding: Finding, withdrawal: Withdrawal, repository: PullRequestRepository) -> bool:
    change = repository.change
    repository.fetch_earlier(Commits(base=withdrawal.sha, head=withdrawal.sha))
    if change.git.maybe("cat-file", "-e", withdrawal.sha) is None:
        return True
    then = Tree(change.git, withdrawal.sha, change.mask)
    quotes = [*finding.evidence, *(finding.verification.evidence if finding.verification else [])]
    return not (_are_in(then, quotes, change.head) and _are_in(change.head, withdrawal.evidence, then))


def _are_in(other: Tree, quotes: Iterable[Evidence], tree: Tree) -> bool:
    """Says whether the function around each quote from `tree`, or else the lines around it, is also in `other`."""
    for quote in (quote for quote in quotes if quote.side == "head"):
        if tree.entries.get(quote.path) == other.entries.get(quote.path):
            continue
        try:
            source, text = tree.source(quote.path), other.source(quote.path).text
        except Unreadable:
            return False
        start, end = quote.line, quote.line + quote.quote.count("\n")
        if functions := source.functions_at(start):
            start, end = functions[-1].start, max(end, functions[-1].end)
        else:
            start, end = start - _LINES_AROUND, end + _LINES_AROUND
        if "\n".join(source.between(start, end)) not in text:
            return False
    return True

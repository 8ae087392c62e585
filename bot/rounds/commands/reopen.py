"""`/dagflow reopen`."""

from bot.review.render.escaping import code
from bot.rounds import findings
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Reopening, ReviewRequest
from bot.rounds.stored.work import Response


def reopen(state: ReviewState, issued: IssuedCommand) -> Response:
    name, reason = issued.finding_and_text
    closed = findings.closed_by_people(state)
    if not name or name not in closed:
        known = ", ".join(map(code, list(closed)[:20]))
        problem = f"{code(name)} is not a dismissed finding." if name else "Name the finding: `/dagflow reopen ID`."
        return issued.reply(f"{problem} {f'These can be reopened: {known}.' if known else 'None is dismissed.'}")
    tracked = state.findings.get(name)
    # No round checks a dismissed finding, so the code may have been fixed since.
    is_checked = tracked and tracked.finding.verification and tracked.sha == closed[name].sha == state.head
    is_overruled = name in state.withdrawals or (name in state.reopenings and state.reopenings[name].undid_a_withdrawal)
    state.reopenings[name] = Reopening(**dict(issued.action(state, reason)), undid_a_withdrawal=is_overruled)
    findings.reopen(state, name)
    if is_checked or state.ended:
        return issued.react()
    if not state.current:
        return issued.reply(f"{code(name)} is reopened. The next round checks it again.")
    state.request = state.request or ReviewRequest(**dict(issued.action(state)))
    text = f"{code(name)} is reopened. It had not been checked on this commit, so a round was requested."
    return issued.reply(text, then="status")


def restore(state: ReviewState, issued: IssuedCommand) -> None:
    """Undoes a dismissal in a rebuilt state. A round follows in any case."""
    if name := issued.finding_and_text[0]:
        findings.reopen(state, name)

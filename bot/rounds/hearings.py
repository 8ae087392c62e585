"""Decides which objections are heard, and withdraws a finding only on the word of verifiers."""

from collections.abc import Iterable, Sequence

from bot.data import clip
from bot.review.findings import Finding, Verdict
from bot.review.render.escaping import code, inline
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Withdrawal
from bot.rounds.stored.work import Response

_MAX_QUOTES = 4


def why_not_heard(state: ReviewState, finding: Finding) -> str | None:
    """Says why an objection to an open finding goes to no verifier, if it does not."""
    if finding.is_from_an_analyzer:
        return "A check that uses no model found this in the code, so an objection cannot withdraw it."
    if finding.proof or state.findings[finding.id].had_proof:
        return "A test reproduced this, so an objection cannot withdraw it."
    if (reopening := state.reopenings.get(finding.id)) and reopening.undid_a_withdrawal:
        return f"{code(reopening.by)} reopened it after a withdrawal, so an objection cannot withdraw it again."
    if state.ended:
        return f"This pull request is {state.ended}, so its findings stay as they are."
    if not (state.current and state.current.result):
        return "The latest commit has not been reviewed yet. Its review checks this finding again."
    if state.thresholds.is_serious(finding) and state.hearings.get(finding.id) == state.head:
        return (
            f"An objection was already checked at {code(state.head[:7])}, and a blocker gets one hearing for each "
            "commit. The next review reads this thread."
        )
    return None


def verifiers_needed(state: ReviewState, finding: Finding) -> int:
    return 2 if state.thresholds.is_serious(finding) else 1


def record_hearing(state: ReviewState, finding: Finding, issued: IssuedCommand, verdicts: Sequence[Verdict]) -> bool:
    """Records a hearing that ran to its end, and says whether the finding is withdrawn."""
    if state.thresholds.is_serious(finding):
        state.hearings[finding.id] = state.head
    if len(verdicts) < verifiers_needed(state, finding) or any(each.status != "refuted" for each in verdicts):
        return False
    quotes = {(each.path, each.line): each for verdict in verdicts for each in verdict.evidence}
    state.withdrawals[finding.id] = Withdrawal(
        **dict(issued.action(state, clip(verdicts[0].reason, 300))),
        severity=finding.severity,
        evidence=[each.model_copy(update={"quote": each.quote[:200]}) for each in quotes.values()][:_MAX_QUOTES],
    )
    state.findings[finding.id].anchor = None
    return True


def restore_hearings(state: ReviewState, names: Iterable[str], head: str) -> None:
    """Tells a rebuilt state which findings have had their hearing on this commit."""
    state.hearings.update(dict.fromkeys(names, head))


def reinstate(state: ReviewState, finding: Finding, thread: int | None) -> None:
    """Opens a withdrawn finding again, because later code has made it true, and says so in its thread."""
    del state.withdrawals[finding.id]
    if thread:
        reason = inline(finding.verification.reason) if finding.verification else ""
        text = f"**Open again** at {code(state.head[:7])}: the withdrawal no longer holds. {reason}"
        state.outbox.append(Response(comment=thread, thread=thread, text=text, part=f"-{state.head[:7]}"))

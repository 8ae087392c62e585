"""Records the progress of the workflows that people start with `/dagflow run` and `/dagflow fix`."""

from collections.abc import Sequence
from typing import Literal

from bot.data import Json
from bot.engine.feedback import Feedback, latest
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import ReviewRequest
from bot.rounds.stored.work import Gate, RequestedRun, Response

_KEPT_PATCH_CHARS = 6_000
_WORKFLOWS_WITH_FEEDBACK = 3


def begin_attempt(requested: RequestedRun) -> None:
    requested.attempts += 1


def cancel_attempt(requested: RequestedRun) -> None:
    requested.attempts -= 1


def record_findings(requested: RequestedRun, ids: list[str]) -> None:
    """Records the findings that it works on, so that it has the same ones when it runs again after a gate."""
    requested.findings = ids


def record_push(requested: RequestedRun, commit: str, refusal: str | None = None) -> None:
    """Records the commit that is about to be pushed, or why GitHub refused it."""
    requested.commit, requested.refusal = commit, refusal


def end_attempt(requested: RequestedRun, open_gates: list[Gate]) -> None:
    requested.gates, requested.is_due, requested.attempts = open_gates, False, 0


def add_feedback(state: ReviewState, requested: RequestedRun, new: Feedback) -> None:
    """Keeps feedback for the workflow's next run. It shares a comment with the rest, so only one patch is kept."""
    earlier = [each.shortened(0) for each in state.feedback.pop(requested.workflow, [])]
    state.feedback[requested.workflow] = latest([*earlier, new.shortened(_KEPT_PATCH_CHARS)])
    state.feedback = dict(list(state.feedback.items())[-_WORKFLOWS_WITH_FEEDBACK:])


def forget_feedback(state: ReviewState, requested: RequestedRun) -> None:
    state.feedback.pop(requested.workflow, None)


def is_rejected(state: ReviewState, requested: RequestedRun) -> bool:
    """Says whether every gate at which it waited has been rejected."""
    decisions = [state.decision_on(gate.id) for gate in requested.gates]
    return bool(decisions) and all(decision and not decision.approved for decision in decisions)


def reply(
    state: ReviewState,
    requested: RequestedRun,
    text: str,
    suggestions: Sequence[Json] = (),
    then: Literal["status"] | None = None,
) -> None:
    """Queues a reply to the comment that started or last approved it."""
    requested.replies += 1
    state.outbox.append(
        Response(
            comment=requested.answer_to,
            thread=requested.thread,
            text=text,
            then=then,
            suggestions=list(suggestions),
            part=f".{requested.workflow}.{requested.replies}",
        )
    )


def finish(state: ReviewState, requested: RequestedRun, text: str, suggestions: Sequence[Json] = ()) -> None:
    state.requested_runs.remove(requested)
    reply(state, requested, text, suggestions)


def end_all(state: ReviewState, new_head: str) -> None:
    """Ends every requested run, because the pull request has changed. One of them may have pushed the new head."""
    for requested in state.requested_runs:
        if requested.commit == new_head:
            forget_feedback(state, requested)
            reply(state, requested, f"Pushed {new_head[:7]}.", then="status")
            # A push with the Action's token starts no job, so the round that checks the fix is requested here.
            approval = requested.approval or state.decisions[-1]
            state.request = ReviewRequest(by=approval.by, at=approval.at, sha=new_head, admits=True)
        elif requested.is_due:
            reply(state, requested, "The pull request changed meanwhile, so nothing was done. Ask again.")
    state.requested_runs = []

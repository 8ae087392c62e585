"""Folds a finished review into a loop, whether that is a pull request or a local objective."""

from functools import partial

from bot.data import Json
from bot.engine.budget import DAY_IS_SPENT
from bot.engine.events import Status
from bot.engine.state import RunState
from bot.review.claims.grounding import restated
from bot.review.findings import SECRET_SCAN, Commits, Finding
from bot.review.report import Report
from bot.review.reuse.claims import landmark_of
from bot.rounds.findings import reconcile, to_carry, without_rewordings, without_tracked
from bot.rounds.state import ReviewState, Round, TrackedFinding
from bot.runs.job import Job
from bot.spec.model import is_transform


def history_of(loop: ReviewState) -> dict[str, Json]:
    """Gives what a round must know of earlier ones, as fields of its `Setup`."""
    return {"earlier": to_carry(loop), "last_read": loop.last_read}


def fold_review(job: Job, state: RunState, report: Report, loop: ReviewState, current: Round) -> list[TrackedFinding]:
    """Gives the findings that are new."""
    assert job.context
    change, tasks = job.context.change, list(state.tasks.values())
    verified = [restated(change, f, f.verification.evidence if f.verification else []) for f in report.verified]
    report = without_rewordings(loop, report.model_copy(update={"verified": verified}))
    analyses = [task.output for task in tasks if is_transform(task.node, "analyze") and task.status is Status.COMPLETED]

    def was_analyzed(finding: Finding) -> bool:
        missed = "unscanned" if finding.source == SECRET_SCAN else "unchecked"
        # If its file is gone, the fault may have moved to any file that was missed.
        is_there = finding.path in change.head.entries
        return any(finding.path not in each.get(missed, []) if is_there else not each.get(missed) for each in analyses)

    new = reconcile(loop, report, was_analyzed=was_analyzed, landmark=partial(landmark_of, job.context))
    current.result, current.file_counts, current.goes_on = without_tracked(loop, report), report.file_counts, False
    current.stopped_by_rejection = any(task.status is Status.REJECTED for task in state.nodes)
    # A file that can never be read is the change's fault, and money that ran out is no fault at all.
    failed = [task for task in tasks if task.status is Status.FAILED and not task.is_optional]
    if not failed and not state.open_gates:
        loop.last_read = Commits(base=report.base, head=report.head, uncopied=change.commits.uncopied)
    if not failed or report.over_budget or any(DAY_IS_SPENT in str(task.reason) for task in failed):
        loop.failure_streak = 0
    return new

"""Turns a finished review into the result that `bot.rounds` records."""

from functools import partial

from bot.engine.budget import DAY_IS_SPENT
from bot.engine.events import Status
from bot.engine.state import RunState
from bot.review.claims.grounding import restated
from bot.review.context import ReviewContext
from bot.review.findings import SECRET_SCAN, Commits, Finding
from bot.review.report import Report
from bot.review.reuse.claims import landmark_of
from bot.rounds.results import RoundResult
from bot.spec.model import is_transform


def round_result(context: ReviewContext, run: RunState, report: Report) -> RoundResult:
    change, tasks = context.change, list(run.tasks.values())
    verified = [restated(change, f, f.verification.evidence if f.verification else []) for f in report.verified]
    analyses = [task.output for task in tasks if is_transform(task.node, "analyze") and task.status is Status.COMPLETED]

    def was_analyzed(finding: Finding) -> bool:
        missed = "unscanned" if finding.source == SECRET_SCAN else "unchecked"
        # If its file is gone, the fault may have moved to any file that was missed.
        is_there = finding.path in change.head.entries
        return any(finding.path not in each.get(missed, []) if is_there else not each.get(missed) for each in analyses)

    failed = [task for task in tasks if task.status is Status.FAILED and not task.is_optional]
    lacked_money = report.over_budget or any(DAY_IS_SPENT in str(task.reason) for task in failed)
    read = Commits(base=report.base, head=report.head, uncopied=change.commits.uncopied)
    return RoundResult(
        report.model_copy(update={"verified": verified}),
        was_analyzed,
        partial(landmark_of, context),
        read=None if failed or run.open_gates else read,
        has_failed=bool(failed) and not lacked_money,
        is_waiting=bool(run.open_gates) or any(task.status is Status.NEEDS_RECOVERY for task in run.nodes),
        was_rejected=any(task.status is Status.REJECTED for task in tasks),
    )

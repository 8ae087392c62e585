"""Runs one round of review on a pull request, and has its result recorded."""

import math
from dataclasses import replace

from bot.data import digest
from bot.github import inline
from bot.pull_request.context import JobContext
from bot.pull_request.discussion import said_about_findings
from bot.pull_request.early_blockers import EarlyBlockers
from bot.pull_request.gates import open_gates
from bot.pull_request.repository import HeadMoved
from bot.pull_request.runs import ChargedRun, prepare
from bot.pull_request.withdrawn import true_again
from bot.review.context import ReviewContext
from bot.review.files.chunks import size_of
from bot.review.report import Report
from bot.rounds import hearings, published, schedule
from bot.rounds.results import RoundResult, record_and_report, record_needs, record_result
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Round

_USD_FOR_A_MILLION_CHARS = 5
"""A generous guess at the cost of a review, for a round that read nothing."""


def run_round(context: JobContext, current: Round) -> None:
    state, snapshot, publisher, cache = context.state, context.snapshot, context.publisher, context.cache()
    prepared = prepare(context, context.review_workflow, current.allowance - current.spent, {}, is_round=True)
    prepared.answers_key = digest(current.number, current.head, prepared.workflow.to_json()["nodes"])
    assert prepared.context
    prepared.context.external = replace(prepared.context.external, said=said_about_findings(context))
    results: list[RoundResult] = []

    def reinstated(target: ReviewState, result: RoundResult) -> ReviewState:
        for finding in list(true_again(target, result.report, context.repository)):
            thread = snapshot.threads.get(finding.id)
            hearings.reinstate(target, finding, thread.id if thread else None)
        return target

    def record_review(result: RoundResult) -> Report:
        """Makes the journal's report from a copy. The state itself changes only if the head is still the same."""
        results.append(result)
        return record_and_report(reinstated(state.model_copy(deep=True), result), result)

    def save(copy: ReviewState, progress: str) -> None:
        publisher.save(copy, progress, early.shown)

    early = EarlyBlockers(state)
    charged = ChargedRun(context, current, lambda: publisher.begin_round(state), save, record_review, early)
    run = charged.execute(prepared, cache)
    schedule.count_free_round(state, current, run.usage.calls)
    snapshot.refresh()
    if (snapshot.pull.head.sha, snapshot.pull.base.ref) != (state.head, state.target):
        raise HeadMoved
    (result,) = results
    new = record_result(reinstated(state, result), result)

    published.withhold_minor_comments(state)
    unposted = published.due_for_a_comment(state, new)
    published.place_comments(unposted, inline.anchors(context.repository.change, [each.finding for each in unposted]))
    more_usd = context.settings.capped(_cost_of_the_rest(prepared.context, result.report))
    record_needs(state, open_gates(state, run), more_usd, prepared.workflow.limits.max_usd)
    if result.report.complete:
        cache.drop_unused()


def _cost_of_the_rest(review: ReviewContext, report: Report) -> int:
    """Estimates how many more dollars a review needs, if its money ran out."""

    def chars(status: str) -> int:
        return sum(size_of(review.patch(file.path)) for file in report.files if file.status == status)

    if not report.over_budget:
        return 0
    rate = max(1.5 * report.usage.usd / chars("reviewed") if chars("reviewed") else 0, _USD_FOR_A_MILLION_CHARS / 1e6)
    return math.ceil(rate * chars("unreviewed") + 0.25 * len(report.uncertain) + 0.5)

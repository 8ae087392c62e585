"""Folds a round's findings into those of earlier rounds. None closes unless something checked it and found it gone."""

from collections.abc import Callable, Iterator

from bot.data import Json
from bot.engine.verdicts import SEVERITIES
from bot.review.claims.carry_forward import DISMISSAL
from bot.review.claims.deduplicate import GROUNDING
from bot.review.findings import Claim, Earlier, Finding, at_least
from bot.review.report import Report
from bot.rounds.state import ReviewState, SeverityRise, TrackedFinding


def to_carry(loop: ReviewState) -> list[Earlier]:
    """Gives the findings that the next round must know of. A fixed one is among them if its return would block."""
    return [
        Earlier(
            finding=finding,
            landmark=tracked.landmark,
            dismissed=loop.is_dismissed(finding),
            fixed=loop.status_of(tracked) == "fixed",
            sha=tracked.sha,
        )
        for tracked in loop.findings.values()
        for finding in [tracked.finding]
        if loop.status_of(tracked) != "fixed"
        or (at_least(finding.severity, loop.block_on) and not finding.is_from_an_analyzer)
    ]


def without_rewordings(loop: ReviewState, report: Report) -> Report:
    """Joins each finding to the earlier one that it may repeat, unless it is graver or surer than that one."""
    by_id = {finding.id: finding for finding in (*report.verified, *report.uncertain)}
    refuted = _refuted_by_a_verifier(report)

    def joined(findings: list[Finding]) -> Iterator[Finding]:
        for finding in findings:
            tracked = loop.findings.get(finding.may_repeat or "")
            known = tracked and by_id.get(tracked.finding.id, tracked.finding)
            if not tracked or not known or not at_least(known.severity, finding.severity):
                yield finding
            elif known.id in refuted:  # The fault is still there, in other words. It keeps its thread.
                yield finding.model_copy(update={"id": known.id, "may_repeat": None})
            elif loop.status_of(tracked) not in ("open", "dismissed") and known not in report.verified:
                yield finding

    return report.model_copy(
        update={"verified": list(joined(report.verified)), "uncertain": list(joined(report.uncertain))}
    )


def reconcile(
    loop: ReviewState, report: Report, *, was_analyzed: Callable[[Finding], bool], landmark: Callable[[Claim], Json]
) -> list[TrackedFinding]:
    """Updates the loop's findings, and gives those that are verified for the first time.

    `was_analyzed` says whether the analyzer that made an earlier finding has checked its file again, in full.
    """
    known = {tracked.finding.id for tracked in loop.findings.values() if not _is_unverified(tracked)}
    still_open = {tracked.finding.id for tracked in loop.those("open") if report.blocks(tracked.finding)}
    # A doubt does not take away what was verified. One that would block is kept until something settles it.
    doubts = [finding for finding in report.would_block if finding.id not in still_open]
    for finding in (*report.verified, *doubts):
        tracked = loop.findings.setdefault(finding.id, TrackedFinding(finding=finding, sha=report.head))
        if not at_least(tracked.finding.severity, finding.severity):
            tracked.raised = SeverityRise(was=tracked.finding.severity)
        tracked.finding, tracked.sha, tracked.fixed_in = finding, report.head, None
        tracked.landmark = landmark(finding)
        if (dismissal := loop.dismissals.get(finding.id)) and not dismissal.severity:
            loop.dismissals[finding.id] = dismissal.model_copy(update={"severity": finding.severity})
    _close_what_is_gone(loop, report, was_analyzed)
    ranked = sorted(
        loop.findings.values(), key=lambda each: (not each.finding.proof, -SEVERITIES.index(each.finding.severity))
    )
    loop.findings = {each.finding.id: each for each in ranked}
    return [loop.findings[finding.id] for finding in report.verified if finding.id not in known]


def _is_unverified(tracked: TrackedFinding) -> bool:
    verification = tracked.finding.verification
    return verification is not None and verification.status == "uncertain" and not tracked.thread_shows


def _refuted_by_a_verifier(report: Report) -> set[str]:
    return {f.id for f in report.refuted if f.verification and f.verification.by not in (GROUNDING, DISMISSAL)}


def _close_what_is_gone(loop: ReviewState, report: Report, was_analyzed: Callable[[Finding], bool]) -> None:
    reported = {finding.id for finding in (*report.verified, *report.uncertain)}
    refuted = _refuted_by_a_verifier(report)
    for tracked in (*loop.those("open"), *loop.those("uncertain")):
        finding = tracked.finding
        is_gone = finding.id in refuted or (finding.is_from_an_analyzer and was_analyzed(finding))
        if is_gone and finding.id not in reported:
            tracked.fixed_in, tracked.anchor = report.head, None
            if _is_unverified(tracked):  # It was never known to be a fault, so it is not shown as fixed.
                del loop.findings[finding.id]


def without_tracked(loop: ReviewState, report: Report) -> Report:
    """Gives what is left of a report once the loop holds its findings."""
    shown = {name for name, tracked in loop.findings.items() if not tracked.fixed_in} | loop.dismissals.keys()
    rest = {
        "uncertain": [finding for finding in report.uncertain if finding.id not in shown],
        "refuted": [finding for finding in report.refuted if finding.id not in loop.findings],
    }
    return report.model_copy(update={"verified": [], **rest})

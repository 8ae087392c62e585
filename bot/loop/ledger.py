"""Folds a round's findings into those of earlier rounds. None closes unless something checked it and found it gone."""

from collections.abc import Callable, Container

from bot.data import Json
from bot.engine.verdicts import SEVERITIES
from bot.loop.state import Loop, Tracked
from bot.review.admission import GROUNDING
from bot.review.carrying import DISMISSAL
from bot.review.findings import Claim, Earlier, Finding
from bot.review.report import Report


def to_carry(loop: Loop) -> list[Earlier]:
    """An analyzer's findings are not carried: it runs on everything in each round anyway."""
    return [
        Earlier(finding=tracked.finding, landmark=tracked.landmark, dismissed=loop.is_dismissed(tracked.finding))
        for tracked in loop.findings.values()
        if not tracked.fixed_in and not _is_analyzers(tracked.finding)
    ]


def reconcile(
    loop: Loop, report: Report, *, unanalyzed: Container[str], landmark: Callable[[Claim], Json]
) -> list[Tracked]:
    """Updates the loop's findings, and gives those that are new. The analyzers did not see the files `unanalyzed`."""
    verified = {finding.id for finding in report.verified}
    # An analyzer names a finding after its line, so editing the line without fixing it would make it a new one.
    strays = [t.finding for t in loop.those("open") if _is_analyzers(t.finding) and t.finding.id not in verified]
    new, seen = [], set()
    for finding in report.verified:
        if finding.id not in loop.findings and (old := next((s for s in strays if _is_same(s, finding)), None)):
            strays.remove(old)
            finding = finding.model_copy(update={"id": old.id})
        seen.add(finding.id)
        if tracked := loop.findings.get(finding.id):
            tracked.finding, tracked.sha, tracked.fixed_in = finding, report.head, None
        else:
            tracked = loop.findings[finding.id] = Tracked(finding=finding, sha=report.head)
            new.append(tracked)
        tracked.landmark = landmark(finding)
        if (dismissal := loop.dismissals.get(finding.id)) and not dismissal.severity:
            loop.dismissals[finding.id] = dismissal.model_copy(update={"severity": finding.severity})
    _close_what_is_gone(loop, report, seen, unanalyzed)
    ranked = sorted(
        loop.findings.values(), key=lambda each: (not each.finding.proof, -SEVERITIES.index(each.finding.severity))
    )
    loop.findings = {each.finding.id: each for each in ranked}
    return new


def _close_what_is_gone(loop: Loop, report: Report, seen: set[str], unanalyzed: Container[str]) -> None:
    refuted = {f.id for f in report.refuted if f.verification and f.verification.by not in (GROUNDING, DISMISSAL)}
    for tracked in loop.those("open"):
        finding = tracked.finding
        gone = finding.path not in unanalyzed if _is_analyzers(finding) else finding.id in refuted
        if gone and finding.id not in seen:
            tracked.fixed_in, tracked.anchor = report.head, None


def without_tracked(loop: Loop, report: Report) -> Report:
    """What is left of a report for the round to keep."""
    shown = {name for name, tracked in loop.findings.items() if not tracked.fixed_in} | loop.dismissals.keys()
    rest = {
        "uncertain": [finding for finding in report.uncertain if finding.id not in shown],
        "refuted": [finding for finding in report.refuted if finding.id not in loop.findings],
    }
    return report.model_copy(update={"verified": [], **rest})


def _is_same(old: Finding, finding: Finding) -> bool:
    return (old.source, old.path, old.title) == (finding.source, finding.path, finding.title)


def _is_analyzers(finding: Finding) -> bool:
    return finding.source.startswith("analyzer:")

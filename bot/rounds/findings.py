"""Tracks findings across rounds. One closes only if a check finds the fault gone, or a person dismisses it."""

from collections.abc import Callable, Iterable, Iterator

from bot.data import Json
from bot.engine.verdicts import SEVERITIES
from bot.review.claims.carry_forward import DISMISSAL
from bot.review.claims.deduplicate import GROUNDING
from bot.review.findings import Claim, Earlier, Finding, at_least
from bot.review.report import Report
from bot.review.selection import Selection
from bot.rounds.joined import with_blockers_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Dismissal, UserAction
from bot.rounds.stored.tracked import SeverityRise, TrackedFinding


def to_carry(state: ReviewState, selection: Selection) -> list[Earlier]:
    """Returns the findings that the next round must know of. A fixed one is among them if its return would block."""
    every = [
        each
        for tracked in state.findings.values()
        if selection.concerns(tracked.finding)
        for each in _with_its_blockers(state, tracked)
        if not each.fixed or (state.thresholds.is_serious(each.finding) and not each.finding.is_from_an_analyzer)
    ]
    # A new claim may have the id of a fixed one. If it was joined, both are stored, and the open one counts.
    by_id = dict[str, Earlier]()
    for each in every:
        if each.finding.id not in by_id or by_id[each.finding.id].fixed:
            by_id[each.finding.id] = each
    return list(by_id.values())


def _with_its_blockers(state: ReviewState, tracked: TrackedFinding) -> Iterator[Earlier]:
    """Yields a finding, and then the blockers that are joined to it, unless its dismissal covers them."""
    finding, status = tracked.finding, state.status_of(tracked)
    yield Earlier(
        finding=finding,
        landmark=tracked.landmark,
        dismissed=status == "dismissed",
        fixed=status == "fixed",
        withdrawn=status == "withdrawn",
        accepted=state.current is not None and finding.id in state.current.accepted,
        sha=tracked.sha,
    )
    for blocker in finding.joined_blockers if status != "dismissed" else ():
        yield Earlier(finding=blocker, landmark=None, dismissed=False, fixed=status == "fixed", sha=tracked.sha)


def without_rewordings(state: ReviewState, report: Report) -> Report:
    """Joins each finding to the earlier one that it may repeat, unless it is more severe or more certain."""
    by_id = {finding.id: finding for finding in (*report.verified, *report.uncertain)}
    refuted, taken = refuted_by_a_verifier(report), set[str]()

    def joined(findings: list[Finding]) -> Iterator[Finding]:
        for finding in findings:
            tracked = state.findings.get(finding.may_repeat or "")
            known = tracked and by_id.get(tracked.finding.id, tracked.finding)
            if not tracked or not known or known.id in taken or not at_least(known.severity, finding.severity):
                yield finding
            elif known.id in refuted:  # The fault is still there, in other words. It keeps its thread.
                taken.add(known.id)
                yield finding.model_copy(update={"id": known.id, "may_repeat": None})
            elif state.status_of(tracked) not in ("open", "dismissed") and known not in report.verified:
                yield finding

    return report.model_copy(
        update={"verified": list(joined(report.verified)), "uncertain": list(joined(report.uncertain))}
    )


def reconcile(
    state: ReviewState, report: Report, *, was_analyzed: Callable[[Finding], bool], landmark: Callable[[Claim], Json]
) -> list[TrackedFinding]:
    """Updates the tracked findings, and returns those that are verified for the first time."""
    known = {tracked.finding.id for tracked in state.findings.values() if not _is_unverified(tracked)}
    still_open = {tracked.finding.id for tracked in state.findings_with("open") if report.is_serious(tracked.finding)}
    # A doubt does not take away what was verified. One that would block is kept until something settles it.
    doubts = [finding for finding in report.would_block if finding.id not in still_open]
    for finding in (*report.verified, *doubts):
        tracked = state.findings.setdefault(finding.id, TrackedFinding(finding=finding, sha=report.head))
        if not at_least(tracked.finding.severity, finding.severity):
            tracked.raised = SeverityRise(was=tracked.finding.severity)
            if state.round and finding.id in state.round.accepted:  # What was accepted was less severe.
                state.round.accepted.remove(finding.id)
        tracked.finding = finding if tracked.fixed_in else with_blockers_of(tracked.finding, finding)
        tracked.sha, tracked.fixed_in = report.head, None
        tracked.landmark, tracked.had_proof = landmark(finding), False
        if (dismissal := state.dismissals.get(finding.id)) and not dismissal.severity:
            state.dismissals[finding.id] = dismissal.model_copy(update={"severity": finding.severity})
    _close_what_is_gone(state, report, was_analyzed)
    # A verified finding closes only when it is gone, so one verdict that the base has it too settles only a doubt.
    for tracked in state.findings_with("uncertain"):
        if any(finding.id == tracked.finding.id for finding in report.preexisting):
            del state.findings[tracked.finding.id]
    ranked = sorted(
        state.findings.values(), key=lambda each: (not each.finding.proof, -SEVERITIES.index(each.finding.severity))
    )
    # Among themselves, this round's verified findings keep the order that the workflow gave them.
    verified = dict.fromkeys(finding.id for finding in report.verified)
    in_order = iter(verified)
    names = [next(in_order) if each.finding.id in verified else each.finding.id for each in ranked]
    state.findings = {name: state.findings[name] for name in names}
    return [state.findings[finding.id] for finding in report.verified if finding.id not in known]


def _is_unverified(tracked: TrackedFinding) -> bool:
    verification = tracked.finding.verification
    return verification is not None and verification.status == "uncertain" and not tracked.thread_shows


def refuted_by_a_verifier(report: Report) -> set[str]:
    return {f.id for f in report.refuted if f.verification and f.verification.by not in (GROUNDING, DISMISSAL)}


def _close_what_is_gone(state: ReviewState, report: Report, was_analyzed: Callable[[Finding], bool]) -> None:
    reported = {finding.id for finding in (*report.verified, *report.uncertain)}
    refuted = refuted_by_a_verifier(report)
    for tracked in state.findings_with("open", "uncertain"):
        finding = tracked.finding
        is_gone = finding.id in refuted or (finding.is_from_an_analyzer and was_analyzed(finding))
        if is_gone and finding.id not in reported:
            tracked.fixed_in, tracked.anchor = report.head, None
            if _is_unverified(tracked):  # It was never known to be a fault, so it is not shown as fixed.
                del state.findings[finding.id]


def without_tracked(state: ReviewState, report: Report) -> Report:
    """Returns a report without the findings that the state tracks."""
    shown = {name for name, tracked in state.findings.items() if not tracked.fixed_in} | state.dismissals.keys()
    joined = {blocker.id for tracked in state.findings.values() for blocker in tracked.finding.joined_blockers}
    followed = joined | state.findings.keys()
    rest = {
        "uncertain": [finding for finding in report.uncertain if finding.id not in shown],
        "preexisting": [finding for finding in report.preexisting if finding.id not in shown],
        "refuted": [finding for finding in report.refuted if finding.id not in followed],
    }
    return report.model_copy(update={"verified": [], **rest})


def dismiss(state: ReviewState, name: str, action: UserAction) -> bool:
    """Dismisses a finding, and says whether there is one with that id."""
    if state.round and (result := state.round.result):
        for finding in (finding for finding in (*result.uncertain, *result.preexisting) if finding.id == name):
            state.findings.setdefault(name, TrackedFinding(finding=finding, sha=result.head))
    if name in state.findings:
        state.dismissals[name] = Dismissal(**dict(action), severity=state.findings[name].finding.severity)
    return name in state.findings


def closed_by_people(state: ReviewState) -> dict[str, UserAction]:
    """Returns what `reopen` can undo, by the id of the finding."""
    return {**state.withdrawals, **state.dismissals}


def reopen(state: ReviewState, name: str) -> None:
    """Undoes a dismissal or a withdrawal. The finding counts as it did before, until a round checks it again."""
    state.dismissals.pop(name, None)
    state.withdrawals.pop(name, None)
    verification = state.findings[name].finding.verification if name in state.findings else None
    if verification and verification.preexisting:  # It was tracked only to be dismissed, and must not begin to block.
        del state.findings[name]


def inherit(state: ReviewState, other: ReviewState, names: Iterable[str], *, is_ancestor: bool) -> None:
    """Copies some findings of another branch into the state of a new one, with their dismissals."""
    if is_ancestor:
        state.last_read = state.last_read or other.last_read
    for name in (name for name in names if name not in state.findings):
        state.findings[name] = other.findings[name]
        if name in other.dismissals:
            state.dismissals[name] = other.dismissals[name]

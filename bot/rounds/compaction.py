"""Makes the state smaller when it must fit a comment. Caches go first; a decision or an open blocker never goes."""

from collections.abc import Callable, Iterator

from bot.data import clip
from bot.review.dependencies.summary import shortened
from bot.review.findings import Finding, Joined, Verification
from bot.rounds.state import ReviewState


def smaller_copies(state: ReviewState) -> Iterator[ReviewState]:
    """Yields the state, and then a copy from which one more thing is dropped each time."""
    yield state
    smaller = state.model_copy(deep=True)
    for drop in _IN_ORDER:
        drop(smaller)
        yield smaller


def compact_local(state: ReviewState, max_fixed: int) -> None:
    """Drops what a local branch need not store: old fixed findings, and the lists that its run's journal has."""
    for tracked in state.findings_with("fixed")[max_fixed:]:
        del state.findings[tracked.finding.id]
    if state.round and (result := state.round.result):
        state.round.result = result.model_copy(update={"files": [], "refuted": [], "dependencies": []})


def _shorten_package_lists_to(most: int) -> Callable[[ReviewState], None]:
    def shorten(state: ReviewState) -> None:
        if state.round and (result := state.round.result):
            locks = shortened(result.dependencies if most else result.dependencies[:5], most)
            state.round.result = result.model_copy(update={"dependencies": locks})

    return shorten


def _drop_file_lists(state: ReviewState) -> None:
    if state.round and (result := state.round.result):
        state.round.result = result.model_copy(update={"files": result.unread, "refuted": []})


def _shorten_fixed_findings(state: ReviewState) -> None:
    for tracked in state.findings_with("fixed"):
        tracked.finding = _shortened(tracked.finding, 0)


def _drop_cached_findings(state: ReviewState) -> None:
    """Drops cached results that hold findings. One with no finding is little more than its key, so it stays."""
    state.memory = {key: value for key, value in state.memory.items() if not value or list(value) == ["read"]}


def _shorten_prose_to(limit: int) -> Callable[[ReviewState], None]:
    def shorten(state: ReviewState) -> None:
        for tracked in state.findings.values():
            tracked.had_proof |= bool(tracked.finding.proof)
            tracked.finding = _shortened(tracked.finding, limit)
        if state.round and (result := state.round.result):
            uncertain = [_shortened(finding, limit) for finding in result.uncertain[:30]]
            preexisting = [_shortened(finding, limit) for finding in result.preexisting[:30]]
            lists = {"files": result.files[:200], "rule_files": result.rule_files[:30]}
            state.round.result = result.model_copy(update={"uncertain": uncertain, "preexisting": preexisting, **lists})

    return shorten


def _drop_half_the_cache(state: ReviewState) -> None:
    state.memory = dict(list(state.memory.items())[: len(state.memory) // 2])


def _keep_only_notes_as_feedback(state: ReviewState) -> None:
    state.feedback = {
        name: [each.shortened(0) for each in told if each.kind != "check"] for name, told in state.feedback.items()
    }


def _drop_requested_runs(state: ReviewState) -> None:
    """Drops the requested runs and their gates. They can be requested again."""
    asked = {gate.id for requested in state.requested_runs for gate in requested.gates}
    state.requested_runs, state.gates = [], [gate for gate in state.gates if gate.id not in asked]
    state.feedback = {}


def _keep_only_blockers(state: ReviewState) -> None:
    findings = (tracked.finding for tracked in state.findings_with("open", "uncertain"))
    kept = {finding.id for finding in findings if state.thresholds.is_serious(finding)}
    state.memory, state.findings = {}, {name: tracked for name, tracked in state.findings.items() if name in kept}
    if state.round and (result := state.round.result):
        state.round.result = result.model_copy(update={"preexisting": [], "look_first": [], "rule_files": []})


def _drop_quotes(state: ReviewState) -> None:
    for tracked in state.findings.values():
        tracked.landmark = tracked.anchor = None
        tracked.finding = _without_quotes(tracked.finding)


def _without_quotes(finding: Finding) -> Finding:
    joined = _joined_claims(finding, 0, _without_quotes)
    return finding.model_copy(update={"evidence": [], "title": clip(finding.title, 50), "joined": joined})


def _shortened(finding: Finding, limit: int) -> Finding:
    verdict = finding.verification
    checked = verdict and Verification(status=verdict.status, reason="", by="", preexisting=verdict.preexisting)
    evidence = [quote.model_copy(update={"quote": quote.quote.strip()[:80]}) for quote in finding.evidence[:1]]
    joined = _joined_claims(finding, 3 if limit else 0, lambda blocker: _shortened(blocker, limit))
    prose = {"explanation": clip(finding.explanation, limit) if limit else "", "recommendation": "", "suggestion": None}
    return finding.model_copy(update={**prose, "evidence": evidence, "joined": joined, "verification": checked})


def _joined_claims(finding: Finding, first: int, shorten: Callable[[Finding], Finding]) -> list[Joined]:
    """Returns the first few claims that are joined to a finding and each one that would block, all shortened."""
    return [
        claim.model_copy(update={"evidence": [], "blocker": claim.blocker and shorten(claim.blocker)})
        for position, claim in enumerate(finding.joined)
        if claim.blocker or position < first
    ]


_IN_ORDER = (
    *(_shorten_package_lists_to(100), _drop_file_lists, _shorten_package_lists_to(20)),
    *(_shorten_fixed_findings, _drop_cached_findings, _drop_half_the_cache, _drop_half_the_cache),
    *(_shorten_package_lists_to(0), _keep_only_notes_as_feedback),
    *(_shorten_prose_to(200), _shorten_prose_to(0), _drop_requested_runs, _keep_only_blockers, _drop_quotes),
)

"""Makes the state smaller when it must fit somewhere: caches go first, and never a decision or an open blocker."""

from collections.abc import Callable, Iterator

from bot.data import clip
from bot.review.findings import Finding, Verification, at_least
from bot.rounds.state import ReviewState


def ever_smaller(loop: ReviewState) -> Iterator[ReviewState]:
    """The loop, then a copy with one more thing shed each time."""
    yield loop
    smaller = loop.model_copy(deep=True)
    for shed in _IN_ORDER:
        shed(smaller)
        yield smaller


def _lists_of_files(loop: ReviewState) -> None:
    if loop.round and (result := loop.round.result):
        loop.round.result = result.model_copy(update={"files": result.unread, "refuted": []})


def _fixed_findings(loop: ReviewState) -> None:
    for tracked in loop.those("fixed"):
        tracked.finding = _shortened(tracked.finding, 0)


def _remembered_findings(loop: ReviewState) -> None:
    """A piece in which nothing was found costs little more than its key, so those stay."""
    loop.memory = {key: value for key, value in loop.memory.items() if not value or list(value) == ["read"]}


def _prose(limit: int) -> Callable[[ReviewState], None]:
    def shorten(loop: ReviewState) -> None:
        for tracked in loop.findings.values():
            tracked.finding = _shortened(tracked.finding, limit)
        if loop.round and (result := loop.round.result):
            uncertain = [_shortened(finding, limit) for finding in result.uncertain[:30]]
            loop.round.result = result.model_copy(update={"uncertain": uncertain, "files": result.files[:200]})

    return shorten


def _half_the_memory(loop: ReviewState) -> None:
    loop.memory = dict(list(loop.memory.items())[: len(loop.memory) // 2])


def _errands(loop: ReviewState) -> None:
    """Their gates go with them. They can be asked for again."""
    asked = {gate.id for errand in loop.errands for gate in errand.gates}
    loop.errands, loop.gates = [], [gate for gate in loop.gates if gate.id not in asked]


def _all_but_blockers(loop: ReviewState) -> None:
    findings = (tracked.finding for tracked in (*loop.those("open"), *loop.those("uncertain")))
    kept = {finding.id for finding in findings if at_least(finding.severity, loop.block_on)}
    loop.memory, loop.findings = {}, {name: tracked for name, tracked in loop.findings.items() if name in kept}


def _quotes(loop: ReviewState) -> None:
    for tracked in loop.findings.values():
        tracked.landmark = tracked.anchor = None
        tracked.finding = tracked.finding.model_copy(update={"evidence": [], "title": clip(tracked.finding.title, 50)})


def _shortened(finding: Finding, limit: int) -> Finding:
    checked = finding.verification and Verification(status=finding.verification.status, reason="", by="")
    evidence = [quote.model_copy(update={"quote": quote.quote.strip()[:80]}) for quote in finding.evidence[:1]]
    prose = {"explanation": clip(finding.explanation, limit) if limit else "", "recommendation": "", "suggestion": None}
    return finding.model_copy(update={**prose, "evidence": evidence, "verification": checked})


_IN_ORDER = (
    *(_lists_of_files, _fixed_findings, _remembered_findings, _half_the_memory, _half_the_memory),
    *(_prose(200), _prose(0), _errands, _all_but_blockers, _quotes),
)

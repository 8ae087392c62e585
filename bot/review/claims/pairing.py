"""Chooses the pairs of findings that may be one fault, for a model to judge. Choosing too many costs little."""

from collections.abc import Sequence

from bot.data import Data
from bot.review.claims.identity import is_within, likeness, may_be_reworded, names_in, overlap
from bot.review.findings import Claim, Earlier, FindingItem

MAX_PAIRS_A_CLAIM = 5
_NEARBY_LINES = 10
_LIKELY = 2


class Pair(Data):
    new: str
    """The id of a finding that has just been made."""
    known: FindingItem
    is_within: bool
    """Whether the new finding is of the known one's kind, and about no line but the known one's."""
    same_author: bool
    """Whether one reviewer reported both, at different places. It has then judged them to be two faults."""
    is_waived: bool = False
    """Whether the known finding is dismissed, withdrawn or accepted."""


def likely_pairs(new: Sequence[FindingItem], earlier: Sequence[FindingItem]) -> list[Pair]:
    """Pairs each of one reviewer's new findings with the likeliest of those that came before it."""
    pairs = []
    for position, finding in enumerate(new):
        before = [*earlier, *new[:position]]
        if finding.verification or any(known.id == finding.id for known in before):
            continue  # Its quotes are wrong, or it is a known finding again.
        scored = sorted(((_score(known, finding), known) for known in before), key=lambda each: -each[0])
        for score, known in scored[:MAX_PAIRS_A_CLAIM]:
            if score >= _LIKELY:
                within = known.carried != "stale" and may_be_reworded(known, finding) and is_within(finding, known)
                same_author = known in new and not overlap(known, finding)
                pairs.append(Pair(new=finding.id, known=known, is_within=within, same_author=same_author))
    return pairs


def earlier_pairs(earlier: Sequence[Earlier], carried: Sequence[FindingItem]) -> list[Pair]:
    """Pairs each finding of an earlier round with the carried blockers that were joined to it then."""
    of_analyzers = (FindingItem(**dict(each.finding)) for each in earlier if each.finding.is_from_an_analyzer)
    return [
        Pair(new=claim.blocker.id, known=known, is_within=False, same_author=False)
        for known in (*carried, *of_analyzers)
        for claim in known.joined
        if claim.blocker and any(finding.id == claim.blocker.id for finding in carried)
    ]


def with_waivers(pairs: Sequence[Pair], new: Sequence[FindingItem], earlier: Sequence[Earlier]) -> list[Pair]:
    """Marks the pairs whose known finding is waived. A claim that was already shown under it counts as within it."""
    waived = {each.finding.id: each.finding for each in earlier if each.is_waived}
    claims = {finding.id: finding for finding in new}

    def marked(pair: Pair) -> Pair:
        was_shown = pair.new in claims and waived[pair.known.id].joined_with(claims[pair.new]) is not None
        return pair.model_copy(update={"is_waived": True, "is_within": pair.is_within or was_shown})

    return [marked(pair) if pair.known.id in waived else pair for pair in pairs]


def _score(known: FindingItem, new: FindingItem) -> float:
    if known.joined_with(new):
        return float("inf")
    is_near = known.path == new.path and abs(known.start_line - new.start_line) <= _NEARBY_LINES
    shares_code = not _lines(known).isdisjoint(_lines(new))
    one, other = (f"{claim.title} {claim.explanation}" for claim in (known, new))
    return is_near + 2 * shares_code + 0.5 * min(len(names_in(one) & names_in(other)), 2) + 4 * likeness(one, other)


def _lines(claim: Claim) -> set[tuple[str, int]]:
    """Returns the lines that a claim is about or quotes."""
    spans = [(quote.path, quote.line, quote.line + quote.quote.count("\n")) for quote in claim.evidence]
    spans.append((claim.path, claim.start_line, min(claim.end_line, claim.start_line + 50)))
    return {(path, line) for path, start, end in spans for line in range(start, max(start, end) + 1)}

"""Decides when two claims are one finding, and gives findings their ids."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from bot.code.source import squeeze
from bot.data import digest
from bot.git.change import Change
from bot.review.claims.grounding import source_of
from bot.review.findings import Claim, Earlier, Finding

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\x00-\x7f]")
_NAMED = re.compile(r"`([^`]+)`")
_FILLER = frozenset(
    """
    an the is are be was it its this that of to in on at by for from with and or so as if when now
    """.split()
)


def finding_id(change: Change, claim: Claim, taken: Collection[str]) -> str:
    """Makes an id from the code that a claim is about, not from its wording, its line number or its file's name."""
    source = source_of(change, claim.path)
    code = squeeze("".join(source.between(claim.start_line, claim.start_line))) if source else ""
    functions = [function.name for function in source.functions_at(claim.start_line)] if source else []
    marks: list[object] = [code, functions, claim.category]
    # Only findings that would otherwise share an id are told apart by what is less stable.
    for extra in (claim.path, sorted(_words(claim.title)), claim.start_line, claim.explanation, len(taken)):
        if digest(marks)[:8] not in taken:
            break
        marks.append(extra)
    return digest(marks)[:8]


def with_earlier_ids(change: Change, findings: Sequence[Finding], earlier: Sequence[Earlier]) -> list[Finding]:
    """Gives each of the analyzers' findings the id that it had in an earlier round, and never that of another."""
    left = {each.finding.id: each for each in earlier}
    taken = {*left, *(finding.id for finding in findings)}

    def is_alike(old: Finding, new: Finding) -> bool:
        may_be_renamed = old.id == new.id and old.path not in change.head.entries
        return (old.source, old.title) == (new.source, new.title) and (old.path == new.path or may_be_renamed)

    same = [each for each in findings if each.id in left and is_alike(left[each.id].finding, each)]
    left = {name: each for name, each in left.items() if name not in {finding.id for finding in same}}
    named = []
    for finding in findings:
        if finding not in same:
            # Its line may have been edited without a fix. A dismissal was about the line as it stood.
            twins = (name for name, each in left.items() if is_alike(each.finding, finding) and not each.dismissed)
            is_free = all(each.finding.id != finding.id for each in earlier)
            name = next(twins, None) or (finding.id if is_free else finding_id(change, finding, taken))
            left.pop(name, None)
            taken.add(name)
            finding = finding.model_copy(update={"id": name})
        named.append(finding)
    return named


def is_identical(known: Claim, claim: Claim) -> bool:
    """Says whether a claim is a known one again, as when it comes from the cache."""
    same_words = likeness(known.title, claim.title) == 1 and likeness(known.explanation, claim.explanation) >= 0.8
    return same_words and overlap(known, claim)


def same_fault(known: Finding, claim: Claim, *, same_author: bool) -> bool:
    """Guesses from their words whether both describe one fault. In doubt, no: a wrong merge hides a fault."""
    if not overlap(known, claim):
        return not same_author and _seen_from_two_ends(known, claim)
    title, text = _words(known.title), _words(f"{claim.title} {claim.explanation}")
    if known.is_from_an_analyzer:
        return not same_author and len(title & text) >= 0.6 * len(title)
    titles, explanations = likeness(known.title, claim.title), likeness(known.explanation, claim.explanation)
    if same_author:
        return is_identical(known, claim)
    named, also_named = names_in(known.title), names_in(claim.title)
    if named - also_named and also_named - named:
        return False
    if (known.start_line, known.category) == (claim.start_line, claim.category) and titles >= 0.3:
        return titles >= 0.85 or explanations >= 0.35
    return titles >= 0.85 or (titles >= 0.55 and explanations >= 0.35)


def may_be_reworded(known: Claim, claim: Claim) -> bool:
    """Says whether a claim may restate an earlier round's. In doubt, yes: at the same place, it usually does."""
    return overlap(known, claim) and (known.category == claim.category or likeness(known.title, claim.title) >= 0.3)


def is_within(claim: Claim, known: Claim) -> bool:
    """Says whether a claim rests on no faulty line but those that the known one is about."""

    def lines(of: Claim) -> set[int]:
        quotes = (quote for quote in of.evidence if quote.path == known.path and quote.side == "head")
        return {quote.line + step for quote in quotes for step in range(quote.quote.count("\n") + 1)}

    faulty = lines(claim).intersection(range(claim.start_line, claim.end_line + 1))
    return faulty <= lines(known).union(range(known.start_line, known.end_line + 1))


def _seen_from_two_ends(one: Claim, other: Claim) -> bool:
    """Says whether two alike claims quote each other, as from a caller and its callee. Two copies of a bug do not."""
    if not (_quotes(one, other) and _quotes(other, one)):
        return False
    return min(likeness(one.title, other.title), likeness(one.explanation, other.explanation)) >= 0.7


def _quotes(claim: Claim, other: Claim) -> bool:
    return any(q.path == other.path and other.start_line <= q.line <= other.end_line for q in claim.evidence)


def overlap(one: Claim, other: Claim) -> bool:
    return one.path == other.path and one.start_line <= other.end_line and other.start_line <= one.end_line


def names_in(text: str) -> set[str]:
    """Returns what a text has in backticks."""
    return set(_NAMED.findall(text))


def likeness(one: str, other: str) -> float:
    first, second = _words(one), _words(other)
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else float(one == other)


@lru_cache(1024)  # Each claim is compared with every other.
def _words(text: str) -> frozenset[str]:
    """Returns the words, cut to five letters so that "returns" and "returned" agree."""
    return frozenset(word[:5] for word in map(str.lower, _WORD.findall(text)) if word not in _FILLER)

"""Checks a model's quotes against the repository, and moves real ones to their true lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.data import clip
from bot.repo.change import Change, Side
from bot.repo.source import Source
from bot.repo.tools import path_at
from bot.repo.tree import Unreadable
from bot.review.findings import Claim, Evidence

MAX_QUOTE_LINES = 30
MAX_SUGGESTION_CHARS = 8_000
_MARGIN = re.compile(r"^[ +-]?\d+\| ?", re.MULTILINE)


@dataclass(frozen=True)
class Grounded:
    claim: Claim
    problems: list[str]
    """What the claim cites that is not there."""


def ground_evidence(change: Change, quotes: Sequence[Evidence]) -> tuple[list[Evidence], list[str]]:
    """The quotes, each at its true line if it has one, and what is wrong with the others."""
    located = [(quote, _locate(change, quote, quote.side)) for quote in quotes]
    problems = [_problem(change, quote) for quote, found in located if not found]
    return [found or quote.model_copy(update={"quote": clip(quote.quote, 500)}) for quote, found in located], problems


def ground(change: Change, claim: Claim) -> Grounded:
    evidence, problems = ground_evidence(change, claim.evidence)
    path = path_at(change, claim.path, "head")
    source = source_of(change, path)
    if not evidence:
        problems.append("it quotes no code")
    if source is None:
        problems.append(f"{path} is not a file that can be read")
    start, end = claim.start_line, max(claim.end_line, claim.start_line)
    suggestion = claim.suggestion if claim.suggestion and len(claim.suggestion) <= MAX_SUGGESTION_CHARS else None
    if source and not problems:
        start, end, exact = _placed(
            change, path, range(start, end + 1), list(zip(claim.evidence, evidence, strict=True))
        )
        total = max(len(source.lines), 1)
        # A suggestion replaces lines, so it is kept only where we are sure which.
        if not exact or end > total or suggestion == "\n".join(source.between(start, end)):
            suggestion = None
        start, end = min(max(start, 1), total), min(max(end, 1), total)
    repaired = {"path": path, "start_line": start, "end_line": end, "evidence": evidence, "suggestion": suggestion}
    return Grounded(claim.model_copy(update=repaired), problems)


def side_of(change: Change, path: str) -> Side:
    """The side that a finding's own line numbers refer to: head, unless the file was deleted."""
    return "base" if path in change.files and not change.files[path].new else "head"


def source_of(change: Change, path: str, side: Side | None = None) -> Source | None:
    side = side or side_of(change, path)
    try:
        return change.tree(side).source(path_at(change, path, side))
    except Unreadable:
        return None


def _placed(change: Change, path: str, said: range, quotes: list[tuple[Evidence, Evidence]]) -> tuple[int, int, bool]:
    """The claim's first and last line, and whether a quote confirms them."""
    here = [(given, found) for given, found in quotes if found.path == path and found.side == side_of(change, path)]
    if any(set(_lines(found)) & set(said[:500]) and given.line == found.line for given, found in here):
        return said[0], said[-1], True
    for given, found in here:
        if given.line in said:
            shift = found.line - given.line
            return said[0] + shift, said[-1] + shift, len(said) == len(_lines(found))
    if inside := [found for _, found in here if found.line in said]:
        return said[0], said[-1], _lines(inside[0]) == said
    file = change.files.get(path)
    hunks = change.hunks(file) if file and source_of(change, path) else []
    if any(hunk.added.start <= said.stop + 2 and said.start - 3 <= hunk.added.stop for hunk in hunks):
        return said[0], said[-1], False
    if here:
        return here[0][1].line, _lines(here[0][1])[-1], False
    # It quotes removed code only: stand where that code was.
    removed = {
        found.line for _, found in quotes if found.side == "base" and found.path == path_at(change, path, "base")
    }
    line = next((hunk.added.start for hunk in hunks if removed.intersection(hunk.removed)), said[0])
    return line, line, False


def _lines(evidence: Evidence) -> range:
    return range(evidence.line, evidence.line + evidence.quote.count("\n") + 1)


def _locate(change: Change, evidence: Evidence, side: Side) -> Evidence | None:
    source = source_of(change, evidence.path, side)
    for quote in (evidence.quote, _MARGIN.sub("", evidence.quote)):
        if source and (lines := source.find(quote, evidence.line)):
            real = "\n".join(source.between(lines.start, lines[:MAX_QUOTE_LINES][-1]))
            shown = quote.strip("\n") if quote.strip("\n") in real or len(real) > 4 * len(quote) + 200 else real
            return Evidence(path=path_at(change, evidence.path, side), line=lines.start, quote=shown, side=side)
    return None


def _problem(change: Change, evidence: Evidence) -> str:
    other: Side = "base" if evidence.side == "head" else "head"
    elsewhere = f" (it is there at {other})" if _locate(change, evidence, other) else ""
    return f"`{clip(' '.join(evidence.quote.split()), 100)}` is not in {evidence.path} at {evidence.side}{elsewhere}"

"""Chooses the best excerpts that fit in a map, and writes them out."""

from collections import Counter, defaultdict

from bot.code.source import Source
from bot.data import clip
from bot.review.context import one_line
from bot.review.related.explorer import Excerpt

_ROW_CHARS = 200
_LEAST_SCORE = 2
"""Below this an excerpt is noise more often than not, and room is better left unused."""


def fit(scores: dict[Excerpt, float], shown: dict[str, set[int]], room: int) -> str:
    seen = defaultdict(set, {path: set(lines) for path, lines in shown.items()})
    chosen: dict[Source, dict[int, str]] = defaultdict(dict)
    for excerpt in _ranked(scores):
        source = excerpt.source
        rows = _rows(excerpt, seen[source.path])
        overhead = 6 + (0 if source in chosen else len(source.path) + 8)
        if rows and (cost := overhead + sum(len(row) + 1 for row in rows.values())) <= room:
            room -= cost
            chosen[source] |= rows
            seen[source.path].update(rows)
    return "\n".join(line for source, rows in chosen.items() for line in _written(source, rows))


def _ranked(scores: dict[Excerpt, float]) -> list[Excerpt]:
    """Length counts a little against an excerpt, and so does each better one from the same other file."""
    value = {
        each: score / (each.end - each.start + 20) ** 0.2 for each, score in scores.items() if score >= _LEAST_SCORE
    }
    taken: Counter[Source] = Counter()
    for each in sorted(value, key=lambda each: -value[each]):
        value[each] /= 1 + 0.15 * taken[each.source]
        taken[each.source] += 1
    return sorted(value, key=lambda each: -value[each])


def _rows(excerpt: Excerpt, seen: set[int]) -> dict[int, str]:
    """With the first line of the function that it is in."""
    source = excerpt.source
    lines = [line for line in range(excerpt.start, min(excerpt.end, len(source.lines)) + 1) if line not in seen]
    heading = [each.start for each in source.functions_at(excerpt.start)[-1:] if lines and each.start not in seen]
    return {line: clip(f" {line}| {source.lines[line - 1]}", _ROW_CHARS) for line in (*heading, *lines)}


def _written(source: Source, rows: dict[int, str]) -> list[str]:
    lines = [f"--- {one_line(source.path)}"]
    for number in sorted(rows):
        lines += ["…", rows[number]] if number - 1 not in rows and len(lines) > 1 else [rows[number]]
    return lines

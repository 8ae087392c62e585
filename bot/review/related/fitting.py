"""Chooses the best excerpts of related code that fit in the available room, and renders them."""

from collections import Counter, defaultdict

from bot.code.source import Source
from bot.data import clip
from bot.review.context import one_line
from bot.review.related.explorer import Excerpt

_LINE_CHARS = 200
_LEAST_SCORE = 2
"""An excerpt with a lower score is usually noise, so it is left out even if there is room."""


def fit(scores: dict[Excerpt, float], shown: dict[str, set[int]], room: int) -> str:
    seen = defaultdict(set, {path: set(lines) for path, lines in shown.items()})
    chosen: dict[Source, dict[int, str]] = defaultdict(dict)
    for excerpt in _ranked(scores):
        source = excerpt.source
        rows = _numbered_lines(excerpt, seen[source.path])
        overhead = 6 + (0 if source in chosen else len(source.path) + 8)
        if rows and (cost := overhead + sum(len(row) + 1 for row in rows.values())) <= room:
            room -= cost
            chosen[source] |= rows
            seen[source.path].update(rows)
    return "\n".join(line for source, rows in chosen.items() for line in _rendered(source, rows))


def _ranked(scores: dict[Excerpt, float]) -> list[Excerpt]:
    """Sorts excerpts by score, lowered a little for length and for each better excerpt from the same file."""
    value = {
        item: score / (item.end - item.start + 20) ** 0.2 for item, score in scores.items() if score >= _LEAST_SCORE
    }
    taken: Counter[Source] = Counter()
    for item in sorted(value, key=lambda item: -value[item]):
        value[item] /= 1 + 0.15 * taken[item.source]
        taken[item.source] += 1
    return sorted(value, key=lambda item: -value[item])


def _numbered_lines(excerpt: Excerpt, seen: set[int]) -> dict[int, str]:
    """Returns an excerpt's numbered lines that are not shown yet, with the first line of the enclosing function."""
    source = excerpt.source
    lines = [line for line in range(excerpt.start, min(excerpt.end, len(source.lines)) + 1) if line not in seen]
    heading = [item.start for item in source.functions_at(excerpt.start)[-1:] if lines and item.start not in seen]
    return {line: clip(f" {line}| {source.lines[line - 1]}", _LINE_CHARS) for line in (*heading, *lines)}


def _rendered(source: Source, rows: dict[int, str]) -> list[str]:
    lines = [f"--- {one_line(source.path)}"]
    for number in sorted(rows):
        lines += ["…", rows[number]] if number - 1 not in rows and len(lines) > 1 else [rows[number]]
    return lines

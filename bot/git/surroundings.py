"""Chooses the unchanged lines that a diff shows around its hunks."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from bot.code.declarations import indent_of
from bot.code.languages import is_comment, is_prose, is_test
from bot.code.outline import Definition
from bot.code.source import Source
from bot.git.change import Hunk

CONTEXT_LINES = 3
REPEATS = 3
"""A replacement that a file has this many times is mechanical, such as a rename."""
_MOST_COMPARED_TOKENS = 300
_MOST_SEARCHED_LINES = 1_000
_TOKEN = re.compile(r"\w+|[^\w\s]")
_WORD = re.compile(r"[A-Za-z_]\w*")
_ASSIGNED = re.compile(r"([\w\s,.{}\[\]$]*+)(?::[^=(]*+|[-+*/|&?]*+)=(?![=>])")
_RECEIVER = re.compile(r"\s*+(?:await |defer )?([\w.$>-]{2,})(?:\.|->)\w+\(")
_NOT_A_VARIABLE = frozenset(
    """
    and as async await const def else err false False for func function if in is let new nil None not null or return
    self this true True var
    """.split()
)


class Reach(NamedTuple):
    """How many unchanged lines are shown with a hunk."""

    around: int
    whole: int = 0
    """A function of fewer lines is shown whole."""
    growth: int = 0
    """Each changed line adds this to `whole`, which can at most treble."""
    in_a_long_function: int = 0
    later_uses: int = 0


WIDE = Reach(CONTEXT_LINES, whole=50, growth=6, in_a_long_function=10)
_CODE = Reach(CONTEXT_LINES, whole=36, growth=2, in_a_long_function=6, later_uses=10)
_TEST = Reach(CONTEXT_LINES, whole=15, later_uses=2)
_MECHANICAL = Reach(1, later_uses=3)
_PROSE = Reach(1)


def surroundings(hunks: Sequence[Hunk], old: Source, new: Source, reach: Reach | None = None) -> set[int]:
    """Returns the lines at head to show. With no `reach`, each hunk gets one that suits its file and its edit."""
    edits = {hunk: (_text(old, hunk.removed), _text(new, hunk.added)) for hunk in hunks}
    usual = reach or (_PROSE if is_prose(new.path) else _TEST if is_test(new.path) else _CODE)
    mechanical = _mechanical(edits) if usual in (_CODE, _TEST) else set()
    shown: set[int] = set()
    for hunk, (removed, added) in edits.items():
        own = _MECHANICAL if hunk in mechanical else usual
        lines, cut = _around(hunk, new, own)
        shown |= lines
        if cut and own.later_uses:
            # After a rename, what matters is a use of the old name that was missed.
            names = _words(removed) - _words(added) if hunk in mechanical else _names_changed(removed, added)
            later = range(hunk.added.stop, min(cut.end + 1, hunk.added.stop + _MOST_SEARCHED_LINES))
            uses = _uses(new, [line for line in later if line not in lines], names)[: own.later_uses]
            shown.update(line + step for line in uses for step in (-1, 0, 1))
    return shown


def _around(hunk: Hunk, source: Source, reach: Reach) -> tuple[set[int], Definition | None]:
    """Returns the lines near a hunk, and the function that it is in if that is too long to show whole."""
    before, after, cut = hunk.added.start - 1, hunk.added.stop, None
    lines = set(range(before - reach.around + 1, after + reach.around))
    if hunk.added and all(map(is_comment, source.between(hunk.added.start, after - 1))) and len(hunk.removed) <= 1:
        return lines, None
    longest = min(reach.whole + reach.growth * (len(hunk.added) + len(hunk.removed)), 3 * reach.whole)
    for line in (hunk.added[0], hunk.added[-1]) if hunk.added else (before,):
        functions = source.functions_at(line)
        if whole := next((function for function in functions if function.end - function.start < longest), None):
            lines.update(range(whole.start, whole.end + 1))
        elif functions:
            near, cut = reach.in_a_long_function, functions[-1]
            lines.update(range(before - near + 1, after + near), (function.start for function in functions))
    return lines, cut


def _names_changed(removed: str, added: str) -> set[str]:
    """Returns the names that an edit assigns or calls a method of, and those that it drops or puts in their place."""
    targets = (_ASSIGNED.match(line) or _RECEIVER.match(line) for line in f"{removed}\n{added}".split("\n"))
    assigned = _words(" ".join(target[1] for target in targets if target))
    return assigned | (_words(removed) ^ _words(added) if removed else set())


def _uses(source: Source, lines: Sequence[int], names: set[str]) -> list[int]:
    """Returns the lines that have one of the names. Those with the rarest names come first, then the nearest."""
    found = {line: used for line in lines if (used := names & _words(source.lines[line - 1]))}
    counts = Counter(name for used in found.values() for name in used)
    return sorted(found, key=lambda line: min(counts[name] for name in found[line]))


def _words(text: str) -> set[str]:
    code = (re.sub(r'"[^"]* [^"]*"', "", line[:500]) for line in text.split("\n") if not is_comment(line))
    return {word for line in code for word in _WORD.findall(line)} - _NOT_A_VARIABLE


def _mechanical(edits: dict[Hunk, tuple[str, str]]) -> set[Hunk]:
    """Returns the hunks that only move commas and line breaks, or only make replacements that the file repeats."""
    replacements = {hunk: found for hunk, edit in edits.items() if (found := _replacements(*edit)) is not None}
    counts = Counter(each for found in replacements.values() for each in found)
    return {hunk for hunk, found in replacements.items() if all(counts[each] >= REPEATS for each in found)}


def _replacements(removed: str, added: str) -> list[tuple[str, str]] | None:
    """Returns the names that an edit replaces, or None if it does more than that."""
    if not (removed and added) or indent_of(removed) != indent_of(added):
        return None
    before, now = ([token for token in _TOKEN.findall(text) if token != ","] for text in (removed, added))
    if max(len(before), len(now)) > _MOST_COMPARED_TOKENS:
        return None
    if before == now:  # In some languages, new indentation alone moves a line to another block.
        indents = [list(map(indent_of, text.split("\n"))) for text in (removed, added)]
        return [] if indents[0] == indents[1] or len(indents[0]) != len(indents[1]) else None
    steps = SequenceMatcher(None, before, now, autojunk=False).get_opcodes()
    found = [("".join(before[a:b]), "".join(now[c:d])) for kind, a, b, c, d in steps if kind != "equal"]
    return found if all(re.fullmatch(r"[\w.:()\\]*", old + new) for old, new in found) else None


def _text(source: Source, lines: range) -> str:
    return "\n".join(source.between(lines.start, lines.stop - 1))

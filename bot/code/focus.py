"""Chooses the lines of a file that explain a few given ones: their function, or the parts of it that bear on them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bot.code.declarations import indent_of
from bot.code.definitions import signature_of
from bot.code.languages import is_comment
from bot.code.outline import Definition
from bot.code.source import Source

_NEARBY_LINES = 6
_COMMENT_LINES = 6
_MOST_GUARDS = 5
_CHARS_FOR_A_USE = 170
"""Each time that a whole function may be this much longer, a cut one shows one more line that shares a name."""
_WORD = re.compile(r"\b[A-Za-z_]\w{2,79}\b", re.ASCII)
_EXIT = re.compile(r"\b(?:return|raise|throw|continue|break|panic|assert)\b")
_CONDITION = re.compile(r"[\s}]*(?:if|elif|else if|elseif|unless|guard|assert)\b")
_KEYWORDS = frozenset(
    """
    __init__ and async await bool break case catch class const constructor continue def elif else end err false False
    for from func function import int len let local new nil None not null private public raise range return self static
    str string the then this throw true True try undefined var void while with
    """.split()
)


def words_in(text: str) -> list[str]:
    """Returns the words that could name something, each once and in order."""
    return [word for word in dict.fromkeys(_WORD.findall(text)) if word not in _KEYWORDS]


def focus_on(source: Source, lines: range, names: Iterable[str], whole_chars: int) -> Iterator[Sequence[int]]:
    """Yields groups of line numbers, the most needed first.

    A function of up to `whole_chars` comes whole. Of a longer one come the lines nearby, the signature, the blocks and
    guards that lead to `lines`, and the lines that share a variable with them or have one of `names`.
    """
    around = source.definitions_at(lines.start)
    functions = [found for found in around if found.is_function]
    candidates = functions or around[-1:]
    whole = next((found for found in candidates if _size(source, found) <= whole_chars), None)
    if whole:
        yield range(_with_comment(source, whole.start), whole.end + 1)
    if not candidates:
        yield source.numbers(lines.start - 2 * _NEARBY_LINES, lines[-1] + 2 * _NEARBY_LINES)
        return
    yield [found.start for found in around]
    if whole == (outer := candidates[0]):
        return
    yield range(max(lines.start - _NEARBY_LINES, outer.start), min(lines[-1] + _NEARBY_LINES, outer.end) + 1)
    yield [line for function in functions for line in signature_of(source, function)]
    before = range(lines.start - 1, outer.start, -1)
    openers = list(_openers(source, before, indent_of(source.lines[lines.start - 1])))
    yield openers
    yield from list(_guards(source, before, indent_of(source.lines[lines.start - 1])))[:_MOST_GUARDS]
    words = {*names, *words_in("\n".join(source.between(lines.start, lines[-1])))}
    yield from ([line] for line in _sharing(source, outer, lines, words)[: whole_chars // _CHARS_FOR_A_USE])


def _size(source: Source, definition: Definition) -> int:
    return sum(len(line) + 1 for line in source.between(definition.start, definition.end))


def _with_comment(source: Source, start: int) -> int:
    """Returns where the comment above a definition starts, since it may say what is intended."""
    first = start
    while first > max(start - _COMMENT_LINES, 1) and is_comment(source.lines[first - 2].replace("*/", "* ")):
        first -= 1
    return first


def _openers(source: Source, before: range, indent: int) -> Iterator[int]:
    """Yields the lines that open the blocks around a line with this indentation."""
    for number in before:
        line = source.lines[number - 1]
        if line.strip() and not is_comment(line) and indent_of(line) < indent:
            indent = indent_of(line)
            yield number


def _guards(source: Source, before: range, indent: int) -> Iterator[range]:
    """Yields each condition that leaves early on the way to a line, the nearest first."""
    for number in before:
        line = source.lines[number - 1]
        if line.strip() and not is_comment(line) and indent_of(line) <= indent:
            indent = indent_of(line)
            exits = (at for at, text in enumerate(source.between(number, number + 3)) if _EXIT.search(text))
            if _CONDITION.match(line) and (offset := next(exits, None)) is not None:
                yield range(number, number + offset + 1)


def _sharing(source: Source, outer: Definition, lines: range, words: set[str]) -> list[int]:
    """Returns the other lines of a definition that have some of these words: the rarest words, then the nearest."""
    near = range(lines.start - _NEARBY_LINES, lines.stop + _NEARBY_LINES)
    body = {number: source.lines[number - 1][:500] for number in source.numbers(outer.start, outer.end)}
    shared = {number: words.intersection(_WORD.findall(text)) for number, text in body.items() if not is_comment(text)}
    counts = Counter(word for found in shared.values() for word in found)
    scores = {number: sum(1_000 // counts[word] for word in found) for number, found in shared.items() if found}
    return sorted((n for n in scores if n not in near), key=lambda n: (-scores[n], abs(n - lines.start)))

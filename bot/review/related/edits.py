"""Splits a patch into edits, and finds the names and keys that each one defines and uses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from bot.code.declarations import declared_on, indent_of
from bot.code.languages import grammar_of, is_code, is_comment, is_prose, is_test
from bot.code.source import Source
from bot.data import digest
from bot.git.patch import DiffLine
from bot.review.context import unnumbered
from bot.review.related.changed_symbols import CALLED, LITERAL, names_in

Use = Literal["word", "member", "call"]
"""How code uses a name. A member follows a dot or is called."""
_CONSTANT = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
_ATTRIBUTE = re.compile(r"(?:\.|->|::)(\w{3,})\b(?!\()( *=(?!=))?")
_DATA_KEY = re.compile(r"""(?m)(?:^[ \t-]*(?:export +)?|[{,] *)["']?([\w.-]{3,})["']? *[:=]|<([\w.-]{3,})[ >]""")
_OPTION = re.compile(r"""[a-z]=(["'])[^"'\n]*\1|(["'])\w+-\d+\2""")
_CONSTRUCTORS = ("constructor", "initialize")
_LONGEST_LINE = 2_000


class Symbol(NamedTuple):
    """A function, type or constant, with the way in which other code reaches it."""

    path: str
    name: str
    use: Use
    owner: str = ""
    """The type that a member belongs to."""


@dataclass(frozen=True)
class Edit:
    """The changed lines of one function, or of one paragraph outside any function."""

    path: str
    lines: range
    """Line numbers at head."""
    digest: str
    defines: frozenset[Symbol]
    uses: frozenset[tuple[str, Use]]
    """The names used on the changed lines."""
    uses_nearby: frozenset[tuple[str, Use]]
    """The names used on the unchanged lines around them."""
    writes: frozenset[str]
    """The keys that it may write: its strings, the attributes that it sets, or the keys of a data file."""
    reads: frozenset[str]
    """The keys that it may read: its strings, attributes and constants."""


def edits_in(path: str, lines: Sequence[DiffLine], source: Source | None) -> list[Edit]:
    """Splits a file's diff lines into edits. Comments and prose give none, because no code depends on them."""
    if is_prose(path):
        return []
    groups = ([line for line in group if not is_comment(line.text)] for group in _grouped(lines, source))
    return [_edit(path, group, source) for group in groups if any(line.changed for line in group)]


def _grouped(lines: Sequence[DiffLine], source: Source | None) -> Iterator[list[DiffLine]]:
    paragraph = 0

    def place(line: DiffLine) -> object:
        nonlocal paragraph
        paragraph += line.sign == "…" or not line.text.strip()
        return (source and source.functions_at(line.counts_for)[:1]) or paragraph

    return ([line for line in group if line.text.strip()] for _, group in groupby(lines, key=place))


def _edit(path: str, lines: Sequence[DiffLine], source: Source | None) -> Edit:
    changed = [line for line in lines if line.changed]
    text, context = _text(changed), _text([line for line in lines if not line.changed and is_code(path)])
    defines = {symbol for symbol in _symbols(path, changed, source) if _is_specific(symbol.name)}
    keys, whole = _keys(path, changed), f"{text}\n{context}"
    reads = {*_strings(whole), *(name for name, _ in _ATTRIBUTE.findall(whole)), *_CONSTANT.findall(whole)}
    return Edit(
        path,
        range(lines[0].at, lines[-1].at + 1),
        digest(path, unnumbered(changed), sorted(defines)),
        frozenset(defines),
        uses=_uses(text, names_in(text)),
        uses_nearby=_uses(context, {*CALLED.findall(context), *_CONSTANT.findall(context)}),
        writes=frozenset(() if is_test(path) and is_code(path) else keys),
        reads=frozenset(_with_last_parts(reads) | keys),
    )


def _text(lines: Sequence[DiffLine]) -> str:
    return "\n".join(line.text[:_LONGEST_LINE] for line in lines)


def _is_specific(name: str) -> bool:
    return bool(names_in(name)) and not name.startswith("__")


def _symbols(path: str, changed: Sequence[DiffLine], source: Source | None) -> Iterator[Symbol]:
    """Yields the definitions that contain the changed lines, and those that the lines declare."""
    for line in changed if is_code(path) else ():
        enclosing = [found for found in source.definitions_at(line.counts_for) if found.name] if source else []
        if source and line.sign == "-":  # A definition that was removed just after another was not part of it.
            indent = indent_of(line.text)
            enclosing = [found for found in enclosing if indent_of(source.lines[found.start - 1]) < indent]
        # Definitions inside a function are local to it.
        outer = next((number for number, found in enumerate(enclosing) if found.is_function), len(enclosing))
        *_, owner, name = ["", "", *(found.name for found in enclosing[: outer + 1])]
        if name.startswith("__") or name in _CONSTRUCTORS:  # It is called by making an object of its type.
            yield Symbol(path, owner, "call")
        elif name:
            yield Symbol(path, name, "member" if owner else "word", owner)
        is_local = outer < len(enclosing) and enclosing[outer].start < line.at
        if not is_local and (declared := declared_on(line.text)) and declared != name:
            inside = (owner if outer < len(enclosing) else name) if line.text[:1].isspace() else ""
            yield Symbol(path, declared, "member" if inside else "word", inside)


def _uses(text: str, words: set[str]) -> frozenset[tuple[str, Use]]:
    called = set(CALLED.findall(text))
    by_use: dict[Use, set[str]] = {
        "word": words,
        "call": called,
        "member": called | {name for name, _ in _ATTRIBUTE.findall(text)} | set(_CONSTANT.findall(text)),
    }
    return frozenset((name, use) for use, names in by_use.items() for name in names)


def _keys(path: str, changed: Sequence[DiffLine]) -> set[str]:
    text = _text(changed)
    if grammar_of(path):
        # An option such as `encoding="utf-8"` is not a key.
        return _strings(_OPTION.sub("", text)) | {name for name, is_set in _ATTRIBUTE.findall(text) if is_set}
    if is_code(path):  # Such as SQL. With no grammar, the added and removed words are the best guess.
        added, removed = (names_in(_text([line for line in changed if line.sign == sign])) for sign in "+-")
        return added ^ removed
    return _with_last_parts({key or tag for key, tag in _DATA_KEY.findall(text)})


def _strings(text: str) -> set[str]:
    return {string for _, string in LITERAL.findall(text)}


def _with_last_parts(keys: set[str]) -> set[str]:
    """Adds the last part of each dotted key, since `server.timeout` in one file may be `timeout` in another."""
    return keys | {key.rpartition(".")[2] for key in keys}

"""Compares two versions of a file by the tokens that decide what it does.

Layout, comments, docstrings, type annotations, imports and version numbers are left out.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from bot.code.languages import grammar_of, suffix_of

_STRING = r"""\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\[\s\S]|[^'\\\n])*'|`[^`]*`"""
_DOCSTRING = r"""\n[ \t]*+[ru]?(?:\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?''')"""
_IMPORT = (
    r"\n[ \t]*+(?:(?:from \S+ )?import (?:\([^)]*\)|(?:type )?\{[^}]*\}.*|(?:.*\\\n)*.*)|package .*|use [\w\\:]+.*;)"
)
_HASH_STYLE = re.compile(rf"#.*|{_DOCSTRING}|{_IMPORT}|{_STRING}")
_SLASH_STYLE = re.compile(rf"//.*|/\*[\s\S]*?\*/|{_IMPORT}|{_STRING}")
_HASH_SUFFIXES = frozenset("py pyi pyx rb rake sh bash zsh fish pl pm r jl ex exs nim ps1 tf nix cmake mk".split())
_VERSION = re.compile(r"""^.{0,40}version\w*\s*:?=\s*(["'(]v?\d+[.,]|["']dev).*""", re.IGNORECASE | re.MULTILINE)
_TOKEN = re.compile(r"""\b[ub](?=["'])|(\w+|[^\s,;"'\\])""")
"""Formatters add and remove commas, semicolons, quotes and line continuations, so those are not tokens."""
_TYPESCRIPT = "type_annotation type_arguments type_parameters type_alias_declaration interface_declaration"
_TYPE_KINDS = {"python": "type", "typescript": _TYPESCRIPT, "tsx": _TYPESCRIPT}
_OPERATION = re.compile("operator|binary|unary|attribute|member|subscript|conditional|ternary|await")
_LEFT_OUT = "\0"
"""Stands for a comment, so that its line is not taken for the end of a paragraph."""
_MAX_EXACT_TOKENS = 600
_MAX_TOKENS = 20_000
_MIN_MOVED_TOKENS = 6
_MIN_RENAMES = 3


class Token(NamedTuple):
    text: str
    line: int
    column: int


class Code:
    """A file without its comments, in paragraphs. Only paragraphs that differ are parsed, which keeps mining quick."""

    def __init__(self, path: str, text: str) -> None:
        self._language = grammar.name if (grammar := grammar_of(path)) else ""
        style = _HASH_STYLE if suffix_of(path) in _HASH_SUFFIXES else _SLASH_STYLE
        text = style.sub(_only_strings, f"\n{text}")[1:]
        self.paragraphs: list[str] = []
        self.first_lines: list[int] = []
        line = 1
        for part in re.split(r"(\n\s*\n)", text):
            if (paragraph := part.replace(_LEFT_OUT, "")).strip():
                self.paragraphs.append(paragraph)
                self.first_lines.append(line)
            line += part.count("\n")

    def tokens(self, start: int, stop: int) -> list[Token]:
        """Returns the tokens of a range of paragraphs."""
        return [
            Token(text, first + line, column)
            for first, paragraph in zip(self.first_lines[start:stop], self.paragraphs[start:stop], strict=True)
            for text, line, column in _tokens_of(self._language, paragraph)
        ]


class Edit(NamedTuple):
    removed: list[Token]
    added: list[Token]
    beside: list[Token]
    """The old tokens just before and after it."""


class TokenDiff:
    def __init__(self, old: Code, new: Code) -> None:
        self.edits: list[Edit] = []
        self._kept: dict[Token, Token] = {}
        self._same: dict[int, int] = {}
        """The old first line of each paragraph that did not change, by its new one."""
        self._first_lines = new.first_lines
        for tag, start, stop, new_start, new_stop in _opcodes(old.paragraphs, new.paragraphs):
            if tag == "equal":
                self._same.update(zip(new.first_lines[new_start:new_stop], old.first_lines[start:stop], strict=True))
            else:
                around = old.tokens(max(start - 1, 0), start)[-1:], old.tokens(stop, stop + 1)[:1]
                self._compare(old.tokens(start, stop), new.tokens(new_start, new_stop), *around)
        self.edits_of_logic = _without_renames(self.edits)

    def _compare(self, old: list[Token], new: list[Token], before: list[Token], after: list[Token]) -> None:
        for tag, start, stop, new_start, new_stop in _opcodes(_texts(old), _texts(new)):
            if tag == "equal":
                self._kept.update(zip(new[new_start:new_stop], old[start:stop], strict=True))
            else:
                beside = (old[start - 1 : start] if start else before) + (old[stop : stop + 1] or after)
                self.edits.append(Edit(old[start:stop], new[new_start:new_stop], beside))

    @cached_property
    def added(self) -> dict[int, list[Token]]:
        """Returns the new tokens, by line."""
        return _by_line([token for edit in self.edits for token in edit.added])

    def old_line(self, line: int) -> int | None:
        """Returns where a line's code was before, or None if the change wrote any of it or took some out of it."""
        if (first := max((each for each in self._first_lines if each <= line), default=0)) in self._same:
            return self._same[first] + line - first
        if added := self.added.get(line):
            return None if line in self._kept_by_line else self._moved_from(added)
        kept = [self._kept[token] for token in self._kept_by_line.get(line, [])]
        removed = (token for edit in self.edits for token in edit.removed)
        if not kept or any(kept[0][1:] < token[1:] < kept[-1][1:] for token in removed):
            return None
        return max(_by_line(kept).items(), key=lambda each: len(each[1]))[0]

    @cached_property
    def _kept_by_line(self) -> dict[int, list[Token]]:
        return _by_line(list(self._kept))

    def _moved_from(self, tokens: list[Token]) -> int | None:
        wanted = _texts(tokens)
        for edit in self.edits if len(wanted) >= _MIN_MOVED_TOKENS else []:
            texts = _texts(edit.removed)
            for at, token in enumerate(edit.removed):
                if texts[at : at + len(wanted)] == wanted:
                    return token.line
        return None

    @cached_property
    def removed(self) -> dict[int, list[Token]]:
        """Returns the old tokens that are gone, by line."""
        return _by_line([token for edit in self.edits for token in edit.removed])


def moved_lines(source: TokenDiff, target: TokenDiff) -> set[int]:
    """Returns the old lines that one diff takes out, and that the same or another diff puts in again."""
    added = {_texts(tokens) for tokens in target.added.values() if len(tokens) > 2}
    return {line for line, tokens in source.removed.items() if _texts(tokens) in added}


def _without_renames(edits: list[Edit]) -> list[Edit]:
    """Leaves out the edits that put one name in place of another, if that is done in several places."""
    pairs = [(_texts(edit.removed), _texts(edit.added)) for edit in edits]
    names = Counter(pair for pair in pairs if len(pair[0]) == len(pair[1]) == 1 and pair[0][0].isidentifier())
    return [edit for edit, pair in zip(edits, pairs, strict=True) if names[pair] < _MIN_RENAMES]


def _texts(tokens: Sequence[Token]) -> tuple[str, ...]:
    return tuple(token.text for token in tokens)


def _only_strings(found: re.Match[str]) -> str:
    """Keeps a string, and replaces a comment, a docstring or an import with its line breaks."""
    return found[0] if found[0][0] in "\"'`" else "\n" * found[0].count("\n") + _LEFT_OUT


def _by_line(tokens: Sequence[Token]) -> dict[int, list[Token]]:
    lines: dict[int, list[Token]] = {}
    for token in tokens:
        lines.setdefault(token.line, []).append(token)
    return lines


def _opcodes(old: Sequence[str], new: Sequence[str]) -> Sequence[tuple[str, int, int, int, int]]:
    """Diffs two lists. Matching takes quadratic time, so long lists are matched roughly, and huge ones not at all."""
    if old == new or min(len(old), len(new)) > _MAX_TOKENS:
        return [("equal" if old == new else "replace", 0, len(old), 0, len(new))]
    return SequenceMatcher(None, old, new, autojunk=len(new) > _MAX_EXACT_TOKENS).get_opcodes()


@lru_cache(maxsize=20_000)
def _tokens_of(language: str, paragraph: str) -> list[Token]:
    text = _VERSION.sub("", paragraph)
    if kinds := _TYPE_KINDS.get(language):
        # A paragraph may end in the middle of a block, such as after a signature.
        root = SgRoot(f"{text} 0" if text.rstrip().endswith(":") else text, language).root()
        nodes = root.find_all(any=[{"kind": kind} for kind in (*kinds.split(), "parenthesized_expression")])
        letters = list(text)
        for each in (each.range() for node in nodes for each in _without_effect(node)):
            span = slice(each.start.index, each.end.index)
            letters[span] = [letter if letter == "\n" else " " for letter in letters[span]]
        text = "".join(letters)
    return [
        Token(found[1], number, found.start())
        for number, line in enumerate(text.split("\n"))
        for found in _TOKEN.finditer(line)
        if found[1]
    ]


def _without_effect(node: SgNode) -> Iterator[SgNode]:
    """Yields the parts of an annotation, or parentheses that serve only to wrap a long line."""
    parent = node.parent()
    if node.kind() == "parenthesized_expression":
        if parent and not _OPERATION.search(parent.kind()):
            yield from (child for child in node.children() if child.kind() in ("(", ")"))
    elif parent and parent.kind() == "assignment" and not parent.field("right"):
        yield parent
    else:
        yield node
        if (mark := node.prev()) and mark.kind() in (":", "->"):
            yield mark

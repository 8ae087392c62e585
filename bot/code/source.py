"""Holds a text file as agents and reports see it: masked, in numbered lines, with its definitions located."""

import codecs
import re
import sys
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from bot.code.languages import grammar_of
from bot.code.notebook import LINE_BREAK, CellLine
from bot.code.outline import Definition, Outline, outline_of, outlines_of

_BLOCK_LINES = 32


class Form(NamedTuple):
    """A file's encoding and line endings, which its lines do not show."""

    is_utf8: bool = True
    has_bom: bool = False
    line_ends: str = ""
    crlf_lines: int = 0

    @classmethod
    def of(cls, content: bytes) -> "Form":
        try:
            is_utf8 = content.isascii() or bool(content.decode())
        except UnicodeError:
            is_utf8 = False
        crlf, every = content.count(b"\r\n"), content.count(b"\n")
        line_ends = "" if not every else "LF" if not crlf else "CRLF" if crlf == every else "a mix of LF and CRLF"
        return cls(is_utf8, content.startswith(codecs.BOM_UTF8), line_ends, crlf)


_PLAIN = Form()


class Source:
    def __init__(self, path: str, masked_text: str, form: Form = _PLAIN, *, verbatim: bool = True) -> None:
        self.form = form
        self.verbatim = verbatim and form.is_utf8
        """Whether the lines are the file's real text, so that a suggestion could replace them."""
        self.cells: list[int] | None = None
        """For a notebook, the numbers of the lines that hold its cells. All others are blank, and are not shown."""
        lines = masked_text.replace("\r\n", "\n").removesuffix("\n").split("\n") if masked_text else []
        self.lines = list(map(sys.intern, lines))  # Base and head share most of their lines.
        """The lines, split where git splits them, so that line numbers agree with its diffs."""
        self.path = path

    @classmethod
    def of_notebook(cls, path: str, masked: Sequence[CellLine], total: int) -> "Source":
        """Builds a notebook's source. It has the file's `total` lines, so that findings point into the real file."""
        shared = defaultdict(list)
        for number, text in masked:
            shared[number].append(text)
        source = cls(path, "", verbatim=False)
        source.cells, source.lines = sorted(shared), [""] * total
        for number, texts in shared.items():
            source.lines[number - 1] = LINE_BREAK.join(texts)
        return source

    def numbers(self, start: int, end: int) -> Sequence[int]:
        """Returns the numbers of the lines in this range that are shown."""
        if self.cells is None:
            return range(max(start, 1), min(end, len(self.lines)) + 1)
        return self.cells[bisect(self.cells, start - 1) : bisect(self.cells, end)]

    def between(self, start: int, end: int) -> list[str]:
        return self.lines[max(start, 1) - 1 : end]

    def numbered(self, start: int, end: int) -> list[str]:
        return [f" {number}| {self.lines[number - 1]}" for number in self.numbers(start, end)]

    def definitions_at(self, line: int) -> list[Definition]:
        """Returns the definitions that contain this line, the outermost first."""
        return [found for found in self._by_block.get(line // _BLOCK_LINES, ()) if found.start <= line <= found.end]

    def functions_at(self, line: int) -> list[Definition]:
        return [found for found in self.definitions_at(line) if found.is_function]

    @cached_property
    def _by_block(self) -> dict[int, list[Definition]]:
        blocks = defaultdict(list)
        for found in self.outline.definitions:
            for block in range(found.start // _BLOCK_LINES, found.end // _BLOCK_LINES + 1):
                blocks[block].append(found)
        return blocks

    @cached_property
    def by_name(self) -> dict[str, list[Definition]]:
        names = defaultdict(list)
        for found in self.outline.definitions:
            names[found.name].append(found)
        return dict(names)

    @cached_property
    def imported_words(self) -> set[str]:
        return {word for line in self.outline.import_lines for word in re.findall(r"[\w-]+", self.lines[line - 1])}

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    def find(self, quote: str, near: int) -> range | None:
        """Returns the lines that contain `quote`, ignoring white space. Of several matches, the nearest to `near`."""
        text, ends = self._squeezed
        wanted = squeeze(quote)
        aim = ends[min(near, len(ends)) - 2] if near > 1 and len(ends) > 1 else 0
        offsets = [at for at in (text.find(wanted, aim), text.rfind(wanted, 0, aim + len(wanted) - 1)) if at >= 0]
        places = [range(bisect(ends, at) + 1, bisect(ends, at + len(wanted) - 1) + 2) for at in offsets if wanted]
        return min(places, key=lambda lines: abs(lines.start - near), default=None)

    @cached_property
    def _squeezed(self) -> tuple[str, list[int]]:
        lines = [squeeze(line) for line in self.lines]
        return "".join(lines), list(accumulate(map(len, lines)))

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.path, self.text)


def parsed_together(sources: Iterable[Source]) -> Iterator[Source]:
    """Parses the sources that need it in one batch, which is faster than one by one, and yields each when done."""
    code = [source for source in sources if grammar_of(source.path) and "outline" not in vars(source)]
    for source, outline in zip(code, outlines_of([(file.path, file.text) for file in code]), strict=True):
        source.outline = outline
        yield source


def squeeze(text: str) -> str:
    """Removes all white space."""
    return "".join(text.split())

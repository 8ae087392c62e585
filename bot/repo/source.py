"""A text file as agents and reports see it: masked, in numbered lines, with its functions located."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from ast_grep_py import SgNode, SgRoot

from bot.repo.languages import Grammar

MAX_PARSED_CHARS = 500_000


@dataclass(frozen=True)
class Function:
    name: str
    start: int
    end: int


@dataclass(frozen=True)
class Outline:
    functions: list[Function]
    """In order of their first line, so an outer one comes before those inside it."""
    import_lines: list[int]


class Source:
    def __init__(self, masked_text: str, grammar: Grammar | None) -> None:
        self.lines = masked_text.replace("\r\n", "\n").removesuffix("\n").split("\n") if masked_text else []
        """Split where git splits, so that line numbers agree with its diffs."""
        self._grammar = grammar

    def between(self, start: int, end: int) -> list[str]:
        return self.lines[max(start, 1) - 1 : end]

    def numbered(self, start: int, end: int) -> list[str]:
        return [f" {number}| {line}" for number, line in enumerate(self.between(start, end), max(start, 1))]

    def functions_at(self, line: int) -> list[Function]:
        """Those that hold this line, the outermost first."""
        return [function for function in self.outline.functions if function.start <= line <= function.end]

    def find(self, quote: str, near: int) -> range | None:
        """The lines that hold `quote`, whatever its white space. Of several places, the one nearest to `near`."""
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
        text = "\n".join(self.lines)
        if not self._grammar or len(text) > MAX_PARSED_CHARS:
            return Outline([], [])
        import_kinds = self._grammar.imports.split()
        kinds = [*self._grammar.functions.split(), *import_kinds]
        functions: list[Function] = []
        imports: list[int] = []
        for node in SgRoot(text, self._grammar.name).root().find_all(any=[{"kind": kind} for kind in kinds]):
            if node.kind() not in import_kinds:
                functions.append(Function(_name(node), *_lines(node)))
            elif node.range().start.column == 0:
                start, end = _lines(node)
                imports += range(start, end + 1)
        return Outline(functions, imports)


def squeeze(text: str) -> str:
    return "".join(text.split())


def _lines(node: SgNode) -> tuple[int, int]:
    parent = node.parent()
    span = (parent if parent and parent.kind() == "decorated_definition" else node).range()
    return span.start.line + 1, span.end.line + (span.end.column > 0)


def _name(node: SgNode) -> str:
    parent = node.parent()
    assigned = parent.field("name") if parent and parent.kind() == "variable_declarator" else None
    named = node.field("name") or assigned
    if named:
        return re.split(r"[.:]", named.text())[-1]
    called = None if node.field("parameters") else re.search(r"(\w+)\s*\(", node.text()[:300])
    return called[1] if called else ""

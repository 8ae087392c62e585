"""Where a file's functions and imports are, by ast-grep. Run as a module, it parses many files for its parent."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from bot.repo.languages import grammar_of

MAX_PARSED_CHARS = 500_000
_SECONDS_A_FILE = 2
_WORTH_A_PROCESS_CHARS = 300_000


class Function(NamedTuple):
    name: str
    start: int
    end: int


class Outline(NamedTuple):
    functions: list[Function]
    """In order of their first line, so an outer one comes before those inside it."""
    import_lines: list[int]


def outline_of(path: str, text: str) -> Outline:
    outline = Outline([], [])
    if not (grammar := grammar_of(path)) or len(text) > MAX_PARSED_CHARS:
        return outline
    import_kinds = grammar.imports.split()
    kinds = [*grammar.functions.split(), *import_kinds]
    deadline = time.thread_time() + _SECONDS_A_FILE
    for node in SgRoot(text, grammar.name).root().find_all(any=[{"kind": kind} for kind in kinds]):
        if time.thread_time() > deadline:
            break  # Finding a node's parent is slow in code that is nested thousands deep.
        if node.kind() not in import_kinds:
            outline.functions.append(Function(_name(node), *_lines(node)))
        elif node.range().start.column == 0:
            start, end = _lines(node)
            outline.import_lines.extend(range(start, end + 1))
    return outline


def outlines_of(files: Sequence[tuple[str, str]]) -> list[Outline]:
    """The parser holds the interpreter's lock, so a large batch goes to another process, and another core."""
    if sum(len(text) for _, text in files) < _WORTH_A_PROCESS_CHARS:
        return [outline_of(path, text) for path, text in files]
    # -P keeps the working directory, which is the repository under review, off the import path.
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=json.dumps(files).encode(), capture_output=True, check=True)
    return [Outline([Function(*each) for each in functions], imports) for functions, imports in json.loads(done.stdout)]


def _lines(node: SgNode) -> tuple[int, int]:
    parent = node.parent()
    span = (parent if parent and parent.kind() == "decorated_definition" else node).range()
    return span.start.line + 1, span.end.line + (span.end.column > 0)


def _name(node: SgNode) -> str:
    parent = node.parent()
    assigned = parent.field("name") if parent and parent.kind() == "variable_declarator" else None
    if named := node.field("name") or assigned:
        return re.split(r"[.:]", named.text())[-1]
    called = None if node.field("parameters") else re.search(r"(\w+)\s*\(", node.text()[:300])
    return called[1] if called else ""


if __name__ == "__main__":
    json.dump([outline_of(path, text) for path, text in json.load(sys.stdin)], sys.stdout)

"""Finds a file's definitions and imports with ast-grep. Run as a module, it parses files for a parent process."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import starmap
from subprocess import PIPE
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from bot.code.declarations import declared_on, end_of_block, kind_declared_on
from bot.code.languages import grammar_of, is_code

MAX_PARSED_CHARS = 500_000
_SECONDS_A_FILE = 2
_WORTH_A_PROCESS_CHARS = 300_000
# A method of a value, such as `items.map`, calls the function and does not wrap it.
_WRAPPER = re.compile(r"(?:(?:React|_)\.)?\w+")
_NAMING_KINDS = ("variable_declarator", "public_field_definition", "field_definition", "assignment_expression")


class Definition(NamedTuple):
    name: str
    start: int
    end: int
    is_function: bool
    """False for a type or a value."""


class Outline(NamedTuple):
    definitions: list[Definition]
    """Sorted by their first line, so an outer definition comes before those inside it."""
    import_lines: list[int]


def outline_of(path: str, text: str) -> Outline:
    outline = Outline([], [])
    if not is_code(path) or len(text) > MAX_PARSED_CHARS:
        return outline
    if not (grammar := grammar_of(path)):
        return _with_values(_by_text(text.split("\n")), text.split("\n"))
    import_kinds = grammar.imports.split()
    function_kinds = grammar.functions.split()
    kinds = [*function_kinds, *grammar.types.split(), *import_kinds]
    deadline = time.thread_time() + _SECONDS_A_FILE
    for node in SgRoot(text, grammar.name).root().find_all(any=[{"kind": kind} for kind in kinds]):
        if time.thread_time() > deadline:
            break  # Finding a node's parent is slow in code that is nested thousands deep.
        kind = node.kind()
        if kind.endswith("_specifier") and not node.field("body"):
            continue  # In C, this names a struct and does not define it.
        if kind not in import_kinds:
            outline.definitions.append(Definition(_name(node), *_lines(node), kind in function_kinds))
        elif node.range().start.column == 0:
            start, end = _lines(node)
            outline.import_lines.extend(range(start, end + 1))
    return _with_values(outline, text.split("\n"))


def _with_values(outline: Outline, lines: list[str]) -> Outline:
    """Adds the constants and variables outside functions. They look alike in every language, so no parser is needed."""
    taken: set[int] = set()
    for found in outline.definitions:
        taken.update(range(found.start, found.end + 1) if found.is_function else [found.start])
    known, definitions = {found.name for found in outline.definitions}, list(outline.definitions)
    for number, line in enumerate(lines, 1):
        if number not in taken and (name := declared_on(line)) and name not in known:
            definitions.append(Definition(name, number, end_of_block(lines, number), False))
    return Outline(sorted(definitions, key=lambda found: found.start), outline.import_lines)


def _by_text(lines: list[str]) -> Outline:
    """Finds functions and types by patterns, for a language that has no grammar."""
    definitions = [
        Definition(declared_on(line) or "", number, end_of_block(lines, number), kind == "function")
        for number, line in enumerate(lines, 1)
        if (kind := kind_declared_on(line))
    ]
    return Outline(definitions, [])


def outlines_of(files: Sequence[tuple[str, str]]) -> Iterator[Outline]:
    """Yields the outlines of many files. The parser holds the GIL, so a large batch runs in another process."""
    if sum(len(text) for _, text in files) < _WORTH_A_PROCESS_CHARS:
        yield from starmap(outline_of, files)
        return
    # -P keeps the working directory, which is the repository under review, off the import path.
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=PIPE, stdout=PIPE) as parser:
        assert parser.stdin and parser.stdout
        with parser.stdin:
            parser.stdin.write(json.dumps(files).encode())
        for found, imports in map(json.loads, parser.stdout):
            yield Outline([Definition(*fields) for fields in found], imports)
    if parser.returncode:
        raise subprocess.CalledProcessError(parser.returncode, "the parser")


def _lines(node: SgNode) -> tuple[int, int]:
    parent = node.parent()
    extent = (parent if parent and parent.kind() == "decorated_definition" else _with_wrappers(node)).range()
    return extent.start.line + 1, extent.end.line + (extent.end.column > 0)


def _with_wrappers(function: SgNode) -> SgNode:
    """Returns the calls around a function if their result gets a name, as in `const f = memo(() => {})`."""
    node = function
    while (arguments := node.parent()) and arguments.kind() == "arguments" and (call := arguments.parent()):
        if not (callee := call.field("function")) or not _WRAPPER.fullmatch(callee.text()):
            break
        node = call
    holder = node.parent()
    return node if holder and holder.kind() in _NAMING_KINDS else function


def _given_name(function: SgNode) -> str:
    """Returns the name of the variable, field or key that holds a function with no name of its own."""
    if not (holder := _with_wrappers(function).parent()):
        return ""
    given = holder.field("key") or holder.field("property") or holder.field("name")
    if holder.kind() == "assignment_expression":
        given = holder.field("left")
    elif holder.kind() == "expression_list" and (assignment := holder.parent()):  # As in Lua.
        given = assignment.child(0) if assignment.kind() == "assignment_statement" else None
    return given.text().rpartition(".")[2] if given else ""


def _name(node: SgNode) -> str:
    if named := node.field("name") or (node.field("type") if node.kind() == "impl_item" else None):
        return re.split(r"[.:]", named.text().partition("<")[0])[-1]
    if node.field("parameters") or node.field("parameter"):
        return _given_name(node)
    without_annotations = re.sub(r"@\w+(\(.*\))?", "", node.text()[:400])
    heading = re.search(r"\b(?:class|object|interface) (\w+)|(\w+)\s*\(", without_annotations)
    return heading[1] or heading[2] if heading else ""


if __name__ == "__main__":
    for outline in starmap(outline_of, json.load(sys.stdin)):
        print(json.dumps(outline))

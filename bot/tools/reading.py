"""Defines the agents' read-only tools. They can read git objects at head or base, and nothing else."""

import posixpath
import re
from collections import Counter
from functools import cache
from itertools import islice
from typing import Annotated, ClassVar, TypeVar

from pydantic import Field, ValidationError

from bot.code.definitions import lines_naming
from bot.data import Data, Json, clip, count
from bot.errors import Failure, suggestion
from bot.git.change import Change, ChangedFile, Side
from bot.git.facts import description_of
from bot.git.patch import LEGEND, patch_of
from bot.tools.search import defined, naming, search

PAGE_LINES = 400
PAGE_CHARS = 18_000
DEFINITIONS = 4
MATCHES = 60
MATCHES_IN_A_FILE = 20
_Side = Annotated[Side, Field(description="head is after the change, base before it.")]


class Tool(Data):
    """A tool that a model can call. Its fields are the arguments, and its docstring is the model's description."""

    name: ClassVar[str]

    def run(self, change: Change) -> str:
        raise NotImplementedError


T = TypeVar("T", bound=Tool)


class ReadTool(Tool):
    """Reads a file, with line numbers: at most 400 lines a call."""

    name = "read"
    path: str = Field(description="From the root of the repository.")
    start_line: int = 1
    end_line: int | None = None
    side: _Side = "head"

    def run(self, change: Change) -> str:
        source = change.tree(self.side).source(path_at(change, self.path, self.side))
        total = len(source.lines)
        numbers = source.numbers(self.start_line, self.end_line or total)
        output = _page(source.numbered(numbers[0], numbers[:PAGE_LINES][-1])) if numbers else []
        if not output:
            cells = "" if source.cells is None else " Only those with a cell's source are shown."
            return f"No such lines: the file has {count(total, 'line')}.{cells}"
        more = [f"[The file goes on to line {total}.]"] if len(output) < len(numbers) else []
        return "\n".join([f"=== {self.path} at {self.side}", *output, *more])


class SearchTool(Tool):
    """Finds lines in the whole repository, as `git grep -E` does. Shows up to 20 a file and 60 in all, source first."""

    name = "search"
    pattern: str = Field(description="A POSIX extended regular expression, such as `load_user\\(|UserStore`.")
    path: str = Field("", description="Only here: a file, a folder or a glob such as `*.py`.")
    context: int = Field(0, description="Lines to show before and after each match, up to 10.")
    side: _Side = "head"

    def run(self, change: Change) -> str:
        output: list[str] = []
        left, reach = MATCHES, min(max(self.context, 0), 10)
        for source, lines in search(change.tree(self.side), self.pattern, _normal(self.path), MATCHES_IN_A_FILE + 1):
            if left <= 0:
                output.append("[More files match. Narrow the search to see them.]")
                break
            shown = {near for hit in lines[:MATCHES_IN_A_FILE] for near in range(max(hit - reach, 1), hit + reach + 1)}
            output.append(f"=== {source.path}")
            for line in sorted(shown):
                output += ["…"] if reach and line - 1 not in shown and line != min(shown) else []
                output += [clip(text, 300) for text in source.numbered(line, line)]
            if len(lines) > MATCHES_IN_A_FILE:
                output.append(f"[More matches after line {lines[MATCHES_IN_A_FILE - 1]}.]")
            left -= len(lines)
        return "\n".join(output) or f"No matches for {clip(self.pattern, 60)!r}."


class ListTool(Tool):
    """Lists the files and folders in one folder."""

    name = "list"
    path: str = Field("", description="Empty for the root of the repository.")
    side: _Side = "head"

    def run(self, change: Change) -> str:
        folder = f"{_normal(self.path)}/".removeprefix("/")
        inside = (path.removeprefix(folder) for path in change.tree(self.side).entries if path.startswith(folder))
        names = Counter("".join(path.partition("/")[:2]) for path in inside)
        if not names:
            raise Failure(f"there is no folder {self.path!r}")
        output = [f"{name} ({count(files, 'file')})" if name.endswith("/") else name for name, files in names.items()]
        return "\n".join(
            output[:PAGE_LINES] + ([f"[{len(output) - PAGE_LINES} more.]"] if len(output) > PAGE_LINES else [])
        )


class DiffTool(Tool):
    """Shows what the change does to one file, with each changed function whole."""

    name = "diff"
    path: str
    start_row: int = Field(1, description="For the next page of a long diff.")

    def run(self, change: Change) -> str:
        if not (file := change.files.get(_normal(self.path))):
            raise Failure(f"the change does not touch {self.path!r}")
        start = max(self.start_row, 1) - 1
        old = file.old if file.old and change.base.is_text(file.old) else None
        new = file.new if file.new and change.head.is_text(file.new) else None
        if file.new and file.new.is_file and not new:
            if not file.is_moved:
                change.head.source(file.path)  # Raises Unreadable, with the reason.
            old = None
        patch = patch_of(change, ChangedFile(old, new))
        output = _page([str(text) for text in patch[start : start + PAGE_LINES]])
        more = [f"[Goes on at startRow {start + len(output) + 1}.]"] if start + len(output) < len(patch) else []
        return "\n".join([f"{description_of(change, file)}. {LEGEND}", *output, *more])


_Symbol = Annotated[str, Field(pattern=r"^\S*[^\s.:]$", max_length=200, description="A name, such as `load_user`.")]


class DefinitionTool(Tool):
    """Shows the whole definition of a function, type or constant, wherever it is."""

    name = "definition"
    symbol: _Symbol
    side: _Side = "head"

    def run(self, change: Change) -> str:
        *_, owner, name = ["", *re.split(r"[.:]+", self.symbol)]
        tree = change.tree(self.side)
        members = (
            (source, member)
            for source, outer in (defined(tree, owner) if owner else ())
            for member in source.by_name.get(name, [])
            if outer.start <= member.start <= outer.end
        )
        found = list(islice(members, DEFINITIONS + 1)) or list(islice(defined(tree, name), DEFINITIONS + 1))
        output = []
        for source, definition in found[:DEFINITIONS]:
            end = min(definition.end, definition.start + PAGE_LINES // len(found))
            output += [f"=== {source.path}", *source.numbered(definition.start, end)]
            output += [f"[It goes on to line {definition.end}.]"] if end < definition.end else []
        more = ["[There are more of that name. Use `search` with a path.]"] if len(found) > DEFINITIONS else []
        return "\n".join(output + more) or "No definition was found. It may come from a library, or try `search`."


class ReferencesTool(Tool):
    """Lists the lines that use a name, each with the function that it is in. Up to 60, source first."""

    name = "references"
    symbol: _Symbol
    side: _Side = "head"

    def run(self, change: Change) -> str:
        name = re.split(r"[.:]", self.symbol)[-1]
        output: list[str] = []
        for source in naming(change.tree(self.side), name):
            if len(output) > MATCHES:
                return "\n".join([*output, "[More files use it. Use `search` with a path.]"])
            lines = lines_naming(source, name, MATCHES_IN_A_FILE + 1)
            output += [f"=== {source.path}"] if lines else []
            for line in lines[:MATCHES_IN_A_FILE]:
                inside = [outer.name for outer in source.definitions_at(line) if outer.name and outer.start != line]
                place = f"    [in {'.'.join(inside)}]" if inside else ""
                output.append(clip(source.numbered(line, line)[0], 200) + place)
            output += ["[More in this file.]"] if len(lines) > MATCHES_IN_A_FILE else []
        return "\n".join(output) or "Nothing uses that name."


_TOOLS = {tool.name: tool for tool in (ReadTool, SearchTool, DefinitionTool, ReferencesTool, ListTool, DiffTool)}


class RepoTools:
    def __init__(self, change: Change) -> None:
        self._change = change
        self.definitions = definitions_of(*_TOOLS.values())

    def call(self, name: str, arguments: Json) -> str:
        if name not in _TOOLS:
            raise Failure(f"There is no tool '{name}'. {suggestion(name, _TOOLS)}")
        return tool_for(_TOOLS[name], arguments).run(self._change)


def tool_for(kind: type[T], arguments: Json) -> T:
    try:
        return kind.model_validate(arguments)
    except ValidationError as error:
        raise Failure("; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())) from error


@cache
def definitions_of(*tools: type[Tool]) -> list[dict[str, Json]]:
    """Returns the tools' names, descriptions and JSON schemas, as the model's API takes them."""
    definitions = []
    for tool in tools:
        schema = tool.model_json_schema()
        for titled in (schema, *schema["properties"].values()):
            del titled["title"]
        definitions.append({"name": tool.name, "description": schema.pop("description"), "input_schema": schema})
    return definitions


def path_at(change: Change, path: str, side: Side) -> str:
    """Returns the path that a model means. It may start with `./` or `b/`, or be a renamed file's new name at base."""
    path = _normal(path)
    if path[:2] in ("a/", "b/") and path[2:] in change.files and path not in change.tree(side).entries:
        path = path[2:]
    file = change.files.get(path)
    return file.old.path if side == "base" and file and file.old else path


def _normal(path: str) -> str:
    normal = posixpath.normpath(path)
    return "" if normal == "." else normal


def _page(output: list[str]) -> list[str]:
    size = 0
    for index, text in enumerate(output):
        size += len(text) + 1
        if size > PAGE_CHARS and index:
            return output[:index]
    return output

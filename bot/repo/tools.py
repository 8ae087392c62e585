"""The read-only tools of agents. They see git objects at head or base, and nothing else."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Annotated, ClassVar

from pydantic import Field, ValidationError

from bot.data import Data, Json, clip, count
from bot.errors import Failure, suggestion
from bot.repo.change import Change, Side
from bot.repo.credentials import MASK
from bot.repo.git import GitError, path_name
from bot.repo.languages import is_code, is_test
from bot.repo.patch import LEGEND, patch_of
from bot.repo.tree import Tree, Unreadable

PAGE_LINES = 400
PAGE_CHARS = 18_000
MATCHES = 60
MATCHES_IN_A_FILE = 20
SEARCH_SECONDS = 20
_Side = Annotated[Side, Field(description="head is after the change, base before it.")]


class Tool(Data):
    """A tool is its arguments, its docstring, which the model reads, and what it does with them."""

    name: ClassVar[str]

    def run(self, change: Change) -> str:
        raise NotImplementedError


class Read(Tool):
    """Reads a file, with line numbers: at most 400 lines a call."""

    name = "read"
    path: str = Field(description="From the root of the repository.")
    start_line: int = 1
    end_line: int | None = None
    side: _Side = "head"

    def run(self, change: Change) -> str:
        source = change.tree(self.side).source(path_at(change, self.path, self.side))
        start, total = max(self.start_line, 1), len(source.lines)
        rows = _page(source.numbered(start, min(self.end_line or total, start + PAGE_LINES - 1)))
        end = start + len(rows) - 1
        if not rows:
            return f"No such lines: the file has {count(total, 'line')}."
        return "\n".join([f"=== {self.path} at {self.side}", *rows]) + (
            f"\n[The file goes on to line {total}.]" if end < (self.end_line or total) <= total else ""
        )


class Search(Tool):
    """Finds lines in the whole repository, as `git grep -E` does. Shows up to 20 a file and 60 in all, source first."""

    name = "search"
    pattern: str = Field(description="A POSIX extended regular expression, such as `load_user\\(|UserStore`.")
    path: str = Field("", description="Only here: a file, a folder or a glob such as `*.py`.")
    context: int = Field(0, description="Lines to show before and after each match, up to 10.")
    side: _Side = "head"

    def run(self, change: Change) -> str:
        tree = change.tree(self.side)
        matches = self._matches(tree)
        paths = sorted(matches, key=lambda path: (not is_code(path), is_test(path)))
        tree.measure([tree.entries[path] for path in paths[:MATCHES]])
        rows: list[str] = []
        left = MATCHES
        for index, path in enumerate(paths):
            if left <= 0:
                rest = ", ".join(paths[index : index + 10])
                rows.append(f"[{count(len(paths), 'file')} match in all. Narrow the search to see the others: {rest}]")
                break
            rows += self._shown(tree, path, matches[path])
            left -= len(matches[path])
        return "\n".join(rows) or "No matches."

    def _matches(self, tree: Tree) -> dict[str, list[int]]:
        exact = ("-z", "-n", "--no-column", "--no-color", "--no-textconv", "--no-recurse-submodules", "--full-name")
        where = [f":(top){_normal(self.path)}"] if _normal(self.path) else []
        command = ("grep", *exact, "-I", "-E", "-o", f"--max-count={MATCHES_IN_A_FILE + 1}", "-e", self.pattern)
        try:
            found = tree.git.run(*command, tree.commit, "--", *where, timeout=SEARCH_SECONDS)
        except GitError as error:
            if error.status == 1:
                return {}
            raise Failure(f"The search failed: {error.said}") from error
        except ValueError as error:
            raise Failure(f"The search failed: {error}") from error
        matches: dict[str, list[int]] = {}
        fields = found.split(b"\0")
        for before, line in zip(fields[0::2], fields[1::2], strict=False):
            path = path_name(before.partition(f"{tree.commit}:".encode())[2])
            if path in tree.entries and int(line) not in matches.setdefault(path, []):
                matches[path].append(int(line))
        return {path: lines for path, lines in matches.items() if not tree.is_secret(path)}

    def _shown(self, tree: Tree, path: str, lines: list[int]) -> Iterator[str]:
        try:
            source = tree.source(path)
        except Unreadable:
            return
        # git matched the unmasked text. To report a match inside a credential would give it away, letter by letter.
        texts = {line: "".join(source.between(line, line)) for line in lines[:MATCHES_IN_A_FILE]}
        literal = self.pattern.replace("\\b", "").replace("\\", "")
        words = [literal] if "(" in literal or "[" in literal else literal.split("|")
        safe = [line for line, text in texts.items() if MASK not in text or any(word in text for word in words)]
        reach = min(max(self.context, 0), 10)
        shown = {near for hit in safe for near in range(max(hit - reach, 1), hit + reach + 1)}
        for line in sorted(shown):
            if line == min(shown) or (reach and line - 1 not in shown):
                yield f"=== {path}" if line == min(shown) else "…"
            yield from (clip(row, 300) for row in source.numbered(line, line))
        if len(lines) > MATCHES_IN_A_FILE:
            yield f"[More matches after line {lines[MATCHES_IN_A_FILE - 1]}.]"


class List(Tool):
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
        rows = [f"{name} ({count(files, 'file')})" if name.endswith("/") else name for name, files in names.items()]
        return "\n".join(rows[:PAGE_LINES] + ([f"[{len(rows) - PAGE_LINES} more.]"] if len(rows) > PAGE_LINES else []))


class Diff(Tool):
    """Shows what the change does to one file, with each changed function whole."""

    name = "diff"
    path: str
    start_row: int = Field(1, description="For the next page of a long diff.")

    def run(self, change: Change) -> str:
        if not (file := change.files.get(_normal(self.path))):
            raise Failure(f"the change does not touch {self.path!r}")
        start = max(self.start_row, 1) - 1
        patch = patch_of(change, file)
        rows = _page([str(row) for row in patch[start : start + PAGE_LINES]])
        more = [f"[Goes on at startRow {start + len(rows) + 1}.]"] if start + len(rows) < len(patch) else []
        return "\n".join([f"{file.path} ({file.how}). {LEGEND}", *rows, *more])


_TOOLS = {tool.name: tool for tool in (Read, Search, List, Diff)}


class RepoTools:
    def __init__(self, change: Change) -> None:
        self._change = change

    @property
    def definitions(self) -> list[dict[str, Json]]:
        return _definitions()

    def call(self, name: str, arguments: Json) -> str:
        if name not in _TOOLS:
            raise Failure(f"There is no tool '{name}'. {suggestion(name, _TOOLS)}")
        try:
            tool = _TOOLS[name].model_validate(arguments)
        except ValidationError as error:
            raise Failure("; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())) from error
        return tool.run(self._change)


@cache
def _definitions() -> list[dict[str, Json]]:
    definitions = []
    for name, tool in _TOOLS.items():
        schema = tool.model_json_schema()
        for titled in (schema, *schema["properties"].values()):
            del titled["title"]
        definitions.append({"name": name, "description": schema.pop("description"), "input_schema": schema})
    return definitions


def path_at(change: Change, path: str, side: Side) -> str:
    """The file that a model means: `./` is dropped, and at base a renamed file answers to its new name too."""
    path = _normal(path)
    file = change.files.get(path)
    return file.old.path if side == "base" and file and file.old else path


def _normal(path: str) -> str:
    normal = posixpath.normpath(path)
    return "" if normal == "." else normal


def _page(rows: list[str]) -> list[str]:
    size = 0
    for index, row in enumerate(rows):
        size += len(row) + 1
        if size > PAGE_CHARS and index:
            return rows[:index]
    return rows

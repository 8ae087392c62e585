"""Searches a commit's files in their masked form, as agents see them."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bot.code.definitions import may_define
from bot.code.languages import is_code, is_notebook, is_test
from bot.code.outline import Definition
from bot.code.source import Source
from bot.errors import Failure
from bot.git.repository import Git, GitError, path_name
from bot.git.tree import Tree, Unreadable

SECONDS = 20
_BATCH_FILES = 30
_MOST_FILES = 600
# --text, because a change's own attributes could otherwise call its files binary.
_PLAIN = ("-z", "--text", "--no-column", "--no-color", "--no-textconv", "--no-recurse-submodules", "--no-full-name")


def search(tree: Tree, pattern: str, where: str, most_in_a_file: int) -> Iterator[tuple[Source, list[int]]]:
    """Yields files with the numbers of their matching lines: source first, then tests, then the rest.

    git finds the candidate files, and then their masked text is searched. Otherwise a model could find out a credential
    letter by letter, from which patterns match.
    """
    paths = files_matching(tree, "-E", "-e", pattern, where=where)
    if any(map(is_notebook, tree.entries)):  # Their lines are JSON strings with escapes, so git cannot match them.
        notebooks = filter(is_notebook, files_matching(tree, "-F", "-e", '"cells"', where=where or "*.ipynb"))
        paths = list(dict.fromkeys([*paths, *notebooks]))
    paths.sort(key=lambda path: (not is_code(path), is_test(path)))
    for start in range(0, len(paths), _BATCH_FILES):
        sources = readable(tree, paths[start : start + _BATCH_FILES])
        with tempfile.TemporaryDirectory() as folder:
            for number, source in enumerate(sources):
                Path(folder, str(number)).write_text("\n".join(source.lines), encoding="utf-8")
            options = ("--no-index", "-n", f"--max-count={most_in_a_file}", "-E", "-e", pattern)
            found = _grep(tree.git, "-C", folder, "grep", *_PLAIN, *options)
        lines: dict[int, list[int]] = {}
        for record in found.split(b"\n")[:-1]:
            name, line, _ = record.split(b"\0", 2)
            lines.setdefault(int(name), []).append(int(line))
        yield from ((sources[number], lines[number]) for number in sorted(lines))


def naming(tree: Tree, name: str) -> Iterator[Source]:
    """Yields the files that contain this word, source first."""
    paths = sorted(files_matching(tree, "-w", "-F", "-e", name), key=lambda path: (not is_code(path), is_test(path)))
    for start in range(0, min(len(paths), _MOST_FILES), _BATCH_FILES):
        yield from readable(tree, paths[start : start + _BATCH_FILES])


def defined(tree: Tree, name: str) -> Iterator[tuple[Source, Definition]]:
    for source in naming(tree, name):
        if is_code(source.path) and may_define(source, name):
            yield from ((source, definition) for definition in source.by_name.get(name, []))


def files_matching(tree: Tree, *patterns: str, where: str = "", feed: bytes = b"") -> list[str]:
    """Returns the paths that `git grep` finds with these options. `feed` is its standard input."""
    pathspec = [f":(top){where}"] if where else []
    listed = _grep(tree.git, "grep", *_PLAIN, "-l", *patterns, tree.commit, "--", *pathspec, feed=feed)
    return [path_name(record).partition(":")[2] for record in listed.split(b"\0")[:-1]]


def readable(tree: Tree, paths: list[str]) -> list[Source]:
    tree.measure([tree.entries[path] for path in paths])
    sources = []
    for path in paths:
        with suppress(Unreadable):
            sources.append(tree.source(path))
    return sources


def _grep(git: Git, *arguments: str, feed: bytes = b"") -> bytes:
    try:
        return git.run(*arguments, feed=feed, timeout=SECONDS)
    except GitError as error:
        if error.status == 1:
            return b""
        raise Failure(f"The search failed: {error.stderr}") from error
    except ValueError as error:
        raise Failure(f"The search failed: {error}") from error

"""Searches a commit's files in their masked form, as agents see them."""

import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bot.code.definitions import fields_named, is_in_sight, may_define
from bot.code.languages import is_code, is_notebook, is_test
from bot.code.ordering import nearest_first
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


def search(
    tree: Tree, pattern: str, where: str, most_in_a_file: int, *, tests: bool = True
) -> Iterator[tuple[Source, list[int]]]:
    """Yields files with the numbers of their matching lines: source first, then tests, then the rest.

    git finds the candidate files, and then their masked text is searched. Otherwise a model could find out a credential
    letter by letter, from which patterns match.
    """
    paths = files_matching(tree, "-E", "-e", pattern, where=where)
    if any(map(is_notebook, tree.entries)):  # Their lines are JSON strings with escapes, so git cannot match them.
        notebooks = filter(is_notebook, files_matching(tree, "-F", "-e", '"cells"', where=where or "*.ipynb"))
        paths = list(dict.fromkeys([*paths, *notebooks]))
    paths = _source_first(paths, tests=tests)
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


def naming(tree: Tree, name: str, where: str = "", *, tests: bool = True) -> Iterator[Source]:
    """Yields the files that contain this word, source first."""
    return _opened(tree, _source_first(files_matching(tree, "-w", "-F", "-e", name, where=where), tests=tests))


def defined(tree: Tree, name: str, where: str = "") -> Iterator[tuple[Source, Definition]]:
    return definitions_in(naming(tree, name, where), name)


def defined_for(tree: Tree, name: str, user: Source, paths: Iterable[str]) -> list[tuple[Source, Definition]]:
    """Returns the definitions of a name in `user`, or else in those of `paths` that are in its sight."""
    if own := user.by_name.get(name):
        return [(user, definition) for definition in own]
    in_sight = nearest_first([path for path in paths if is_in_sight(path, user)], user.path)
    return list(definitions_in(_opened(tree, in_sight[:_BATCH_FILES]), name))


def definitions_in(sources: Iterable[Source], name: str) -> Iterator[tuple[Source, Definition]]:
    """Yields the functions, types and values of this name, or the fields if there are none."""
    code, is_defined = list[Source](), False
    for source in (source for source in sources if is_code(source.path)):
        code.append(source)
        for definition in source.by_name.get(name, []) if may_define(source, name) else []:
            is_defined = True
            yield source, definition
    for source in [] if is_defined else code[:_BATCH_FILES]:
        yield from ((source, field) for field in fields_named(source, name))


def files_by_word(tree: Tree, words: Collection[str]) -> dict[str, list[str]]:
    """Returns the files that contain each of these words, from one search."""
    files: dict[str, dict[str, None]] = {word: {} for word in words}
    options = ("-o", "--no-line-number", "-w", "-F", "-f", "-", tree.commit)
    found = _grep(tree.git, "grep", *_PLAIN, *options, feed="\n".join(words).encode()) if words else b""
    for record in dict.fromkeys(found.split(b"\n")):
        name, _, word = record.partition(b"\0")
        if (path := path_name(name).partition(":")[2]) in tree.entries:
            files.get(word.decode(errors="replace"), {})[path] = None
    return {word: list(paths) for word, paths in files.items()}


def _source_first(paths: Iterable[str], *, tests: bool) -> list[str]:
    wanted = (path for path in paths if tests or not is_test(path))
    return sorted(wanted, key=lambda path: (not is_code(path), is_test(path)))


def _opened(tree: Tree, paths: list[str]) -> Iterator[Source]:
    for start in range(0, min(len(paths), _MOST_FILES), _BATCH_FILES):
        yield from readable(tree, paths[start : start + _BATCH_FILES])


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

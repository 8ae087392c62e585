"""Finds what a move or a deletion leaves behind: lines that still lead to a path which is gone."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from bot.repo.change import Change, ChangedFile
from bot.repo.index import build_index
from bot.repo.languages import family_of, is_code, is_named_as_text, is_prose, module_path
from bot.repo.tree import Tree

MOST_FOR_A_FILE = 8
_LONGEST_LINE = 2_000
_WORD = re.compile(r"\w+", re.ASCII)
_PATH = re.compile(r"[\w.\\/:-]+")
_RELATIVE = re.compile(r"(?<![\w./])\.\.?/[\w./-]+")
_QUOTED = re.compile(r"['\"]([^'\"]+)['\"]")
_SEPARATORS = re.compile(r"[.\\/:]+")
_IMPORT = re.compile(r"\s*(?:pub |export )?(?:import|from|use|using|mod)\s|.*\b(?:require\w*|import|from) ?\(?['\"]")
_KEYWORDS = frozenset("import from use using mod pub export static require require_relative".split())


class Mention(NamedTuple):
    path: str
    line: int


def left_behind(change: Change, files: Sequence[ChangedFile]) -> dict[str, list[Mention]]:
    """Gives, for each of these moved or deleted files, lines at head that seem to rely on where it was."""
    before, now = _Names(change.base), _Names(change.tree("head"))
    gone: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for file in files:
        if file.old and file.old.path not in now.tree.entries:
            for word in sorted(_WORD.findall(posixpath.basename(module_path(file.old.path))), key=len)[-1:]:
                gone[word].append((file.path, file.old.path))
    found = {file.path: list(_own_paths_broken(file, before, now))[:MOST_FOR_A_FILE] for file in files}
    for mention, line, word in _lines_with(change, set(gone)) if gone else ():
        for changed, old in gone[word]:
            if len(found[changed]) < MOST_FOR_A_FILE and now.leads_to(_without(line, changed, old), mention.path, old):
                found[changed].append(mention)
    return {path: list(dict.fromkeys(mentions)) for path, mentions in found.items()}


def _without(line: str, new: str, old: str) -> str:
    """Takes a file's new name out of a line if the old name is part of it, as `ci.yml` is of `ci.yml.off`."""
    name, old_name = posixpath.basename(new), posixpath.basename(old)
    return line.replace(name, " ") if old_name in name and old_name != name else line


def _lines_with(change: Change, words: set[str]) -> Iterator[tuple[Mention, str, str]]:
    """Gives each line at head that holds one of these words, with that word. Code comes first, and prose last."""
    paths = [path for path in change.head.entries if not path.startswith(change.vendor_folders)]
    paths.sort(key=lambda path: (is_prose(path), not is_named_as_text(path), not is_code(path)))
    holders = {path for own in build_index(change.head, paths, words, {}).files.values() for path in own}
    for path in filter(holders.__contains__, paths):
        for number, line in _lines(change.head, path):
            yield from ((Mention(path, number), line, word) for word in words.intersection(_WORD.findall(line)))


def _lines(tree: Tree, path: str) -> Iterator[tuple[int, str]]:
    if tree.is_text(entry := tree.entries[path]):
        lines = tree.content(entry).decode(errors="replace").split("\n")
        yield from ((number, line) for number, line in enumerate(lines, 1) if len(line) < _LONGEST_LINE)


class _Names:
    """The names by which the files of one commit can be referred to."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def _by_last_part(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.tree.entries:
            for name in {posixpath.basename(path), posixpath.basename(module_path(path))}:
                paths[name].append(path)
        return paths

    def has(self, target: str) -> bool:
        """Tells whether a path, with or without its suffix, names a file."""
        module = module_path(target) if is_code(target) else target
        return target in self.tree.entries or any(
            module_path(path) == module for path in self._by_last_part.get(posixpath.basename(module), [])
        )

    def leads_to(self, line: str, holder: str, old: str) -> bool:
        """Tells whether a line of the file `holder` fits the path `old` better than it fits any file that exists."""
        for relative in _RELATIVE.findall(line):
            target = _resolved(holder, relative.rstrip("."))
            if module_path(old) in (target, module_path(target)) and not self.has(target):
                return True
            if old in (target, posixpath.normpath(relative)):
                return True
        tokens = _PATH.findall(_RELATIVE.sub(" ", line))
        # A name with no suffix, such as `build`, is also an ordinary word.
        is_a_word = "/" in old and "." not in posixpath.basename(old)
        mentions = [(_parts(token), old, is_a_word) for token in tokens]
        if is_code(old) and family_of(old) != "go":  # Go imports folders, never files.
            is_import = family_of(holder) == family_of(old) and bool(_IMPORT.match(line))
            # Where an import has its module in quotes, the other words are what it takes from there.
            named = _PATH.findall(_RELATIVE.sub(" ", " ".join(_QUOTED.findall(line)) or line))
            words = [word for token in named for word in _parts(token) if word not in _KEYWORDS]
            mentions += [(_parts(token), module_path(old), True) for token in tokens]
            mentions += [(words, module_path(old), False)] if is_import else []
        return any(self._fits_best(parts, name, holder, needs_folder=needs) for parts, name, needs in mentions)

    def _fits_best(self, parts: list[str], name: str, holder: str, *, needs_folder: bool) -> bool:
        if (fit := _fit(parts, name, holder)) < (2 if needs_folder else 0):
            return False
        last = posixpath.basename(name)
        rivals = self._by_last_part.get(last, [])
        return all(_fit(parts, each if each.endswith(last) else module_path(each), holder) < fit for each in rivals)


def _fit(parts: list[str], path: str, holder: str) -> int:
    """Scores how well the parts of a reference fit a path: -1 for not at all, and 2 for each folder that they name."""
    folder, name = posixpath.split(path)
    wanted, folders = _parts(name), _parts(folder)
    best = -1
    for at in range(len(parts) - len(wanted) + 1):
        if parts[at : at + len(wanted)] == wanted:
            shared = len(posixpath.commonprefix([parts[:at][::-1], folders[::-1]]))
            best = max(best, 2 * shared + (folder == posixpath.dirname(holder)))
    return best


def _own_paths_broken(file: ChangedFile, before: _Names, now: _Names) -> Iterator[Mention]:
    """Finds the relative paths in a moved file that led to a file from its old place, and lead to none now."""
    if file.old and file.new and posixpath.dirname(file.old.path) != posixpath.dirname(file.path):
        for number, line in _lines(now.tree, file.path):
            for relative in _RELATIVE.findall(line):
                if before.has(_resolved(file.old.path, relative)) and not now.has(_resolved(file.path, relative)):
                    yield Mention(file.path, number)


def _resolved(holder: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(holder), relative))


def _parts(reference: str) -> list[str]:
    return [part for part in _SEPARATORS.split(reference) if part]

"""Finds what a move or a deletion leaves behind: lines that still lead to a path which is gone."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from bot.code.languages import family_of, is_code, is_named_as_text, is_prose, module_path
from bot.git.change import Change, ChangedFile
from bot.git.index import MAX_FILE_BYTES, build_index
from bot.git.tree import Tree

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


class _Gone:
    """A path that the change takes away."""

    def __init__(self, changed: str, path: str) -> None:
        self.changed, self.path = changed, path
        self.name, self.module = posixpath.basename(path), module_path(path)
        self.stem = posixpath.basename(self.module)
        self.family = family_of(path) if is_code(path) and family_of(path) != "go" else None
        """None if no code imports it by its stem. Go imports folders, never files."""
        folder = posixpath.dirname(self.module)
        self._qualified = re.compile(rf"{re.escape(posixpath.basename(folder))}[./:\\]+{re.escape(self.stem)}")

    def may_be_in(self, line: str) -> bool:
        """A quick test, which spares most lines the full one."""
        if self.name in line:
            return True
        is_relative = f"/{self.stem}" in line and "./" in line
        return is_relative or bool(self.family and (self._qualified.search(line) or _IMPORT.match(line)))


def left_behind(change: Change, files: Sequence[ChangedFile]) -> dict[str, list[Mention]]:
    """Gives, for each of these moved or deleted files, lines at head that seem to rely on where it was."""
    before, now = _Names(change.base), _Names(change.tree("head"))
    by_word: dict[str, list[_Gone]] = defaultdict(list)
    for gone in (_Gone(file.path, file.old.path) for file in files if file.old):
        if gone.path not in now.tree.entries and (words := _WORD.findall(gone.stem)):
            by_word[max(words, key=len)].append(gone)
    found = {file.path: list(_own_paths_broken(file, before, now))[:MOST_FOR_A_FILE] for file in files}
    for mention, line, word in _lines_with(change, set(by_word)) if by_word else ():
        for gone in (each for each in by_word[word] if each.stem in line and each.may_be_in(line)):
            own = found[gone.changed]
            if len(own) < MOST_FOR_A_FILE and now.leads_to(_without(line, gone.changed, gone.path), mention.path, gone):
                own.append(mention)
    shown = {each.path for own in found.values() for each in own}
    shown = {path for path in shown if now.tree.is_text(now.tree.entries[path])}
    return {path: [each for each in dict.fromkeys(own) if each.path in shown] for path, own in found.items()}


def _without(line: str, new: str, old: str) -> str:
    """Takes a file's new name out of a line if the old name is part of it, as `ci.yml` is of `ci.yml.off`."""
    name, old_name = posixpath.basename(new), posixpath.basename(old)
    return line.replace(name, " ") if old_name in name and old_name != name else line


def _lines_with(change: Change, words: set[str]) -> Iterator[tuple[Mention, str, str]]:
    """Gives each line at head that holds one of these words, with that word. Code comes first, and prose last."""
    paths = [path for path in change.head.entries if not path.startswith(change.vendor_folders)]
    paths.sort(key=lambda path: (is_prose(path), not is_named_as_text(path), not is_code(path)))
    holders = defaultdict(list)
    for word, own in sorted(build_index(change.head, paths, words, {}).files.items()):
        for path in own:
            holders[path].append(word)
    for path, content in change.head.stream([path for path in paths if path in holders], MAX_FILE_BYTES):
        lines = [] if b"\0" in content else _lines(content)
        for word in holders[path]:
            yield from ((Mention(path, number), line, word) for number, line in lines if word in line)


def _lines(content: bytes) -> list[tuple[int, str]]:
    lines = enumerate(content.decode(errors="replace").split("\n"), 1)
    return [(number, line) for number, line in lines if len(line) < _LONGEST_LINE]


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

    def leads_to(self, line: str, holder: str, gone: _Gone) -> bool:
        """Tells whether a line of the file `holder` fits a path that is gone better than any file that exists."""
        for relative in (each for each in _RELATIVE.findall(line) if gone.stem in each):
            target = _resolved(holder, relative.rstrip("."))
            if gone.module in (target, module_path(target)) and not self.has(target):
                return True
            if gone.path in (target, posixpath.normpath(relative)):
                return True
        tokens = [_parts(token) for token in _PATH.findall(_RELATIVE.sub(" ", line)) if gone.stem in token]
        # A name with no suffix, such as `build`, is also an ordinary word.
        is_a_word = "/" in gone.path and "." not in gone.name
        mentions = [(parts, gone.path, is_a_word) for parts in tokens if gone.name in line]
        mentions += [(parts, gone.module, True) for parts in tokens if gone.family]
        if tokens and gone.family == family_of(holder) and _IMPORT.match(line):
            # Where an import has its module in quotes, the other words are what it takes from there.
            named = _PATH.findall(_RELATIVE.sub(" ", " ".join(_QUOTED.findall(line)) or line))
            words = [word for token in named for word in _parts(token) if word not in _KEYWORDS]
            mentions.append((words, gone.module, False))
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
    if not (file.old and file.new) or posixpath.dirname(file.old.path) == posixpath.dirname(file.path):
        return
    if now.tree.is_text(file.new):
        for number, line in _lines(now.tree.content(file.new)):
            for relative in _RELATIVE.findall(line):
                if before.has(_resolved(file.old.path, relative)) and not now.has(_resolved(file.path, relative)):
                    yield Mention(file.path, number)


def _resolved(holder: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(holder), relative))


def _parts(reference: str) -> list[str]:
    return [part for part in _SEPARATORS.split(reference) if part]

"""Finds the lines that still use the old path of a moved or deleted file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from bot.code.languages import family_of, is_code, is_named_as_text, is_prose, module_path
from bot.data import count
from bot.git.change import Change, ChangedFile
from bot.git.index import MAX_BYTES, MAX_FILE_BYTES, build_index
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


class Mentions(NamedTuple):
    by_path: dict[str, list[Mention]]
    """For each moved or deleted file, the lines at head that seem to use its old path."""
    incomplete: set[str]
    """The files for which the search stopped at its size limit, so that more lines may exist."""
    notes: list[str]


class _OldPath:
    """A path that exists at base and not at head."""

    def __init__(self, changed: str, path: str) -> None:
        self.changed, self.path = changed, path
        self.name, self.module = posixpath.basename(path), module_path(path)
        self.stem = posixpath.basename(self.module)
        self.family = family_of(path) if is_code(path) and family_of(path) != "go" else None
        """None if no code imports it by its stem. Go imports folders, never files."""
        folder = posixpath.dirname(self.module)
        self._qualified = re.compile(rf"{re.escape(posixpath.basename(folder))}[./:\\]+{re.escape(self.stem)}")

    def may_be_in(self, line: str) -> bool:
        """Says whether a line may use this path. This quick test saves the full one for most lines."""
        if self.name in line:
            return True
        is_relative = f"/{self.stem}" in line and "./" in line
        return is_relative or bool(self.family and (self._qualified.search(line) or _IMPORT.match(line)))


def find_mentions(change: Change, files: Sequence[ChangedFile]) -> Mentions:
    """Searches head for the old paths of these moved or deleted files."""
    before, now = _Names(change.base), _Names(change.head)
    by_word: dict[str, list[_OldPath]] = defaultdict(list)
    for old in (_OldPath(file.path, file.old.path) for file in files if file.old):
        if old.path not in now.tree.entries and (words := _WORD.findall(old.stem)):
            by_word[max(words, key=len)].append(old)
    found = {file.path: list(_broken_relative_paths(file, before, now))[:MOST_FOR_A_FILE] for file in files}
    paths = [path for path in change.head.entries if not path.startswith(change.vendor_folders)] if by_word else []
    paths.sort(key=lambda path: (is_prose(path), not is_named_as_text(path), not is_code(path)))
    index = build_index(change.head, paths, set(by_word), {})
    for mention, line, word in _lines_with(change.head, paths, index.files):
        for old in (old for old in by_word[word] if old.stem in line and old.may_be_in(line)):
            kept = found[old.changed]
            if len(kept) < MOST_FOR_A_FILE and now.leads_to(_without(line, old.changed, old.path), mention.path, old):
                kept.append(mention)
    users = {mention.path for mentions in found.values() for mention in mentions}
    readable = {path for path in users if now.tree.is_text(now.tree.entries[path])}
    by_path = {path: [m for m in dict.fromkeys(mentions) if m.path in readable] for path, mentions in found.items()}
    if not index.left_out:
        return Mentions(by_path, set(), [])
    note = (
        f"The search for lines that still use the old path of a moved or deleted file stopped after "
        f"{MAX_BYTES // 1_000_000} MB, and left out {count(index.left_out, 'file')}. Reviewers were told to search."
    )
    return Mentions(by_path, {old.changed for group in by_word.values() for old in group}, [note])


def _without(line: str, new: str, old: str) -> str:
    """Removes a file's new name from a line if the old name is part of it, as `ci.yml` is of `ci.yml.off`."""
    name, old_name = posixpath.basename(new), posixpath.basename(old)
    return line.replace(name, " ") if old_name in name and old_name != name else line


def _lines_with(head: Tree, paths: list[str], files: dict[str, list[str]]) -> Iterator[tuple[Mention, str, str]]:
    """Yields each line that contains a word, with that word, in the order of `paths`. `files` is keyed by word."""
    words_by_path = defaultdict(list)
    for word in sorted(files):
        for path in files[word]:
            words_by_path[path].append(word)
    for path, content in head.stream([path for path in paths if path in words_by_path], MAX_FILE_BYTES):
        lines = [] if b"\0" in content else _lines(content)
        for word in words_by_path[path]:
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
        """Says whether a path, with or without its suffix, names a file."""
        module = module_path(target) if is_code(target) else target
        return target in self.tree.entries or any(
            module_path(path) == module for path in self._by_last_part.get(posixpath.basename(module), [])
        )

    def leads_to(self, line: str, user: str, old: _OldPath) -> bool:
        """Says whether a line of the file `user` matches the old path better than any file that exists."""
        for relative in (text for text in _RELATIVE.findall(line) if old.stem in text):
            target = _resolved(user, relative.rstrip("."))
            if old.module in (target, module_path(target)) and not self.has(target):
                return True
            if old.path in (target, posixpath.normpath(relative)):
                return True
        tokens = [_parts(token) for token in _PATH.findall(_RELATIVE.sub(" ", line)) if old.stem in token]
        # A name with no suffix, such as `build`, is also an ordinary word.
        is_a_word = "/" in old.path and "." not in old.name
        mentions = [(parts, old.path, is_a_word) for parts in tokens if old.name in line]
        mentions += [(parts, old.module, True) for parts in tokens if old.family]
        if tokens and old.family == family_of(user) and _IMPORT.match(line):
            # Where an import has its module in quotes, the other words are what it takes from there.
            named = _PATH.findall(_RELATIVE.sub(" ", " ".join(_QUOTED.findall(line)) or line))
            words = [word for token in named for word in _parts(token) if word not in _KEYWORDS]
            mentions.append((words, old.module, False))
        return any(self._fits_best(parts, name, user, needs_folder=needs) for parts, name, needs in mentions)

    def _fits_best(self, parts: list[str], name: str, user: str, *, needs_folder: bool) -> bool:
        if (fit := _fit(parts, name, user)) < (2 if needs_folder else 0):
            return False
        last = posixpath.basename(name)
        rivals = self._by_last_part.get(last, [])
        return all(_fit(parts, path if path.endswith(last) else module_path(path), user) < fit for path in rivals)


def _fit(parts: list[str], path: str, user: str) -> int:
    """Scores how well the parts of a reference fit a path: -1 for not at all, and 2 for each folder that they name."""
    folder, name = posixpath.split(path)
    wanted, folders = _parts(name), _parts(folder)
    best = -1
    for at in range(len(parts) - len(wanted) + 1):
        if parts[at : at + len(wanted)] == wanted:
            shared = len(posixpath.commonprefix([parts[:at][::-1], folders[::-1]]))
            best = max(best, 2 * shared + (folder == posixpath.dirname(user)))
    return best


def _broken_relative_paths(file: ChangedFile, before: _Names, now: _Names) -> Iterator[Mention]:
    """Finds the relative paths in a moved file that led to a file from its old place, and lead to none now."""
    if not (file.old and file.new) or posixpath.dirname(file.old.path) == posixpath.dirname(file.path):
        return
    if now.tree.is_text(file.new):
        for number, line in _lines(now.tree.content(file.new)):
            for relative in _RELATIVE.findall(line):
                if before.has(_resolved(file.old.path, relative)) and not now.has(_resolved(file.path, relative)):
                    yield Mention(file.path, number)


def _resolved(user: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(user), relative))


def _parts(reference: str) -> list[str]:
    return [part for part in _SEPARATORS.split(reference) if part]

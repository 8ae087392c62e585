"""Finds and reads rule files in one commit. It follows symbolic links, but only to other paths of that commit."""

import codecs
import posixpath
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from bot.code.packages import vendor_folders
from bot.code.source import Source
from bot.git.repository import path_name
from bot.git.tree import LINK, MAX_FILE_BYTES, Tree, Unreadable
from bot.review.rules.scope import spec_of

_MAX_LINKS = 10
_MAX_LINK_BYTES = 4_096
_MAX_LINKED_FOLDERS = 50


class Files:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._paths = sorted(tree.entries)

    @cached_property
    def _vendored(self) -> tuple[str, ...]:
        return vendor_folders(self.tree.entries)

    def folders_with(self, names: Collection[str]) -> set[str]:
        """Returns the folders below the root that hold a file or folder with one of these names, unless vendored."""
        name = re.compile(f"/(?:{'|'.join(map(re.escape, names))})(?=/|$)")
        folders = {path[: found.start() + 1] for path in self._paths for found in name.finditer(path)}
        return {folder for folder in folders if not folder.startswith(self._vendored)}

    def is_folder(self, path: str) -> bool:
        return next(self._inside(path), None) is not None

    def resolved(self, path: str) -> str | None:
        """Returns the real path of a file or folder, or None if it is missing or outside the commit."""
        real, rest, links = "", path.split("/"), 0
        while rest:
            real = posixpath.normpath(posixpath.join(real, rest.pop(0)))
            if (entry := self.tree.entries.get(real)) and entry.mode == LINK:
                links += 1
                if links > _MAX_LINKS or self.tree.size(entry) > _MAX_LINK_BYTES:
                    return None
                target = path_name(self.tree.content(entry)).strip()
                if target.startswith("/"):
                    return None
                real, rest = posixpath.dirname(real), target.split("/") + rest
        return real if real in self.tree.entries or self.is_folder(real) else None

    def at(self, path: str) -> Iterator[str]:
        """Yields the path if it is a file or a broken link, and if it is a folder, the files in it at any depth."""
        pending = [path]
        seen: set[str] = set()
        while pending:
            name = pending.pop(0)
            real = self.resolved(name)
            if real is None:
                parent, _, last = name.rpartition("/")
                if name in self.tree.entries or f"{self.resolved(parent)}/{last}" in self.tree.entries:
                    yield name
            elif real in self.tree.entries:
                yield name
            elif real not in seen and len(seen) < _MAX_LINKED_FOLDERS:
                seen.add(real)
                for inner in self._inside(real):
                    if self.tree.entries[inner].mode == LINK:
                        pending.append(name + inner.removeprefix(real))
                    else:
                        yield name + inner.removeprefix(real)

    def matching(self, patterns: Sequence[str]) -> list[str]:
        """Returns the files that match `.gitignore` patterns, without those of vendored packages."""
        found = spec_of(tuple(patterns)).match_files(self._paths)
        return [path for path in found if not path.startswith(self._vendored)]

    def source(self, path: str) -> Source:
        """Returns the masked text of a file under its real path. Raises Unreadable with a reason that names no file."""
        if (real := self.resolved(path)) is None or real not in self.tree.entries:
            raise Unreadable("a link to no file in the repository")
        if self.tree.is_secret(real) or self.tree.is_secret(path):
            raise Unreadable("credentials files are never read")
        if not (entry := self.tree.entries[real]).is_file:
            raise Unreadable("submodules are never read")
        if self.tree.size(entry) > MAX_FILE_BYTES:
            raise Unreadable("too large to read")
        if self.tree.is_pointer(entry):
            raise Unreadable("stored in Git LFS")
        if (content := self.tree.content(entry)).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return Source(real, self.tree.mask.in_file(real, content.decode("utf-16", "replace")))
        if not self.tree.is_text(entry):
            raise Unreadable("not UTF-8 text")
        return self.tree.source(real)

    def _inside(self, folder: str) -> Iterator[str]:
        start, end = (bisect_left(self._paths, folder + after) for after in "/0")  # "0" follows "/" in Unicode.
        return (self._paths[index] for index in range(start, end))

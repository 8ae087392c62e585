"""Removes old objects from dagflow's own object stores.

It reads the stores' files itself, because the repositories that they belong to may have moved or gone.
"""

import re
import shutil
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from bot.git.applying import RECEIPTS


@dataclass(frozen=True)
class Stored:
    """A loose object, a record that a blob was applied, or all the packs of one store."""

    path: Path
    size: int
    used: float
    """When it was last used. git updates a file's time whenever it would write that object again."""

    def remove(self) -> None:
        if self.path.is_dir():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)


def stored_in(stores: Path) -> list[Stored]:
    groups = {file: [file] for pattern in ("*/??/*", f"*/{RECEIPTS}/*") for file in stores.glob(pattern)}
    groups |= {folder: files for folder in stores.glob("*/pack") if (files := list(folder.iterdir()))}
    found = ((path, [file.stat() for file in files]) for path, files in groups.items())
    return [
        Stored(path, sum(stat.st_blocks * 512 for stat in stats), max(stat.st_mtime for stat in stats))
        for path, stats in found
    ]


def needed_for(stores: Path, names: Collection[str]) -> set[Path]:
    """Returns the files that store these objects, and every object that they refer to."""
    return {file for store in stores.iterdir() for file in _reachable(store, names)}


def _reachable(store: Path, names: Iterable[str]) -> set[Path]:
    found, pending = set(), list(names)
    while pending:
        name = pending.pop()
        found.add(store / RECEIPTS / name)
        if (file := store / name[:2] / name[2:]) not in found and file.is_file():
            found.add(file)
            pending += _names_in(file, len(name))
    return found


def _names_in(file: Path, digits: int) -> list[str]:
    """Returns the objects that a loose commit or tree refers to."""
    try:
        header, _, body = zlib.decompress(file.read_bytes()).partition(b"\0")
    except zlib.error:  # A power cut may have left it empty.
        return []
    if header.startswith(b"tree"):
        return [name.hex() for name in re.findall(rb"[^\0]+\0(.{%d})" % (digits // 2), body, re.DOTALL)]
    if header.startswith(b"commit"):
        return [name.decode() for name in re.findall(rb"(?m)^(?:tree|parent) (\w+)$", body.partition(b"\n\n")[0])]
    return []

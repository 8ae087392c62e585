"""Reads the files that users name."""

from pathlib import Path

from bot.errors import UsageError
from bot.spec.document import MAX_BYTES


def read_file(path: Path) -> bytes:
    """At most one byte over the limit, so that a huge file is refused without being read."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def read_inside(folder: Path, relative: str) -> bytes | None:
    """None if there is no such file, or if the path or a link leads out of the folder."""
    path = (folder / relative).resolve()
    return read_file(path) if path.is_relative_to(folder.resolve()) and path.is_file() else None

"""Reads the files that users name."""

from collections.abc import Sequence
from pathlib import Path

from bot.credentials import Masker
from bot.errors import UsageError
from bot.review.imported.reader import Imported, read_sarif
from bot.spec.document import MAX_BYTES

MAX_SARIF_BYTES = 20_000_000


def _start_of(path: Path, limit: int) -> bytes:
    """At most one byte over the limit, so that a huge file is refused without being read."""
    with path.open("rb") as file:
        return file.read(limit + 1)


def read_file(path: Path) -> bytes:
    try:
        return _start_of(path, MAX_BYTES)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def read_inside(folder: Path, relative: str) -> bytes | None:
    """None if there is no such file, or if the path or a link leads out of the folder."""
    path = (folder / relative).resolve()
    return read_file(path) if path.is_relative_to(folder.resolve()) and path.is_file() else None


def read_sarif_files(paths: Sequence[Path], mask: Masker) -> tuple[list[Imported], list[str]]:
    """Gives their results, and a sentence for each file that could not be used. A review cannot pass without those."""
    results, problems = [], []
    for path in paths:
        try:
            if len(content := _start_of(path, MAX_SARIF_BYTES)) > MAX_SARIF_BYTES:
                raise ValueError("it is over 20 MB")
            results += read_sarif(content, mask)
        except OSError as error:
            problems.append(f"{path} was not used: {error.strerror}.")
        except ValueError as error:
            problems.append(f"{path} was not used: {error}.")
    return results, problems

"""Reads files whose paths a user gave, within size limits."""

from collections.abc import Sequence
from pathlib import Path

from bot.credentials import Masker
from bot.errors import UsageError
from bot.review.imported.reader import Imported, read_sarif
from bot.spec.document import MAX_BYTES

MAX_SARIF_BYTES = 20_000_000


def _read_up_to(path: Path, limit: int) -> bytes:
    """Reads at most `limit` + 1 bytes, so that a caller can refuse a huge file without loading it."""
    with path.open("rb") as file:
        return file.read(limit + 1)


def read_file(path: Path) -> bytes:
    try:
        return _read_up_to(path, MAX_BYTES)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def read_inside(folder: Path, relative: str) -> bytes | None:
    """Reads a file in `folder`. Returns None if it is missing, or if the path or a link points outside the folder."""
    path = (folder / relative).resolve()
    return read_file(path) if path.is_relative_to(folder.resolve()) and path.is_file() else None


def read_sarif_files(paths: Sequence[Path], mask: Masker) -> tuple[list[Imported], list[str]]:
    """Returns the files' results, and a message for each unusable file. Such a file keeps a review from passing."""
    results, problems = [], []
    for path in paths:
        try:
            if len(content := _read_up_to(path, MAX_SARIF_BYTES)) > MAX_SARIF_BYTES:
                raise ValueError("it is over 20 MB")
            results += read_sarif(content, mask)
        except OSError as error:
            problems.append(f"{path} was not used: {error.strerror}.")
        except ValueError as error:
            problems.append(f"{path} was not used: {error}.")
    return results, problems

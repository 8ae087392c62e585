"""Records the working tree's files that a snapshot does not copy. The commit has a placeholder for each."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bot.data import Data

PLACEHOLDER = "dagflow keeps no copy of this file.\n"


class Uncopied(Data):
    """The real file behind a placeholder. A blob is a placeholder only if it has such a record, whatever its text."""

    file: str
    """The path's bytes in hexadecimal, since they may not be UTF-8."""
    placeholder: str
    sha: str
    """The SHA that git would give to the real content."""
    size: int

    def read(self, root: Path) -> bytes | None:
        """Reads the real content from the working tree. Returns None if the file has changed since the snapshot."""
        if (content := self.start(root, self.size)) is None:
            return None
        digest = _hasher(self.size, len(self.sha))()
        digest.update(content)
        return content if digest.hexdigest() == self.sha else None

    def start(self, root: Path, size: int) -> bytes | None:
        """Reads the first bytes. Returns None if the file is gone, or has another size."""
        file = root / os.fsdecode(bytes.fromhex(self.file))
        with suppress(OSError):
            if file.is_file() and file.stat().st_size == self.size:
                with file.open("rb") as stream:
                    return stream.read(size)
        return None


def sha_of(file: Path, size: int, digits: int) -> str:
    """Returns a file's blob SHA, without loading the whole file into memory."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, _hasher(size, digits)).hexdigest()


def _hasher(size: int, digits: int) -> Callable[[], "hashlib._Hash"]:
    return lambda: hashlib.new("sha1" if digits == 40 else "sha256", b"blob %d\0" % size)

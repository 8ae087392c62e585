"""Orders paths by how near they are to a file."""

import posixpath
from collections.abc import Iterable

from bot.code.languages import is_test


def nearest_first(paths: Iterable[str], to: str) -> list[str]:
    """Sorts paths by how much of their start they share with another, with tests last."""
    return sorted(paths, key=lambda path: (is_test(path), -len(posixpath.commonprefix([path, to])), path))

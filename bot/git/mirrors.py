"""Keeps bare clones of repositories, one in each folder, which many jobs can share."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import git as gitpython

from bot.data import digest
from bot.git.repository import NO_TEMPLATE, Git

_FORMATS = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
"""Overrides git's defaults: GitHub's repositories use SHA-1, and stale locks are looked for as files."""


class Mirrors:
    def __init__(self, home: Path) -> None:
        self._folder = home / "mirrors"

    @contextmanager
    def use(self, url: str) -> Iterator[Git]:
        mirror = self._mirror(url)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _locked(mirror.with_suffix(".used"), fcntl.LOCK_SH):
            with self.fetching(url):
                if not (mirror / "ready").exists() or "objectformat = sha256" in (mirror / "config").read_text():
                    shutil.rmtree(mirror, ignore_errors=True)
                    gitpython.Git().init("--bare", str(mirror), env=_FORMATS | NO_TEMPLATE)
                    gitpython.Git(mirror).config("--file=config", "remote.origin.url", f"{url}.git")
                (mirror / "ready").touch()
                # Nobody else is fetching, so these were left by a process that was killed.
                for stale in (*mirror.glob("*.lock"), *mirror.glob("refs/**/*.lock")):
                    stale.unlink()
            git = Git(mirror, mirror / "store", bare=True)
            try:
                yield git
            finally:
                git.close()

    @contextmanager
    def fetching(self, url: str) -> Iterator[None]:
        with _locked(self._mirror(url).with_suffix(".fetch"), fcntl.LOCK_EX):
            yield

    def trim(self, most_bytes: float, unused_since: float = 0) -> None:
        """Removes the least recently used mirrors until the rest fit, and any unused since that time, unless in use."""
        total = 0
        for ready in sorted(self._folder.glob("*/ready"), key=lambda ready: -ready.stat().st_mtime):
            total += (size := _size(ready.parent))
            if total > most_bytes or ready.stat().st_mtime < unused_since:
                with (
                    suppress(BlockingIOError),
                    _locked(ready.parent.with_suffix(".used"), fcntl.LOCK_EX | fcntl.LOCK_NB),
                ):
                    ready.unlink()
                    shutil.rmtree(ready.parent)
                    total -= size

    def _mirror(self, url: str) -> Path:
        return self._folder / digest(url)[:16]


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, how)
        yield


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # A fetch may be renaming it.
            total += path.stat().st_size
    return total

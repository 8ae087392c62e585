"""Keeps what Go and Cargo compile, for the later commands of one run. A pull request's code can write to it."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bot.sandbox.worktree import HeldFolder, Worktree

CargoBuild = dict[Path, Path]
"""Folders of compiled crates, by their paths in a worktree."""
_COMPILED = ("target/debug/.fingerprint", "target/debug/build", "target/debug/deps")


@dataclass
class BuildCaches:
    """Go compares contents, so commands share its cache. Cargo compares times, so a build goes to one at a time."""

    _held: HeldFolder | None = None
    _cargo: list[CargoBuild] = field(default_factory=list)

    def of_go(self, worktree: Worktree) -> Path | None:
        if "go.mod" not in worktree.names:
            return None
        (folder := self._folder(worktree) / "go").mkdir(exist_ok=True)
        return folder

    def take_cargo_build(self) -> CargoBuild:
        """Call this before the checkout. Its files are then newer than the build, so Cargo compiles them again."""
        return self._cargo.pop() if self._cargo else {}

    def keep_cargo_build(self, worktree: Worktree) -> None:
        build = {}
        for path in (crate / part for crate in _crates(worktree) for part in _COMPILED):
            with suppress(OSError):
                if worktree.has_real_folder(path):
                    build[path] = (worktree.root / path).replace(tempfile.mkdtemp(dir=self._folder(worktree)))
        if build:
            self._cargo.append(build)

    def remove(self) -> None:
        held, self._held, self._cargo = self._held, None, []
        if held:
            held.remove()

    def _folder(self, worktree: Worktree) -> Path:
        self._held = self._held or HeldFolder.create(worktree.folder.parent)
        return self._held.folder


def put_back(build: CargoBuild, worktree: Worktree) -> None:
    for crate in _crates(worktree) if build else ():
        with suppress(OSError):  # The commit may have a `target` of its own, which could be a link.
            if parts := [crate / part for part in _COMPILED if crate / part in build]:
                (worktree.root / crate / "target").mkdir()
                (worktree.root / crate / "target/debug").mkdir()
                for path in parts:
                    build[path].rename(worktree.root / path)


def _crates(worktree: Worktree) -> list[Path]:
    """Lists none if crates are vendored, because Cargo would not notice that a commit has changed one."""
    has_any = "Cargo.toml" in worktree.names and ".cargo-checksum.json" not in worktree.names
    return [manifest.parent for manifest in worktree.named("Cargo.toml")] if has_any else []

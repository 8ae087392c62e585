"""Real changes, made from two published releases of a package."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Release:
    package: str
    old: str
    new: str
    only: tuple[str, ...] = ()
    """If given, the change is limited to these files."""

    @property
    def name(self) -> str:
        return f"{self.package} {self.old} to {self.new}" + (f", {len(self.only)} files" if self.only else "")


def git(root: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost", "-c", "commit.gpgSign=false"]
    done = subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


def repository_for(release: Release, cache: Path) -> Path:
    """The old release on `main`, and the new one on `change`, which is checked out."""
    root = cache / release.name.replace(" ", "-").replace(",", "")
    if root.exists():
        return root
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        work = Path(scratch, "repository")
        work.mkdir()
        git(work, "init", "--initial-branch=main")
        for version, paths in ((release.old, ()), (release.new, release.only)):
            tree = _unpacked(release.package, version, Path(scratch))
            git(work, f"--work-tree={tree}", "add", "--all", "--force", *paths)
            git(work, "commit", "-m", f"Release {version}")
            if version == release.old:
                git(work, "switch", "--create", "change")
        git(work, "reset", "--hard")
        shutil.move(work, root)
    return root


def _unpacked(package: str, version: str, folder: Path) -> Path:
    download = ["download", "--quiet", "--no-deps", "--no-binary", package, "--dest", str(folder)]
    subprocess.run([sys.executable, "-m", "pip", *download, f"{package}=={version}"], check=True)
    with tarfile.open(next(folder.glob(f"*-{version}.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return next(path for path in folder.glob(f"*-{version}") if path.is_dir())

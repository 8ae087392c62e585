"""Finds the files of the working tree that `init` and `doctor` look at."""

from pathlib import Path

from bot.config.reading import CONFIG_PATHS
from bot.git.repository import Git, path_name


def paths_in(git: Git) -> list[str]:
    """Returns the files that are tracked, or that git would add."""
    listed = git.records("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return list(dict.fromkeys(map(path_name, listed)))


def config_file(root: Path) -> Path | None:
    return next((root / path for path in CONFIG_PATHS if (root / path).exists()), None)

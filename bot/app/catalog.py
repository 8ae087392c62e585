"""Finds a workflow: a file, or a name in the repository, the user's config folder or the built-in profiles."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from platformdirs import user_config_path

import bot
from bot.app.files import read_file, read_inside
from bot.errors import UsageError, suggestion
from bot.repo.tree import Tree
from bot.review import steps
from bot.review.findings import REPLIES
from bot.spec.load import load_workflow
from bot.spec.model import Workflow
from bot.spec.rules import Vocabulary

REPOSITORY_FOLDER = ".dagflow/workflows"
_SUFFIXES = (".yml", ".yaml", ".json")
_VOCABULARY = Vocabulary(transforms=steps.NAMES, schemas=tuple(REPLIES))


@dataclass(frozen=True)
class Shelf:
    """A folder of workflows, on disk or in a commit."""

    label: str
    paths: list[str]
    read: Callable[[str], bytes | None]

    @property
    def names(self) -> dict[str, str]:
        """`NAME.yml`, or `NAME/workflow.yml` with its prompts beside it."""
        stems = {
            posixpath.splitext(path)[0].removesuffix("/workflow"): path
            for path in self.paths
            if path.endswith(_SUFFIXES)
        }
        return {name: path for name, path in stems.items() if "/" not in name}


def on_disk(folder: Path) -> Shelf:
    paths = [path.relative_to(folder).as_posix() for pattern in ("*", "*/*") for path in folder.glob(pattern)]
    return Shelf(str(folder), sorted(paths), partial(read_inside, folder))


def in_commit(tree: Tree) -> Shelf:
    prefix = f"{REPOSITORY_FOLDER}/"
    paths = [path.removeprefix(prefix) for path in tree.entries if path.startswith(prefix)]
    return Shelf(REPOSITORY_FOLDER, paths, lambda path: tree.raw(prefix + path))


def in_working_tree(directory: Path) -> Shelf:
    root = next((folder for folder in (directory, *directory.parents) if (folder / ".git").exists()), directory)
    return on_disk(root / REPOSITORY_FOLDER)


def is_path(name: str) -> bool:
    return name.endswith(_SUFFIXES) or "/" in name


def workflow_in(tree: Tree, path: str) -> Workflow:
    path = posixpath.normpath(path if path.endswith(_SUFFIXES) else f"{path}/workflow.yml")
    if (content := tree.raw(path)) is None:
        raise UsageError(f"The base branch has no workflow at {path}.")
    return load_workflow(path, content, partial(_beside, Shelf("", [], tree.raw), posixpath.dirname(path)), _VOCABULARY)


@cache
def built_in(path: str) -> Workflow:
    """One of the workflows that are part of dagflow itself, which no repository can replace."""
    return find_workflow(str(_profiles() / path), Shelf("", [], lambda path: None))


def find_workflow(name: str, repository: Shelf) -> Workflow:
    if is_path(name):
        file = Path(name) / "workflow.yml" if Path(name).is_dir() else Path(name)
        return load_workflow(str(file), read_file(file), partial(read_inside, file.parent), _VOCABULARY)
    shelves = [repository, on_disk(user_config_path("dagflow") / "workflows"), on_disk(_profiles())]
    for shelf in shelves:
        if path := shelf.names.get(name):
            beside = partial(_beside, shelf, posixpath.dirname(path))
            return load_workflow(f"{shelf.label}/{path}", shelf.read(path) or b"", beside, _VOCABULARY)
    raise UsageError(
        f"There is no workflow '{name}'. {suggestion(name, {n for shelf in shelves for n in shelf.names})}"
    )


def _beside(shelf: Shelf, folder: str, relative: str) -> bytes | None:
    return shelf.read(posixpath.normpath(posixpath.join(folder, relative)))


def _profiles() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(bot.__file__).parent
    return package / "profiles" if (package / "profiles").is_dir() else package.parent / "profiles"

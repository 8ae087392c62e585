"""Finds a workflow: a file, or a name in the repository, the user's config folder or the built-in profiles."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from platformdirs import user_config_path

import bot
from bot.config.files import read_file, read_inside
from bot.errors import UsageError, suggestion
from bot.fix import steps as fix_steps
from bot.git.tree import Tree
from bot.review import steps as review_steps
from bot.review.agents import handlers
from bot.review.findings import REPLIES
from bot.spec.faults import Invalid
from bot.spec.load import Loaded, UsesItself, load_workflow
from bot.spec.model import MAX_DEPTH, Workflow
from bot.spec.setting import Vocabulary

REPOSITORY_FOLDER = ".dagflow/workflows"
_SUFFIXES = (".yml", ".yaml", ".json")
Place = Literal["repository", "user", "built-in", "file"]


@dataclass(frozen=True)
class WorkflowSource:
    """A folder of workflows, on disk or in a commit."""

    place: Place
    label: str
    paths: Sequence[str]
    read: Callable[[str], bytes | None]

    @property
    def names(self) -> dict[str, str]:
        """Returns the workflows' paths by name. A workflow is `NAME.yml` or `NAME/workflow.yml`."""
        stems = {
            posixpath.splitext(path)[0].removesuffix("/workflow"): path
            for path in self.paths
            if path.endswith(_SUFFIXES)
        }
        return {name: path for name, path in stems.items() if "/" not in name}


@dataclass(frozen=True)
class Entry:
    """One workflow's file."""

    source: WorkflowSource
    path: str

    @property
    def file(self) -> str:
        return posixpath.normpath(posixpath.join(self.source.label, self.path))

    def near(self, relative: str) -> "Entry":
        return Entry(self.source, posixpath.normpath(posixpath.join(posixpath.dirname(self.path), relative)))

    def read(self) -> bytes | None:
        return self.source.read(self.path)


class Catalog:
    def __init__(self, repository: WorkflowSource | None = None, where: str = "", checkout: Path | None = None) -> None:
        self._where, self._checkout = where, checkout
        self.sources: dict[str, bytes] = {}
        """The workflows and prompts that were loaded from the working tree, by their paths in the repository."""
        own = [on_disk(user_folder(), "user"), on_disk(_profiles(), "built-in")]
        self._folders = [repository, *own] if repository else own
        self._loaded: dict[str, Loaded | Invalid] = {}

    def named(self, name: str) -> list[Entry]:
        """Returns the workflows of this name. The first takes precedence."""
        if found := [Entry(source, source.names[name]) for source in self._folders if name in source.names]:
            return found
        raise UsageError(
            f"There is no workflow '{name}'{self._where}. {suggestion(name, {name for name, _ in self.entries()})}"
        )

    def entries(self) -> Iterator[tuple[str, Entry]]:
        return ((name, Entry(source, path)) for source in self._folders for name, path in sorted(source.names.items()))

    def locate(self, name: str) -> Entry:
        if not is_path(name):
            return self.named(name)[0]
        file = Path(name) / "workflow.yml" if Path(name).is_dir() else Path(name)
        content = read_file(file)

        def read(path: str) -> bytes | None:
            return content if path == file.name else read_inside(file.parent, path)

        return Entry(WorkflowSource("file", str(file.parent), (), read), file.name)

    def find(self, name: str) -> Workflow:
        return self.load(self.locate(name)).workflow

    def load(self, entry: Entry, using: Sequence[str] = ()) -> Loaded:
        if entry.file not in self._loaded:
            if (content := self._read(entry)) is None:
                raise UsageError(f"There is no workflow at {entry.file}.")
            known = self.vocabulary(entry)
            try:
                self._loaded[entry.file] = load_workflow(
                    entry.file, content, lambda path: self._read(entry.near(path)), known, using
                )
            except Invalid as invalid:  # It is cached too, or files that use each other would be read very often.
                self._loaded[entry.file] = invalid
        if isinstance(loaded := self._loaded[entry.file], Invalid):
            raise loaded
        return loaded

    def _read(self, entry: Entry) -> bytes | None:
        content = entry.read()
        if content is not None and self._checkout and entry.source.place in ("repository", "file"):
            # A link may lead out of the working tree or into it. Either way, a branch can influence what is read.
            names = (Path(os.path.normpath(Path.cwd() / entry.file)), Path(entry.source.label, entry.path).resolve())
            if inside := next((name for name in names if name.is_relative_to(self._checkout)), None):
                self.sources[inside.relative_to(self._checkout).as_posix()] = content
        return content

    def vocabulary(self, user: Entry | None = None) -> Vocabulary:
        def saved(name: str, using: Sequence[str]) -> Workflow:
            # A workflow may use the one that it hides, such as the built-in pr-review.
            candidates = [user.near(name)] if user and is_path(name) else self.named(name)
            if not (entry := next((each for each in candidates if each.file not in using), None)):
                raise UsesItself(f"'{name}' uses itself: {' → '.join([*using, name])}.")
            if len(using) > MAX_DEPTH:
                raise UsageError(f"Loops and subworkflows may stand {MAX_DEPTH} deep at most. Flatten it.")
            return self.load(entry, using).workflow

        return Vocabulary(
            transforms=(*review_steps.NAMES, *fix_steps.NAMES),
            schemas=tuple(REPLIES),
            saved=saved,
            settled=review_steps.SETTLED,
            input_from=review_steps.INPUT_FROM,
            handlers=handlers.NEEDS,
            default_handler=handlers.default_handler,
        )


def on_disk(folder: Path, place: Place) -> WorkflowSource:
    paths = [path.relative_to(folder).as_posix() for pattern in ("*", "*/*") for path in folder.glob(pattern)]
    return WorkflowSource(place, str(folder), sorted(paths), partial(read_inside, folder))


def of_commit(tree: Tree) -> Catalog:
    prefix = f"{REPOSITORY_FOLDER}/"
    paths = [path.removeprefix(prefix) for path in tree.entries if path.startswith(prefix)]
    return Catalog(
        WorkflowSource("repository", REPOSITORY_FOLDER, paths, lambda path: tree.raw(prefix + path)),
        " on the default branch",
    )


def of_working_tree(directory: Path) -> Catalog:
    return Catalog(on_disk(repository_folder(directory), "repository"), checkout=root_of(directory))


def root_of(directory: Path) -> Path:
    return next((folder for folder in (directory, *directory.parents) if (folder / ".git").exists()), directory)


def repository_folder(directory: Path) -> Path:
    return root_of(directory) / REPOSITORY_FOLDER


def user_folder() -> Path:
    return user_config_path("dagflow") / "workflows"


def is_path(name: str) -> bool:
    return name.endswith(_SUFFIXES) or "/" in name


def workflow_in(tree: Tree, name: str) -> Workflow:
    """Finds a workflow by its name or its path. A path is read from the commit, never from the disk."""
    if not is_path(name):
        return of_commit(tree).find(name)
    path = posixpath.normpath(name if name.endswith(_SUFFIXES) else f"{name}/workflow.yml")
    if tree.raw(path) is None:
        raise UsageError(f"The default branch has no workflow at {path}.")
    return of_commit(tree).load(Entry(WorkflowSource("repository", "", (), tree.raw), path)).workflow


@cache
def built_in(path: str) -> Workflow:
    """Loads a workflow that is part of dagflow itself, and that no repository can replace."""
    return Catalog().find(str(_profiles() / path))


def _profiles() -> Path:
    """Returns the folder of built-in workflows: inside the package in a wheel, and beside it in a checkout."""
    package = Path(bot.__file__).parent
    return package / "profiles" if (package / "profiles").is_dir() else package.parent / "profiles"

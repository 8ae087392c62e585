"""Decides where a command runs: in the sandbox on a throwaway worktree, or for a user's own workflow, in place."""

import asyncio
import os
import subprocess
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from bot.config.environment import Settings
from bot.credentials import Masker
from bot.engine.runtime import Exit, Runner, Workspace
from bot.errors import Failure
from bot.git.change import Change
from bot.runs.setup import Setup
from bot.sandbox.bubblewrap import Sandbox, why_no_sandbox
from bot.sandbox.build_caches import BuildCaches, put_back
from bot.sandbox.node_packages import NodePackages
from bot.sandbox.output import without_credentials_files
from bot.sandbox.processes import ResourceLimits, own_environment, run_program
from bot.sandbox.worktree import WORKTREES, Worktree, check_out

_ELSEWHERE = Path("/dagflow/project")


@dataclass
class CommandExecutor:
    settings: Settings
    setup: Setup
    change: Change | None
    mask: Masker
    in_place: bool
    """Whether commands run on the user's own files, with the user's rights."""
    worktrees: Path | None = None
    """Where worktrees are made, if not in `DAGFLOW_HOME`."""
    on_unedited_code: dict[tuple[tuple[str, ...], str], Exit] = field(default_factory=dict)
    """How the commands that ran before any edit ended, by their arguments and folder."""
    _caches: BuildCaches = field(default_factory=BuildCaches)
    _setting_up: threading.Lock = field(default_factory=threading.Lock)

    @property
    def obstacle(self) -> str | None:
        """Says why the repository's code cannot run here, if it cannot."""
        with self._setting_up:
            return self._obstacle

    @cached_property
    def _obstacle(self) -> str | None:
        if self.in_place or self.setup.unsandboxed or not (why := why_no_sandbox()):
            return None
        if script := self.settings.sandbox_setup:
            with suppress(OSError, subprocess.TimeoutExpired):  # The second try says what is still wrong.
                subprocess.run([script], capture_output=True, env=own_environment(), timeout=300)
            if not (why := why_no_sandbox()):
                return None
        advice = "" if self.setup.pull_request else ". To run your own code without one, pass --no-sandbox"
        return f"there is no sandbox: {why}{advice}"

    @property
    def place(self) -> Path:
        """The folder in which the project's packages are installed."""
        return (self.settings.github_workspace or _ELSEWHERE) if self.setup.pull_request else self.setup.directory

    @asynccontextmanager
    async def workspace(self, commit: str | None) -> AsyncIterator[Workspace]:
        if self.in_place or not self.change:
            yield Workspace(
                self.setup.directory, self._masked(partial(self._run_unsandboxed, self.setup.directory, None))
            )
            return
        if obstacle := await asyncio.to_thread(lambda: self.obstacle):
            raise Failure(f"not run, because {obstacle}")
        tree = self.change.at(commit or self.change.commits.head).head
        withheld = frozenset(self.change.tree("head").withheld)
        inside = self.worktrees or self.settings.home / WORKTREES
        build = self._caches.take_cargo_build()
        making = asyncio.ensure_future(asyncio.to_thread(check_out, tree, inside, withheld))
        try:
            worktree = await asyncio.shield(making)
            put_back(build, worktree)
            run = self._masked(partial(self._run_in, worktree))
            yield Workspace(worktree.root, run if commit else partial(self._remembered, run))
            self._caches.keep_cargo_build(worktree)
        finally:  # Also if the run is cancelled while the files are being written.
            await asyncio.shield(asyncio.to_thread((await making).remove))

    async def close(self) -> None:
        """Removes what the run's commands shared."""
        await asyncio.to_thread(self._caches.remove)

    async def _remembered(self, run: Runner, arguments: list[str], folder: str) -> Exit:
        ended = self.on_unedited_code[tuple(arguments), folder] = await run(arguments, folder)
        return ended

    async def _run_in(self, worktree: Worktree, arguments: list[str], folder: str) -> Exit:
        settings, limits = self.settings, self.setup.config.sandbox
        bounds = ResourceLimits(limits.timeout_seconds, min(limits.memory_mb, settings.sandbox_memory_mb))
        directory = _inside(worktree.root, folder).relative_to(worktree.root)
        await asyncio.to_thread(worktree.add_version_files, self.place)
        if self.setup.unsandboxed:
            await asyncio.to_thread(NodePackages(self.place, worktree, directory).link)
            return await self._run_unsandboxed(worktree.root, bounds, arguments, folder)
        go_cache = self._caches.of_go(worktree)
        sandbox = Sandbox(self.place, settings.sandbox_folders, [settings.home], limits.env, bounds, go_cache)
        return await sandbox.run(worktree, arguments, directory)

    async def _run_unsandboxed(
        self, root: Path, bounds: ResourceLimits | None, arguments: list[str], folder: str
    ) -> Exit:
        environment, directory = own_environment(), _inside(root, folder)
        if self.change:  # Commands must find the commit that stands for the working tree, which only our store holds.
            environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(self.change.git.store)
        if bounds and self.change:
            # Without this, an editable install would test the user's own files and not the worktree's.
            above = (each for each in (directory, *directory.parents) if each.is_relative_to(root))
            environment |= {
                "PATH": os.pathsep.join([*(str(each / "node_modules/.bin") for each in above), *os.get_exec_path()]),
                "PYTHONPATH": os.pathsep.join(
                    map(str, dict.fromkeys([directory / "src", directory, root / "src", root]))
                ),
                **self.setup.config.sandbox.env,
            }
            if arguments[0] == "git":
                environment |= {"GIT_DIR": str(root.with_name("git")), "GIT_WORK_TREE": str(root)}
                environment |= self.change.git.object_environment
        return await run_program(arguments, directory, environment, bounds)

    def _masked(self, run: Runner) -> Runner:
        async def masked(arguments: list[str], folder: str) -> Exit:
            ended = await run(arguments, folder)
            streams = await asyncio.to_thread(
                without_credentials_files,
                [ended.stdout, ended.stderr],
                arguments,
                self.setup.directory / folder,
                self.change,
            )
            return Exit(ended.code, *map(self.mask, streams))

        return masked


def _inside(root: Path, folder: str) -> Path:
    """Returns the folder in which a command is to run. A link is refused, since it could lead out of the tree."""
    directory = root / folder
    if os.path.realpath(directory) != os.path.normpath(root.resolve() / folder):
        raise Failure(f"the config's directory '{folder}' is a link, or behind one. Name the real folder")
    if not directory.is_dir():
        raise Failure(f"the config's directory '{folder}' is not a folder in this commit")
    return directory

"""Tries the config's `test` and `check` for `doctor`.

Anyone may have written the checked-out branch, with its config. So they run in the sandbox, or not at all.
"""

import asyncio
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from posixpath import dirname
from typing import Literal

from bot.config import areas
from bot.config.environment import Settings
from bot.config.repository import Config
from bot.credentials import Masker
from bot.data import clip, without_colour
from bot.engine.runtime import Exit
from bot.errors import Failure, UsageError
from bot.git.change import Change
from bot.git.refs import resolve_range
from bot.git.repository import Git
from bot.git.tree import Tree
from bot.onboarding.check import Check
from bot.review.runners.reports import Ending
from bot.review.runners.running import Tester
from bot.runs.executor import CommandExecutor
from bot.runs.readiness import CHECK_SECONDS, TEST_SECONDS, trial_of, try_command
from bot.runs.setup import Setup
from bot.sandbox.bubblewrap import why_no_sandbox
from bot.sandbox.missing import left_out_fixtures, what_is_missing
from bot.spec.commands import Command, split_command

_Key = Literal["test", "check"]
_Verdict = tuple[Literal["ok", "failed", "warning"], str]
_KEYS: tuple[_Key, ...] = ("test", "check")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]+|[^/]+[._](test|spec)\.\w+|\w+Test\.\w+|tests/[\w-]+\.rs|test/[^/]+\.\w?js)$")
_TRIED_FILES = 3
_PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")
_SLOW: _Verdict = "ok", f"starts in the sandbox. It was stopped after {CHECK_SECONDS} s, so it is not known to pass."


def check_commands(settings: Settings, git: Git, config: Config) -> Iterator[Check]:
    if not (keys := [key for key in _KEYS if areas.has_command(config, key)]):
        return
    try:
        change = Change(git, resolve_range(git, "HEAD", None), Masker(settings.secrets))
    except UsageError:
        yield from (Check(name=key, status="skipped", detail="There is no commit to try it on.") for key in keys)
        return
    files: dict[tuple[_Key, Command], list[str]] = {}
    for key, path in product(keys, change.head.entries):
        if command := areas.command_for(config, key, path):
            files.setdefault((key, command), []).append(path)
    setup, obstacle = Setup(directory=git.root, commits=change.commits, config=config), why_no_sandbox()
    with tempfile.TemporaryDirectory() as scratch:
        executor = CommandExecutor(settings, setup, change, change.mask, False, worktrees=Path(scratch, "worktrees"))
        for (key, command), paths in files.items():
            if obstacle:
                status, detail = _without_running(git.root, command, obstacle)
            else:
                trial = _try_test(executor, change, command, paths) if key == "test" else _try_check(executor, command)
                status, detail = asyncio.run(trial)
            yield Check(name=key, status=status, detail=f"{command} {detail}")


def _without_running(root: Path, command: Command, obstacle: str) -> _Verdict:
    program, directory = split_command(command.line)[0], Path(command.directory)
    own = (root / above / name for above in (directory, *directory.parents) for name in _PROGRAM_FOLDERS)
    if "/" in program:
        is_there = (root / directory / program).exists()
    else:
        is_there = bool(shutil.which(program)) or any((folder / program).exists() for folder in own)
    if not is_there:
        return "failed", f"cannot run: '{program}' is not installed."
    return "warning", f"was not tried, because there is no sandbox: {obstacle}."


async def _try_check(executor: CommandExecutor, command: Command) -> _Verdict:
    trial = await try_command(executor, split_command(command.line), command.directory, CHECK_SECONDS)
    if cause := trial.lacks or trial.failure:
        return _cannot_run(cause)
    if not trial.ended:
        if executor.change and (keys := left_out_fixtures(executor.change.head)):
            return "warning", f"{_SLOW[1]} Tests that read '{keys[0]}' will fail: credentials files are left out."
        return _SLOW
    if not trial.ended.code:
        return "ok", "passes in the sandbox."
    printed = _last_lines(f"{trial.ended.stdout}\n{trial.ended.stderr}")
    return "warning", f"runs in the sandbox, and fails. No fix is offered until it passes. It printed: {printed}"


async def _try_test(executor: CommandExecutor, change: Change, command: Command, paths: list[str]) -> _Verdict:
    """Runs a few of the project's tests as a proof is run, until the report of one shows that it passed."""
    tester, head = Tester.of(command, change.head.raw), change.head
    trial = await try_command(executor, trial_of(tester), command.directory, TEST_SECONDS)
    if cause := trial.lacks or trial.failure:
        return _cannot_run(cause)
    verdict: _Verdict = "ok", "starts in the sandbox. There is no test file to try it on."
    for path in _typical_tests(head, [path for path in paths if re.search(tester.runner.files, path)]):
        try:
            async with asyncio.timeout(CHECK_SECONDS), executor.workspace(None) as workspace:
                outcome = await tester.run(workspace, path, (head.raw(path) or b"").decode(errors="replace"))
        except TimeoutError:
            return _SLOW
        except Failure as failure:
            return _cannot_run(str(failure))
        result = f"{path} {outcome.reason}"
        if outcome.ending is Ending.PASSED:
            return "ok", f"runs in the sandbox, and its report ({tester.runner.name}) says that {result}."
        if cause := what_is_missing(Exit(1, "", outcome.output), head, executor.place):
            verdict = "failed", f"cannot run {path} in the sandbox: {cause}."
        elif verdict[0] != "failed":
            verdict = "warning", f"may prove nothing: {result}. It printed: {_last_lines(outcome.output)}"
    return verdict


def _typical_tests(tree: Tree, paths: list[str]) -> list[str]:
    """Returns the smallest test files of the folder that has the most. One elsewhere may be a stray script."""
    tests = [tree.entries[path] for path in paths if _TEST_FILE.search(path) and tree.entries[path].is_file]
    tree.measure(tests)
    counts = Counter(dirname(test.path) for test in tests)
    ranked = sorted(filter(tree.size, tests), key=lambda test: (-counts[dirname(test.path)], tree.size(test)))
    return [test.path for test in ranked[:_TRIED_FILES]]


def _cannot_run(cause: str) -> _Verdict:
    return "failed", f"cannot run in the sandbox: {cause.removeprefix('cannot run ')}."


def _last_lines(printed: str) -> str:
    lines = [line.strip() for line in without_colour(printed).split("\n") if line.strip()]
    return clip(" | ".join(lines[-4:]), 400) or "nothing"

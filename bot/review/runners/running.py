"""Runs one test file, and says from the runner's report how it ended."""

import asyncio
import os
import posixpath
import re
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from bot.data import without_colour
from bot.engine.runtime import Workspace
from bot.review.runners import reporters, reports
from bot.review.runners.messages import is_not_the_tests_own
from bot.review.runners.reports import Case, Ending, MalformedReport
from bot.review.runners.rewriting import in_words
from bot.review.runners.table import OTHER, Runner, Target, runner_for
from bot.spec.commands import Command, fault_in, split_command

MAX_REPORT_BYTES = 5_000_000


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    reason: str
    """Completes the sentence "The test ...". It quotes nothing that the runner printed."""
    output: str = ""
    """What the runner printed or said, which is only for people to read."""


@dataclass(frozen=True)
class Tester:
    """The config's `test`, with the runner that it starts."""

    command: Command
    runner: Runner
    words: list[str]

    @classmethod
    def of(cls, command: Command, read: Callable[[str], bytes | None]) -> "Tester":
        """`read` returns a file of the repository. It is used to find the runner behind `npm test`."""
        words = split_command(command.line)
        if any("{report}" in word for word in words):
            return cls(command, OTHER, words)
        runner = runner_for(words)
        if runner is OTHER and (script := _package_script(words, command.directory, read)):
            return cls(command, *script)
        return cls(command, runner, words)

    async def run(self, workspace: Workspace, path: str, content: str) -> Outcome:
        """Writes the test into a throwaway workspace, and runs it. Raises Failure if the sandbox ends the command."""
        runner, report = self.runner, f"dagflow-report-{secrets.token_hex(8)}"
        file = posixpath.relpath(f"/{path}", f"/{self.command.directory}")
        target = Target(f"./{file}" if file.startswith("-") else file, content, f"{report}.xml")
        is_a_script = runner is OTHER and "{report}" not in self.command.line
        has_hooks = path.endswith(".py") and (is_a_script or runner.read is reports.events)
        hooks = reporters.for_python(posixpath.basename(path), f"{report}.jsonl") if has_hooks else ""
        if not _write(workspace.root, path, content + hooks):
            return Outcome(Ending.BROKEN, "cannot be written, because its path is taken")
        earlier = await asyncio.to_thread(_stamps, workspace.root) if runner.read is reports.junit else None
        ended = await workspace.run(runner.arguments(self.words, target), self.command.directory)
        try:
            if runner.reports_to_stdout:
                cases = list(runner.read(ended.stdout.encode()))
            else:
                cases = await asyncio.to_thread(self._reported, workspace.root, report, earlier)
            if runner is OTHER and not _in_file(cases, path):  # Some reports name no file, so the test's name does.
                cases = [replace(case, place=case.name) for case in cases]
            outcome = judge(cases, path, exited_well=ended.code in runner.passing_codes)
        except MalformedReport:
            outcome = Outcome(Ending.BROKEN, "has a report that is malformed or too large")
        lines = without_colour(f"{runner.readable(ended.stdout)}\n{ended.stderr}").split("\n")
        shown = (line for line in lines if report not in line and "`--logfile` is deprecated" not in line)
        said = outcome.output if runner is OTHER else ""  # Such a runner may print nothing while it writes a report.
        return replace(outcome, output="\n".join([*shown, said]).strip())

    def _reported(self, root: Path, report: str, earlier: dict[Path, int] | None) -> list[Case]:
        """Reads the report in any folder, since some runners have a root of their own.

        If there is none by that name, it reads the JUnit XML that is new or has changed since `earlier`.
        """
        stamps = _stamps(root)
        for suffix, read in ((".jsonl", reports.events), (".xml", self.runner.read)):
            for file in (file for file in stamps if file.name == report + suffix):
                return list(read(_content(file, MAX_REPORT_BYTES)))
        cases, left = list[Case](), MAX_REPORT_BYTES
        for file in (file for file in stamps if earlier is not None and stamps[file] != earlier.get(file)):
            with suppress(MalformedReport):  # A build writes other XML too.
                left -= len(content := _content(file, left))
                cases += reports.junit(content)
        return cases


def judge(cases: list[Case], path: str, *, exited_well: bool) -> Outcome:
    """Says how the tests of one file ended. Only if all of them ran can the file pass or fail."""
    file = posixpath.basename(path)
    own = _in_file(cases, path)
    # Node and Vitest report a file that has no tests, or that cannot be loaded, as a test with the file's name.
    tests = [case for case in own if posixpath.basename(case.name) != file]
    failed = [case for case in tests if case.ending is Ending.FAILED]
    if not cases:
        return Outcome(Ending.BROKEN, "is in no report: it did not compile or start, or the runner wrote none")
    if any(case.ending is Ending.BROKEN or (case.ending is Ending.FAILED and case not in tests) for case in own):
        return Outcome(Ending.BROKEN, "could not be imported, set up or run to its end")
    if any(is_not_the_tests_own(case.message) for case in failed):
        return Outcome(Ending.BROKEN, "could not be imported or run, or timed out")
    if not tests:
        return Outcome(Ending.BROKEN, "is not among the tests that ran")
    if any(case.ending is Ending.SKIPPED for case in tests):
        return Outcome(Ending.SKIPPED, "was skipped")
    if failed:
        return Outcome(Ending.FAILED, "fails", without_colour(failed[0].message)[:500])
    if exited_well or any(case.ending is Ending.FAILED for case in cases):  # A command may run other files too.
        return Outcome(Ending.PASSED, "passes")
    return Outcome(Ending.BROKEN, "ran, but its runner failed")


def _in_file(cases: list[Case], path: str) -> list[Case]:
    """Returns a file's tests. A report may give any end of its path, with dots for slashes: the longest end decides."""
    parts = posixpath.splitext(path)[0].split("/")
    for start in range(len(parts)):
        end = in_words(" ".join(parts[start:]))
        if found := [case for case in cases if case.place is None or end in in_words(case.place)]:
            return found
    return []


class _Package(BaseModel):
    scripts: dict[str, str]


def _package_script(
    words: list[str], directory: str, read: Callable[[str], bytes | None]
) -> tuple[Runner, list[str]] | None:
    """Returns the runner that a command such as `npm test` starts, and the words after which its options can go."""
    if not (named := re.match(r"(npm|pnpm|yarn)( -\S+)*( run| run-script)? ([\w:.-]+)", " ".join(words))):
        return None
    try:
        manifest = read(posixpath.normpath(f"{directory}/package.json")) or b""
        script = _Package.model_validate_json(manifest.decode("utf-8-sig")).scripts[named[4]]
        last = split_command(script.rpartition("&&")[2])
    except (ValueError, KeyError):
        return None
    runner, size = runner_for(last), len(named[0].split())
    given = [word for word in words[size:] if word != "--"]
    if runner.name == "Node":  # Its options cannot be added at the end, so the script's command is run directly.
        return None if fault_in(script) else (runner, [*(word for word in last if "*" not in word), *given])
    return runner, [*words[:size], *(["--"] if named[1] == "npm" else []), *given]


def _write(root: Path, path: str, content: str) -> bool:
    """Writes a file, unless a folder is at its path, or a link on the way could lead out of the workspace."""
    file = root.resolve() / path
    if os.path.realpath(file) != str(file) or not file.is_relative_to(root.resolve()):
        return False
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode(errors="replace"))
        return True
    return False


def _stamps(root: Path) -> dict[Path, int]:
    """Returns the files that may be reports, each with the time of its last change. No link is followed."""
    return {file: status.st_ctime_ns for file, status in _candidates(root) if stat.S_ISREG(status.st_mode)}


def _candidates(root: Path) -> Iterator[tuple[Path, os.stat_result]]:
    with suppress(RecursionError):
        for folder, _, names in os.walk(root):
            for file in (Path(folder, name) for name in names if name.endswith((".xml", ".jsonl"))):
                with suppress(OSError):
                    yield file, file.lstat()


def _content(file: Path, limit: int) -> bytes:
    with suppress(OSError), os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
        if len(content := opened.read(limit + 1)) <= limit:
            return content
    raise MalformedReport

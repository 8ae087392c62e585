"""Finds out whether a run's `check` and `test` can run at all, before an agent is paid for work that needs them."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from bot.config import areas
from bot.config.repository import Config
from bot.data import Json
from bot.engine.runtime import Agent, AgentRequest, Exit, Result
from bot.errors import Failure, FailureKind
from bot.git.change import Change
from bot.git.repository import GitError
from bot.review.findings import Finding
from bot.review.runners.running import Tester
from bot.review.runners.table import Target
from bot.review.steps import INVENTORY
from bot.runs.executor import CommandExecutor
from bot.sandbox.missing import what_is_missing
from bot.spec.commands import CONFIGURED, NAMED, Command, split_command
from bot.spec.model import VerifyNode, Workflow, Writer, is_a_check, uses_transform, walk, writes
from bot.spec.paths import matcher

CHECK_SECONDS, TEST_SECONDS = 30, 10
"""A command that is still running after this long has what it needs to start."""
_AT_ONCE = 4
_Trials = dict[Command, asyncio.Task[str | None]]
_LISTS_DEPENDENCIES = {"Go": ["list", "-deps", "-test", "-f={{if 0}}{{end}}", "./..."], "Cargo": ["tree", "--depth=0"]}


@dataclass(frozen=True)
class Trial:
    ended: Exit | None = None
    lacks: str | None = None
    """What it needs and cannot get. A command that merely fails lacks nothing."""
    failure: str | None = None
    """Why it did not run to its end, for a reason that an edit might remove."""


async def try_command(executor: CommandExecutor, words: list[str], directory: str, seconds: float) -> Trial:
    """Runs a command on the unedited code, for at most this long."""
    assert executor.change
    try:
        if not (ended := executor.on_unedited_code.get((tuple(words), directory))):
            async with asyncio.timeout(seconds), executor.workspace(None) as workspace:
                ended = await workspace.run(words, directory)
    except (Failure, GitError) as error:
        is_missing = isinstance(error, Failure) and error.kind is FailureKind.MISSING_PROGRAM
        return Trial(lacks=str(error)) if is_missing else Trial(failure=str(error))
    except TimeoutError:
        if words[:2] != ["go", "test"] or "./..." not in words:
            return Trial()
        # Go does not stop at a missing module. It goes on to compile and test the packages that do not need it.
        listed = await try_command(executor, ["go", *_LISTS_DEPENDENCIES["Go"]], directory, TEST_SECONDS)
        return Trial(lacks=listed.lacks)
    return Trial(ended, await asyncio.to_thread(what_is_missing, ended, executor.change.head, executor.place))


def trial_of(tester: Tester) -> list[str]:
    """Returns a command that starts a test runner and loads the project's set-up, but runs no test."""
    if options := _LISTS_DEPENDENCIES.get(tester.runner.name):
        return [*tester.words[: tester.words.index("test", 1)], *options]
    absent = Target(f"no-such-folder/{tester.runner.example or 'test'}", "", "report.xml")
    return tester.runner.arguments(tester.words, absent)


@dataclass
class Readiness:
    executor: CommandExecutor
    workflow: Workflow
    change: Change | None
    is_a_review: bool
    tests_lack: dict[Command, str] = field(default_factory=dict)
    """What the commands in `test` lack. It is filled in before a verifier starts."""
    _trials: dict[tuple[Command, bool], asyncio.Task[str | None]] = field(default_factory=dict)
    _turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))

    @property
    def notes(self) -> list[str]:
        return [f"No test was run with {command}, because {cause}." for command, cause in self.tests_lack.items()]

    def guarding(self, agent: Agent, inputs: dict[str, Json]) -> Agent:
        """Returns an agent that first makes sure that its work can be tested and checked."""

        async def guarded(request: AgentRequest) -> Result:
            if self.change and not self.executor.in_place and self.executor.settings.has_model:
                if request.write_grant or (not self.is_a_review and any(map(writes, walk(self.workflow.nodes)))):
                    await self._require_checks(self.change, request, inputs)
                elif self.is_a_review and not uses_transform(self.workflow.nodes, INVENTORY):
                    trials = self._trials_of_tests
                    if isinstance(request.node, VerifyNode):
                        self.tests_lack = await _lacking(trials)
            return await agent(request)

        return guarded

    async def close(self) -> None:
        """Ends the trials that nobody waited for, and then the executor."""
        for trial in self._trials.values():
            trial.cancel()
        await asyncio.gather(*self._trials.values(), return_exceptions=True)
        await self.executor.close()

    @property
    def _config(self) -> Config:
        return self.executor.setup.config

    @cached_property
    def _trials_of_tests(self) -> _Trials:
        """The first reviewer starts them, so that they are over when a verifier needs their results."""
        assert self.change
        return self._of_tests(self.change.files if areas.has_command(self._config, "test") else ())

    async def _require_checks(self, change: Change, request: AgentRequest, inputs: dict[str, Json]) -> None:
        given = inputs.get("findings") or [] if uses_transform(self.workflow.nodes, "prove") else []
        findings = list(map(Finding.model_validate, given))
        paths = [finding.path for finding in findings]
        is_each_needed = bool(paths) or "check" in self.workflow.required_inputs
        if not is_each_needed and request.write_grant:
            paths = list(matcher(request.write_grant.write_set).match_files(change.head.entries))
        groups = [self._of_check(line, paths or change.head.entries) for line in _checks_in(request, inputs)]
        for trials in (*groups, self._of_tests(finding.path for finding in findings if finding.proof)):
            causes = await _lacking(trials)
            # If the edits are not known yet, one part's check that cannot run may never be needed.
            if causes and (is_each_needed or len(causes) == len(trials)):
                command, cause = next(iter(causes.items()))
                message = f"no model was asked, because {command} cannot run here: {cause}"
                raise Failure(message, kind=FailureKind.MISSING_PROGRAM)

    def _of_check(self, check: str, paths: Iterable[str]) -> _Trials:
        commands = areas.checks_for(self._config, paths) if check == CONFIGURED else [Command(check)]
        return {command: self._trial(command, is_a_test=False) for command in commands}

    def _of_tests(self, paths: Iterable[str]) -> _Trials:
        commands = filter(None, (areas.command_for(self._config, "test", path) for path in paths))
        return {command: self._trial(command, is_a_test=True) for command in commands}

    def _trial(self, command: Command, *, is_a_test: bool) -> asyncio.Task[str | None]:
        if (command, is_a_test) not in self._trials:
            self._trials[command, is_a_test] = asyncio.create_task(self._try(command, is_a_test=is_a_test))
        return self._trials[command, is_a_test]

    async def _try(self, command: Command, *, is_a_test: bool) -> str | None:
        assert self.change
        words, seconds = split_command(command.line), CHECK_SECONDS
        if is_a_test:
            words, seconds = trial_of(await asyncio.to_thread(Tester.of, command, self.change.head.raw)), TEST_SECONDS
        async with self._turns:
            return (await try_command(self.executor, words, command.directory, seconds)).lacks


async def _lacking(trials: _Trials) -> dict[Command, str]:
    return {command: cause for command, trial in trials.items() if (cause := await asyncio.shield(trial))}


def _checks_in(request: AgentRequest, inputs: dict[str, Json]) -> list[str]:
    """Lists the checks that the inputs name, and the writer's own unless it has values still to be filled in."""
    lines = [str(line) for name, line in inputs.items() if is_a_check(name) and line]
    own = request.node.check if isinstance(request.node, Writer) else None
    return list(dict.fromkeys([*lines, *([own] if own and not NAMED.match(own) and "{{" not in own else [])]))

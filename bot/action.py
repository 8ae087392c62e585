"""The GitHub Action: takes the event from the runner, processes its pull request, and writes the job's outputs."""

import json
import sys
import tempfile
import traceback
from functools import cache, partial
from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.config.environment import Settings, from_environment, read_settings
from bot.engine.events import Outcome
from bot.errors import Stopped, UsageError
from bot.github.events import Trigger, run_of, trigger_of
from bot.github.forks import pull_requests_of
from bot.github.reporting import CommitStatus
from bot.pull_request import advisory
from bot.pull_request.connect import connect, transport_for
from bot.pull_request.merge_queue import report_on_merge_queue
from bot.pull_request.options import ProcessOptions
from bot.pull_request.process import Ending, Processed, process_pull_request
from bot.review.render import markdown, sarif
from bot.review.render.escaping import block, printable
from bot.rounds.outcome import is_skipped, report_of
from bot.rounds.state import ReviewState
from bot.runs.model_client import preload_sdk

_NO_SECRETS = (
    "GitHub gives this run no secrets, because it comes from a fork or from Dependabot. The workflow 'dagflow forks', "
    "which `dagflow init` writes, does the review. Without that workflow, a maintainer starts the review by "
    "commenting `/dagflow review` on the pull request's conversation."
)
_OLD_CHECK_RUN = (
    "This commit also has a check run from an earlier dagflow, which blocks the merge if it did not pass. To replace "
    "it, give this job 'checks: write' and comment '/dagflow status'. A new commit also ends it."
)


class Runner(BaseSettings):
    """What the GitHub Actions runner and the Action's inputs put in the environment."""

    model_config = SettingsConfigDict(frozen=True, env_ignore_empty=True, case_sensitive=True)

    event_name: str = Field(alias="GITHUB_EVENT_NAME")
    event_path: Path = Field(alias="GITHUB_EVENT_PATH")
    repository: str | None = Field(None, alias="GITHUB_REPOSITORY")
    outputs: Path | None = Field(None, alias="GITHUB_OUTPUT")
    job_summary: Path | None = Field(None, alias="GITHUB_STEP_SUMMARY")
    temp: Path | None = Field(None, alias="RUNNER_TEMP")
    profile: str | None = Field(None, alias="DAGFLOW_PROFILE")
    sarif: str = Field("", alias="DAGFLOW_SARIF")
    workspace: Path = Field(Path(), alias="GITHUB_WORKSPACE")
    name: str = Field("", alias="DAGFLOW_NAME", pattern=r"^[A-Za-z0-9_ -]*$", max_length=40)
    pull_request: int | None = Field(None, alias="DAGFLOW_PULL_REQUEST", gt=0, lt=2**31)

    def add_to_summary(self, text: str) -> None:
        _append(self.job_summary, f"{text}\n")

    def set_outputs(self, **values: object) -> None:
        _append(self.outputs, "".join(f"{name.replace('_', '-')}={value}\n" for name, value in values.items()))


def run_action() -> int:
    """Runs the Action, and returns its exit code. The job fails only on an error or an incomplete review.

    Under `blockOn: never` it does not fail for those either.
    """
    runner = from_environment(Runner)
    try:
        return _run(runner)
    except (Stopped, KeyboardInterrupt):
        print("dagflow: cancelled. Finished work is saved for the next job.", file=sys.stderr)
        return 130
    except UsageError as error:
        _report_error(runner, str(error), "error")
        return 2


def _report_error(runner: Runner, message: str, level: Literal["error", "warning"]) -> None:
    runner.add_to_summary(f"## dagflow could not finish\n\n{block(message)}")
    runner.set_outputs(outcome="error")
    # On one line, so that no part of a message can pose as a command to the runner.
    print(f"::{level} title=dagflow::{message.replace('%', '%25').replace(chr(13), '%0D').replace(chr(10), '%0A')}")


def _run(runner: Runner) -> int:
    try:
        payload = json.loads(runner.event_path.read_bytes())
        repository = runner.repository or payload["repository"]["full_name"]
        run = run_of(payload) if runner.event_name == "workflow_run" else None
        trigger = trigger_of(runner.event_name, payload)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"Cannot read the event at GITHUB_EVENT_PATH: {error}") from error
    settings = read_settings()
    if run and runner.pull_request:
        trigger = Trigger(
            number=runner.pull_request, is_a_comment=run.is_for_a_comment, is_relabelled=run.is_relabelled
        )
    elif run:
        numbers = pull_requests_of(transport_for(settings)[0], repository, run)
        runner.add_to_summary(f"Pull requests to look at: {', '.join(map(str, numbers)) or 'none'}.")
        runner.set_outputs(outcome="skipped", pull_requests=json.dumps(numbers))
        return 0
    if not trigger or (trigger.lacks_secrets and not settings.state_secret):
        runner.add_to_summary(
            _NO_SECRETS if trigger else "This event is not about a pull request, so there is nothing to do."
        )
        runner.set_outputs(outcome="skipped", pull_requests="[]")
        return 0
    return _process(runner, settings, repository, trigger)


def _process(runner: Runner, settings: Settings, repository: str, trigger: Trigger) -> int:
    api, token = connect(settings, repository, trigger.number)
    runner.set_outputs(pull_requests=json.dumps([trigger.number]))
    options = ProcessOptions(
        runner.profile,
        runner.name,
        [trigger],
        sarif=[runner.workspace / line.strip() for line in runner.sarif.splitlines() if line.strip()],
    )
    if options.may_retry and settings.has_model and not trigger.queue_head:
        preload_sdk()  # A round is likely to follow, so the SDK is imported while GitHub answers.
    # Any event but a comment may change the base or end a skip, after which an earlier success must not stand.
    replaced_on_error = {None, "pending", "success"} if options.may_retry or trigger.is_relabelled else {"pending"}
    is_advisory = cache(partial(advisory.is_advisory, settings, api, token, options))
    state: ReviewState | None = None
    try:
        with CommitStatus(api, options.title).failing_on_error(replaced_on_error, trigger.queue_head, is_advisory):
            if trigger.queue_head:
                result = report_on_merge_queue(settings, api, token, options, trigger.queue_head)
                worst = f"the worst outcome of its pull requests: {result.outcome}"
                runner.add_to_summary(f"The merge queue's commit gets {worst}.")
                runner.set_outputs(outcome=result.outcome)
                return _exit_code(trigger, result.outcome, is_advisory=result.is_advisory)
            processed = process_pull_request(settings, api, token, options)
            if processed.ending is Ending.STOPPED:
                raise Stopped
        state = processed.state
        if processed.is_idle:
            runner.add_to_summary("This comment is not for dagflow, so there is nothing to do.")
            runner.set_outputs(outcome=processed.outcome if state.head else "skipped")
            return 0
        outcome = _report(runner, processed)
    except Exception as error:
        if isinstance(error, Stopped) or not (state.is_advisory if state else is_advisory()):
            raise
        if not isinstance(error, UsageError):
            print(printable(traceback.format_exc()), file=sys.stderr)
        bug = f"This is a bug in dagflow ({type(error).__name__}). The job's log has the details."
        _report_error(runner, str(error) if isinstance(error, UsageError) else bug, "warning")
        return 0
    if outcome is Outcome.PASSED and state.check.startswith(state.head):
        print(f"::warning title=dagflow::{_OLD_CHECK_RUN}")
    return _exit_code(trigger, outcome, is_advisory=state.is_advisory)


def _exit_code(trigger: Trigger, outcome: Outcome, *, is_advisory: bool) -> int:
    print(f"dagflow: pull request {trigger.number}: {outcome}", file=sys.stderr)
    if outcome is Outcome.INCOMPLETE and is_advisory:
        print("::warning title=dagflow::The review is incomplete. The check passes because blockOn is never.")
    return 3 if outcome is Outcome.INCOMPLETE and not is_advisory else 0


def _report(runner: Runner, processed: Processed) -> Outcome:
    state, report = processed.state, report_of(processed.state)
    runner.add_to_summary(processed.context.publisher.summary(state).render())
    folder = Path(tempfile.mkdtemp(prefix="dagflow-", dir=runner.temp))
    files = {
        "json": json.dumps(report.to_json()),
        "sarif": json.dumps(sarif.render(report)),
        "md": markdown.render(report),
    }
    for suffix, text in files.items():
        (folder / f"review.{suffix}").write_text(text, encoding="utf-8")
    runner.set_outputs(
        verified=len(report.verified),
        blocking=len(state.blockers),
        uncertain=len(report.uncertain),
        unreviewed=len(report.unread),
        cost_usd=f"{state.current.spent if state.current else 0:.4f}",
        report_json=folder / "review.json",
        report_sarif=folder / "review.sarif",
        report_markdown=folder / "review.md",
    )
    if problems := [*filter(None, [state.problem]), *map(str, processed.errors)]:
        raise UsageError("\n".join(problems))
    runner.set_outputs(outcome="skipped" if is_skipped(state) else report.outcome)
    return report.outcome


def _append(path: Path | None, text: str) -> None:
    if path:
        with path.open("a", encoding="utf-8") as file:
            file.write(text)

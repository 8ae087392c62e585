"""Finds the GitHub workflows that run the Action in a repository, and what is wrong with them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bot.code.content import decode_by_bom
from bot.config.files import read_file
from bot.data import Json
from bot.errors import UsageError
from bot.onboarding.init import NO_OWNER
from bot.pull_request.options import ProcessOptions
from bot.spec.document import read_document

_REVIEW_PERMISSIONS = {"contents": "read", "pull-requests": "write", "statuses": "write"}
_FIND_PERMISSIONS = {"pull-requests": "read"}
_EVENTS = ("pull_request", "issue_comment", "pull_request_review_comment")
_TYPES = ("opened", "reopened", "synchronize", "ready_for_review", "edited", "closed")
_DEFAULT_TYPES = _TYPES[:3]
_KEY_INPUTS = ("anthropic-api-key", "anthropic-auth-token")
_SHARED_VARIABLES = ("ANTHROPIC_BASE_URL", "DAGFLOW_MODEL", "DAGFLOW_PRICES", "DAGFLOW_FIXED_CONFIG")
_SHARED_INPUTS = (*_KEY_INPUTS, "github-token", "config-token", "state-key", "name", "profile", "provider", "max-usd")


@dataclass(frozen=True)
class ActionJob:
    """A job with a step that uses the Action."""

    path: str
    workflow: dict[str, Json]
    id: str
    step: dict[str, Json]

    @property
    def job(self) -> Json:
        return self.workflow["jobs"][self.id]

    @property
    def inputs(self) -> dict[str, Json]:
        return _as_dict(self.step.get("with"))

    @property
    def events(self) -> dict[str, Json]:
        on = self.workflow["on"]
        return on if isinstance(on, dict) else dict.fromkeys(map(str, _as_list(on)))

    @property
    def concurrency(self) -> dict[str, Json]:
        given = self.job.get("concurrency", self.workflow.get("concurrency"))
        return given if isinstance(given, dict) else {"group": given}

    def variable(self, name: str) -> Json:
        """Returns what the step, or else its job or its workflow, sets an environment variable to."""
        scopes = (_as_dict(scope.get("env")) for scope in (self.step, self.job, self.workflow))
        return next((env[name] for env in scopes if name in env), None)

    def filter_of(self, event: str, key: str) -> list[str]:
        return _as_list(_as_dict(self.events.get(event)).get(key) or [])


def action_jobs(root: Path) -> Iterator[ActionJob]:
    """Yields each job that uses the Action. Raises UsageError if a file mentions dagflow but is not a workflow."""
    for file in sorted(root.glob(".github/workflows/*.y*ml")):
        if "dagflow" not in decode_by_bom(content := read_file(file)):
            continue
        path = str(file.relative_to(root))
        match read_document(path, content).data:
            case {"on": _, "jobs": dict(jobs)} as workflow:
                for name, job in jobs.items():
                    steps = _as_list(_as_dict(job).get("steps"))
                    yield from (ActionJob(path, workflow, name, step) for step in steps if _uses_the_action(step))
            case _:
                raise UsageError(f"{path} is not a workflow: it needs 'on' and 'jobs'.")


def _uses_the_action(step: Json) -> bool:
    match step:
        case {"uses": str(action)} if "dagflow" in action.lower():
            return True
        case {"uses": str(action), "with": dict(inputs)}:
            return any(name in inputs for name in _KEY_INPUTS)
    return False


def main_job_problems(main: ActionJob) -> Iterator[str]:
    yield from _review_problems(main)
    yield from (f"Add the event '{event}'." for event in _EVENTS if event not in main.events)
    types = main.filter_of("pull_request", "types") or _DEFAULT_TYPES
    yield from (f"Add the type '{kind}' to the event 'pull_request'." for kind in _TYPES if kind not in types)


def misses_replies(main: ActionJob) -> bool:
    condition = str(main.job.get("if", ""))
    return "/dagflow" in condition and "in_reply_to_id" not in condition


def fork_job_problems(main: ActionJob, forks: ActionJob, jobs: list[ActionJob]) -> Iterator[str]:
    """Checks the job that reviews forks against the one that reviews the repository's own branches."""
    yield from _review_problems(forks)
    if (name := main.workflow.get("name") or main.path) not in forks.filter_of("workflow_run", "workflows"):
        yield f"Add '{name}' to the workflows of 'workflow_run'."
    if forks.filter_of("workflow_run", "types") != ["completed"]:
        yield "Give 'workflow_run' the one type 'completed'."
    for key in _SHARED_INPUTS:
        if forks.inputs.get(key) != main.inputs.get(key):
            yield f"Give the input '{key}' the same value as in {main.path}."
    for key in _SHARED_VARIABLES:
        if forks.variable(key) != main.variable(key):
            yield f"Give the variable '{key}' the same value as in {main.path}."
    if _group_pattern(forks) != _group_pattern(main):
        yield f"Name its concurrency group as in {main.path}, so that a pull request has one job at a time."
    finders = [job for job in jobs if job.path == forks.path and job.id in _as_list(forks.job.get("needs", []))]
    for finder in finders:
        yield from _missing_permissions(finder, _FIND_PERMISSIONS)
    if any(job.step["uses"] != main.step["uses"] for job in (forks, *finders)):
        yield f"Use the same version as {main.path}: {main.step['uses']}."


def _review_problems(review: ActionJob) -> Iterator[str]:
    yield from _missing_permissions(review, _REVIEW_PERMISSIONS)
    if not review.concurrency.get("group") or review.concurrency.get("cancel-in-progress"):
        yield "Give it a concurrency group for each pull request, with 'cancel-in-progress: false'."
    status = ProcessOptions(name=str(review.inputs.get("name") or "")).title
    names = (_as_dict(job).get("name", name) for name, job in review.workflow["jobs"].items())
    if any(str(name).lower() == status.lower() for name in names):
        yield f"Rename the job '{status}': that is the name of the commit status."
    if NO_OWNER in review.step["uses"]:
        yield "Set the Action's repository: dagflow init --force --action OWNER/NAME@COMMIT"


def _missing_permissions(job: ActionJob, needed: dict[str, str]) -> Iterator[str]:
    granted = job.job.get("permissions", job.workflow.get("permissions"))
    for scope, level in needed.items():
        granted_level = granted.get(scope) if isinstance(granted, dict) else str(granted).removesuffix("-all")
        if granted_level not in (level, "write"):
            yield f"Add '{scope}: {level}' to the permissions of the job '{job.id}'."


def _group_pattern(job: ActionJob) -> str:
    """Returns the concurrency group with `#` for each expression, as each workflow gets the number differently."""
    group = re.sub(r"\$\{\{\s*github\.workflow\s*\}\}", lambda _: job.path, str(job.concurrency.get("group")))
    return re.sub(r"\$\{\{.*?\}\}", "#", group)


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _as_dict(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}

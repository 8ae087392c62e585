"""Checks a set-up, and names the remedy for whatever is wrong. It spends nothing and writes nothing."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from bot.app import catalog
from bot.app.config import CONFIG_PATHS, Config, read_config
from bot.app.init import NO_OWNER
from bot.app.pull_request.connect import transport_for
from bot.app.settings import Settings
from bot.data import Data, Json
from bot.errors import UsageError
from bot.repo.git import Git
from bot.spec.document import read_document
from bot.spec.model import Prompted, walk

_NEEDED = {"contents": "read", "pull-requests": "write", "checks": "write"}
_EVENTS = ("pull_request", "issue_comment", "pull_request_review_comment")


class Check(Data):
    name: str
    status: Literal["ok", "failed", "skipped"]
    detail: str


def examine(settings: Settings, git: Git) -> list[Check]:
    config, models = Config(), set[str]()
    try:
        config = read_config(next((git.root / path for path in CONFIG_PATHS if (git.root / path).exists()), None), None)
        workflow = catalog.of_working_tree(git.root).find(config.workflow)
        models = {
            config.model_for(node).model for node in walk(workflow.nodes) if isinstance(node, Prompted) and node.prompt
        }
        checks = [Check(name="config", status="ok", detail=f"Valid. Findings block at '{config.block_on}'.")]
    except UsageError as error:
        checks = [Check(name="config", status="failed", detail=str(error))]
    return [*checks, *_key_and_models(settings, sorted(models)), _token(settings, git), _workflow_file(git.root)]


def _key_and_models(settings: Settings, models: list[str]) -> Iterator[Check]:
    if not settings.has_model:
        yield Check(
            name="key", status="failed", detail="ANTHROPIC_API_KEY is not set. Set it to a key from the Claude Console."
        )
        return
    from bot.llm.providers import connect, look_up

    try:
        provider = connect(settings.provider, settings.key, settings.base_url)
        found = asyncio.run(look_up(provider, models))
    except UsageError as error:
        yield Check(name="key", status="failed", detail=str(error))
        return
    if not found:
        yield Check(name="key", status="skipped", detail="It could not be tried without spending. Run 'dagflow demo'.")
        return
    yield Check(name="key", status="ok", detail="The API accepts it.")
    for model, problem in found.items():
        detail = (
            f"{model} {problem}. Choose another under 'models' in the config." if problem else f"{model} is available."
        )
        yield Check(name="model", status="failed" if problem else "ok", detail=detail)


def _token(settings: Settings, git: Git) -> Check:
    if not settings.github_token:
        return Check(
            name="token", status="skipped", detail="GITHUB_TOKEN is not set. Only 'review --pr' needs it here."
        )
    remote = re.search(r"([\w.-]+/[\w.-]+?)(\.git)?/?$", git.maybe("remote", "get-url", "origin") or "")
    if not remote:
        return Check(name="token", status="skipped", detail="There is no remote 'origin' to try it on.")
    transport, _ = transport_for(settings)
    try:
        repository = transport.send("GET", f"/repos/{remote[1]}", needs="metadata: read")
        transport.send("GET", f"/repos/{remote[1]}/pulls?per_page=1", needs="pull-requests: read")
    except UsageError as error:
        return Check(name="token", status="failed", detail=str(error))
    reader = (repository.get("permissions") or {}).get("push") is False
    limit = " It has no write access, which '--post' and commands need." if reader else ""
    return Check(name="token", status="ok", detail=f"It reads {remote[1]} and its pull requests.{limit}")


def _workflow_file(root: Path) -> Check:
    for path in sorted(root.glob(".github/workflows/*.y*ml")):
        if b"dagflow" not in (content := path.read_bytes()):
            continue
        name = str(path.relative_to(root))
        try:
            problems = list(_workflow_problems(read_document(name, content).data))
        except UsageError as error:
            problems = [str(error)]
        except (AttributeError, TypeError, LookupError):
            continue  # Not a workflow that runs dagflow.
        detail = f"{name}: {' '.join(problems) or 'its events and permissions are right.'}"
        return Check(name="workflow", status="failed" if problems else "ok", detail=detail)
    return Check(name="workflow", status="skipped", detail="No workflow runs dagflow. 'dagflow init' writes one.")


def _workflow_problems(workflow: Json) -> Iterator[str]:
    jobs = {
        name: job
        for name, job in workflow["jobs"].items()
        if re.search("dagflow|anthropic-api-key", str(job.get("steps")))
    }
    name, job = jobs.popitem()
    granted = job.get("permissions", workflow.get("permissions"))
    for scope, level in _NEEDED.items():
        if granted != "write-all" and not (isinstance(granted, dict) and granted.get(scope) in (level, "write")):
            yield f"Add '{scope}: {level}' to its permissions."
    events = [workflow["on"]] if isinstance(workflow["on"], str) else workflow["on"]
    yield from (f"Add the event '{event}'." for event in _EVENTS if event not in events)
    concurrency = job.get("concurrency", workflow.get("concurrency"))
    if not concurrency or (isinstance(concurrency, dict) and concurrency.get("cancel-in-progress")):
        yield "Give it a concurrency group for each pull request, with 'cancel-in-progress: false'."
    if job.get("name", name) == "dagflow":
        yield "Rename the job: 'dagflow' is the name of the check run."
    if NO_OWNER in str(job):
        yield "Say where dagflow is: dagflow init --force --action OWNER/NAME@COMMIT"

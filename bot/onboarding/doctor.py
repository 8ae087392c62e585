"""Checks an installation and says how to fix each problem. It writes nothing, and only `--live` costs money."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from bot.config.environment import Settings
from bot.config.repository import Config
from bot.errors import UsageError
from bot.git.remotes import origin_name
from bot.git.repository import Git
from bot.onboarding.action_workflows import action_jobs, fork_job_problems, main_job_problems, misses_replies
from bot.onboarding.check import Check
from bot.onboarding.command_checks import check_commands
from bot.onboarding.config_checks import check_files, check_settings, working_layers
from bot.onboarding.live_calls import cost_notice, kinds_of_call, try_calls
from bot.onboarding.model_checks import check_models
from bot.onboarding.people_checks import check_teams, policy_problems
from bot.pull_request.connect import transport_for
from bot.runs import catalog
from bot.runs.models import models_of, with_operators_model

_WORKFLOW_IS_RIGHT = "its events and permissions are right."
_REPLIES_ARE_MISSED = "its 'if' starts no job for a plain reply or a mention. 'dagflow init --force' updates it."
_FORKS_ARE_REVIEWED = (
    "it reviews forks and Dependabot. A fork can edit the first workflow, to stop it or imitate the name of the "
    "check. Require a code owner's review of .github/workflows/, or use the App."
)
_FORKS_WAIT = (
    "no workflow on 'workflow_run' runs after this job. So forks and Dependabot need '/dagflow review', and a change "
    "of their base branch is missed. Run 'dagflow init' to add that workflow, and give it this job's inputs."
)


def run_checks(settings: Settings, git: Git, announce_cost: Callable[[str], None] | None) -> Iterator[Check]:
    """Yields each check when it is done. With `announce_cost` it also calls the models, after it has called that."""
    config, workflow, models = Config(), None, []
    try:
        layers = working_layers(settings, git)
        config = with_operators_model(layers.config, settings)
        workflow = catalog.of_working_tree(git.root).find(config.workflow)
        models = models_of(workflow, config)
        checks = [_valid(config), *check_settings(settings, layers, workflow), *check_files(git, layers.own)]
    except UsageError as error:
        workflow = None
        checks = [Check(name="config", status="failed", detail=str(error)), *check_files(git, Config())]
    yield from checks
    yield from (of_models := list(check_models(settings, models)))
    yield _check_token(settings, git)
    yield from check_teams(settings, config)
    yield from _check_workflows(git.root, config)
    try:
        yield from check_commands(settings, git, config) if workflow else ()
    except UsageError as error:
        yield Check(name="commands", status="failed", detail=str(error))
    if not announce_cost:
        return
    if workflow and not any(check.status == "failed" and check.name in ("key", "price") for check in of_models):
        kinds = kinds_of_call([workflow, catalog.built_in("pull-request/reply.yml")], config)
        announce_cost(cost_notice(settings, kinds))
        yield from try_calls(settings, kinds)
    else:
        yield Check(name="call", status="skipped", detail="No call was made. Mend the failures above first.")


def _valid(config: Config) -> Check:
    blocks = "Reviews are advisory" if config.block_on == "never" else f"Findings block at '{config.block_on}'"
    exception = ", except where 'paths' says otherwise" if len(set(config.thresholds.levels)) > 1 else ""
    return Check(name="config", status="ok", detail=f"Valid. {blocks}{exception}.")


def _check_token(settings: Settings, git: Git) -> Check:
    if not settings.github_token:
        return Check(
            name="token",
            status="skipped",
            detail="GITHUB_TOKEN is not set. Only the commands that read GitHub need it.",
        )
    if not (remote := origin_name(git)):
        return Check(name="token", status="skipped", detail="There is no remote 'origin' to try it on.")
    transport, _ = transport_for(settings)
    try:
        repository = transport.send("GET", f"/repos/{remote}", needs="metadata: read")
        transport.send("GET", f"/repos/{remote}/pulls?per_page=1", needs="pull-requests: read")
    except UsageError as error:
        return Check(name="token", status="failed", detail=str(error))
    is_read_only = (repository.get("permissions") or {}).get("push") is False
    limit = " It has no write access, which '--post' and commands need." if is_read_only else ""
    return Check(name="token", status="ok", detail=f"It reads {remote} and its pull requests.{limit}")


def _check_workflows(root: Path, config: Config) -> Iterator[Check]:
    try:
        jobs = list(action_jobs(root))
    except UsageError as error:
        yield Check(name="workflow", status="failed", detail=str(error))
        return
    main_jobs = [job for job in jobs if "workflow_run" not in job.events]
    fork_jobs = [job for job in jobs if "workflow_run" in job.events and "pull-request" in job.inputs]
    if not main_jobs:
        yield Check(name="workflow", status="skipped", detail="No workflow runs dagflow. 'dagflow init' writes one.")
    for main_job in main_jobs:
        problems: Iterator[str] = chain(main_job_problems(main_job), policy_problems(main_job, config))
        yield _workflow_check("workflow", main_job.path, problems, _WORKFLOW_IS_RIGHT)
        if misses_replies(main_job):
            yield Check(name="replies", status="warning", detail=f"{main_job.path}: {_REPLIES_ARE_MISSED}")
        fork_job = next((job for job in fork_jobs if job.inputs.get("name") == main_job.inputs.get("name")), None)
        if fork_job:
            problems = fork_job_problems(main_job, fork_job, jobs)
            yield _workflow_check("forks", fork_job.path, problems, _FORKS_ARE_REVIEWED)
        else:
            yield Check(name="forks", status="failed", detail=f"{main_job.path}: {_FORKS_WAIT}")


def _workflow_check(name: str, path: str, problems: Iterator[str], if_ok: str) -> Check:
    found = " ".join(problems)
    return Check(name=name, status="failed" if found else "ok", detail=f"{path}: {found or if_ok}")

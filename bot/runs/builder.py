"""Makes a job from what the user asked for, or from a run's journal."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.config.environment import Settings
from bot.config.files import read_sarif_files
from bot.config.repository import Config, Depth, read_config
from bot.credentials import Masker
from bot.data import Json
from bot.engine.state import RunState
from bot.errors import UsageError, suggestion
from bot.fix.selection import require_findings
from bot.git import drafts
from bot.git.change import Change
from bot.git.refs import resolve_range
from bot.git.repository import Git, GitError
from bot.review.steps import INVENTORY
from bot.runs import catalog, trust
from bot.runs.job import Job, edits, is_a_script, is_review
from bot.runs.local_reviews import LocalReviews
from bot.runs.setup import Setup
from bot.spec.model import Prompted, SubworkflowNode, Workflow, is_a_check, uses_transform, walk
from bot.spec.paths import is_pattern, matcher
from bot.storage.database import Store

_TRY_YOUR_OWN = " To try your own, pass --config FILE or --profile FILE."


@dataclass(frozen=True)
class ReviewOptions:
    directory: Path
    base: str | None = None
    head: str | None = None
    staged: bool = False
    profile: str | None = None
    config: Path | None = None
    max_usd: float | None = None
    full: bool = False
    depth: Depth | None = None
    sarif: Sequence[Path] = ()
    unsandboxed: bool = False


def review_job(settings: Settings, store: Store, options: ReviewOptions) -> Job:
    if options.head and options.staged:
        raise UsageError("--head and --staged each name what to review. Give only one.")
    change = change_in(settings, store, options.directory, options.base, options.head, staged=options.staged)
    config = read_config(options.config, change.tip)
    workflow = review_workflow(change, config, options.profile, may_be_local=True)
    tries_its_own = options.config or catalog.is_path(options.profile or "")
    notes = [] if tries_its_own else settings_note(change, change.commits.base_name, _TRY_YOUR_OWN)
    setup = setup_for(
        change, config, options.depth, options.sarif, notes, full=options.full, unsandboxed=options.unsandboxed
    )
    return _as_next_round(store, job_on(settings, change, workflow, setup, {}, options.max_usd), options.head)


def _as_next_round(store: Store, job: Job, head: str | None) -> Job:
    return LocalReviews(store, job.change.git).as_next_round(job, head) if job.change and job.is_a_round else job


def review_workflow(change: Change, config: Config, profile: str | None, *, may_be_local: bool) -> Workflow:
    """On a runner a path is read from the base commit, never from a disk that may hold the pull request."""
    name = profile or config.workflow
    workflow = (
        catalog.of_commit(change.tip).find(name) if profile and may_be_local else catalog.workflow_in(change.tip, name)
    )
    if not is_review(workflow):
        raise UsageError(
            f"'{name}' is not a review: it has no 'discover' step, so its files could not be accounted for. "
            "Start from a copy of pr-review, or use 'dagflow workflow run'."
        )
    return workflow


def setup_for(
    change: Change,
    config: Config,
    depth: Depth | None = None,
    sarif: Sequence[Path] = (),
    notes: Sequence[str] = (),
    gaps: Sequence[str] = (),
    **more: Json,
) -> Setup:
    imported, problems = read_sarif_files(sarif, change.mask)
    config = config.model_copy(update={"depth": depth or config.depth})
    told: Json = {"notes": list(notes), "gaps": [*gaps, *problems]}
    return Setup(directory=change.git.root, commits=change.commits, config=config, imported=imported, **told, **more)


def job_on(
    settings: Settings,
    change: Change,
    workflow: Workflow,
    setup: Setup,
    args: dict[str, Json],
    max_usd: float | None,
    sources: Mapping[str, bytes] | None = None,
) -> Job:
    """For a change that is already settled. The workflow is told its commits, and gets those `args` that it takes."""
    facts = {"base": change.commits.base, "head": change.commits.head, "depth": setup.config.depth}
    inputs = workflow.inputs | {key: value for key, value in (facts | args).items() if key in workflow.inputs}
    return _job(settings, workflow, change.mask.within(inputs), setup, change, max_usd, sources)


def _job(
    settings: Settings,
    workflow: Workflow,
    inputs: dict[str, Json],
    setup: Setup,
    change: Change | None,
    usd: float | None,
    sources: Mapping[str, bytes] | None,
) -> Job:
    if change and is_a_script(workflow, setup) and trust.runs_commands(workflow):
        check = setup.config.check if trust.takes_the_configs_check(workflow, inputs) else None
        setup = setup.model_copy(update={"untrusted": trust.untrusted_files(change, sources or {}, check)})
    if change and uses_transform(workflow.nodes, INVENTORY):
        change = _whole_tree(change, inputs.get("paths") or [])
        setup = setup.model_copy(update={"commits": change.commits})
    if uses_transform(workflow.nodes, "prove"):
        require_findings(inputs.get("findings") or [])
    job = Job(settings, budgeted(workflow, settings, usd, setup.config), inputs, setup, change)
    if setup.untrusted and (obstacle := job.executor.obstacle):
        raise UsageError(f"{trust.explanation(setup.untrusted)}, so the commands need the sandbox. But {obstacle}.")
    job.inputs = job.with_checks(inputs)
    for name in workflow.lacks(job.inputs):
        if name == "check" and setup.config.check:
            raise UsageError(f"The check cannot run, because {job.executor.obstacle}.")
        config = "set 'check' in .dagflow/config.yml, or " if name == "check" else ""
        remedy = "" if setup.pull_request else f""" To give it, {config}pass --args '{{"{name}": "…"}}'."""
        raise UsageError(f"'{workflow.meta.name}' needs the input '{name}'.{remedy}")
    return job


def _whole_tree(change: Change, paths: Json) -> Change:
    """A change that adds every file, or those under `paths`."""
    patterns = [paths] if isinstance(paths, str) else paths
    if not isinstance(patterns, list) or not all(isinstance(each, str) and is_pattern(each) for each in patterns):
        raise UsageError("The input 'paths' is a list of paths or patterns from the root of the repository.")
    if unmatched := [each for each in patterns if not any(matcher([each]).match_files(change.head.entries))]:
        raise UsageError(f"No file matches {', '.join(unmatched)}.")
    if not (chosen := list(matcher(patterns or ["**"]).match_files(change.head.entries))):
        raise UsageError("There is no file to audit.")
    whole = {"base": drafts.without(change.git, change.commits.head, chosen), "description": ""}
    return Change(change.git, change.commits.model_copy(update=whole), change.mask)


def inputs_for(workflow: Workflow, args: dict[str, Json]) -> dict[str, Json]:
    for key in args.keys() - workflow.inputs.keys():
        raise UsageError(f"The workflow has no input '{key}'. {suggestion(key, workflow.inputs)}")
    return workflow.inputs | args


def settings_note(change: Change, source: str, advice: str = "") -> list[str]:
    """Says that the change's own edits to dagflow's settings were not used, if it has any."""
    edited = ", ".join([path for path in change.files if path.startswith(".dagflow/")][:3])
    note = f"The change edits {edited}, but settings, rules and workflows come from {source}.{advice}"
    return [note] if edited else []


def job_for(
    settings: Settings,
    store: Store,
    directory: Path,
    workflow: Workflow,
    args: dict[str, Json],
    max_usd: float | None,
    *,
    unsandboxed: bool = False,
    sources: Mapping[str, bytes] | None = None,
) -> Job:
    """`sources` are the files of the working tree that the workflow was loaded from."""
    inputs = Masker(settings.secrets).within(inputs_for(workflow, args))
    change = _change_for(workflow, inputs, settings, store, directory)
    if not change and sources and trust.runs_commands(workflow) and _has_commits(directory, store):
        change = change_in(settings, store, directory, "HEAD", None)
    setup = Setup(directory=catalog.root_of(directory), commits=None, config=Config(), unsandboxed=unsandboxed)
    if change:
        setup = setup_for(change, read_config(None, change.tip), unsandboxed=unsandboxed)
    job = _job(settings, workflow, inputs, setup, change, max_usd, sources)
    return _as_next_round(store, job, head if isinstance(head := inputs.get("head"), str) else None)


def _has_commits(directory: Path, store: Store) -> bool:
    """Without any, no file can have come from a branch."""
    if not (catalog.root_of(directory) / ".git").exists():
        return False
    return bool(Git(directory, store.objects).maybe("rev-parse", "--verify", "--quiet", "HEAD"))


def require_local(state: RunState) -> None:
    if "directory" not in state.context:
        raise UsageError(f"Run {state.id} belongs to a pull request. Steer it there, with /dagflow comments.")


def resumed_job(settings: Settings, store: Store, state: RunState) -> Job:
    require_local(state)
    setup = Setup.model_validate(state.context)
    if not setup.directory.is_dir():
        raise UsageError(f"Run {state.id} worked in {setup.directory}, which is gone. Put it back, or start a new run.")
    state.workflow = budgeted(state.workflow, settings, state.workflow.limits.max_usd, setup.config)
    change = (
        Change(Git(setup.directory, store.objects), setup.commits, Masker(settings.secrets)) if setup.commits else None
    )
    if change:
        _require_its_files(change, state)
    return Job(settings, state.workflow, state.inputs, setup, change)


def _require_its_files(change: Change, state: RunState) -> None:
    """Raises if the commits that a run worked on are no longer whole."""
    # Only our own store is pruned, so what the repository's refs lead to need not be looked at.
    commits = [change.commits.base, change.commits.head, state.draft or change.commits.head, "--not", "--all"]
    try:
        change.git.run("rev-list", "--objects", "--quiet", *commits)
    except GitError as error:
        raise UsageError(
            f"The files that run {state.id} worked on are gone: they were pruned, or the repository lost the commit. "
            f"Start a new run. Its record is still there: dagflow run status {state.id}"
        ) from error


def change_in(
    settings: Settings, store: Store, directory: Path, base: str | None, head: str | None, *, staged: bool = False
) -> Change:
    git, mask = Git(directory, store.objects), Masker(settings.secrets)
    commits = resolve_range(git, base, head, staged=staged)
    return Change(git, commits.model_copy(update={"description": mask(commits.description)}), mask)


def _change_for(
    workflow: Workflow, inputs: dict[str, Json], settings: Settings, store: Store, directory: Path
) -> Change | None:
    """What agents' tools see. Only a review or a writer insists on it: other workflows may mean anything by `base`."""
    base, head = (value if isinstance(value := inputs.get(key), str) else None for key in ("base", "head"))
    if uses_transform(workflow.nodes, INVENTORY) or (edits(workflow) and "base" not in inputs):
        return change_in(settings, store, directory, head or "HEAD", head)
    if is_review(workflow) or edits(workflow):
        return change_in(settings, store, directory, base, head)
    for refs in ((base, head), ("HEAD", None)):
        with suppress(UsageError):
            if any(map(is_a_check, inputs)) or any(
                isinstance(node, Prompted | SubworkflowNode) for node in walk(workflow.nodes)
            ):
                return change_in(settings, store, directory, *refs)
    return None


def budgeted(workflow: Workflow, settings: Settings, asked: float | None, config: Config) -> Workflow:
    """Never above the operator's ceiling."""
    usd = settings.capped(cap_of(workflow, config) if asked is None else asked)
    return workflow.model_copy(update={"limits": workflow.limits.model_copy(update={"max_usd": usd})})


def cap_of(workflow: Workflow, config: Config) -> float:
    """The config sets a review's cap, and can lower that of a workflow that edits."""
    if config.max_usd is None or not (is_review(workflow) or edits(workflow)):
        return workflow.limits.max_usd
    return config.max_usd if is_review(workflow) else min(config.max_usd, workflow.limits.max_usd)

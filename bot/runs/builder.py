"""Builds a run from a request, or again from its journal. Every kind of run is built here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from bot.config import areas
from bot.config.environment import Settings
from bot.config.files import read_sarif_files
from bot.config.layers import Layers
from bot.config.misplaced import misplaced_note
from bot.config.repository import Config, Depth
from bot.credentials import Masker
from bot.data import Json
from bot.engine.feedback import Feedback
from bot.engine.state import RunState
from bot.errors import UsageError, suggestion
from bot.fix.selection import require_findings
from bot.git import drafts
from bot.git.change import Change
from bot.git.repository import Git, GitError
from bot.review.rules.inherited import InheritedRules
from bot.review.selection import Selection
from bot.review.steps import INVENTORY
from bot.rounds.findings import to_carry
from bot.rounds.state import ReviewState
from bot.runs import catalog, trust
from bot.runs.models import require_prices, with_operators_model
from bot.runs.prepared import PreparedRun, edits, is_a_question, is_a_script, is_review
from bot.runs.setup import Setup
from bot.spec.model import Workflow, uses_transform
from bot.spec.paths import is_pattern, matcher
from bot.storage.database import Store


@dataclass(frozen=True)
class RunRequest:
    """What to run, and on which code."""

    workflow: Workflow
    change: Change | None
    """The commits that its agents and commands see, or None outside a repository."""
    config: Config
    inputs: Mapping[str, Json] = field(default_factory=dict)
    """The workflow gets those that it declares. `base`, `head` and `depth` are filled in if they are left out."""
    max_usd: float | None = None
    """Its cap, in place of the config's and the workflow's."""
    directory: Path = Path()
    """Where commands run if there is no repository."""
    history: ReviewState | None = None
    """The earlier rounds, if this is a round."""
    local_review: str | None = None
    selected: list[str] | None = None
    """The changed files that a review is limited to, or None for all."""
    depth: Depth | None = None
    sarif: Sequence[Path] = ()
    notes: Sequence[str] = ()
    gaps: Sequence[str] = ()
    inherited: Sequence[InheritedRules] = ()
    full: bool = False
    unsandboxed: bool = False
    pull_request: bool = False
    sources: Mapping[str, bytes] = field(default_factory=dict)
    """The files of the working tree that the workflow was loaded from."""
    feedback: Sequence[Feedback] = ()
    """What went wrong in earlier runs of this workflow."""


def build_run(settings: Settings, request: RunRequest) -> PreparedRun:
    """Builds a run, or raises UsageError if it could not work. Nothing is run or spent."""
    workflow, change, setup = request.workflow, request.change, _setup(settings, request)
    known = {"base": change.commits.base, "head": change.commits.head, "depth": setup.config.depth} if change else {}
    given = {key: value for key, value in {**known, **request.inputs}.items() if key in workflow.inputs}
    inputs = (change.mask if change else Masker(settings.secrets)).within(workflow.inputs | given)
    if change and is_a_script(workflow, setup) and trust.runs_commands(workflow):
        checks = setup.config if trust.takes_the_configs_check(workflow, inputs) else None
        setup = setup.model_copy(update={"untrusted": trust.untrusted_files(settings, change, request.sources, checks)})
    if change and uses_transform(workflow.nodes, INVENTORY):
        change = _whole_tree(change, inputs.get("paths") or [])
        setup = setup.model_copy(update={"commits": change.commits})
    if uses_transform(workflow.nodes, "prove"):
        require_findings(inputs.get("findings") or [])
    if settings.has_model:
        require_prices(workflow, setup.config, settings)
    usd = cap_of(workflow, setup.config) if request.max_usd is None else request.max_usd
    prepared = PreparedRun(settings, _with_cap(workflow, settings.capped(usd)), inputs, setup, change)
    if setup.untrusted and (obstacle := prepared.executor.obstacle):
        raise UsageError(f"{trust.explanation(setup.untrusted)}, so the commands need the sandbox. But {obstacle}.")
    prepared.inputs = prepared.with_checks(inputs | _deepest(prepared))
    _require_inputs(prepared)
    return prepared


def rebuild_run(settings: Settings, store: Store, run: RunState) -> PreparedRun:
    """Builds a local run again from its journal, on the same commits and with the same config."""
    require_local(run)
    setup = Setup.model_validate(run.context)
    if not setup.directory.is_dir():
        raise UsageError(f"Run {run.id} worked in {setup.directory}, which is gone. Put it back, or start a new run.")
    run.workflow = _with_cap(run.workflow, settings.capped(run.workflow.limits.max_usd))
    change = None
    if setup.commits:
        change = Change(Git(setup.directory, store.objects), setup.commits, Masker(settings.secrets))
        _require_commits(change, run)
    return PreparedRun(settings, run.workflow, run.inputs, setup, change)


def require_local(run: RunState) -> None:
    if "directory" not in run.context:
        raise UsageError(f"Run {run.id} belongs to a pull request. Control it there, with /dagflow comments.")


def cap_of(workflow: Workflow, config: Config) -> float:
    """Returns a workflow's usual cap. The config sets that of a review, and can lower that of a workflow that edits."""
    if config.max_usd is None or not (is_review(workflow) or edits(workflow)):
        return workflow.limits.max_usd
    return config.max_usd if is_review(workflow) else min(config.max_usd, workflow.limits.max_usd)


def inputs_for(workflow: Workflow, args: dict[str, Json]) -> dict[str, Json]:
    """Returns the workflow's inputs with the user's `--args`, and refuses one that it does not have."""
    for key in args.keys() - workflow.inputs.keys():
        raise UsageError(f"The workflow has no input '{key}'. {suggestion(key, workflow.inputs)}")
    return workflow.inputs | args


def review_workflow(change: Change, layers: Layers, profile: str | None, *, may_be_local: bool) -> Workflow:
    """Finds the reviewing workflow. On a runner it is never read from the disk, which may hold the pull request."""
    name, operators = profile or layers.config.workflow, catalog.Catalog()
    if profile and may_be_local:
        workflow = catalog.of_commit(change.tip).find(name)
    elif "workflow" in layers.fixed.model_fields_set and name in dict(operators.entries()):
        workflow = operators.find(name)  # A repository's workflow of that name would undo the fixed setting.
    else:
        workflow = catalog.workflow_in(change.tip, name)
    if not is_review(workflow):
        raise UsageError(
            f"'{name}' is not a review: it has no 'discover' step, so its files could not be accounted for. "
            "Start from a copy of pr-review, or use 'dagflow workflow run'."
        )
    if is_a_question(workflow):
        raise UsageError(
            f"'{name}' is not a review: none of its agents gives findings. "
            "Start it with /dagflow run or 'dagflow workflow run'. For a review, begin with a copy of pr-review."
        )
    return workflow


def settings_note(change: Change, source: str, advice: str = "") -> list[str]:
    """Returns a note that the change's own edits to dagflow's settings were not used, if it has any."""
    edited = ", ".join([path for path in change.files if path.startswith(".dagflow/")][:3])
    note = f"The change edits {edited}, but settings, rules and workflows come from {source}.{advice}"
    return [note] if edited else []


def _setup(settings: Settings, request: RunRequest) -> Setup:
    change, history = request.change, request.history or ReviewState()
    selection = Selection(request.selected)
    imported, problems = read_sarif_files(request.sarif, change.mask) if change else ([], [])
    return Setup(
        directory=change.git.root if change else request.directory,
        commits=change.commits if change else None,
        config=with_operators_model(_at_the_given_depth(request), settings),
        inherited=list(request.inherited),
        full=request.full,
        had_model=settings.has_model and is_review(request.workflow),
        pull_request=request.pull_request,
        unsandboxed=request.unsandboxed,
        imported=imported,
        earlier=to_carry(history, selection),
        selected=request.selected,
        last_read=history.last_read,
        local_review=request.local_review,
        notes=[*request.notes, *(_misplaced(change) if change and is_review(request.workflow) else [])],
        gaps=[*request.gaps, *problems],
        feedback=list(request.feedback),
    )


def _misplaced(change: Change) -> list[str]:
    """Returns a note on config files that would not be read once the change is merged."""
    present = {path for path, file in change.files.items() if file.new}
    gone = {file.old.path for file in change.files.values() if file.old} - present
    return misplaced_note((change.tip.entries.keys() - gone) | present)


def _at_the_given_depth(request: RunRequest) -> Config:
    """Returns the config. A depth that the user gave, as an option or as an input, is for every file."""
    given = request.inputs.get("depth")
    is_chosen = given in get_args(Depth) and given != request.workflow.inputs.get("depth")
    depth = request.depth or (given if is_chosen else None)
    return areas.at_depth(request.config, depth) if depth else request.config


def _deepest(prepared: PreparedRun) -> dict[str, Json]:
    """Returns the input `depth` if `paths` decides it. A workflow's passes are those of the deepest file to review."""
    config, context = prepared.setup.config, prepared.context
    if not (context and "depth" in prepared.inputs and any(entry.depth for entry in config.paths)):
        return {}
    paths = (name for path in context.discovery.reviewable for name in context.change.names_of(path))
    return {"depth": areas.depth_of(config, paths)}


def _with_cap(workflow: Workflow, usd: float) -> Workflow:
    return workflow.model_copy(update={"limits": workflow.limits.model_copy(update={"max_usd": usd})})


def _whole_tree(change: Change, paths: Json) -> Change:
    """Returns a change that adds every file, or the files under `paths`."""
    patterns = [paths] if isinstance(paths, str) else paths
    if not isinstance(patterns, list) or not all(isinstance(each, str) and is_pattern(each) for each in patterns):
        raise UsageError("The input 'paths' is a list of paths or patterns from the root of the repository.")
    if unmatched := [each for each in patterns if not any(matcher([each]).match_files(change.head.entries))]:
        raise UsageError(f"No file matches {', '.join(unmatched)}.")
    if not (chosen := list(matcher(patterns or ["**"]).match_files(change.head.entries))):
        raise UsageError("There is no file to audit.")
    whole = {"base": drafts.without(change.git, change.commits.head, chosen), "description": ""}
    return Change(change.git, change.commits.model_copy(update=whole), change.mask)


def _require_inputs(prepared: PreparedRun) -> None:
    workflow, setup = prepared.workflow, prepared.setup
    for name in workflow.lacks(prepared.inputs):
        if name == "check" and areas.has_command(setup.config, "check"):
            raise UsageError(f"The check cannot run, because {prepared.executor.obstacle}.")
        config = "set 'check' in .dagflow/config.yml, or " if name == "check" else ""
        remedy = "" if setup.pull_request else f""" To give it, {config}pass --args '{{"{name}": "…"}}'."""
        raise UsageError(f"'{workflow.meta.name}' needs the input '{name}'.{remedy}")


def _require_commits(change: Change, run: RunState) -> None:
    """Raises UsageError if objects of the commits that a run worked on are missing."""
    base, head = change.commits.base, change.commits.head
    try:
        # Only dagflow's own store is pruned, so what the repository's refs lead to need not be checked.
        change.git.run("rev-list", "--objects", "--quiet", base, head, run.draft or head, "--not", "--all")
    except GitError as error:
        raise UsageError(
            f"The files that run {run.id} worked on are gone: they were pruned, or the repository lost the commit. "
            f"Start a new run. Its record is still there: dagflow run status {run.id}"
        ) from error

"""Makes a job from what the user asked for, or from a run's journal."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.app import catalog
from bot.app.config import Config, Depth, read_config
from bot.app.files import read_sarif_files
from bot.app.job import Job, Setup, is_review
from bot.app.settings import Settings
from bot.app.store import Store
from bot.data import Json
from bot.engine.events import Outcome
from bot.engine.state import RunState
from bot.errors import UsageError, suggestion
from bot.repo.change import Change
from bot.repo.credentials import Masker
from bot.repo.git import Git
from bot.repo.refs import resolve_span
from bot.spec.model import Prompted, Workflow


@dataclass(frozen=True)
class ReviewOptions:
    directory: Path
    base: str | None = None
    head: str | None = None
    staged: bool = False
    profile: str = "pr-review"
    config: Path | None = None
    max_usd: float | None = None
    full: bool = False
    depth: Depth | None = None
    sarif: Sequence[Path] = ()


def review_job(settings: Settings, store: Store, options: ReviewOptions) -> Job:
    if options.head and options.staged:
        raise UsageError("--head and --staged each name what to review. Give only one.")
    change = _change(settings, store, options.directory, options.base, options.head, staged=options.staged)
    workflow = require_review(options.profile, catalog.find_workflow(options.profile, catalog.in_commit(change.tip)))
    config = read_config(options.config, change.tip)
    config = config.model_copy(update={"depth": options.depth or config.depth})
    imported, notes = read_sarif_files(options.sarif, change.mask)
    notes += [] if options.config else settings_note(change, advise=True)
    setup = Setup(
        directory=change.git.root, span=change.span, config=config, full=options.full, imported=imported, notes=notes
    )
    inputs = review_inputs(workflow, change, config)
    return Job(settings, budgeted(workflow, settings, options.max_usd, config), inputs, setup, change)


def review_inputs(workflow: Workflow, change: Change, config: Config) -> dict[str, Json]:
    return {**workflow.inputs, "base": change.span.base, "head": change.span.head, "depth": config.depth}


def require_review(name: str, workflow: Workflow) -> Workflow:
    if not is_review(workflow):
        raise UsageError(
            f"'{name}' is not a review: it has no 'discover' step, so its files could not be accounted for. "
            "Start from a copy of pr-review, or use 'dagflow workflow run'."
        )
    return workflow


def settings_note(change: Change, *, advise: bool) -> list[str]:
    edited = ", ".join([path for path in change.files if path.startswith(".dagflow/")][:3])
    advice = " To try your own, pass --config FILE or --profile FILE." if advise else ""
    note = f"The change edits {edited}, but settings, rules and workflows come from {change.span.base_name}.{advice}"
    return [note] if edited else []


def workflow_job(
    settings: Settings, store: Store, directory: Path, name: str, args: dict[str, Json], max_usd: float | None
) -> Job:
    workflow = catalog.find_workflow(name, catalog.in_working_tree(directory))
    for key in args.keys() - workflow.inputs.keys():
        raise UsageError(f"The workflow has no input '{key}'. {suggestion(key, workflow.inputs)}")
    inputs = Masker(settings.secrets).within({**workflow.inputs, **args})
    change = _change_for(workflow, inputs, settings, store, directory)
    config = read_config(None, change.tip if change else None)
    setup = Setup(
        directory=change.git.root if change else directory, span=change.span if change else None, config=config
    )
    return Job(settings, budgeted(workflow, settings, max_usd, config), inputs, setup, change)


def resumed_job(settings: Settings, store: Store, state: RunState) -> Job:
    if "directory" not in state.context:
        raise UsageError(f"Run {state.id} belongs to a pull request. Steer it there, with /dagflow comments.")
    setup = Setup.model_validate(state.context)
    if not setup.directory.is_dir():
        raise UsageError(f"Run {state.id} worked in {setup.directory}, which is gone. Put it back, or start a new run.")
    if setup.had_model and not settings.has_model and state.outcome in (None, Outcome.WAITING):
        raise UsageError(f"Run {state.id} began with a key. Set ANTHROPIC_API_KEY to go on with it.")
    state.workflow = budgeted(state.workflow, settings, state.workflow.limits.max_usd, setup.config)
    change = Change(Git(setup.directory, store.objects), setup.span, Masker(settings.secrets)) if setup.span else None
    return Job(settings, state.workflow, state.inputs, setup, change)


def _change(
    settings: Settings, store: Store, directory: Path, base: str | None, head: str | None, *, staged: bool = False
) -> Change:
    git, mask = Git(directory, store.objects), Masker(settings.secrets)
    span = resolve_span(git, base, head, staged=staged)
    return Change(git, span.model_copy(update={"description": mask(span.description)}), mask)


def _change_for(
    workflow: Workflow, inputs: dict[str, Json], settings: Settings, store: Store, directory: Path
) -> Change | None:
    """What agents' tools see. Only a review insists on it: other workflows may mean anything by `base`."""
    base, head = (value if isinstance(value := inputs.get(key), str) else None for key in ("base", "head"))
    if is_review(workflow):
        return _change(settings, store, directory, base, head)
    for refs in ((base, head), ("HEAD", None)):
        with suppress(UsageError):
            if any(isinstance(node, Prompted) for node in workflow.nodes):
                return _change(settings, store, directory, *refs)
    return None


def budgeted(workflow: Workflow, settings: Settings, asked: float | None, config: Config) -> Workflow:
    """The command line's cap, or else the config's for a review, or else the workflow's; never above the operator's."""
    choices = (asked, config.max_usd if is_review(workflow) else None, workflow.limits.max_usd)
    usd = settings.capped(next(choice for choice in choices if choice is not None))
    return workflow.model_copy(update={"limits": workflow.limits.model_copy(update={"max_usd": usd})})

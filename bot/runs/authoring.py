"""Has a model draft a workflow, and puts workflows where they are found by name."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from bot.data import Json
from bot.errors import UsageError
from bot.runs import catalog
from bot.runs.local_runs import LocalRuns
from bot.spec.faults import Invalid
from bot.spec.load import Loaded, load_workflow
from bot.spec.model import LoopNode, Workflow
from bot.spec.rules import KEBAB_CASE


@dataclass(frozen=True)
class Draft:
    run_id: str
    text: str
    loaded: Loaded


def plan(runs: LocalRuns, directory: Path, goal: str, max_usd: float | None) -> Draft:
    """Has a model draft a workflow. A draft that is not valid goes back to it once, with the errors."""
    workflow, known = catalog.built_in("authoring/plan.yml"), catalog.of_working_tree(directory)
    inputs = {"goal": goal, "saved": "\n".join(_described(known)), "correction": ""}
    for _ in range(2):
        _, run = runs.start(replace(runs.requests(directory).workflow(workflow, inputs, {}), max_usd=max_usd))
        if run.output is None:
            raise UsageError(f"There is no draft: {run.root.final.reason}. See: dagflow run status {run.id}")
        try:
            return Draft(run.id, run.output["yaml"], _load_text(run.output["yaml"], known))
        except Invalid as invalid:
            faults = invalid
            inputs["correction"] = (
                f"Your first draft was:\n\n{run.output['yaml']}\n\nIts faults:\n{invalid}\n\nMend them."
            )
            max_usd = max(run.workflow.limits.max_usd - run.committed_usd, 0)
    raise UsageError(f"The draft still has faults. To correct it yourself: dagflow run status {run.id} draft\n{faults}")


def _described(known: catalog.Catalog) -> Iterator[str]:
    for name in dict.fromkeys(name for name, _ in known.entries()):
        with suppress(UsageError):
            workflow = known.find(name)
            yield f"- {name}: {workflow.meta.description} Inputs: {', '.join(workflow.inputs) or 'none'}."


def _load_text(text: str, known: catalog.Catalog) -> Loaded:
    return load_workflow("draft", text.encode(), lambda path: None, known.vocabulary())


def text_of_run(runs: LocalRuns, run_id: str) -> str:
    """Returns what `workflow plan` drafted in a run, or else the workflow that the run ran."""
    run = runs.load(run_id)
    if run.workflow.meta.name == "plan" and isinstance(run.output, dict) and "yaml" in run.output:
        return str(run.output["yaml"])
    return _as_yaml(run.workflow)


def save(directory: Path, source: str | catalog.Entry, name: str | None, *, for_user: bool, force: bool) -> Path:
    """Saves a workflow, given as text or as a file. A file keeps its comments, and its prompts are copied too."""
    known = catalog.of_working_tree(directory)
    workflow = (_load_text(source, known) if isinstance(source, str) else known.load(source)).workflow
    if not KEBAB_CASE.fullmatch(name := name or workflow.meta.name):
        raise UsageError(f"'{name}' cannot be a workflow's name. Give one in kebab-case, such as --name release-notes.")
    files = {"workflow.yml": source.encode()} if isinstance(source, str) else _files_of(source)
    folder = catalog.user_folder() if for_user else catalog.repository_folder(directory)
    there = catalog.on_disk(folder, "user").names.get(name)
    if there and not force:
        raise UsageError(f"{folder / there} is already there. Choose another --name, or replace it with --force.")
    main = folder / (f"{name}.yml" if len(files) == 1 else f"{name}/workflow.yml")
    try:
        for path, content in files.items():
            target = main if path == "workflow.yml" else main.parent / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        if there and folder / there != main:
            (folder / there).unlink()
    except OSError as error:
        raise UsageError(f"Cannot write {main}: {error.strerror}.") from error
    return main


def _files_of(entry: catalog.Entry) -> dict[str, bytes]:
    """Returns every file that is read when the workflow is loaded."""
    files: dict[str, bytes] = {}
    folder = Path(entry.path).parent

    def read(path: str) -> bytes | None:
        if (content := entry.source.read(path)) is not None:
            if not Path(path).is_relative_to(folder):
                raise UsageError(f"It reads {path}, which is outside its own folder. Copy the files yourself.")
            files["workflow.yml" if path == entry.path else Path(path).relative_to(folder).as_posix()] = content
        return content

    recording = catalog.WorkflowSource(entry.source.place, entry.source.label, (), read)
    catalog.of_working_tree(Path.cwd()).load(catalog.Entry(recording, entry.path))
    return files


def _as_yaml(workflow: Workflow) -> str:
    def written(nodes: Json) -> list[Json]:
        dumped = [node.model_dump(mode="json", exclude_defaults=True, exclude={"saved", "body"}) for node in nodes]
        return [
            d | ({"body": written(n.body)} if isinstance(n, LoopNode) else {})
            for d, n in zip(dumped, nodes, strict=True)
        ]

    header = workflow.model_dump(mode="json", exclude_defaults=True, exclude={"nodes"})
    return yaml.safe_dump({**header, "nodes": written(workflow.nodes)}, sort_keys=False, allow_unicode=True)

"""`dagflow workflow …`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.options import Args, AsData, AsGraph, DataFormat, MaxUsd, NoSandbox, json_object
from bot.errors import UsageError

if TYPE_CHECKING:
    from bot.runs.catalog import Catalog

app = typer.Typer(help="Write, check and run workflows.", rich_markup_mode=None, no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME", help="A workflow's name, or its file.")]


def _catalog() -> "Catalog":
    from bot.runs import catalog

    return catalog.of_working_tree(Path.cwd())


@app.command("list")
def list_(form: AsData = DataFormat.TEXT) -> None:
    """List the workflows of this repository, of your config folder and of dagflow itself."""
    from bot.cli.descriptions import listed
    from bot.cli.output import print_json, print_table

    rows = listed(_catalog())
    if form is DataFormat.JSON:
        print_json(rows)
    else:
        said = ((row, "(hidden by the one above)" if row["hidden"] else row["description"]) for row in rows)
        print_table([row["name"], row["place"], row["risk"] or "invalid", text] for row, text in said)


@app.command()
def inspect(name: Name, form: AsData = DataFormat.TEXT) -> None:
    """Show a workflow's inputs and nodes, and what it may read, run, write and spend."""
    from bot.cli.descriptions import described, inspected
    from bot.cli.output import print_json, say

    known = _catalog()
    loaded = known.load(entry := known.locate(name))
    if form is DataFormat.JSON:
        print_json(inspected(entry, loaded))
    else:
        say(described(entry, loaded))


@app.command()
def validate(
    name: Name,
    strict: Annotated[bool, typer.Option("--strict-governance", help="Count warnings as faults.")] = False,
    form: AsData = DataFormat.TEXT,
) -> None:
    """Report every fault in a workflow, and its risk, without running it."""
    from bot.cli.descriptions import risk_in_words
    from bot.cli.output import print_json, say
    from bot.data import count
    from bot.spec.faults import Invalid
    from bot.spec.risk import risk_of

    known = _catalog()
    try:
        loaded = known.load(known.locate(name))
        if strict and loaded.warnings:
            raise Invalid([each.model_copy(update={"severity": "error"}) for each in loaded.warnings])
    except Invalid as invalid:
        if form is DataFormat.TEXT:
            raise
        print_json({"valid": False, "faults": [fault.to_json() for fault in invalid.faults]})
        raise typer.Exit(2) from None
    risk = risk_of(loaded.workflow)
    if form is DataFormat.JSON:
        warnings = [each.to_json() for each in loaded.warnings]
        print_json({"valid": True, "faults": [], "warnings": warnings, "risk": risk.to_json()})
    else:
        verdict = f"{name} is valid: {count(len(loaded.workflow.nodes), 'node')}."
        say("\n".join([*map(str, loaded.warnings), verdict, risk_in_words(risk)]))


@app.command("compile")
def compile_(name: Name, args: Args = "{}", form: AsData = DataFormat.JSON) -> None:
    """Print the concrete graph, with every default, and a manifest from nodes to tasks. It is stable enough to diff."""
    import yaml

    from bot.cli.output import print_json, say
    from bot.runs.builder import inputs_for
    from bot.spec.compiled import compile_workflow

    workflow = _catalog().find(name)
    compiled = compile_workflow(
        workflow.model_copy(update={"inputs": inputs_for(workflow, json_object(args, "--args"))})
    )
    if form is DataFormat.JSON:
        print_json(compiled)
    else:
        say(yaml.safe_dump(compiled, sort_keys=False, allow_unicode=True).rstrip())


@app.command()
def graph(name: Name, form: AsGraph = "text") -> None:
    """Draw a workflow."""
    from bot.cli.output import print_graph
    from bot.spec.diagram import boxes_of

    print_graph(boxes_of(_catalog().find(name).nodes), form)


@app.command()
def run(
    name: Name, args: Args = "{}", form: AsData = DataFormat.TEXT, max_usd: MaxUsd = None, no_sandbox: NoSandbox = False
) -> None:
    """Run a workflow to its end, or to a gate."""
    from bot.cli.output import say
    from bot.cli.reports import print_run
    from bot.cli.session import session
    from bot.runs import trust

    known = _catalog()
    loaded = known.load(known.locate(name))
    for warning in (each for each in loaded.warnings if each.code in ("iterations-over-limit", "existence-test")):
        say(str(warning), file=sys.stderr)
    with session() as runs:
        request = runs.requests(Path.cwd()).workflow(loaded.workflow, json_object(args, "--args"), known.sources)
        prepared, state = runs.start(replace(request, max_usd=max_usd, unsandboxed=no_sandbox))
    if prepared.setup.untrusted and not no_sandbox:
        advice = "What they write is not kept. If you trust it, pass --no-sandbox to run them in place."
        say(
            f"{trust.explanation(prepared.setup.untrusted)}, so the commands run in the sandbox. {advice}",
            file=sys.stderr,
        )
    raise typer.Exit(print_run(prepared, state, form))


@app.command()
def plan(
    goal: Annotated[str, typer.Argument(metavar="GOAL", help="What the workflow should do, in your own words.")],
    form: AsData = DataFormat.TEXT,
    max_usd: MaxUsd = None,
) -> None:
    """Have a model draft a valid workflow, for you to read and save. Nothing of it is run."""
    from bot.cli.descriptions import risk_in_words
    from bot.cli.output import print_json, say
    from bot.cli.session import session
    from bot.runs import authoring
    from bot.spec.risk import risk_of

    if not goal.strip():
        raise UsageError("Say what the workflow should do.")
    with session(asks_a_model=True) as runs:
        draft = authoring.plan(runs, Path.cwd(), goal, max_usd)
    risk = risk_of(draft.loaded.workflow)
    if form is DataFormat.JSON:
        print_json({"runId": draft.run_id, "yaml": draft.text, "risk": risk.to_json()})
    else:
        say(draft.text.rstrip())
        advice = f"Read it. To keep it: dagflow workflow save {draft.run_id}"
        say("\n".join(["", *map(str, draft.loaded.warnings), risk_in_words(risk), advice]), file=sys.stderr)


@app.command()
def save(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, a workflow's name, or a run's id.")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Default: its meta.name.")] = None,
    for_user: Annotated[bool, typer.Option("--user", help="In your config folder, not the repository.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace one of that name.")] = False,
    form: AsData = DataFormat.TEXT,
) -> None:
    """Check a workflow and put it where it is found by name. Given a built-in one, this makes your own copy."""
    from bot.cli.output import print_json, say
    from bot.cli.session import session
    from bot.engine.journal import RUN_ID
    from bot.runs import authoring

    if RUN_ID.fullmatch(source):
        with session(quiet=True) as runs:
            path = authoring.save(Path.cwd(), authoring.text_of_run(runs, source), name, for_user=for_user, force=force)
    else:
        path = authoring.save(Path.cwd(), _catalog().locate(source), name, for_user=for_user, force=force)
    if form is DataFormat.JSON:
        print_json({"path": str(path)})
    else:
        say(f"Saved {path}.")


@app.command()
def diff(
    name: Name,
    other: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="Without it: NAME and the one it hides.")
    ] = None,
    form: AsData = DataFormat.TEXT,
) -> None:
    """Show how two workflows differ in meaning: nodes, keys, limits and risk."""
    from bot.cli.descriptions import compared
    from bot.cli.output import print_json, say
    from bot.spec.comparing import differences
    from bot.spec.risk import risk_of

    known = _catalog()
    entries = [known.locate(name), known.locate(other)] if other else known.named(name)[1::-1]
    if len(entries) < 2:
        raise UsageError(f"'{name}' hides no other workflow. Name a second one to compare it with.")
    old, new = (known.load(entry).workflow for entry in entries)
    found, risks = differences(old, new), {"before": risk_of(old), "after": risk_of(new)}
    if form is DataFormat.JSON:
        print_json(
            {"differences": [each.to_json() for each in found], "risk": {k: v.to_json() for k, v in risks.items()}}
        )
    else:
        say(compared(found, **risks))


@app.command()
def schema(
    of: Annotated[Literal["workflow", "config"], typer.Argument(metavar="[workflow|config]")] = "workflow",
    form: Annotated[Literal["json"], typer.Option("--format", hidden=True)] = "json",
) -> None:
    """Print the JSON Schema of a workflow or of the config, for editors."""
    from bot.cli.output import print_json
    from bot.config.repository import Config
    from bot.spec.model import Workflow

    model = Workflow if of == "workflow" else Config
    print_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()})

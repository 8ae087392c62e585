"""`dagflow workflow …`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.options import AsData, DataFormat, MaxUsd
from bot.errors import UsageError

app = typer.Typer(help="Check and run workflows.", rich_markup_mode=None, no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME", help="A workflow's name, or its file.")]


@app.command()
def validate(name: Name, form: AsData = DataFormat.TEXT) -> None:
    """Report every fault in a workflow, without running it."""
    from bot.app import catalog
    from bot.cli.output import print_json
    from bot.data import count
    from bot.spec.faults import Invalid

    try:
        workflow = catalog.find_workflow(name, catalog.in_working_tree(Path.cwd()))
    except Invalid as invalid:
        if form is DataFormat.TEXT:
            raise
        print_json({"valid": False, "faults": [fault.to_json() for fault in invalid.faults]})
        raise typer.Exit(2) from None
    if form is DataFormat.JSON:
        print_json({"valid": True, "faults": []})
    else:
        print(f"{name} is valid: {count(len(workflow.nodes), 'node')}.")


@app.command()
def run(
    name: Name,
    args: Annotated[str, typer.Option(metavar="JSON", help="Values for the workflow's inputs.")] = "{}",
    form: AsData = DataFormat.TEXT,
    max_usd: MaxUsd = None,
) -> None:
    """Run a workflow to its end, or to a gate."""
    from bot.app.jobs import workflow_job
    from bot.cli.reports import print_run
    from bot.cli.session import session

    with session() as runs:
        job = workflow_job(runs.settings, runs.store, Path.cwd(), name, _object(args), max_usd)
        state = runs.start(job)
    raise typer.Exit(print_run(job, state, form))


def _object(text: str) -> dict[str, Any]:
    example = """such as --args '{"base": "main"}'"""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--args is not JSON ({error}). Give an object, {example}.") from error
    if not isinstance(value, dict):
        raise UsageError(f"--args must be a JSON object, {example}.")
    return value

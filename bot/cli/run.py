"""`dagflow run …`"""

from typing import Annotated, Literal

import typer

from bot.cli.options import AsData, DataFormat
from bot.errors import UsageError

app = typer.Typer(help="Inspect and steer runs.", rich_markup_mode=None, no_args_is_help=True)
RunId = Annotated[str, typer.Argument(metavar="RUN_ID")]
Gate = Annotated[str | None, typer.Argument(metavar="[NODE]", help="The gate. Needed only if several are open.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept with the decision.")]


@app.command()
def status(run_id: RunId, form: AsData = DataFormat.TEXT) -> None:
    """Show where a run stands."""
    from bot.cli.output import print_json, run_as_json, run_as_text, show
    from bot.cli.session import session

    with session() as runs:
        state = runs.load(run_id)
        outcome = state.outcome or ("running" if runs.store.is_running(state.id) else "interrupted")
    if form is DataFormat.JSON:
        print_json(run_as_json(state, outcome))
    else:
        show(run_as_text(state, outcome))


@app.command()
def report(
    run_id: RunId, form: Annotated[Literal["markdown", "json", "sarif", "html"], typer.Option("--format")] = "markdown"
) -> None:
    """Print a review's report again. As HTML, any run's: its graph, timeline, findings and cost in one file."""
    from bot.app.pages import run_page
    from bot.cli.output import print_json
    from bot.cli.session import session
    from bot.review.render import markdown, sarif
    from bot.review.report import stored_report

    with session() as runs:
        state = runs.load(run_id)
    if form == "html":
        print(run_page(state))
    elif not (found := stored_report(state)):
        raise UsageError(f"Run {run_id} is not a finished review. Try --format html, or: dagflow run status {run_id}")
    elif form == "markdown":
        print(markdown.render(found), end="")
    else:
        print_json(found.to_json() if form == "json" else sarif.render(found))


@app.command()
def resume(run_id: RunId, form: AsData = DataFormat.TEXT) -> None:
    """Go on with an interrupted run. No finished node runs again."""
    from bot.cli.reports import print_run
    from bot.cli.session import session

    with session() as runs:
        job, state = runs.resume(run_id)
    raise typer.Exit(print_run(job, state, form))


@app.command()
def approve(run_id: RunId, gate: Gate = None, note: Note = "", form: AsData = DataFormat.TEXT) -> None:
    """Approve a gate, and go on with the run."""
    _decide(run_id, gate, True, note, form)


@app.command()
def reject(run_id: RunId, gate: Gate = None, note: Note = "", form: AsData = DataFormat.TEXT) -> None:
    """Reject a gate. What depends on it does not run."""
    _decide(run_id, gate, False, note, form)


def _decide(run_id: str, gate: str | None, approved: bool, note: str, form: DataFormat) -> None:
    from bot.cli.reports import print_run
    from bot.cli.session import session

    with session() as runs:
        job, state = runs.decide(run_id, gate, approved=approved, note=note)
    raise typer.Exit(print_run(job, state, form))

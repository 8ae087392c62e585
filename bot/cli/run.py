"""`dagflow run …`"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from bot.cli.options import AsData, AsGraph, Data, DataFormat, json_object
from bot.errors import UsageError

app = typer.Typer(help="Inspect and steer runs.", rich_markup_mode=None, no_args_is_help=True)
RunId = Annotated[str, typer.Argument(metavar="RUN_ID")]
Node = Annotated[str | None, typer.Argument(metavar="[NODE]", help="A node, or a child, by its path or its name.")]
Gate = Annotated[str | None, typer.Argument(metavar="[NODE]", help="The gate. Needed only if several are open.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept with the decision.")]


@app.command("list")
def list_(limit: Annotated[int, typer.Option(min=1, metavar="N")] = 20, form: AsData = DataFormat.TEXT) -> None:
    """List runs, the newest first."""
    from bot.cli.output import print_json, print_table
    from bot.cli.run_views import run_in_brief
    from bot.cli.session import records

    with records() as runs:
        rows = [run_in_brief(state, runs.status_of(state)) for state in runs.recent(limit)]
    if form is DataFormat.JSON:
        print_json(rows)
    elif rows:
        costs = (f"${r['usd'] + r.get('worstCaseUsd', 0):.2f}" for r in rows)
        print_table(
            [r["runId"], r["startedAt"], r["workflow"], r["outcome"], usd, r["where"]]
            for r, usd in zip(rows, costs, strict=True)
        )
    else:
        print("No run was made yet.")


@app.command()
def status(run_id: RunId, node: Node = None, form: AsData = DataFormat.TEXT) -> None:
    """Show a run's status. For one node: its item, its children, its output and why it ended as it did."""
    from bot.cli import run_views
    from bot.cli.output import print_json, say
    from bot.cli.session import records
    from bot.runs.history import task_named

    with records() as runs:
        state = runs.load(run_id)
        status = runs.status_of(state)
        details = run_views.task_in_full(task_named(state, node), runs.events(run_id)) if node else None
    if not details:
        run_views.print_status(state, status, form)
    elif form is DataFormat.JSON:
        print_json(details)
    else:
        say(run_views.details_as_text(details))


@app.command()
def events(
    run_id: RunId,
    node: Node = None,
    first: Annotated[int, typer.Option("--from", min=0, metavar="SEQ", help="Start at this sequence number.")] = 1,
    follow: Annotated[bool, typer.Option(help="Go on printing while the run is live.")] = True,
    form: AsData = DataFormat.TEXT,
) -> None:
    """Print a run's journal. As JSON, one object a line."""
    from bot.cli.output import say
    from bot.cli.run_views import event_as_text, is_within
    from bot.cli.session import records
    from bot.runs.history import task_named

    with records() as runs:
        state = runs.load(run_id)
        path = task_named(state, node).id if node else ""
        for event in (runs.follow if follow else runs.events)(run_id, min(first, 2**31) - 1):
            if is_within(event.task, path):
                say(json.dumps(event.to_json()) if form is DataFormat.JSON else event_as_text(event))


@app.command()
def report(
    run_id: RunId, form: Annotated[Literal["markdown", "json", "sarif", "html"], typer.Option("--format")] = "markdown"
) -> None:
    """Print a run's report. As HTML: its graph, timeline, findings and cost in one file."""
    from bot.cli.output import print_json
    from bot.cli.run_views import run_as_json
    from bot.cli.session import records
    from bot.review.render import sarif
    from bot.review.report import stored_report
    from bot.runs.markdown import run_as_markdown
    from bot.runs.pages import run_page

    with records() as runs:
        state = runs.load(run_id)
        status, review = runs.status_of(state), stored_report(state)
    if form == "html":
        print(run_page(state, status))
    elif form == "markdown":
        print(run_as_markdown(state, status), end="")
    elif form == "json":
        print_json(review.to_json() if review else run_as_json(state, status))
    elif review:
        print_json(sarif.render(review))
    else:
        raise UsageError(f"Run {run_id} is not a finished review, so it has nothing to put in SARIF.")


@app.command()
def graph(run_id: RunId, form: AsGraph = "text") -> None:
    """Draw a run, with each node's state."""
    from bot.cli.output import print_graph
    from bot.cli.run_views import boxes_of
    from bot.cli.session import records

    with records() as runs:
        runs.status_of(state := runs.load(run_id))
    print_graph(boxes_of(state.root), form)


@app.command()
def approve(
    run_id: RunId, gate: Gate = None, note: Note = "", data: Data = None, form: AsData = DataFormat.TEXT
) -> None:
    """Approve a gate, and go on with the run."""
    from bot.cli.reports import steer

    answer = None if data is None else json_object(data, "--data")
    steer(lambda runs: runs.decide(run_id, gate, approved=True, note=note, data=answer), form)


@app.command()
def reject(run_id: RunId, gate: Gate = None, note: Note = "", form: AsData = DataFormat.TEXT) -> None:
    """Reject a gate. What depends on it does not run. A retry gives your note to the next attempt."""
    from bot.cli.reports import steer

    steer(lambda runs: runs.decide(run_id, gate, approved=False, note=_for_agents(note)), form)


@app.command()
def resume(run_id: RunId, form: AsData = DataFormat.TEXT) -> None:
    """Go on with an interrupted run. No finished node runs again."""
    from bot.cli.reports import steer

    steer(lambda runs: runs.resume(run_id), form)


@app.command()
def retry(
    run_id: RunId,
    node: Node = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="An instruction for the agents that run again.")] = "",
    form: AsData = DataFormat.TEXT,
) -> None:
    """Run a node again, and what depends on it. With no node: all that failed or was rejected."""
    from bot.cli.reports import steer

    steer(lambda runs: runs.retry(run_id, node, _for_agents(note)), form)


def _for_agents(note: str) -> str:
    from bot.engine.feedback import NOTE_CHARS

    if len(note) > NOTE_CHARS:
        typer.echo(f"The whole note is kept, but agents see at most its first {NOTE_CHARS:,} characters.", err=True)
    return note.strip()


@app.command()
def abort(run_id: RunId, form: AsData = DataFormat.TEXT) -> None:
    """End a run, even one that is live in another terminal. Finished work is kept."""
    from bot.cli.run_views import print_status
    from bot.cli.session import session

    with session(quiet=True) as runs:
        state = runs.abort(run_id)
    print_status(state, str(state.outcome), form)


@app.command()
def replay(
    run_id: RunId,
    name: Annotated[
        str | None, typer.Option("--workflow", metavar="NAME", help="A changed workflow to hold it to.")
    ] = None,
    args: Annotated[str | None, typer.Option(metavar="JSON", help="Changed inputs to hold it to.")] = None,
    form: AsData = DataFormat.TEXT,
) -> None:
    """Rebuild a run from its journal, or say which nodes a changed workflow would run again. Nothing is run."""
    from bot.cli.output import print_json, print_table
    from bot.cli.run_views import print_status
    from bot.cli.session import records
    from bot.runs.replay import what_would_run

    with records() as runs:
        state = runs.load(run_id)
        runs.verify(run_id)
        status = runs.status_of(state)
    if not (name or args):
        print_status(state, status, form)
        return
    plan = what_would_run(state, Path.cwd(), name, json_object(args or "{}", "--args"))
    if form is DataFormat.JSON:
        print_json(plan.to_json())
    else:
        again = [[node, "would run", why] for node, why in plan.rerun.items()]
        print_table([*([n, "stands", ""] for n in plan.reused), *again, *([n, "is gone", ""] for n in plan.removed)])

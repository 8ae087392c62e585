"""Starts the journal of a run on a pull request. The App keeps it for its pages, and the Action does not."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.data import Json
from bot.engine.journal import Journal
from bot.engine.state import RunState
from bot.pull_request.context import JobContext
from bot.pull_request.repository import HeadMoved
from bot.rounds.stored.work import RequestedRun, Round
from bot.runs.prepared import PreparedRun
from bot.storage.database import scratch_database
from bot.storage.index.entries import Ending
from bot.storage.index.journal import IndexedJournal


@contextmanager
def journaled(
    context: JobContext, prepared: PreparedRun, purpose: Round | RequestedRun | None
) -> Iterator[tuple[Journal, RunState]]:
    """Yields a new run, and afterwards records in the App's index how it ended."""
    start = (prepared.workflow, prepared.inputs, _about(context, purpose))
    if not (app := context.options.app):
        with scratch_database() as database:
            yield (scratch := Journal(database)), scratch.start(*start)
        return
    journal, ending = IndexedJournal(app.database), Ending.INTERRUPTED
    run = journal.start(*start)
    try:
        yield journal, run
    except HeadMoved:
        ending = Ending.SUPERSEDED
        raise
    finally:
        journal.index(run, ending)


def _about(context: JobContext, purpose: Round | RequestedRun | None) -> dict[str, Json]:
    address, pull = context.snapshot.api.address, context.snapshot.pull
    return {
        "title": f"{address.repository}#{address.number}",
        "pullTitle": context.repository.mask(pull.title),
        "author": pull.user.login if pull.user else "",
        "head": context.state.head,
        "round": purpose.number if isinstance(purpose, Round) else None,
    }

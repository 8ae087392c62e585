"""Opens the settings, the database and the display of progress for a command."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from bot.cli.progress import progress
from bot.config.environment import read_settings
from bot.engine.events import Kind
from bot.engine.state import RunState
from bot.runs.history import RunHistory
from bot.storage.database import flush, open_store

if TYPE_CHECKING:
    from bot.runs.local_runs import LocalRuns


@contextmanager
def session(*, asks_a_model: bool = False, quiet: bool = False) -> Iterator["LocalRuns"]:
    from bot.cli.pruning import pruning_afterwards
    from bot.runs.local_runs import LocalRuns
    from bot.runs.model_client import preload_sdk

    settings = read_settings()
    if asks_a_model and settings.has_model:
        preload_sdk()
    with (
        open_store(settings) as store,
        pruning_afterwards(store),
        nullcontext(lambda state: None) if quiet else progress() as show,
    ):

        def watch(state: RunState) -> None:
            if state.last.kind is Kind.GATE_DECIDED:  # A person's decision is on the disk before anything acts on it.
                flush(store.database)
            show(state)

        yield LocalRuns(settings, store, watch)


@contextmanager
def records() -> Iterator[RunHistory]:
    """Opens the history of runs, for a command that only reads."""
    with open_store(read_settings()) as store:
        yield RunHistory(store)

"""What every command that runs something needs around it: settings, the store and a display of progress."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from bot.app.records import Records
from bot.app.settings import read_settings
from bot.app.store import flush, open_store
from bot.cli.progress import progress
from bot.engine.events import Kind
from bot.engine.state import RunState

if TYPE_CHECKING:
    from bot.app.runs import Runs


@contextmanager
def session(*, asks_a_model: bool = False, quiet: bool = False) -> Iterator["Runs"]:
    from bot.app.models import preload_sdk
    from bot.app.pruning import pruning_afterwards
    from bot.app.runs import Runs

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

        yield Runs(settings, store, watch)


@contextmanager
def records() -> Iterator[Records]:
    """For a command that only reads."""
    with open_store(read_settings()) as store:
        yield Records(store)

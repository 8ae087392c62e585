"""What every command that runs something needs around it: settings, the store and a display of progress."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from bot.app.records import Records
from bot.app.settings import read_settings
from bot.app.store import open_store
from bot.cli.progress import progress

if TYPE_CHECKING:
    from bot.app.runs import Runs


@contextmanager
def session(*, asks_a_model: bool = False, quiet: bool = False) -> Iterator["Runs"]:
    from bot.app.models import preload_sdk
    from bot.app.runs import Runs

    settings = read_settings()
    if asks_a_model and settings.has_model:
        preload_sdk()
    with open_store(settings) as store, nullcontext(lambda state: None) if quiet else progress() as watch:
        yield Runs(settings, store, watch)


@contextmanager
def records() -> Iterator[Records]:
    """For a command that only reads."""
    with open_store(read_settings()) as store:
        yield Records(store)

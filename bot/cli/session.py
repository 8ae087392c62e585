"""What every command that runs something needs around it: settings, the store and a display of progress."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from bot.app.models import preload_sdk
from bot.app.runs import Runs
from bot.app.settings import read_settings
from bot.app.store import open_store
from bot.cli.progress import progress


@contextmanager
def session(*, asks_a_model: bool = False, quiet: bool = False) -> Iterator[Runs]:
    settings = read_settings()
    if asks_a_model and settings.has_model:
        preload_sdk()
    with open_store(settings) as store, nullcontext(lambda state: None) if quiet else progress() as watch:
        yield Runs(settings, store, watch)

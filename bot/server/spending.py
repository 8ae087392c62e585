"""Enforces the operator's cap on a day's spending, over all repositories and workers."""

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import Engine, select, update

from bot.errors import Failure, FailureKind
from bot.storage.database import insert_into
from bot.storage.tables import DAYS

_LONGEST_WAIT_SECONDS = 300


class DailyCap:
    """The cap for a UTC day. If a process is killed, its open reservations count until the day ends."""

    def __init__(self, database: Engine, usd: float) -> None:
        self._database, self._usd = database, usd

    async def take(self, usd: float) -> Callable[[float], None]:
        """Reserves `usd`, and returns the function that records the real cost.

        It waits if only other reservations are in the way, because calls cost far less than they reserve.
        """
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while True:
            day = _today()
            row, fits = DAYS.c.day == day, DAYS.c.spent + DAYS.c.reserved + usd <= self._usd
            with self._database.begin() as connection:
                connection.execute(insert_into(self._database, DAYS).values(day=day).on_conflict_do_nothing())
                if connection.execute(update(DAYS).where(row, fits).values(reserved=DAYS.c.reserved + usd)).rowcount:
                    return partial(self._settle, day, usd)
                spent = connection.execute(select(DAYS.c.spent).where(row)).scalar_one()
            if spent + usd > self._usd or time.monotonic() > deadline:
                raise Failure("the operator's daily spending cap was reached", kind=FailureKind.DAILY_CAP)
            await asyncio.sleep(1)

    def _settle(self, day: str, reserved: float, spent: float) -> None:
        settled = update(DAYS).values(reserved=DAYS.c.reserved - reserved, spent=DAYS.c.spent + spent)
        with self._database.begin() as connection:
            connection.execute(settled.where(DAYS.c.day == day))


def spent_today(database: Engine) -> float:
    with database.begin() as connection:
        return connection.scalar(select(DAYS.c.spent + DAYS.c.reserved).where(DAYS.c.day == _today())) or 0


def _today() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}"

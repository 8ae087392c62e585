"""The operator's cap on a day's spending, over all repositories and workers."""

from datetime import UTC, datetime

from sqlalchemy import Engine, select, update

from bot.app.store import insert_into
from bot.errors import Failure
from bot.server.tables import DAYS


class DailyCap:
    """For one job. A reservation that a kill leaves open counts until the day ends, in UTC."""

    def __init__(self, database: Engine, usd: float) -> None:
        self._database, self._usd = database, usd
        self._day = ""

    def take(self, usd: float) -> None:
        self._day = self._day or f"{datetime.now(UTC):%Y-%m-%d}"
        with self._database.begin() as connection:
            connection.execute(insert_into(self._database, DAYS).values(day=self._day, usd=0).on_conflict_do_nothing())
            taking = (
                update(DAYS).where(DAYS.c.day == self._day, DAYS.c.usd + usd <= self._usd).values(usd=DAYS.c.usd + usd)
            )
            if not connection.execute(taking).rowcount:
                raise Failure("the operator's daily spending cap was reached")

    def give_back(self, usd: float) -> None:
        with self._database.begin() as connection:
            connection.execute(update(DAYS).where(DAYS.c.day == self._day).values(usd=DAYS.c.usd - usd))


def spent_today(database: Engine) -> float:
    with database.begin() as connection:
        return connection.scalar(select(DAYS.c.usd).where(DAYS.c.day == f"{datetime.now(UTC):%Y-%m-%d}")) or 0

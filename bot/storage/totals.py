"""Keeps the totals of the App's pull requests, and their sums for each day and repository. Neither is ever deleted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, Row, Table, func, select

from bot.rounds.dated_totals import DatedTotals, Fate
from bot.rounds.stored.totals import Totals
from bot.storage.database import insert_into
from bot.storage.tables import DAILY_TOTALS, PULL_TOTALS, REPOSITORIES

_COST = "cost"
_UNITS_IN_A_DOLLAR = 10**9
"""Sums are whole numbers, so that adding and taking away leaves no remainder."""
_WITH_NAMES = select(PULL_TOTALS, REPOSITORIES.c.name).join(
    REPOSITORIES, REPOSITORIES.c.id == PULL_TOTALS.c.repository_id
)


class DaySpending(NamedTuple):
    day: date
    repository: str
    usd: float


class FateCount(NamedTuple):
    repository: str
    fate: Fate
    number: int


def store_totals(connection: Connection, repository_id: int, pull: DatedTotals) -> None:
    """Replaces a pull request's totals, and moves the sums by the difference. The caller keeps other writers out."""
    before = stored_totals(connection, repository_id, pull.number)
    pull = replace(pull, first_day=before.first_day) if before else pull
    if pull == before or not (before or pull.days()):
        return
    # This comes first: its lock on the repository's row keeps two jobs from deadlocking on the sums.
    _upsert(connection, REPOSITORIES, id=repository_id, name=pull.repository)
    days = {"first_day": pull.first_day, "last_day": max(pull.days(), default=pull.first_day)}
    key = {"repository_id": repository_id, "number": pull.number}
    _upsert(connection, PULL_TOTALS, **key, **days, ended=pull.ended, totals=pull.totals.to_json())
    changes = _amounts(pull)
    changes.subtract(_amounts(before) if before else {})
    new = insert_into(connection.engine, DAILY_TOTALS)
    add = new.on_conflict_do_update(
        index_elements=list(DAILY_TOTALS.primary_key), set_={"amount": DAILY_TOTALS.c.amount + new.excluded.amount}
    )
    for (day, measure), amount in changes.items():
        if amount:
            connection.execute(add, {"day": day, "repository_id": repository_id, "measure": measure, "amount": amount})


def stored_totals(connection: Connection, repository_id: int, number: int) -> DatedTotals | None:
    is_the_pull = (PULL_TOTALS.c.repository_id == repository_id) & (PULL_TOTALS.c.number == number)
    row = connection.execute(_WITH_NAMES.where(is_the_pull)).first()
    return _from_row(row) if row else None


def totals_since(database: Engine, since: date, target: str | None) -> Iterator[DatedTotals]:
    """Yields the pull requests that were worked on since a day, of one `owner/name`, one owner, or all."""
    query = _WITH_NAMES.where(PULL_TOTALS.c.last_day >= since)
    if target:
        name = func.lower(REPOSITORIES.c.name)
        query = query.where((name == target.lower()) | name.startswith(f"{target.lower()}/", autoescape=True))
    with database.begin() as connection:
        yield from map(_from_row, connection.execute(query))


def repository_names(database: Engine) -> list[str]:
    with database.begin() as connection:
        return list(connection.scalars(select(REPOSITORIES.c.name)))


def spending(database: Engine, since: date) -> list[DaySpending]:
    """Returns the spending of each day and repository, the earliest first."""
    rows = _sums(database, since, DAILY_TOTALS.c.measure == _COST, DAILY_TOTALS.c.day, REPOSITORIES.c.name)
    return [DaySpending(day, name, int(amount) / _UNITS_IN_A_DOLLAR) for day, name, amount in rows]


def outcomes(database: Engine, since: date) -> list[FateCount]:
    """Returns what became of the findings that were reported since a day, for each repository."""
    rows = _sums(database, since, DAILY_TOTALS.c.measure != _COST, REPOSITORIES.c.name, DAILY_TOTALS.c.measure)
    return [FateCount(name, fate, int(amount)) for name, fate, amount in rows]


def _sums(
    database: Engine, since: date, which: ColumnElement[bool], *groups: ColumnElement[Any]
) -> list[Sequence[Any]]:
    query = (
        select(*groups, func.sum(DAILY_TOTALS.c.amount))
        .join_from(DAILY_TOTALS, REPOSITORIES, REPOSITORIES.c.id == DAILY_TOTALS.c.repository_id)
        .where(DAILY_TOTALS.c.day >= since, DAILY_TOTALS.c.amount > 0, which)
    )
    with database.begin() as connection:
        return list(connection.execute(query.group_by(*groups).order_by(*groups)))


def _amounts(pull: DatedTotals) -> Counter[tuple[date, str]]:
    amounts = Counter({(day, _COST): round(usd * _UNITS_IN_A_DOLLAR) for day, usd in pull.spending().items()})
    for counted in pull.findings():
        amounts[counted.day, counted.fate] += counted.number
    return amounts


def _upsert(connection: Connection, table: Table, **row: object) -> None:
    new = insert_into(connection.engine, table).values(row)
    connection.execute(new.on_conflict_do_update(index_elements=list(table.primary_key), set_=row))


def _from_row(row: Row[Any]) -> DatedTotals:
    return DatedTotals(row.name, row.number, row.ended, row.first_day, Totals.model_validate(row.totals))

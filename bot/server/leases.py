"""Lets only one job write a pull request's state, even if a worker that was thought lost is still running."""

import secrets
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Engine, func, select, update

from bot.github.events import Trigger
from bot.server.deliveries import IS_UNFINISHED, Status
from bot.storage.tables import DELIVERIES, PULLS


class LeaseLost(Exception):
    """Another worker has taken the pull request over, because this one seemed to be gone."""


@dataclass(frozen=True)
class Lease:
    """The right to process one pull request. It ends when the next job acquires one."""

    pull: str
    token: str
    repository_id: int
    repository: str
    number: int
    installation: int
    triggers: dict[str, Trigger]
    """The deliveries to handle, by id, oldest first."""

    @property
    def held_row(self) -> ColumnElement[bool]:
        """The condition that matches the pull request's row only while this lease is held."""
        return (PULLS.c.id == self.pull) & (PULLS.c.lease == self.token)


def acquire(database: Engine, pull: str) -> Lease | None:
    """Takes a pull request and its deliveries. Returns None if an earlier job has dealt with them all."""
    token, of_the_pull = secrets.token_hex(8), DELIVERIES.c.pull == pull
    has_work = select(DELIVERIES.c.id).where(of_the_pull, IS_UNFINISHED).exists()
    take_pull = update(PULLS).where(PULLS.c.id == pull, has_work).values(lease=token).returning(PULLS)
    not_done = DELIVERIES.c.status.in_([Status.NEW, Status.QUEUED, Status.FAILED])
    take_deliveries = update(DELIVERIES).where(of_the_pull, not_done).values(status=Status.QUEUED).returning(DELIVERIES)
    with database.begin() as connection:
        if not (row := connection.execute(take_pull).first()):
            return None
        deliveries = sorted(connection.execute(take_deliveries), key=lambda delivery: delivery.at)
    triggers = {delivery.id: Trigger.model_validate(delivery.trigger) for delivery in deliveries}
    return Lease(pull, token, row.repository_id, row.repository, row.number, row.installation, triggers)


def release(database: Engine, lease: Lease, *, done: bool) -> None:
    """Ends a lease, and marks its deliveries if they are done. Does nothing if the lease was lost."""
    with database.begin() as connection:
        if connection.execute(update(PULLS).where(lease.held_row).values(lease=None)).rowcount and done:
            connection.execute(update(DELIVERIES).where(DELIVERIES.c.id.in_(lease.triggers)).values(status=Status.DONE))


def revoke(database: Engine, pull: str) -> None:
    with database.begin() as connection:
        connection.execute(update(PULLS).where(PULLS.c.id == pull).values(lease=None))


def is_held(database: Engine, lease: Lease) -> bool:
    with database.begin() as connection:
        return connection.scalar(select(PULLS.c.id).where(lease.held_row)) is not None


def count_new_deliveries(database: Engine, pulls: list[str]) -> dict[str, int]:
    """Returns, by the token of each pull request's current lease, how many deliveries came after it was acquired."""
    new = select(func.count()).where(DELIVERIES.c.status == Status.NEW, DELIVERIES.c.pull == PULLS.c.id)
    query = select(PULLS.c.lease, new.scalar_subquery()).where(PULLS.c.id.in_(pulls))
    with database.begin() as connection:
        return {token: count for token, count in connection.execute(query) if token}

"""Stores the webhook's deliveries. They are the record of what is to be done, so the queue can be rebuilt from them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Engine, select, update

from bot.github.events import Trigger
from bot.storage.database import flush, insert_into
from bot.storage.tables import DELIVERIES, PULLS


class Status(StrEnum):
    NEW = "new"
    QUEUED = "queued"
    """DBOS has a job or a timer for its pull request."""
    DONE = "done"
    FAILED = "failed"
    """Every attempt failed. The job for the pull request's next event includes it."""


IS_UNFINISHED = DELIVERIES.c.status.in_([Status.NEW, Status.QUEUED])


@dataclass(frozen=True)
class Delivery:
    id: str
    repository_id: int
    repository: str
    installation: int
    trigger: Trigger

    @property
    def pull(self) -> str:
        return f"{self.repository_id}/{self.trigger.number}"


@dataclass(frozen=True)
class NewDelivery:
    id: str
    at: float
    moves_head: bool


class Deliveries:
    def __init__(self, database: Engine) -> None:
        self._database = database
        pull = insert_into(database, PULLS)
        renewed = {name: pull.excluded[name] for name in ("repository", "installation", "touched")}
        self._upsert_pull = pull.on_conflict_do_update(index_elements=["id"], set_=renewed)
        self._insert = insert_into(database, DELIVERIES).on_conflict_do_nothing().returning(DELIVERIES.c.id)

    def add(self, deliveries: Sequence[Delivery]) -> set[str]:
        """Writes deliveries to the disk, and returns the ids of those that were not stored before."""
        now = time.time()
        rows = [
            {"id": d.id, "pull": d.pull, "at": now + index / 1e6, "trigger": d.trigger.to_json(), "status": Status.NEW}
            for index, d in enumerate(deliveries)
        ]
        with self._database.begin() as connection:
            added = set(connection.scalars(self._insert, rows))
            latest = {delivery.pull: delivery for delivery in deliveries if delivery.id in added}
            # Always in the same order, so that two servers cannot deadlock.
            if pulls := [_pull_row(latest[pull], now) for pull in sorted(latest)]:
                connection.execute(self._upsert_pull, pulls)
        flush(self._database)
        return added

    def has(self, delivery: str) -> bool:
        with self._database.begin() as connection:
            return connection.scalar(select(DELIVERIES.c.id).where(DELIVERIES.c.id == delivery)) is not None

    def new_by_pull(self) -> dict[str, list[NewDelivery]]:
        """Returns the new deliveries, oldest first, of each pull request that has no running job."""
        query = select(DELIVERIES).join(PULLS, PULLS.c.id == DELIVERIES.c.pull).order_by(DELIVERIES.c.at)
        found: dict[str, list[NewDelivery]] = {}
        with self._database.begin() as connection:
            for row in connection.execute(query.where(DELIVERIES.c.status == Status.NEW, PULLS.c.lease.is_(None))):
                moves_head = Trigger.model_validate(row.trigger).moves_head
                found.setdefault(row.pull, []).append(NewDelivery(row.id, row.at, moves_head))
        return found

    def mark_queued(self, ids: Sequence[str]) -> None:
        still_new = update(DELIVERIES).where(DELIVERIES.c.id.in_(ids), DELIVERIES.c.status == Status.NEW)
        with self._database.begin() as connection:
            connection.execute(still_new.values(status=Status.QUEUED))

    def give_up(self, pull: str) -> None:
        queued = update(DELIVERIES).where(DELIVERIES.c.pull == pull, DELIVERIES.c.status == Status.QUEUED)
        with self._database.begin() as connection:
            connection.execute(queued.values(status=Status.FAILED))

    def pulls_with(self, *statuses: Status) -> set[str]:
        with self._database.begin() as connection:
            return set(
                connection.scalars(select(DELIVERIES.c.pull).where(DELIVERIES.c.status.in_(statuses)).distinct())
            )

    def count_unfinished_pulls(self) -> int:
        return len(self.pulls_with(Status.NEW, Status.QUEUED))


def _pull_row(delivery: Delivery, now: float) -> dict[str, object]:
    return {
        "id": delivery.pull,
        "repository_id": delivery.repository_id,
        "repository": delivery.repository,
        "number": delivery.trigger.number,
        "installation": delivery.installation,
        "touched": now,
    }

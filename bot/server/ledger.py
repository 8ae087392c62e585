"""What is still to be done. A delivery is a fact here before it is answered; the queue only carries the work."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Engine, delete, func, select, update
from sqlalchemy.sql import ColumnElement

from bot.github.events import Trigger
from bot.server.tables import DELIVERIES, PULLS, WORKERS
from bot.storage.database import flush, insert_into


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

    @property
    def place(self) -> dict[str, object]:
        repository = {"repository_id": self.repository_id, "repository": self.repository}
        return {**repository, "installation": self.installation, "number": self.trigger.number}


@dataclass(frozen=True)
class Lease:
    """The right to advance one pull request. Whoever claims it next ends this one's."""

    pull: str
    lease: str
    repository_id: int
    repository: str
    number: int
    installation: int
    failures: int
    triggers: dict[str, Trigger]


class LeaseLost(Exception):
    """Another worker has taken the pull request over, because this one seemed to be gone."""


class Ledger:
    def __init__(self, database: Engine) -> None:
        self.database = database
        pull = insert_into(database, PULLS)
        renewed = {name: pull.excluded[name] for name in ("repository", "installation", "touched", "due", "failures")}
        self._note_pull = pull.on_conflict_do_update(index_elements=["id"], set_=renewed)
        self._note_delivery = insert_into(database, DELIVERIES).on_conflict_do_nothing().returning(DELIVERIES.c.id)

    def accept(self, deliveries: Sequence[Delivery], wait: float) -> set[str]:
        """Gives the ids that are new. Each push puts the job off by `wait`, so that a burst is one round."""
        now = time.time()
        rows = [
            {"id": each.id, "pull": each.pull, "at": now + place / 1e6, "trigger": each.trigger.to_json()}
            for place, each in enumerate(deliveries)
        ]
        with self.database.begin() as connection:
            new = set(connection.scalars(self._note_delivery, rows))
            latest = {each.pull: each for each in deliveries if each.id in new}
            pulls = [
                {"id": pull, "touched": now, "due": now + wait * each.trigger.moves_head, "failures": 0, **each.place}
                for pull, each in sorted(latest.items())  # In one order, so that two servers cannot deadlock.
            ]
            if pulls:
                connection.execute(self._note_pull, pulls)
        flush(self.database)
        return new

    def knows(self, delivery: str) -> bool:
        with self.database.begin() as connection:
            return connection.scalar(select(DELIVERIES.c.id).where(DELIVERIES.c.id == delivery)) is not None

    def take_due(self) -> list[tuple[str, str, int]]:
        """Gives a job to each pull request that is due and has none: the job's id, the pull's, and its repository's."""
        job = PULLS.c.id + f"/{secrets.token_hex(6)}"
        due = update(PULLS).where(PULLS.c.job.is_(None), PULLS.c.due <= time.time()).values(job=job, queued=time.time())
        with self.database.begin() as connection:
            return [
                tuple(row) for row in connection.execute(due.returning(PULLS.c.job, PULLS.c.id, PULLS.c.repository_id))
            ]

    def jobs(self, queued_before: float) -> list[str]:
        with self.database.begin() as connection:
            return list(
                connection.scalars(select(PULLS.c.job).where(PULLS.c.job.is_not(None), PULLS.c.queued < queued_before))
            )

    def claim(self, pull: str, job: str) -> Lease | None:
        """None if the job was given up for lost meanwhile."""
        lease = secrets.token_hex(8)
        taking = update(PULLS).where(PULLS.c.id == pull, PULLS.c.job == job).values(lease=lease, due=None)
        waiting = select(DELIVERIES).where(DELIVERIES.c.pull == pull, ~DELIVERIES.c.handled).order_by(DELIVERIES.c.at)
        with self.database.begin() as connection:
            if not (row := connection.execute(taking.returning(PULLS)).first()):
                return None
            triggers = {each.id: Trigger.model_validate(each.trigger) for each in connection.execute(waiting)}
        return Lease(
            pull, lease, row.repository_id, row.repository, row.number, row.installation, row.failures, triggers
        )

    def finish(self, claim: Lease) -> None:
        with self.database.begin() as connection:
            if connection.execute(update(PULLS).where(*held(claim)).values(job=None, lease=None, failures=0)).rowcount:
                connection.execute(update(DELIVERIES).where(DELIVERIES.c.id.in_(claim.triggers)).values(handled=True))

    def put_back(self, claim: Lease, *, after: float | None, failed: bool = False) -> None:
        """With no `after`, it waits for its next delivery."""
        due = func.coalesce(PULLS.c.due, None if after is None else time.time() + after)
        with self.database.begin() as connection:
            connection.execute(
                update(PULLS)
                .where(*held(claim))
                .values(job=None, lease=None, due=due, failures=PULLS.c.failures + int(failed))
            )

    def give_up_on(self, jobs: Sequence[str], most_failures: int) -> None:
        """For jobs that the queue no longer has."""
        lost = update(PULLS).where(PULLS.c.job.in_(jobs))
        with self.database.begin() as connection:
            connection.execute(lost.where(PULLS.c.failures + 1 < most_failures).values(due=time.time()))
            connection.execute(lost.values(job=None, lease=None, failures=PULLS.c.failures + 1))

    def running(self) -> dict[str, float | None]:
        """The leases that hold, each with when its pull request is due again, if something has come since."""
        with self.database.begin() as connection:
            return {
                row.lease: row.due
                for row in connection.execute(select(PULLS.c.lease, PULLS.c.due).where(PULLS.c.job.is_not(None)))
            }

    def unfinished(self) -> int:
        with self.database.begin() as connection:
            return (
                connection.scalar(select(func.count()).where(PULLS.c.job.is_not(None) | PULLS.c.due.is_not(None))) or 0
            )

    def beat(self, worker: str) -> None:
        beat = insert_into(self.database, WORKERS).values(id=worker, seen=time.time())
        with self.database.begin() as connection:
            connection.execute(beat.on_conflict_do_update(index_elements=["id"], set_={"seen": time.time()}))

    def live_workers(self, silent_for: float) -> set[str]:
        with self.database.begin() as connection:
            connection.execute(delete(WORKERS).where(WORKERS.c.seen < time.time() - silent_for))
            return set(connection.scalars(select(WORKERS.c.id)))

    def forget_before(self, moment: float) -> None:
        """An open pull request keeps its state however old it is: that holds people's decisions."""
        ended = PULLS.c.state["ended"].as_string().is_not(None) | PULLS.c.state.is_(None)
        idle = PULLS.c.job.is_(None) & PULLS.c.due.is_(None)
        with self.database.begin() as connection:
            connection.execute(delete(PULLS).where(PULLS.c.touched < moment, ended, idle))
            done = DELIVERIES.c.handled | DELIVERIES.c.pull.not_in(select(PULLS.c.id))
            # GitHub offers a delivery again for three days.
            connection.execute(delete(DELIVERIES).where(done, DELIVERIES.c.at < min(moment, time.time() - 4 * 86_400)))


def held(claim: Lease) -> tuple[ColumnElement[bool], ...]:
    return PULLS.c.id == claim.pull, PULLS.c.lease == claim.lease

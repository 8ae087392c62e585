"""Keeps a pull request's state in the database. Only the job that holds its lease can write it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Engine, select, update

from bot.data import Json, digest
from bot.github.models import Comment
from bot.rounds.dated_totals import DatedTotals
from bot.rounds.record import totals_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.totals import Totals
from bot.server.leases import Lease, LeaseLost, is_held
from bot.storage.database import flush
from bot.storage.index.pulls import index_pull
from bot.storage.tables import PULLS
from bot.storage.totals import store_totals, stored_totals


@dataclass(frozen=True)
class DatabaseStateStore:
    database: Engine
    lease: Lease

    def load(
        self, number: int, candidates: Sequence[Comment], place_of: Callable[[Comment], str]
    ) -> tuple[ReviewState | None, Comment | None]:
        is_the_pull = PULLS.c.id == f"{self.lease.repository_id}/{number}"
        with self.database.begin() as connection:
            row = connection.execute(select(PULLS.c.state, PULLS.c.summary).where(is_the_pull)).first()
        if not row or not row.state:
            return None, None
        return ReviewState.model_validate(row.state), next((c for c in candidates if c.id == row.summary), None)

    def lost_totals(self, summary: Comment | None) -> Totals | None:
        with self.database.begin() as connection:
            stored = stored_totals(connection, self.lease.repository_id, self.lease.number)
        return stored.totals if stored else None

    def keep(self, loop: ReviewState, summary: Comment, place: str, room: int) -> str:
        self._write(loop, summary.id)
        return ""

    def keep_without_a_comment(self, state: ReviewState) -> None:
        self._write(state, None)

    def _write(self, loop: ReviewState, summary: int | None) -> None:
        state: Json = loop.model_dump(mode="json", exclude={"memory"})  # That has a table of its own.
        lease = self.lease
        totals = DatedTotals(lease.repository, lease.number, loop.ended, datetime.now(UTC).date(), totals_of(loop))
        with self.database.begin() as connection:
            if not connection.execute(
                update(PULLS).where(self.lease.held_row).values(state=state, summary=summary)
            ).rowcount:
                raise LeaseLost
            index_pull(connection, lease.pull, loop)
            store_totals(connection, lease.repository_id, totals)
        flush(self.database)  # The answer to a person's decision is posted next.

    def ensure_ours(self) -> None:
        if not is_held(self.database, self.lease):
            raise LeaseLost

    def short_name(self, key: str) -> str:
        return digest(key)

"""A pull request's state in the database. Only the job that holds its lease can write it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import Engine, select, update

from bot.data import Json, digest
from bot.engine.events import Outcome
from bot.github.models import Comment
from bot.loop.standing import outcome_of
from bot.loop.state import Loop
from bot.server.ledger import Claim, LeaseLost, held
from bot.server.tables import PULLS


@dataclass(frozen=True)
class DatabaseKeeper:
    database: Engine
    claim: Claim

    def load(
        self, candidates: Sequence[Comment], place_of: Callable[[Comment], str]
    ) -> tuple[Loop | None, Comment | None]:
        with self.database.begin() as connection:
            row = connection.execute(select(PULLS.c.state, PULLS.c.summary).where(PULLS.c.id == self.claim.pull)).one()
        return Loop.model_validate(row.state) if row.state else None, next(
            (c for c in candidates if c.id == row.summary), None
        )

    def keep(self, loop: Loop, summary: Comment, place: str, room: int) -> str:
        state: Json = loop.model_dump(mode="json", exclude={"memory"})  # That has a table of its own.
        with self.database.begin() as connection:
            if not connection.execute(
                update(PULLS).where(*held(self.claim)).values(state=state, summary=summary.id)
            ).rowcount:
                raise LeaseLost
        return ""

    def ensure_ours(self) -> None:
        with self.database.begin() as connection:
            if not connection.scalar(select(PULLS.c.id).where(*held(self.claim))):
                raise LeaseLost

    def is_blocked_elsewhere(self, sha: str) -> bool:
        others = (PULLS.c.repository_id == self.claim.repository_id, PULLS.c.id != self.claim.pull)
        with self.database.begin() as connection:
            states = connection.scalars(select(PULLS.c.state).where(*others, PULLS.c.state["head"].as_string() == sha))
            loops = list(map(Loop.model_validate, states))
        return any(not loop.ended and outcome_of(loop) is Outcome.BLOCKED for loop in loops)

    def short_name(self, key: str) -> str:
        return digest(key)

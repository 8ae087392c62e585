"""The append-only record of runs, in SQL."""

import json
import re
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Double,
    Engine,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    and_,
    case,
    cast,
    delete,
    func,
    insert,
    select,
)
from sqlalchemy.exc import DatabaseError

from bot.data import Json
from bot.engine.events import Event, Kind
from bot.engine.state import RunState
from bot.spec.model import Workflow

RUN_ID = re.compile(r"\d{8}-[0-9a-f]{8}")
TABLES = MetaData()
_EVENTS = Table(
    "events",
    TABLES,
    Column("run", String, primary_key=True),
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("kind", String, nullable=False),
    Column("task", String, nullable=False),
    Column("data", JSON, nullable=False),
)


@dataclass(frozen=True)
class RunSize:
    """What is known of a run without loading it."""

    id: str
    size: int
    used: float
    """The time of its last event."""
    has_stopped: bool
    was_held: bool
    """Whether it ever waited for a person."""
    is_local: bool
    """Whether its context names a directory."""


class Journal:
    def __init__(self, database: Engine, watch: Callable[[RunState], None] = lambda state: None) -> None:
        self._database = database
        self._watch = watch
        self._insert = insert(_EVENTS).compile(database)

    def start(self, workflow: Workflow, inputs: dict[str, Json], context: dict[str, Json]) -> RunState:
        run = f"{time.strftime('%Y%m%d')}-{secrets.token_hex(4)}"
        data = {"workflow": workflow.to_json(), "inputs": inputs, "context": context}
        state = RunState(self._append(Event(run, 1, time.time(), Kind.RUN_STARTED, "", data)))
        self._watch(state)
        return state

    def record(self, state: RunState, kind: Kind, task: str = "", /, **data: Json) -> None:
        """Commits the event, and only then lets it change the state."""
        state.apply(self._append(Event(state.id, state.last.seq + 1, time.time(), kind, task, data)))
        self._watch(state)

    def events(self, run: str, after: int = 0) -> list[Event]:
        with self._database.begin() as connection:
            wanted = select(_EVENTS).where(_EVENTS.c.run == run, _EVENTS.c.seq > after)
            rows = connection.execute(wanted.order_by(_EVENTS.c.seq))
            return [Event(run, row.seq, row.at, Kind(row.kind), row.task, row.data) for row in rows]

    def load(self, run: str) -> RunState | None:
        events = self.events(run)
        state = RunState(events[0]) if events else None
        for event in events[1:]:
            assert state
            state.apply(event)
        return state

    def recent(self, limit: int) -> list[str]:
        newest = select(_EVENTS.c.run).where(_EVENTS.c.seq == 1).order_by(_EVENTS.c.at.desc()).limit(limit)
        with self._database.begin() as connection:
            return list(connection.scalars(newest))

    def sizes(self) -> list[RunSize]:
        event = _EVENTS.c

        def last(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
            return func.max(case((and_(*conditions), event.seq), else_=0))

        columns = (
            func.sum(func.length(cast(event.data, Text))),
            func.max(event.at),
            last(event.kind == Kind.RUN_STOPPED) == func.max(event.seq),
            last(event.kind.in_([Kind.GATE_OPENED, Kind.TASK_HELD])) > 0,
            last(event.seq == 1, event.data[("context", "directory")].as_string().is_not(None)) > 0,
        )
        with self._database.begin() as connection:
            return [RunSize(*row) for row in connection.execute(select(event.run, *columns).group_by(event.run))]

    def remove(self, runs: Iterable[str]) -> None:
        for run in runs:
            with self._database.begin() as connection:
                connection.execute(delete(_EVENTS).where(_EVENTS.c.run == run))

    def _append(self, event: Event) -> Event:
        """Inserts an event through the driver. This is most of a node's cost, and SQLAlchemy would double it."""
        row = (event.run, event.seq, event.at, event.kind.value, event.task, json.dumps(event.data))
        values = row if self._insert.positional else dict(zip(_EVENTS.c.keys(), row, strict=True))
        with closing(self._database.raw_connection()) as connection:
            try:
                connection.cursor().execute(self._insert.string, values)
                connection.commit()
            except self._database.dialect.loaded_dbapi.Error as error:
                raise DatabaseError(self._insert.string, None, error) from error
        return event

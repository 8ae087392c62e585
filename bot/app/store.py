"""The database under `DAGFLOW_HOME`: the journal of runs, and remembered reviews."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import (
    JSON,
    Column,
    Connection,
    Float,
    Integer,
    MetaData,
    String,
    Table,
    bindparam,
    create_engine,
    select,
)
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.engine import URL
from sqlalchemy.exc import DatabaseError

from bot.data import Json
from bot.engine import journal
from bot.errors import UsageError

FORMAT = 1

_TABLES = MetaData()
_FORMAT = Table("format", _TABLES, Column("version", Integer, primary_key=True))
_MEMORY = Table(
    "memory",
    _TABLES,
    Column("repository", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("at", Float, nullable=False),
    Column("value", JSON, nullable=False),
)
_REMEMBER = insert(_MEMORY).prefix_with("OR REPLACE")
_RECALL = select(_MEMORY.c.value).where(
    _MEMORY.c.repository == bindparam("repository"),
    _MEMORY.c.key == bindparam("key"),
    _MEMORY.c.at >= bindparam("since"),
)


class Store:
    def __init__(self, home: Path, connection: Connection) -> None:
        self.connection = connection
        self.objects = home / "objects"
        self._locks = home / "locks"

    @contextmanager
    def running(self, run: str) -> Iterator[None]:
        """Only one process may advance a run. The system frees the lock if that process is killed."""
        lock = FileLock(self._locks / run)
        try:
            lock.acquire(blocking=False)
        except Timeout as error:
            raise UsageError(f"Run {run} is running in another process. Wait for it, or stop it.") from error
        try:
            yield
        finally:
            lock.release()

    def is_running(self, run: str) -> bool:
        try:
            with self.running(run):
                return False
        except UsageError:
            return True


class StoredMemory:
    """One repository's remembered work. It never answers from before `since`, and keeps nothing unless `writable`."""

    def __init__(self, connection: Connection, repository: str, *, since: float = 0, writable: bool = True) -> None:
        self._connection, self._repository, self._since, self._writable = connection, repository, since, writable

    def get(self, key: str) -> Json:
        with self._connection.begin():
            return self._connection.scalar(_RECALL, {"repository": self._repository, "key": key, "since": self._since})

    def put(self, key: str, value: Json) -> None:
        if self._writable:
            with self._connection.begin():
                row = {"repository": self._repository, "key": key, "at": time.time(), "value": value}
                self._connection.execute(_REMEMBER, row)


@contextmanager
def open_store(home: Path) -> Iterator[Store]:
    file = home / "dagflow.db"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for private in ("locks", "objects"):
            (home / private).mkdir(mode=0o700, exist_ok=True)
        file.touch(mode=0o600)
    except OSError as error:
        raise UsageError(
            f"Cannot write to {home}: {error.strerror}. Set DAGFLOW_HOME to a folder that you own."
        ) from error
    engine = create_engine(URL.create("sqlite", database=str(file)), connect_args={"timeout": 30})
    try:
        with engine.connect() as connection:
            with FileLock(home / "locks" / "setup"):
                _prepare(connection, file)
            yield Store(home, connection)
    except DatabaseError as error:
        raise UsageError(f"Cannot use {file}: {error.orig}. Free some space, or move the file aside.") from error
    finally:
        engine.dispose()


@contextmanager
def scratch_database() -> Iterator[Connection]:
    """For a journal that leaves no trace."""
    with create_engine("sqlite://").connect() as connection:
        with connection.begin():
            journal.TABLES.create_all(connection)
        yield connection


def _prepare(connection: Connection, file: Path) -> None:
    with connection.begin():
        _FORMAT.create(connection, checkfirst=True)
        found = connection.scalar(select(_FORMAT.c.version))
        if found and found > FORMAT:
            raise UsageError(f"{file} was written by a newer dagflow (format {found}). Upgrade dagflow to open it.")
        # A commit then survives a kill without waiting for the disk.
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
        if not found:
            for tables in (_TABLES, journal.TABLES):
                tables.create_all(connection)
            connection.execute(insert(_FORMAT), {"version": FORMAT})

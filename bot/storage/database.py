"""Opens the database, in SQLite under `DAGFLOW_HOME` or in Postgres. Its tables are in `tables.py`."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Table, bindparam, create_engine, event, select
from sqlalchemy.engine import URL, Engine, make_url
from sqlalchemy.exc import DatabaseError

from bot.config.environment import Settings
from bot.data import Json
from bot.engine import journal
from bot.errors import UsageError, suggestion
from bot.storage import migrations
from bot.storage.tables import MEMORY, OBJECTIVES

_CACHED_VALUE = select(MEMORY.c.value).where(
    MEMORY.c.repository == bindparam("repository"),
    MEMORY.c.key == bindparam("key"),
    MEMORY.c.at >= bindparam("since"),
)


class Store:
    """The database, the folder of git objects, and the locks between processes."""

    def __init__(self, home: Path, database: Engine) -> None:
        self.database = database
        self.objects = home / "objects"
        self._locks = home / "locks"

    @contextmanager
    def exclusively(self, name: str, refusal: str, wait: float = 0.5) -> Iterator[None]:
        """Holds a lock, or raises `refusal` if another process has it. The system frees it if its holder is killed."""
        lock = FileLock(self._locks / name)
        try:
            lock.acquire(timeout=wait)  # `is_running` holds it for a moment too.
        except Timeout as error:
            raise UsageError(refusal) from error
        try:
            yield
        finally:
            lock.release()

    def running(self, run: str, wait: float = 0.5) -> AbstractContextManager[None]:
        return self.exclusively(run, f"Run {run} is running in another process. Wait for it, or abort it.", wait)

    def is_running(self, run: str) -> bool:
        try:
            with self.running(run, wait=0):
                return False
        except UsageError:
            return True

    @contextmanager
    def stopping(self, run: str) -> Iterator[None]:
        """Asks the process that runs it to stop, and takes the run over."""
        with self.exclusively(f"{run}.stop", f"Run {run} is being aborted already."), self.running(run, wait=30):
            yield

    def is_to_stop(self, run: str) -> bool:
        return (self._locks / f"{run}.stop").exists() and self.is_running(f"{run}.stop")


class DatabaseCache:
    """One repository's cached results. It ignores those from before `since`, and stores nothing unless `writable`."""

    def __init__(self, database: Engine, repository: str, *, since: float = 0, writable: bool = True) -> None:
        self._database, self._repository, self._since, self._writable = database, repository, since, writable
        new = insert_into(database, MEMORY)
        self._upsert = new.on_conflict_do_update(
            index_elements=list(MEMORY.primary_key), set_={"at": new.excluded.at, "value": new.excluded.value}
        )

    def get(self, key: str) -> Json:
        with self._database.begin() as connection:
            return connection.scalar(_CACHED_VALUE, {"repository": self._repository, "key": key, "since": self._since})

    def put(self, key: str, value: Json) -> None:
        if self._writable:
            with self._database.begin() as connection:
                connection.execute(
                    self._upsert, {"repository": self._repository, "key": key, "at": time.time(), "value": value}
                )


class StoredObjectives:
    def __init__(self, database: Engine) -> None:
        self._database = database

    def all(self) -> list[Json]:
        with self._database.begin() as connection:
            return list(connection.scalars(select(OBJECTIVES.c.state)))

    def get(self, name: str) -> Json:
        with self._database.begin() as connection:
            if state := connection.scalar(select(OBJECTIVES.c.state).where(OBJECTIVES.c.id == name)):
                return state
        raise UsageError(f"There is no objective '{name}'. {suggestion(name, [other['id'] for other in self.all()])}")

    def put(self, name: str, state: Json) -> None:
        new = insert_into(self._database, OBJECTIVES).values(id=name, state=state)
        with self._database.begin() as connection:
            connection.execute(new.on_conflict_do_update(index_elements=["id"], set_={"state": new.excluded.state}))
        flush(self._database)


def flush(database: Engine) -> None:
    """Waits until all that is committed would survive a power cut. Call it before acknowledging something.

    Postgres does that at each commit. SQLite's commits are in its write-ahead log, which is flushed here and not by
    `PRAGMA synchronous`, so that other threads can use the one connection during the wait.
    """
    if database.dialect.name == "sqlite":
        try:
            flush_file(Path(f"{os.path.realpath(database.url.database or '')}-wal"))
        except OSError as error:
            raise DatabaseError("fsync", None, error) from error


def flush_file(path: Path) -> None:
    """Waits until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def insert_into(database: Engine, table: Table) -> Any:
    """Returns an INSERT in the database's dialect, which has the `on_conflict_*` methods."""
    return import_module(f"sqlalchemy.dialects.{database.dialect.name}").insert(table)


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    home, file = settings.home, settings.home / "dagflow.db"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for private in ("locks", "objects"):
            (home / private).mkdir(mode=0o700, exist_ok=True)
        if not settings.database_url:
            file.touch(mode=0o600)
    except OSError as error:
        raise UsageError(
            f"Cannot write to {home}: {error.strerror}. Set DAGFLOW_HOME to a folder that you own."
        ) from error
    database = _postgres(settings.database_url.get_secret_value()) if settings.database_url else _sqlite(file)
    try:
        with FileLock(home / "locks" / "setup"):
            migrations.upgrade(database)
            if not settings.database_url:
                with database.begin() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        yield Store(home, database)
    except DatabaseError as error:
        remedy = "Check DAGFLOW_DATABASE_URL." if settings.database_url else "Free some space, or move the file aside."
        raise UsageError(f"Cannot use the database at {database.url}: {error.orig}. {remedy}") from error
    finally:
        database.dispose()


@contextmanager
def scratch_database() -> Iterator[Engine]:
    """Opens a database in memory, for a journal that is not kept."""
    database = create_engine("sqlite://")
    journal.TABLES.create_all(database, checkfirst=False)
    try:
        yield database
    finally:
        database.dispose()


def _sqlite(file: Path) -> Engine:
    # One connection, so that threads queue for it in turn and none sleeps on a busy database.
    database = create_engine(
        URL.create("sqlite", database=str(file)), connect_args={"timeout": 30}, pool_size=1, max_overflow=0
    )
    # A commit then survives a kill without waiting for the disk. `flush` is for what must survive a power cut.
    event.listen(database, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))
    return database


def _postgres(url: str) -> Engine:
    if not find_spec("psycopg"):
        raise UsageError("DAGFLOW_DATABASE_URL needs an extra. Install dagflow again, as: pip install '.[server]'")
    address = make_url(url).set(drivername="postgresql+psycopg")
    return create_engine(address, connect_args={"connect_timeout": 3}, pool_size=8, max_overflow=0, pool_pre_ping=True)

"""The migrations give the tables that bot/storage/tables.py declares."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, select

from bot.config.environment import read_settings
from bot.errors import UsageError
from bot.storage import migrations
from bot.storage.database import open_store
from bot.storage.tables import ALEMBIC_VERSION, DELIVERIES, FORMAT, TABLES

FIRST_FORMAT = Path(__file__).with_name("database-nested.sql").read_text()
OPEN = """
import sys
from bot.config.environment import read_settings
from bot.storage.database import open_store
with open_store(read_settings()):
    print("alembic" in sys.modules)"""


def assert_is_as_declared(connection):
    assert compare_metadata(MigrationContext.configure(connection), TABLES) == [], "run: make migration NAME=..."
    for table in TABLES.sorted_tables:  # Alembic does not compare primary keys.
        key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
        assert key == table.primary_key.columns.keys(), table.name
    assert int(connection.scalar(select(ALEMBIC_VERSION))) == migrations.latest_format()


def leave_only_an_old_format_table():
    with open_store(read_settings()) as store, store.database.begin() as connection:
        TABLES.drop_all(connection)
        FORMAT.create(connection)
        connection.execute(FORMAT.insert().values(version=1))


def write_first_format(home, changes):
    home.mkdir()
    with closing(sqlite3.connect(home / "dagflow.db")) as connection:
        connection.executescript(FIRST_FORMAT + changes)


def test_a_new_database_and_a_migrated_one_have_the_declared_tables(database_url):
    with open_store(read_settings()) as store, store.database.begin() as connection:
        assert_is_as_declared(connection)

    leave_only_an_old_format_table()
    with open_store(read_settings()) as store, store.database.begin() as connection:
        assert_is_as_declared(connection)
        assert connection.scalars(select(FORMAT)).all() == [migrations.latest_format()]


def test_only_deliveries_that_had_a_job_are_taken_up_again(home):
    write_first_format(
        home,
        """INSERT INTO pulls (id, repository_id, repository, number, installation, touched, failures, due, job) VALUES
            ('1/1', 1, 'a/b', 1, 1, 0, 0, 5, NULL), ('1/2', 1, 'a/b', 2, 1, 0, 0, NULL, 'job'),
            ('1/3', 1, 'a/b', 3, 1, 0, 16, NULL, NULL);
        INSERT INTO deliveries VALUES ('handled', '1/1', 0, '{}', 1), ('due', '1/1', 0, '{}', 0),
            ('queued', '1/2', 0, '{}', 0), ('given up', '1/3', 0, '{}', 0);""",
    )

    with open_store(read_settings()) as store, store.database.begin() as connection:
        assert_is_as_declared(connection)
        statuses = dict(connection.execute(select(DELIVERIES.c.id, DELIVERIES.c.status)).all())

    assert statuses == {"handled": "done", "due": "new", "queued": "new", "given up": "failed"}


def test_a_migration_that_fails_changes_nothing(home):
    write_first_format(home, "CREATE TABLE _alembic_tmp_pulls (in_the_way);")
    with closing(sqlite3.connect(home / "dagflow.db")) as connection:
        before = list(connection.iterdump())

        with pytest.raises(UsageError, match="Cannot use the database"), open_store(read_settings()):
            pass

        assert list(connection.iterdump()) == before


def test_processes_that_start_together_migrate_once(database_url, tmp_path, monkeypatch):
    leave_only_an_old_format_table()
    processes = []
    for number in range(3):
        if database_url:  # As on machines of their own, which share no lock file.
            monkeypatch.setenv("DAGFLOW_HOME", str(tmp_path / f"machine-{number}"))
        processes.append(subprocess.Popen([sys.executable, "-c", OPEN], stdout=subprocess.PIPE, text=True))

    migrated = [process.communicate(timeout=60)[0].strip() for process in processes]

    assert sorted(migrated) == ["False", "False", "True"]


def test_a_new_or_current_database_opens_without_alembic():
    for state in ("new", "current"):
        assert subprocess.check_output([sys.executable, "-c", OPEN], text=True).strip() == "False", state

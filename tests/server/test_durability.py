"""What is acknowledged is on the disk. A power cut is stood in for by keeping only what was flushed."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.config.environment import read_settings
from bot.github.events import Trigger
from bot.server.deliveries import Deliveries, Delivery
from bot.storage.database import open_store
from tests.support.nodes import gate


@pytest.fixture
def after_a_power_cut(home, tmp_path, monkeypatch):
    """Queries the database as it was when its log was last flushed."""
    disk, flush = tmp_path / "disk", os.fsync

    def keep(descriptor):
        flush(descriptor)
        if os.path.samestat(os.fstat(descriptor), (home / "dagflow.db-wal").stat()):
            disk.mkdir(exist_ok=True)
            for name in ("dagflow.db", "dagflow.db-wal"):
                shutil.copy(home / name, disk)

    def query(statement):
        assert disk.exists(), "nothing was flushed"
        with closing(sqlite3.connect(Path(disk, "dagflow.db"))) as database:
            return [value for (value,) in database.execute(statement)]

    monkeypatch.setattr(os, "fsync", keep)
    return query


def test_a_delivery_is_on_the_disk_once_it_is_accepted(after_a_power_cut):
    with open_store(read_settings()) as store:
        Deliveries(store.database).add([Delivery("first", 1, "acme/shop", 1, Trigger(number=7))])

        assert after_a_power_cut("SELECT id FROM deliveries") == ["first"]


def test_a_local_decision_is_on_the_disk_before_anything_acts_on_it(run, dagflow, after_a_power_cut):
    dagflow("run", "approve", run(gate("ok")).json["runId"])

    assert after_a_power_cut("SELECT kind FROM events ORDER BY seq")[-1] == "gate.decided"

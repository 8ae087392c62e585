"""The App's totals are filled from stored states, follow each save once, and outlive the retention."""

import json
import random
import time
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import insert, update

from bot.config.environment import read_settings
from bot.rounds.dated_totals import DatedTotals
from bot.rounds.state import ReviewState
from bot.rounds.stored.totals import FindingKind, Totals
from bot.server.leases import Lease, LeaseLost
from bot.server.retention import delete_old_data
from bot.server.state_store import DatabaseStateStore
from bot.storage import totals
from bot.storage.database import open_store
from bot.storage.tables import FORMAT, PULLS, TABLES

DAY = date(2026, 12, 1)
OLD_STATE = json.loads(Path(__file__).with_name("state-nested.json").read_text())["row"]


def pull_row(number, **more):
    place = {"id": f"1/{number}", "repository_id": 1, "repository": "acme/shop", "number": number}
    return place | {"installation": 1, "touched": datetime(2026, 12, 1, 12, tzinfo=UTC).timestamp(), **more}


def test_the_migration_fills_the_totals_from_stored_states(database_url, caplog):
    state = ReviewState.model_validate(OLD_STATE)
    with open_store(read_settings()) as store, store.database.begin() as connection:
        TABLES.drop_all(connection)
        FORMAT.create(connection)
        connection.execute(FORMAT.insert().values(version=2))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "bot.storage:migrations")
        command.upgrade(config, "0002")
        states = [OLD_STATE | {"spent": 1.5, "ended": "merged"}, None, {"spent": "damaged"}]
        connection.execute(insert(PULLS), [pull_row(number, state=each) for number, each in enumerate(states)])

    with open_store(read_settings()) as store:
        assert totals.spending(store.database, DAY) == [(DAY, "acme/shop", 1.5)]
        fates = {fate: number for _, fate, number in totals.outcomes(store.database, DAY)}

    statuses = Counter(state.status_of(tracked) for tracked in state.findings.values())
    assert fates == {"merged_open" if name == "open" else name: n for name, n in statuses.items()} != {}
    assert "acme/shop#2 is damaged" in caplog.text


def test_the_sums_always_equal_the_latest_totals_of_each_pull_request(database_url):
    chance, latest = random.Random(1), {}
    with open_store(read_settings()) as store:
        for step in range(60):
            days = [DAY + timedelta(chance.randrange(4)) for _ in range(2)]
            kind = FindingKind(status=chance.choice(["open", "fixed"]), found_on=chance.choice([None, *days]))
            saved = Totals(
                spent_by_day={day: chance.randrange(9) / 4 for day in days},
                spent_undated=chance.randrange(2),
                counts=[(kind, chance.randrange(3))],
            )
            number, name = chance.randrange(5), "acme/shop" if step < 50 else "acme/renamed"
            latest[number] = DatedTotals(name, number, chance.choice([None, "merged"]), DAY, saved)
            for _ in range(chance.randint(1, 2)):
                with store.database.begin() as connection:
                    totals.store_totals(connection, 1, latest[number])

        spent, fates = Counter(), Counter()
        for pull in latest.values():
            spent.update(pull.spending())
            for counted in pull.findings():
                fates[counted.fate] += counted.number
        assert totals.spending(store.database, DAY) == [(d, "acme/renamed", usd) for d, usd in sorted((+spent).items())]
        assert totals.outcomes(store.database, DAY) == [("acme/renamed", *each) for each in sorted((+fates).items())]
        found = {name: len(list(totals.totals_since(store.database, DAY, name))) for name in ("ACME", "acm", "a%")}
        assert found == {"ACME": 5, "acm": 0, "a%": 0}


def test_totals_need_the_lease_and_outlive_their_pull_request():
    with open_store(read_settings()) as store:
        database = store.database
        with database.begin() as connection:
            connection.execute(insert(PULLS).values(pull_row(7, lease="ours", touched=time.time() - 86_400 * 40)))
        states = DatabaseStateStore(database, Lease("1/7", "ours", 1, "acme/shop", 7, 1, {}))
        states.keep_without_a_comment(ReviewState(spent=2, spent_by_day={DAY: 2}, ended="merged"))
        with database.begin() as connection:
            connection.execute(update(PULLS).values(lease="theirs"))

        with pytest.raises(LeaseLost):
            states.keep_without_a_comment(ReviewState(spent=9, spent_by_day={DAY: 9}))
        delete_old_data(database, 30)

        assert states.load(7, [], str) == (None, None)
        assert totals.spending(database, DAY) == [(DAY, "acme/shop", 2)]
        assert states.lost_totals(None).spent_by_day == {DAY: 2}

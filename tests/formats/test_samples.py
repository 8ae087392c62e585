"""What earlier versions stored must open whole. A sample is never edited: a new format adds a new one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.config.environment import read_settings
from bot.github.comment_state import CommentStateStore
from bot.rounds.state import ReviewState
from bot.storage import tables
from bot.storage.database import open_store
from tests.support.model import KEY

HERE = Path(__file__).parent


def samples(pattern):
    return pytest.mark.parametrize("sample", sorted(HERE.glob(pattern)), ids=lambda path: path.name)


def holds(new, old):
    """Whether all of `old` is in `new`, which may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


@pytest.fixture
def database(sample, home, repo):
    home.mkdir()
    with closing(sqlite3.connect(home / "dagflow.db")) as connection:
        connection.executescript(sample.read_text().replace('"/project"', json.dumps(str(repo.root))))
        yield connection


@samples("database-*.sql")
def test_its_runs_can_be_read_and_its_waiting_run_finished(database, dagflow):
    stored = database.execute("SELECT run, data FROM events WHERE kind = 'run.stopped'").fetchall()

    for run, data in stored:
        stopped, shown = json.loads(data), dagflow("run", "replay", run, "--format", "json").json
        assert (shown["outcome"], shown["output"]) == (stopped["outcome"], stopped["output"])
        assert dagflow("run", "report", run, "--format", "html").code == 0
        assert stopped["outcome"] == "waiting" or "mean divides by zero" in dagflow("run", "report", run).out
    (waiting,) = (run for run, data in stored if json.loads(data)["outcome"] == "waiting")
    assert dagflow("run", "approve", waiting, "--format", "json").json["output"]["stdout"].split() == ["1"]


@samples("database-*.sql")
def test_the_app_finds_all_its_columns_and_objectives_open(database, dagflow):
    deliveries = database.execute("SELECT id FROM deliveries").fetchall()
    with open_store(read_settings()) as store, store.database.begin() as connection:
        rows = {table.name: connection.execute(table.select()).all() for table in tables.TABLES.sorted_tables}
    assert sorted((row.id,) for row in rows["deliveries"]) == sorted(deliveries)
    listed = dagflow("loop", "status", "--format", "json").json

    stored = [json.loads(state) for (state,) in database.execute("SELECT state FROM objectives")]
    assert [(each["objective"], each["signals"]) for each in listed] == [
        (each["goal"], each["signals"]) for each in stored
    ]


@samples("state-*.json")
def test_a_pull_requests_state_opens_from_a_comment_and_from_a_row(sample):
    stored = json.loads(sample.read_text())

    for loop in (
        CommentStateStore(KEY)._open(stored["sealed"], stored["place"]),
        ReviewState.model_validate(stored["row"]),
    ):
        assert holds(loop.to_json(), stored["row"])


@samples("results-*.json")
def test_an_evaluations_results_are_scored_with_no_model(sample, dagflow):
    ran = dagflow("eval", "score", sample)

    assert ran.code == 0
    assert "100%" in ran.out

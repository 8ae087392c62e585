"""The CLI keeps its folder bounded, and breaks nothing that is still in use."""

import fcntl
import os
import sqlite3
import time
from contextlib import closing

import pytest

from bot.cli import pruning
from bot.git.mirrors import Mirrors
from tests.support.nodes import EDITS, SHELL, agent, command, gate, python, step, writer
from tests.support.projects import editing, write
from tests.support.repos import module


def sql(home, statement, *values):
    with closing(sqlite3.connect(home / "dagflow.db")) as database, database:
        return database.execute(statement, values).fetchall()


@pytest.fixture
def later(home, dagflow):
    """Lets some days pass, and then runs a command that may prune."""

    def wait(days):
        seconds = days * 86_400
        for path in home.rglob("*"):
            os.utime(path, (time.time(), path.stat().st_mtime - seconds))
        for table in ("events", "memory"):
            sql(home, f"UPDATE {table} SET at = at - ?", seconds)
        ran = dagflow("loop", "status")
        assert ran.code == 0 and not ran.err, ran.err

    return wait


@pytest.fixture
def stored(repo, home):
    """Whether the content of a file is in dagflow's object store."""

    def is_stored(content):
        repo.write({"../sample": content})
        name = repo.git("hash-object", "../sample")
        return any(home.glob(f"objects/*/{name[:2]}/{name[2:]}"))

    return is_stored


def test_old_snapshots_go_but_not_those_of_a_waiting_run_or_an_open_objective(repo, run, dagflow, model, later, stored):
    model.other = {"answer": "Read."}
    repo.write({"work.py": module("ended")})
    ended = run(agent("read")).json["runId"]
    repo.write({"work.py": module("objective")})
    objective = dagflow("loop", "start", "Read it", "--format", "json").json["loopId"]
    repo.write({"work.py": module("waiting")})
    model.other = editing(write("deep/new.py", module("patch")))
    waiting = run(writer("edit"), gate("ok", "edit"), step("apply", "ok"), permissions=EDITS).json["runId"]

    later(29)
    assert stored(module("ended")), "it was pruned too soon"
    later(400)

    assert not stored(module("ended"))
    assert stored(module("objective"))
    assert stored(module("waiting"))
    assert dagflow("run", "status", ended).code == 0
    assert "they were pruned" in dagflow("run", "retry", ended, "read").err
    assert dagflow("loop", "status", objective).code == 0
    assert dagflow("run", "approve", waiting).code == 0
    assert (repo.root / "deep/new.py").read_text() == module("patch")


def test_over_the_size_the_least_recently_used_go_first(repo, dagflow, later, stored, monkeypatch):
    contents = [os.urandom(100_000).hex() for _ in range(3)]
    monkeypatch.setattr(pruning, "OBJECTS_BYTES", 300_000)
    for content in contents:
        repo.write({"data.txt": content})
        dagflow.review()
        later(1)

    assert [content for content in contents if stored(content)] == contents[1:]


def test_large_old_journals_go_and_say_so_while_small_and_waiting_ones_stay(run, dagflow, later, home, monkeypatch):
    loud = python("loud", "print('x ' * 500_000)")
    small, large, waiting = (
        run(*nodes, permissions=SHELL).json["runId"]
        for nodes in ([command("say", "echo hello")], [loud, loud | {"id": "again"}], [loud, gate("ok", "loud")])
    )
    before = (home / "dagflow.db").stat().st_size

    later(91)

    assert "its journal was pruned" in dagflow("run", "status", large).err
    assert dagflow("run", "status", small).code == 0
    assert (home / "dagflow.db").stat().st_size < before / 2
    monkeypatch.setattr(pruning, "JOURNALS_BYTES", 0)
    later(1)
    assert "its journal was pruned" in dagflow("run", "status", small).err
    assert dagflow("run", "approve", waiting).code == 0


def test_old_results_mirrors_and_worktrees_go(buggy, dagflow, model, later, home):
    dagflow.review()
    with Mirrors(home).use("http://127.0.0.1:9/acme/shop"):
        (home / "worktrees/left/files").mkdir(parents=True)
    later(1)
    assert sql(home, "SELECT * FROM memory") and list(home.glob("mirrors/*/ready"))

    later(90)

    assert sql(home, "SELECT * FROM memory") == []
    assert [*home.glob("mirrors/*/ready"), *home.glob("worktrees/*"), *home.glob("locks/2*")] == []


def test_what_the_app_keeps_in_the_same_folder_stays(run, later, home, monkeypatch):
    name = run(command("say", "echo hello"), permissions=SHELL).json["runId"]
    sql(home, "UPDATE events SET data = json_remove(data, '$.context.directory')")
    sql(home, "INSERT INTO memory VALUES ('12/3', 'key', 0, '1')")
    sql(home, "INSERT INTO workers VALUES ('alone', 0)")
    with Mirrors(home).use("http://127.0.0.1:9/acme/shop"):
        monkeypatch.setattr(pruning, "JOURNALS_BYTES", 0)

    later(400)

    assert sql(home, "SELECT DISTINCT run FROM events") == [(name,)]
    assert sql(home, "SELECT repository FROM memory") == [("12/3",)]
    assert list(home.glob("mirrors/*/ready"))


def test_nothing_goes_while_another_command_runs_or_twice_in_an_hour(repo, dagflow, later, stored, home):
    repo.write({"work.py": module("work")})
    dagflow.review()
    with (home / "locks/in-use").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        later(400)
    assert stored(module("work")), "it was pruned beside a live command"
    (home / "pruned").touch()
    later(0)
    assert stored(module("work")), "it was pruned again within the hour"
    later(1)
    assert not stored(module("work"))

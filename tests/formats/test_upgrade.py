"""Runs the released commit to store something, and goes on with today's code."""

import io
import json
import os
import subprocess
import sys
import tarfile
import threading
from collections import Counter
from pathlib import Path

import pytest

from bot.github.shown_totals import totals_in
from tests.support.app import Deployment
from tests.support.command import until
from tests.support.github import GitHub, Refused, Server
from tests.support.github_app import Hub
from tests.support.nodes import document, gate, python, sub
from tests.support.projects import carry_out, editing, fields, write
from tests.support.repos import UNGUARDED, claim, findings, module, review_the_guard
from tests.support.runner import Job, Runner

RELEASED = "9200d8f"
TOKEN = "gh" + "p_" + "q7Zk3Lm9Xw" * 3 + "Rt5Yu8"
GUARDED_REVIEW = json.dumps(document(sub("review", uses="pr-review"), gate("ok", "review"), final={"from": "review"}))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The environment in which `dagflow` is the released one."""
    command = ["git", "archive", RELEASED, "bot", "profiles", "requirements"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs a clone that holds the commit {RELEASED}")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    # It does not work with today's GitPython, so it gets the one that it locked.
    install = [sys.executable, "-m", "uv", "--quiet", "pip", "install", "--python", sys.executable, "--no-deps"]
    subprocess.run([*install, "--target=.", "--constraint=requirements/base.txt", "gitpython"], cwd=folder, check=True)
    return {"PYTHONPATH": str(folder)}


def dagflow_in(folder, environment, *arguments):
    command = [sys.executable, "-m", "bot", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


def test_a_waiting_run_goes_on_and_its_finding_keeps_its_id(released, buggy, dagflow, model):
    review_the_guard(model)
    buggy.on_main({".dagflow/workflows/guarded.json": GUARDED_REVIEW, ".dagflow/config.yml": "workflow: guarded"})
    before = json.loads(dagflow_in(buggy.root, released, "review", "--format", "json").stdout)
    model.calls.clear()

    after = dagflow("run", "approve", before["runId"], "--format", "json").json

    assert after["output"]["verified"] == [finding | {"endColumn": 37} for finding in before["verified"]]
    assert model.calls == []
    assert [finding["id"] for finding in dagflow.review().json["verified"]] == [before["verified"][0]["id"]]


def test_a_plan_that_was_rejected_is_made_again_with_the_note_by_a_saved_copy_of_task(released, buggy, dagflow, model):
    model.other = carry_out("small")
    assert dagflow_in(buggy.root, released, "workflow", "save", "task").returncode == 0
    start = ("workflow", "run", "task", "--args", '{"goal": "Guard mean"}', "--format", "json")
    run = json.loads(dagflow_in(buggy.root, released, *start).stdout)["runId"]
    assert dagflow_in(buggy.root, released, "run", "reject", run, "--note", "Wrong file.").returncode == 1
    model.calls.clear()

    assert dagflow("run", "retry", run).code == 4

    (planner,) = model.calls
    assert ("> Wrong file." in planner.own, "Guard it." in planner.own) == (True, True)
    fresh = dagflow(*start).json
    assert "already-done" not in fresh["nodes"], "it was not the copy that ran"
    assert [dagflow("run", "approve", each).code for each in (run, fresh["runId"], fresh["runId"])] == [4, 4, 0]


def test_a_shard_that_failed_its_check_is_retried_with_the_error_and_its_diff(released, repo, dagflow, model, sandbox):
    def migrating(text):
        plan = {"recipe": "Rename it.", "shards": [{"files": ["a.py"], "note": ""}]}
        return lambda call: plan if "shards" in fields(call) else editing(write("a.py", f"{text} = 1\n"))(call)

    check = python("check", "exit('it says ' + 'bad' if 'bad' in open('a.py').read() else 0)")["command"]
    repo.commit({"a.py": "old = 1\n"})
    model.other = migrating("bad")
    start = ("workflow", "run", "migrate", "--args", json.dumps({"goal": "Rename", "check": check}), "--format", "json")
    run = json.loads(dagflow_in(repo.root, released, *start).stdout)["runId"]
    model.other = migrating("good")
    model.calls.clear()

    assert dagflow("run", "retry", run).code == 4

    assert ("> it says bad" in model.calls[0].own, "> +bad = 1" in model.calls[0].own) == (True, True)
    assert (dagflow("run", "approve", run).code, (repo.root / "a.py").read_text()) == (0, "good = 1\n")


@pytest.fixture
def github(buggy, tmp_path):
    server = Server(tmp_path / "github")
    pull = GitHub(buggy, server)
    pull.scopes["checks"] = "write"
    yield pull
    server.close()


@pytest.fixture
def runner(github, tmp_path):
    return Runner(github, tmp_path)


@pytest.fixture
def released_job(released, github, runner):
    def run():
        folder, variables = runner.prepare("pull_request", {"action": "opened", "pull_request": github.pull})
        return Job(folder, dagflow_in(folder, released | variables, "action").returncode)

    return run


def test_an_uncertain_blocker_that_was_stored_as_passed_is_not_forgotten(released_job, runner, model):
    model.reviewer, model.verifier = findings(claim()), {"status": "uncertain", "reason": "It depends."}
    assert released_job().outcome == "passed"
    model.reviewer = findings()

    assert runner.pushed({"calc.py": f"# Statistics.\n{UNGUARDED}"}).outcome == "incomplete"


def by_severity(totals):
    return Counter((kind.status, kind.severity) for kind, number in totals.counts for _ in range(number))


def test_a_pull_request_keeps_its_gate_its_dismissals_and_its_ids(released_job, github, runner, buggy, model):
    review_the_guard(model)
    buggy.on_main({"data.json": '{"a": 1}\n'})
    github.push({"deploy.py": f"KEY = '{TOKEN}'\n", "data.json": '{"a": 1\n'})
    ids = {finding["path"]: finding["id"] for finding in released_job().report["verified"]}
    assert github.checks, "it was not the released code that ran"
    github.say(f"/dagflow dismiss {ids.pop('deploy.py')} It is revoked.")
    released_job()
    model.calls.clear()
    shown = totals_in(github.summaries[0]["body"])

    assert runner.told(f"/dagflow approve {github.gates['accept']}").outcome == "passed"
    assert github.conclusion == "success"
    assert model.calls == []
    recorded = totals_in(github.summaries[0]["body"])
    assert shown.spent_undated == round(recorded.spent_undated, 2) > 0
    assert by_severity(shown) == by_severity(recorded)
    assert by_severity(shown).total() == 3

    model.reviewer = findings()
    job = runner.pushed({"calc.py": f"# Statistics.\n{UNGUARDED}", "more.py": module("more")})
    assert {finding["path"]: finding["id"] for finding in job.report["verified"]} == ids
    assert len(github.inline) == 3


@pytest.fixture
def hub(tmp_path):
    server = Hub(tmp_path / "github")
    yield server
    server.close()


@pytest.fixture
def app(database_url, hub, tmp_path):
    deployment = Deployment(hub, tmp_path)
    yield deployment
    deployment.close()


def test_the_app_finishes_the_jobs_that_the_released_one_left(released, app, hub, buggy, model):
    review_the_guard(model)
    retrying, running, queued, due = pulls = [hub.open(buggy, f"acme/shop-{number}") for number in range(4)]
    verifier, go_on = model.verifier, threading.Event()
    model.verifier = lambda call: go_on.wait(60) and verifier(call)
    retrying.before = refuse
    old = app.serve(**released, DAGFLOW_JOBS="1", DAGFLOW_LOST_SECONDS="6000", DAGFLOW_SETTLE_SECONDS="600")
    hub.pushed(retrying, action="opened")
    assert until(lambda: old.outcomes) == ["failed"]
    hub.pushed(running, action="opened")
    until(lambda: model.calls_by("verifier"))
    hub.pushed(queued, action="opened")
    hub.pushed(due)
    until(lambda: old.get("/healthz").json()["unfinished"] == 4)
    old.stop()
    go_on.set()
    retrying.before = lambda request: None

    app.serve().wait_until_idle()

    for pull in pulls:
        assert pull.conclusion == "failure", pull.name
        assert len(pull.inline) == 1, pull.name
        assert len(pull.summaries) == 1, pull.name


def refuse(request):
    raise Refused(422)


def test_the_released_one_refuses_a_migrated_database(released, repo, dagflow):
    assert dagflow_in(repo.root, released, "run", "list").returncode == 0
    assert dagflow("run", "list").code == 0

    refused = dagflow_in(repo.root, released, "run", "list")

    assert refused.returncode == 2
    assert "Upgrade dagflow" in refused.stderr

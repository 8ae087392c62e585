"""Which commands are tried before an agent is paid, and that a trial holds up no work that could succeed."""

import asyncio
import json

import pytest

from bot.credentials import Masker
from bot.engine.runtime import Exit
from bot.git.repository import Git
from bot.git.tree import Tree
from bot.runs import readiness
from bot.sandbox.bubblewrap import Sandbox
from bot.sandbox.missing import what_is_missing
from tests.support import projects
from tests.support.model import KEY, confirm
from tests.support.nodes import EDITS, agent, step, writer
from tests.support.projects import FIX, editing
from tests.support.repos import claim, findings

CONFIG = ".dagflow/config.yml"
TWO_PARTS = {CONFIG: "check: 'false'\npaths: [{match: README.md, check: nope}]"}
REFUSED = "no model was asked"


@pytest.fixture
def started(monkeypatch):
    """The commands that were started in the sandbox."""
    lines, run = [], Sandbox.run

    def watched(self, worktree, arguments, directory):
        lines.append(" ".join(arguments))
        return run(self, worktree, arguments, directory)

    monkeypatch.setattr(Sandbox, "run", watched)
    return lines


def fix(dagflow):
    dagflow.review()
    return dagflow("fix").out


@pytest.mark.parametrize("check", ["sh -c 'grep -q or.1 calc.py || { sleep 20; nope; }'", "./absent.sh"])
def test_a_check_that_is_slow_or_that_an_edit_could_supply_stops_no_writer(project, dagflow, model, monkeypatch, check):
    monkeypatch.setattr(readiness, "CHECK_SECONDS", 0.3)
    project.on_main({CONFIG: json.dumps({"check": check})})

    assert REFUSED not in fix(dagflow)
    assert model.calls_by("other")


def test_a_check_is_started_on_the_unedited_code_once(project, dagflow, model, started):
    project.on_main({CONFIG: "check: grep -q 'or 1' calc.py"})
    model.other = lambda call: {"cause": "a", "plan": "b"} if "cause" in projects.fields(call) else editing(FIX)(call)

    assert "run approve" in dagflow("workflow", "run", "fix-until-check-passes").out
    assert len(started) == 2


def test_a_fix_needs_the_check_of_each_finding(project, dagflow):
    project.on_main({CONFIG: "check: 'true'"})
    (finding,) = dagflow.review().json["verified"]
    project.on_main(TWO_PARTS)

    for paths, is_refused in ((["calc.py"], False), (["calc.py", "README.md"], True)):
        inputs = json.dumps({"findings": [finding | {"path": path} for path in paths]})
        assert (REFUSED in dagflow("workflow", "run", "fix-findings", "--args", inputs).out) == is_refused


@pytest.mark.parametrize("has_proof", [True, False])
def test_a_fix_needs_the_test_command_only_for_a_proof(project, dagflow, model, has_proof):
    projects.find_prove_and_fix(model, projects.PROOF if has_proof else None)
    inputs = json.dumps({"findings": dagflow.review().json["verified"]})
    project.on_main({CONFIG: "test: nope {file}"})

    assert (REFUSED in dagflow("workflow", "run", "fix-findings", "--args", inputs).out) == has_proof


@pytest.mark.parametrize(
    ("write_set", "required", "is_refused"), [("**", [], False), ("README.md", [], True), ("calc.py", ["check"], True)]
)
def test_one_parts_check_stops_a_writer_only_if_it_is_sure_to_be_needed(project, run, write_set, required, is_refused):
    project.on_main(TWO_PARTS)

    ran = run(writer("edit", writeSet=[write_set]), permissions=EDITS, inputs={"check": None}, requiredInputs=required)

    assert (REFUSED in ran.out) == is_refused


@pytest.mark.parametrize(
    ("check", "tried"), [("nope", ["nope"]), ("@lint", ["echo a"]), ("echo {{inputs.word}}", ["echo b"])]
)
def test_a_writers_own_check_is_tried_if_it_is_complete(project, run, started, check, tried):
    permissions = EDITS | {"shell": {"mode": "allowlist", "commands": ["nope", "echo", "@lint"]}}
    inputs = {"lint": "echo a", "word": "b", "otherCheck": ""}

    ran = run(writer("edit", check=check), permissions=permissions, inputs=inputs)

    assert (REFUSED in ran.out, started) == (check == "nope", tried)


def test_in_a_review_only_the_writer_needs_the_check(project, run, model):
    model.other = {"answer": "Yes."}
    nodes = [step("discover"), agent("read", "discover"), writer("edit", "read", check="nope")]

    ran = run(*nodes, permissions=EDITS, inputs={"base": "main", "head": "feature", "check": "nope"})

    assert (ran.statuses["read"], ran.statuses["edit"], len(model.calls)) == ("completed", "failed", 1)


def test_a_workflow_that_does_not_edit_needs_no_check(project, run, model, started, monkeypatch):
    monkeypatch.setattr("bot.runs.prepared.is_a_script", lambda *_: False)  # As on a pull request.
    model.other = {"answer": "Yes."}

    assert run(agent("read"), inputs={"check": "nope"}).statuses == {"read": "completed"}
    assert started == []


def test_with_no_key_no_check_is_tried(project, run, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    assert REFUSED not in run(writer("edit", check="nope"), permissions=EDITS).out


def test_a_refusal_shows_no_key(project, run):
    project.on_main({CONFIG: f"paths: [{{match: calc.py, check: nope {KEY}}}]"})

    ran = run(writer("edit"), permissions=EDITS, inputs={"check": None})

    assert REFUSED in ran.out
    assert KEY not in json.dumps(ran.json["nodes"])


def test_a_review_tries_only_the_tests_of_the_changed_files_and_each_once(project, dagflow, model, started):
    project.on_main({CONFIG: "test: echo\npaths: [{match: README.md, test: nope}]"})
    project.commit({"more.py": "x = 1\n"})
    projects.find_prove_and_fix(model, None)

    assert (dagflow.review().json["notes"], len(started)) == ([], 1)


def test_an_audit_tries_no_test(project, dagflow, model, started):
    model.reviewer, model.verifier = findings(claim()), confirm
    dagflow("workflow", "run", "audit")

    assert model.calls_by("verifier")
    assert started == []


def test_reviewers_do_not_wait_for_a_trial_nor_does_a_review_without_findings(project, dagflow, model, monkeypatch):
    ended = []

    async def slow(*_):
        await asyncio.sleep(20)
        ended.append(True)
        return readiness.Trial()

    monkeypatch.setattr(readiness, "try_command", slow)
    model.reviewer = {"findings": []}

    assert (dagflow.review().code, ended) == (0, [])


def test_output_that_only_resembles_a_missing_thing(repo, tmp_path):
    def library(name, **more):
        return {f"{name}/package.json": json.dumps({"name": name, "main": "index.js"} | more)}

    uses = json.dumps({"dependencies": {"plain": "*", "built": "*"}})
    files = {"package.json": uses, "built/index.js": "", **library("plain"), **library("built", scripts={"build": "a"})}
    tree = Tree(Git(repo.root, tmp_path / "store"), repo.commit(files), Masker([]))
    repo.write({"node_modules/plain/a": "", "node_modules/built/a": ""})
    lacks = "sh: 1: nope: not found"

    for stdout, stderr in [
        (lacks, ""),
        ("", lacks + "\nIt goes on." * 8),
        ("", "Cannot find module 'plain'"),
        ("", "Cannot find module 'built'"),
    ]:
        assert what_is_missing(Exit(1, stdout, stderr), tree, repo.root) is None
    assert "nope" in what_is_missing(Exit(1, "", f"\x1b[31m{lacks}"), tree, repo.root)

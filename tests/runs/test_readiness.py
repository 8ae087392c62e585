"""No agent is paid for work whose check or test cannot run, and a check that merely fails stops nobody."""

import json
import os

import pytest

from bot.credentials import Masker
from bot.engine.runtime import Exit
from bot.git.repository import Git
from bot.git.tree import Tree
from bot.sandbox.missing import what_is_missing
from tests.support import projects
from tests.support.specs import tool

CONFIG = ".dagflow/config.yml"
NEEDS_A_PACKAGE = {"requirements.txt": "left-pad>=1\n", "conftest.py": "import left_pad\n"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({CONFIG: "check: nosuchtool"}, "cannot run 'nosuchtool': it is not on PATH"),
        ({CONFIG: "check: .venv/bin/pytest"}, "cannot run '.venv/bin/pytest'"),
        ({CONFIG: "check: sh ci.sh", "ci.sh": "nosuchtool"}, "the program 'nosuchtool' is not installed"),
        (NEEDS_A_PACKAGE, "the Python module 'left_pad' is not installed"),
    ],
)
def test_no_writer_is_paid_if_the_check_cannot_run(project, dagflow, model, files, cause):
    project.on_main({CONFIG: f"check: {projects.PYTEST}", **files})
    dagflow.review()
    paid = len(model.calls)

    ran = dagflow("fix")

    assert cause in ran.out
    assert ran.code != 0
    assert len(model.calls) == paid


@pytest.mark.parametrize(("profile", "args"), [("task", {"goal": "Guard it."}), ("fix-until-check-passes", {})])
def test_nor_is_an_agent_that_prepares_its_work(project, dagflow, model, profile, args):
    project.on_main(NEEDS_A_PACKAGE)

    ran = dagflow("workflow", "run", profile, "--args", json.dumps(args))

    assert "'left_pad' is not installed" in ran.out
    assert model.calls == []


def test_a_check_of_another_part_of_the_tree_stops_no_fix(project, dagflow):
    project.on_main({CONFIG: "check: 'true'\npaths: [{match: README.md, check: nosuchtool}]"})
    dagflow.review()

    assert "run approve" in dagflow("fix").out


def test_verifiers_write_no_test_that_cannot_run(project, dagflow, model):
    project.on_main(NEEDS_A_PACKAGE)

    report = dagflow.review().json

    assert len(report["verified"]) == 1
    assert any("'left_pad' is not installed" in note for note in report["notes"])
    assert not any("test" in call.schema["properties"] for call in model.calls if call.schema)


GO = {
    "go.mod": "module shop\ngo 1.22\nrequire example.com/lib v1.0.0\n",
    "go.sum": f"example.com/lib v1.0.0 h1:{'A' * 43}=\nexample.com/lib v1.0.0/go.mod h1:{'A' * 43}=\n",
    "shop.go": 'package shop\nimport _ "example.com/lib"\n',
}
CARGO = {"Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nno-such-crate = "1"\n', "src/lib.rs": ""}
NODE = {"package.json": '{"scripts": {"test": "no-such-runner"}}'}


@pytest.mark.parametrize(
    ("test", "files", "cause"),
    [
        ("go test ./...", GO, "go mod download"),
        ("go test ./...", {**GO, "go.mod": "module shop\ngo 1.99.0\n"}, "newer Go"),
        ("cargo test", CARGO, "cargo fetch"),
        ("npm test", NODE, "'no-such-runner' is not installed"),
        ("pnpm test", NODE, "'no-such-runner' is not installed"),
        ("npx no-such-runner", NODE, "'no-such-runner' is not installed"),
    ],
)
def test_real_tools_are_understood(project, dagflow, monkeypatch, tmp_path, test, files, cause):
    programs = [tool("go/bin").resolve(), tool("node/node_modules/.bin").resolve(), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, programs)))
    (tmp_path / "modules/cache/download").mkdir(parents=True)
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "modules"))
    project.on_main({CONFIG: f"test: {test}", **files})

    assert cause in " ".join(dagflow.review().json["notes"])


def test_a_slow_go_check_does_not_hide_a_missing_module(project, dagflow, model, monkeypatch, tmp_path):
    monkeypatch.setattr("bot.runs.readiness.CHECK_SECONDS", 0)
    monkeypatch.setenv("PATH", f"{tool('go/bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "modules/cache/download").mkdir(parents=True)
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "modules"))
    project.on_main({CONFIG: "check: go test ./...", **GO})

    assert "go mod download" in dagflow("workflow", "run", "task", "--args", '{"goal": "Guard it."}').out
    assert model.calls == []


def test_only_what_the_project_declares_and_lacks_is_missing(repo, tmp_path):
    library = {"name": "@shop/lib", "main": "./dist/index.js", "scripts": {"build": "tsc"}}
    files = {
        "pyproject.toml": 'dependencies = ["PyYAML>=6", "calc"]',
        "src/shop/__init__.py": "",
        "api/package.json": "\ufeff" + json.dumps({"dependencies": dict.fromkeys(["left", "right", "@shop/lib"], "*")}),
        "lib/package.json": json.dumps(library),
        "broken/package.json": "[",
        ".gitignore": "\ufeff_version.py\r\n*.so\r\n",
        "tests/data/server.key": "",
        ".env": "",
    }
    tree = Tree(Git(repo.root, tmp_path / "store"), repo.commit(files), Masker([]))
    repo.write({"node_modules/right/index.js": "", "api/node_modules/@shop/lib/package.json": ""})
    repo.write(dict.fromkeys(["src/shop/_version.py", "src/shop/fast.abi3.so", "src/shop/deleted.py"], ""))
    expected = {
        "ModuleNotFoundError: No module named 'shop._version'": "git ignores 'src/shop/_version.py'",
        "ModuleNotFoundError: No module named 'shop.fast'": "git ignores 'src/shop/fast.abi3.so'",
        "ModuleNotFoundError: No module named 'shop.deleted'": None,
        f"ModuleNotFoundError: No module named 'shop.{'x' * 300}'": None,
        'ValueError: keyfile "/p/tests/data/server.key" does not exist': "'tests/data/server.key' is left out",
        "open data/server.key: no such file or directory": "'tests/data/server.key' is left out",
        "FAILED test_reads[server.key]\nopen other.key: no such file or directory": None,
        "warning: .env does not exist\n1 failed": None,
        "E   ModuleNotFoundError: No module named 'yaml'": "'yaml' is not installed",
        "E   ModuleNotFoundError: No module named 'shop'": "PYTHONPATH",
        "E   ModuleNotFoundError: No module named 'yalm'": None,
        "E   ModuleNotFoundError: No module named 'calc'": None,
        "Error: Cannot find module 'left/inner'": "'left' is not installed",
        "Error: Cannot find module 'lfet'": None,
        "Error: Cannot find module './left'": None,
        "Error: Cannot find module 'right/slip'": None,
        'Failed to resolve entry for package "@shop/lib".': "not built",
        "Cannot find module '/p/api/node_modules/@shop/lib/dist/index.js'": "not built",
        "Cannot find module '@shop/lib/slip'": None,
        "make: pytest: No such file or directory\nmake: *** [Makefile:2: test] Error 127": "'pytest'",
        "sh: 1: ./generate.sh: not found": None,
        "sh: 1: xdg-open: not found\n1 failed, 3 passed": None,
        "a.go:3:8: no required module provides package example.com/slip": None,
    }

    for printed, cause in expected.items():
        found = what_is_missing(Exit(1, "", printed), tree, repo.root)
        assert cause in found if cause else found is None, printed
        assert what_is_missing(Exit(0, "", printed), tree, repo.root) is None

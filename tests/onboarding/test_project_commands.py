"""`init` proposes `test` and `check` for the project that it sees, and `doctor` tries them."""

import json

import pytest
import yaml

from bot.config.areas import command_for
from bot.config.reading import read_config
from tests.support import projects
from tests.support.model import KEY

CONFIG = ".dagflow/config.yml"
PYTHON = {"pyproject.toml": "[project]\n[project.optional-dependencies]\ntest = []", "tests/test_calc.py": ""}
PYTEST_ONE = "python -m pytest -q {file}"
GO = {"go.mod": "", "a.go": ""}


def package(script=None, **fields):
    return json.dumps({"scripts": {"test": script} if script else {}, **fields})


def proposed(repo, path):
    config = read_config(repo.root / CONFIG, None)
    return tuple(str(command_for(config, key, path)).replace("`", "") for key in ("test", "check"))


@pytest.mark.parametrize(
    ("files", "test", "check", "install"),
    [
        (PYTHON, "pytest -q {file}", "pytest -q", "pip install -e '.[test]' pytest"),
        ({**PYTHON, "uv.lock": ""}, "pytest -q {file}", "pytest -q", "uv sync"),
        ({"test_calc.py": ""}, "python -m pytest -q {file}", "python -m pytest -q", "pip install pytest"),
        (
            {"tests/test_calc.py": "import unittest"},
            "python -m unittest {file}",
            "python -m unittest discover -s tests",
            "python -m venv",
        ),
        (
            {"maint/test_tool.py": "", "a/__init__.py": "", "a/b_test.py": "import unittest", "a/c_test.py": ""},
            "python -m unittest {file}",
            "python -m unittest discover -p '*_test.py'",
            "python -m venv",
        ),
        ({"test_a.py": "from unittest import mock\ndef test_a(): ..."}, PYTEST_ONE, "python -m pytest -q", "pytest"),
        (
            {"test_a.py": "import unittest", "requirements.txt": "pytest\r\n".encode("utf-16")},
            PYTEST_ONE,
            "python -m pytest -q",
            "pip install -r requirements.txt pytest",
        ),
        (
            {**PYTHON, "pyproject.toml": "\ufeff[ project ] # ours\r\noptional-dependencies = {'dev' = []}\r\n"},
            "pytest -q {file}",
            "pytest -q",
            "pip install -e '.[dev]' pytest",
        ),
        ({**PYTHON, "poetry.lock": ""}, "pytest -q {file}", "pytest -q", "poetry install"),
        ({"manage.py": "", "shop/tests.py": ""}, "None", "python manage.py test", "python -m venv"),
        ({"package.json": package("jest"), "package-lock.json": ""}, "npx jest {file}", "npm test", "npm ci"),
        ({"package.json": package("jest -c a.js")}, "npm test -- {file}", "npm test", "npm install"),
        ({"package.json": package("tsc && jest"), "yarn.lock": ""}, "yarn jest {file}", "yarn test", "yarn install"),
        ({"package.json": "\ufeff" + package("node --test")}, "node --test {file}", "npm test", "npm install"),
        ({"package.json": package("node --test"), "yarn.lock": ""}, "yarn node --test {file}", "yarn test", "yarn"),
        ({"package.json": package("mocha")}, "None", "npm test", "npm install"),
        (
            {"package.json": package(devDependencies={"vitest": "4"}, packageManager="pnpm@10.0.0")},
            "pnpm exec vitest run {file}",
            "pnpm exec vitest run",
            "corepack enable && pnpm install",
        ),
        (GO, "go test ./...", "go test ./...", "go mod download"),
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "cargo test", "cargo test --workspace", "cargo fetch"),
    ],
)
def test_init_proposes_the_commands_and_the_steps_that_install_for_them(repo, dagflow, files, test, check, install):
    repo.write(files)

    printed = dagflow("init").out

    assert proposed(repo, "a/b") == (test, check)
    steps = yaml.safe_load("\n".join(line for line in printed.split("\n") if line.startswith(" " * 6)))
    assert "default_branch" in steps[0]["with"]["ref"]
    assert install in steps[-1]["run"]
    assert ("There is no 'test' for" in printed) is (test == "None")


def test_init_does_not_ask_uv_for_extras_that_conflict(repo, dagflow):
    repo.write({**PYTHON, "uv.lock": "", "pyproject.toml": "[tool.uv]\nconflicts = []"})

    assert "uv sync --frozen\n" in dagflow("init").out


def test_one_step_installs_for_many_modules(repo, dagflow):
    repo.write({**GO, "b/go.mod": "", "b/b_test.go": "", "untested/go.mod": "", "untested/a.go": ""})

    assert 'run: for folder in . b; do (cd "$folder" && go mod download); done\n' in dagflow("init").out


def test_doctor_finds_no_fault_in_the_patterns_for_two_languages(repo, dagflow, doctor, no_sandbox):
    repo.write({**GO, "b.go": "", "package.json": package("jest"), "web/a.ts": ""})

    dagflow("init")

    assert [proposed(repo, path)[1] for path in ("a.go", "web/a.ts", "new.vue")] == ["go test ./...", *["npm test"] * 2]
    assert doctor()["config"].startswith("ok")


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml", "Cargo.toml"])
def test_init_names_a_manifest_that_it_cannot_parse(repo, dagflow, name):
    repo.write({name: "{,}", "test_a.py": ""})

    assert f"Cannot parse {name}, so" in dagflow("init").out


def test_init_reads_no_manifest_through_a_link(repo, dagflow, tmp_path):
    (tmp_path / "elsewhere.json").write_text(package("jest"))
    (repo.root / "package.json").symlink_to(tmp_path / "elsewhere.json")

    assert "Found no Python, Node, Go or Cargo tests" in dagflow("init").out


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": "[", "pyproject.toml": b"\xff"},
        {"package.json": package('echo "Error: no test specified" && exit 1')},
        {f"{folder}/{name}": "" for folder in ("examples/a", "tests/data", "a: [b") for name in GO},
    ],
)
def test_init_proposes_nothing_where_it_sees_no_tests(repo, dagflow, files):
    repo.write(files)

    printed = dagflow("init").out

    assert "actions/checkout" not in printed
    assert "set 'test' and 'check' in the config" in printed
    assert proposed(repo, "calc.py") == ("None", "None")


def test_init_gives_each_part_of_a_monorepo_its_commands(repo, dagflow):
    web = {"package.json": package("turbo test"), "pnpm-lock.yaml": "", "apps/web/package.json": package("vitest")}
    repo.write({**PYTHON, **web, "apps/web/a.ts": "", **{f"agent/{name}": "" for name in GO}})

    printed = dagflow("init").out

    assert proposed(repo, "calc.py") == ("pytest -q {file}", "pytest -q")
    assert proposed(repo, "apps/web/a.ts") == ("pnpm exec vitest run {file} in apps/web", "pnpm test in apps/web")
    assert proposed(repo, "agent/a.go") == ("go test ./... in agent", "go test ./... in agent")
    assert proposed(repo, "scripts/a.ts")[1] == "pnpm test"
    assert printed.count("pnpm install") == 1


@pytest.mark.parametrize(("config", "is_proposed"), [("blockOn: low\n", True), ("check: make\n", False)])
def test_init_leaves_a_config_as_it_is(repo, dagflow, config, is_proposed):
    repo.write({**GO, CONFIG: config})

    assert ("check: go test ./..." in dagflow("init").out) is is_proposed
    assert (repo.root / CONFIG).read_text() == config


@pytest.fixture
def doctor(dagflow, model):
    def tried():
        checks = dagflow("doctor", "--format", "json").json["checks"]
        return {each["name"]: f"{each['status']}: {each['detail']}" for each in checks}

    return tried


def test_doctor_runs_a_test_and_the_check_and_writes_nothing(project, doctor, home):
    before, checks = project.contents(), doctor()

    assert checks["test"].startswith("ok")
    assert "tests/test_calc.py passes" in checks["test"]
    assert checks["check"].startswith("ok")
    assert project.contents() == before
    assert not home.exists()


@pytest.mark.parametrize(
    ("config", "key", "status", "detail"),
    [
        ("check: nosuchtool", "check", "failed", "not on PATH"),
        ("test: nosuchtool {file}", "test", "failed", "not on PATH"),
        ("check: ./nosuchscript", "check", "failed", "nosuchscript"),
        ("paths: [{match: tests, check: nosuchtool, directory: tests}]", "check", "failed", "in `tests`"),
        ("check: 'false'", "check", "warning", "and fails"),
        ("test: 'true'", "test", "warning", "is in no report"),
    ],
)
def test_doctor_says_what_is_wrong_with_a_command(project, doctor, config, key, status, detail):
    project.write({CONFIG: config})

    found = doctor()[key]

    assert found.startswith(status)
    assert detail in found


def test_doctor_tries_a_test_from_the_usual_folder_and_is_not_content_if_it_fails(project, doctor):
    failing = "def test_it():\n    assert 1 == 2\n"
    files = {"tests/test_calc.py": failing, "tests/test_more.py": failing, "tests/test_most.py": failing}
    project.commit({**files, "scripts/test_a.py": "def test_it(): ...\n"})

    assert doctor()["test"].startswith("warning")


def test_doctor_names_a_package_that_the_tests_need(project, doctor):
    declared = '[project]\ndependencies = ["left_pad (>=1)"]'
    project.commit({"pyproject.toml": declared, "tests/test_calc.py": "import left_pad"})

    assert all("'left_pad' is not installed" in found for found in map(doctor().get, ("test", "check")))


def test_doctor_stops_a_slow_check(project, doctor, monkeypatch):
    monkeypatch.setattr("bot.onboarding.command_checks.CHECK_SECONDS", 0.2)
    project.write({CONFIG: "check: sleep 600"})

    assert doctor()["check"].endswith("so it is not known to pass.")

    project.commit({"tests/server.key": "Not a key.\n"})

    assert doctor()["check"].startswith("warning")
    assert "Tests that read 'tests/server.key' will fail" in doctor()["check"]


def test_doctor_tries_no_command_before_the_first_commit(repo, doctor):
    repo.git("checkout", "--orphan", "new")
    repo.write({CONFIG: "check: make"})

    assert doctor()["check"] == "skipped: There is no commit to try it on."


def test_doctor_reports_a_damaged_repository_among_its_checks(project, doctor):
    blob = project.git("rev-parse", "HEAD:tests/test_calc.py").strip()
    (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    project.write({"tests/test_calc.py": None, "other.py": "x = 1\n"})

    assert doctor()["commands"].startswith("failed")


def test_doctor_hides_the_key_in_what_a_command_prints(project, doctor):
    project.commit({CONFIG: "check: sh fail.sh", "fail.sh": f"echo {KEY}; exit 1"})

    found = doctor()["check"]

    assert "It printed" in found
    assert KEY not in found


def test_doctor_runs_a_branchs_command_only_in_the_sandbox(project, doctor, tmp_path, request):
    project.commit({CONFIG: f"check: touch {tmp_path}/ran\ntest: {projects.PYTEST}"})
    doctor()
    request.getfixturevalue("no_sandbox")

    assert doctor()["check"].startswith("warning")
    assert not (tmp_path / "ran").exists()


def test_with_no_sandbox_doctor_still_looks_for_the_program(repo, doctor, no_sandbox):
    repo.write({CONFIG: "check: nosuchtool"})

    assert doctor()["check"].startswith("failed")

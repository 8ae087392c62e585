"""Anyone may have written the repository in which `init` and `doctor` run."""

import json

import pytest

from bot.git.tree import MAX_FILE_BYTES
from bot.spec.document import MAX_BYTES
from tests.support import projects
from tests.support.model import KEY

CONFIG, WORKFLOW = ".dagflow/config.yml", ".github/workflows/dagflow.yml"
GO = {"go.mod": "", "a.go": ""}
JEST = {"scripts": {"test": "jest"}}


@pytest.mark.parametrize(
    ("files", "printed", "not_printed"),
    [
        ({"a; b/test_a.py": "import unittest"}, "check: python -m unittest\n", "a; b"),
        ({"package.json": json.dumps(JEST | {"packageManager": "curl x"})}, "check: npm test", "curl"),
        ({"package.json": json.dumps(JEST) + " " * MAX_FILE_BYTES}, "Found no Python", "jest"),
        (dict.fromkeys(["package.json", "packages/a/package.json"], json.dumps(JEST)), "npx jest", "paths:"),
        ({**GO, CONFIG: "blockOn: ["}, f"add to {CONFIG}", f"Wrote {CONFIG}"),
        ({**GO, WORKFLOW: "- uses: actions/checkout@v7"}, "go test", "put these steps"),
        (GO, "persist-credentials: false", "Found no"),
        ({".cursorignore": "a\x07b\n"}, "it has a control character", "Taken over"),
        ({".cursorignore": "dist/\n" + " " * MAX_BYTES}, "it is too large", "Taken over"),
        ({".coderabbit.yaml": 'path_filters: ["!\\e[2J/"]'}, "Not taken", "\x1b"),
    ],
)
def test_what_init_takes_from_the_files(repo, dagflow, files, printed, not_printed):
    repo.write(files)

    ran = dagflow("init")

    assert (ran.code, printed in ran.out, not_printed in ran.out) == (0, True, False)


def test_init_reads_no_other_tools_file_through_a_link_out(repo, dagflow, tmp_path):
    (tmp_path / "private").write_text("a line\n")
    (repo.root / ".cursorignore").symlink_to(tmp_path / "private")

    assert "a line" not in dagflow("init").out + (repo.root / CONFIG).read_text()


def test_doctor_prints_neither_a_control_character_nor_the_key_from_the_config(repo, dagflow, model, no_sandbox):
    repo.write({CONFIG: f'check: echo {KEY}\nignore: ["a\\e[2J"]'})

    printed = dagflow("doctor").out

    assert "which matches no file" in printed
    assert "\x1b" not in printed
    assert "check: `echo " in printed
    assert KEY not in printed


def test_doctor_stops_a_slow_test(project, dagflow, model, monkeypatch):
    monkeypatch.setattr("bot.onboarding.command_checks.CHECK_SECONDS", 0.2)
    project.commit({CONFIG: f"test: {projects.PYTEST}", "tests/test_calc.py": "import time\ntime.sleep(20)\n"})

    assert "It was stopped" in dagflow("doctor").out

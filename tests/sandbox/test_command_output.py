"""What a command is given of the user's files, and what agents are shown of its output."""

import pytest

from tests.support.nodes import EDITS, agent, command, python, writer
from tests.support.projects import editing, write


def env(word):
    """No pattern knows this value, so only its file shows it to be secret."""
    return f"# Ours\nWAREHOUSE=plum-{word}-otter\n"


@pytest.mark.parametrize("place", ["in place", "sandbox"])
def test_no_agent_sees_a_credentials_file_that_a_command_prints(run, repo, model, place, request):
    for word in ("first", "second", "third"):
        repo.commit(
            {
                ".env": env(word),
                "secrets.yml": f"warehouse: plum-{word}-42\n",
                "notes.txt": f"the {word} note\n",
                ".gitignore": "local.env\n",
            }
        )
    repo.write({"local.env": env("ignored")})
    lines = ["git diff main", "git log -p --color", "git show HEAD~2:.env", "git grep -h WAREHOUSE HEAD"]
    if place == "in place":
        lines += ["git blame .env", "cat local.env", "grep -rn WAREHOUSE . --exclude-dir=.git"]
    else:
        request.getfixturevalue("sandbox")
    commands = [command(f"c{number}", line) for number, line in enumerate(lines)]
    reader = (agent if place == "in place" else writer)("read", *(each["id"] for each in commands))
    model.other = {"answer": "Read."} if place == "in place" else editing()

    shell = {"shell": {"mode": "allowlist", "commands": lines}}

    ran = run(*commands, reader, permissions=shell if place == "in place" else EDITS | shell)

    assert ran.code == 0, ran.out + ran.err
    assert "plum-" not in model.everything_sent + ran.out
    assert "the second note" in model.everything_sent


def test_a_command_gets_a_large_uncommitted_file_and_not_its_placeholder(run, repo, model, sandbox):
    repo.write({"fixture.bin": b"\0" * 200_000})
    model.other = editing(write("a.py"))
    measure = python("size", "import os; print(os.path.getsize('fixture.bin'))", "edit")

    assert run(writer("edit"), measure, permissions=EDITS).json["output"]["stdout"] == "200000\n"

"""What a repository's code can and cannot do in the real sandbox."""

import json
import os
import signal
import socket
import uuid
from pathlib import Path

import psutil
import pytest

from tests.support.command import until
from tests.support.model import KEY
from tests.support.nodes import SHELL, command, python, step

pytestmark = pytest.mark.usefixtures("sandbox", "model")


@pytest.fixture
def inside(run, home):
    """Runs code as a step of a review, and gives its node."""

    def execute(code):
        node = run(step("discover"), python("code", code), permissions=SHELL).json["nodes"]["code"]
        assert list((home / "worktrees").glob("*")) == []
        return node

    return execute


def alive(mark):
    return [each.pid for each in psutil.process_iter(["cmdline"]) if mark in " ".join(each.info["cmdline"] or [])]


def test_it_sees_the_files_under_review_and_what_it_writes_is_thrown_away(inside, repo):
    repo.write({"new.txt": "uncommitted"})
    before = repo.contents()

    node = inside("print(open('new.txt').read()); open('calc.py', 'w'); open('/tmp/x', 'w')")

    assert (node["output"]["stdout"], repo.contents()) == ("uncommitted\n", before)


def test_it_has_no_network(inside):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)

        node = inside(f"import socket; socket.create_connection({server.getsockname()!r}, 2)")

        assert "ConnectionRefusedError" in node["output"]["stderr"]
        with pytest.raises(BlockingIOError):
            server.accept()


def test_it_finds_no_secret_in_its_environment_or_on_its_disk(inside, repo, home, tmp_path, monkeypatch):
    monkeypatch.setenv("INNOCENT", "private")
    repo.commit({".env": "A=private", ".gitignore": "ignored\n", "ignored": "private"})
    (tmp_path / "beside").write_text("private")
    paths = [
        ".env",
        "ignored",
        ".git",
        str(tmp_path / "beside"),
        str(home),
        "/etc/shadow",
        str(Path.home() / ".bashrc"),
    ]
    code = f"""import glob, os
print([path for path in {paths!r} if os.path.exists(path)])
environments = [open(path, 'rb').read() for path in glob.glob('/proc/*/environ')]
print([text for text in environments if b'private' in text or b'{KEY[:9]}' in text])"""

    assert inside(code)["output"]["stdout"] == "[]\n[]\n"


@pytest.mark.parametrize("path", ["/usr/x", "/x", "/etc/x", "/dev/x", "{prefix}/x"])
def test_it_cannot_write_elsewhere(inside, path):
    assert "Read-only" in inside(f"import sys; open({path!r}.format(prefix=sys.prefix), 'w')")["output"]["stderr"]


def test_git_can_read_history_and_change_nothing(run, buggy):
    before = buggy.contents()
    shell = {"shell": {"mode": "allowlist", "commands": ["git diff", "git branch"]}}
    nodes = [command("diff", "git diff --name-only main...HEAD"), command("branch", "git branch x", "diff")]

    ran = run(step("discover"), *nodes, permissions=shell)

    assert (ran.json["nodes"]["diff"]["output"]["stdout"], ran.statuses["branch"]) == ("calc.py\n", "failed")
    assert buggy.contents() == before


def test_no_filter_of_the_repository_runs(inside, repo, tmp_path):
    repo.commit({".gitattributes": "*.py filter=x\n"})
    repo.git("config", "filter.x.smudge", f"touch {tmp_path}/ran")

    assert inside("pass")["status"] == "completed"
    assert not (tmp_path / "ran").exists()


def test_the_operator_can_show_it_a_folder_and_the_config_can_set_a_variable(inside, repo, tmp_path, monkeypatch):
    repo.on_main({".dagflow/config.yml": "sandbox: {env: {MODE: 1}}", ".gitignore": "node_modules\n"})
    repo.write({"node_modules/a": "own", "../libraries/b": "shared"})
    monkeypatch.setenv("DAGFLOW_SANDBOX_PATHS", str(tmp_path / "libraries"))

    node = inside("import os; print(open('node_modules/a').read(), open('../libraries/b').read(), os.environ['MODE'])")

    assert node["output"]["stdout"] == "own shared 1\n"


@pytest.mark.parametrize(
    ("code", "limits", "cause"),
    [
        ("time.sleep(99)", {"timeoutSeconds": 0.5}, "took over 0.5 s"),
        ("while True: print('x' * 9999)", {}, "printed more than 2 MB"),
        ("held = b'x' * 200_000_000; time.sleep(99)", {"memoryMb": 64}, "64 MB of memory"),
        (
            "[os.posix_spawnp('sleep', [sys.argv[-1], '99'], {}) for _ in range(600)]; time.sleep(99)",
            {},
            "512 processes",
        ),
        ("os.fork() or (os.setsid(), time.sleep(99)); os.mkdir('locked', 0)", {}, None),
    ],
    ids=["hangs", "floods", "swells", "forks", "leaves a daemon"],
)
def test_whatever_it_does_it_is_ended_whole_and_reported(run, repo, home, code, limits, cause):
    repo.on_main({".dagflow/config.yml": json.dumps({"sandbox": limits})})
    mark = uuid.uuid4().hex

    ran = run(step("discover"), python("code", f"import os, sys, time\n{code}", arguments=mark), permissions=SHELL)

    assert cause in ran.json["nodes"]["code"]["reason"] if cause else ran.statuses["code"] == "completed"
    until(lambda: not alive(mark), 10)
    assert list((home / "worktrees").iterdir()) == []


def test_a_kill_ends_it_too_and_the_next_run_clears_its_worktree(dagflow, workflow, inside, home):
    mark = uuid.uuid4().hex
    slow = workflow(step("discover"), python("code", "import time; time.sleep(99)", arguments=mark), permissions=SHELL)
    process = dagflow.spawn("workflow", "run", slow)
    until(lambda: len(alive(mark)) >= 3)

    os.kill(process.pid, signal.SIGKILL)
    process.communicate()

    until(lambda: not alive(mark), 10)
    assert inside("pass")["status"] == "completed"

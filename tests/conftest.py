import gc
import json
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from bot.sandbox.bubblewrap import why_no_sandbox
from tests.support import projects
from tests.support.command import Dagflow
from tests.support.model import KEY, Model
from tests.support.nodes import document
from tests.support.repos import CALC, UNGUARDED, Repo

pytest_plugins = ["tests.support.pull_requests"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell's background jobs ignore Ctrl-C, and so would the processes to which tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000)  # Looking for garbage as often as Python does takes a tenth of the tests' time.


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, because some tests mostly wait for a server."""
    return len(os.sched_getaffinity(0)) + 1


@pytest.fixture(autouse=True, scope="module")
def _frozen_heap():
    """Keeps the garbage collector from walking the loaded libraries and GitHub's specs again in every test."""
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Cuts every test off from the machine's own keys, endpoints and settings."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "DAGFLOW_", "GIT_", "GITHUB_")):
            monkeypatch.delenv(name)
    environment = {
        "DAGFLOW_HOME": tmp_path / "home",
        "XDG_CONFIG_HOME": tmp_path / "config",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
        "GIT_CONFIG_GLOBAL": tmp_path / "gitconfig",
        "GIT_CONFIG_NOSYSTEM": "1",
        "no_proxy": ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])),
        "GIT_CEILING_DIRECTORIES": tmp_path,
        **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path / "home"


@pytest.fixture
def model(monkeypatch):
    stand_in = Model()
    monkeypatch.setenv("ANTHROPIC_BASE_URL", stand_in.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    yield stand_in
    stand_in.close()
    assert not stand_in.faults


@pytest.fixture
def repo(tmp_path):
    """On a branch that has no change yet."""
    repository = Repo.create(tmp_path / "repo")
    repository.commit({"calc.py": CALC}, "Start")
    repository.git("switch", "--quiet", "--create", "feature")
    return repository


@pytest.fixture
def buggy(repo):
    repo.commit({"calc.py": UNGUARDED}, "Simplify mean")
    return repo


@pytest.fixture
def dagflow(repo):
    return Dagflow(repo.root)


@pytest.fixture
def workflow(tmp_path):
    """Writes a workflow of these nodes, and gives its path."""

    def write(*nodes, **header):
        path = tmp_path / "workflow.json"
        path.write_text(json.dumps(document(*nodes, **header), indent=1))
        return path

    return write


@pytest.fixture
def run(dagflow, workflow):
    """Runs a workflow of these nodes."""
    return lambda *nodes, args=None, **header: dagflow(
        "workflow", "run", workflow(*nodes, **header), "--format", "json", "--args", json.dumps(args or {})
    )


@pytest.fixture
def saved(repo):
    """Saves a workflow of these nodes in the repository's working tree."""
    return lambda name, *nodes, **header: repo.write(
        {f".dagflow/workflows/{name}.json": json.dumps(document(*nodes, **header))}
    )


@pytest.fixture
def sandbox():
    if why := why_no_sandbox():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


@pytest.fixture
def project(buggy, model, sandbox):
    """A pytest project whose change has a bug, with a model that finds it, reproduces it and fixes it."""
    buggy.on_main(projects.FILES)
    projects.find_prove_and_fix(model)
    return buggy


@pytest.fixture
def no_sandbox(tmp_path, monkeypatch):
    """As in a container that withholds namespaces. Gives the program that stands in the way."""
    (program := tmp_path / "bin/bwrap").parent.mkdir()
    program.write_text("#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    return program

"""A few histories in each run of the tests. `make stress` runs a thousand."""

import os

import pytest

from tests.stress.history import CONFIG, History
from tests.support.github import GitHub, Server
from tests.support.runner import Runner


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("HISTORIES", "12").split("-"))))
def test_no_promise_is_broken(seed, repo, model, tmp_path, record_property):
    repo.on_main({".dagflow/config.yml": CONFIG})
    server = Server(tmp_path / "github")
    github = GitHub(repo, server)
    history = History(seed, github, model, Runner(github, tmp_path))
    try:
        history.live()
    finally:
        server.close()
        for name, times in history.tally.items():
            record_property(name, times)
    assert server.faults == []

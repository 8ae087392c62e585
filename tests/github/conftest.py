import pytest

from tests.support import specs
from tests.support.github import GitHub
from tests.support.model import confirm
from tests.support.repos import claim, findings
from tests.support.runner import Runner


@pytest.fixture
def github(buggy, tmp_path):
    """An open pull request that removes a guard. Every request to it is held to GitHub's specs, if they are here."""
    stand_in = GitHub(buggy, tmp_path / "github")
    yield stand_in
    stand_in.close()
    assert not stand_in.faults
    if (specs.TOOLS / "rest.json").exists():
        distinct = {(str(request), request.status, str(request.body)[:200]): request for request in stand_in.requests}
        assert [fault for request in distinct.values() for fault in specs.request_faults(request)] == []


@pytest.fixture
def runner(github, model, tmp_path):
    """With a reviewer that reports the missing guard, and a verifier that agrees while the guard is missing."""
    model.reviewer = lambda call: (
        findings(claim()) if "-5|     if not values" in call.own and "or 1" not in call.own else findings()
    )
    model.verifier = lambda call: confirm(call) | ({"status": "refuted"} if "or 1" in call.own else {})
    (tmp_path / "runners").mkdir()
    jobs = Runner(github, tmp_path / "runners")
    yield jobs
    if (specs.TOOLS / "webhooks.json").exists():
        assert [fault for event in jobs.events if "action" in event[1] for fault in specs.event_faults(*event)] == []


@pytest.fixture
def blocked(runner, model):
    """After a first round, and the id of its finding."""
    name = runner.pushed(action="opened").report["verified"][0]["id"]
    model.calls.clear()
    return name


@pytest.fixture
def configure(github, buggy):
    def on_main(text, path=".dagflow/config.yml"):
        buggy.on_main({path: text})
        github.push()

    return on_main

"""The three ways to have a branch reviewed, behind one interface: the command, the Action and the App."""

import re
from contextlib import contextmanager

from tests.support.app import Deployment
from tests.support.command import Dagflow
from tests.support.github import GitHub, Server
from tests.support.github_app import Hub, event
from tests.support.runner import Runner

WAYS_IN = ("command", "action", "app")


class _Command:
    def __init__(self, repo):
        self._dagflow = Dagflow(repo.root)

    def review(self, base="main"):
        """Reviews what is committed now, and gives the outcome."""
        self._ran = self._dagflow.review("--base", base)
        return self._ran.json["outcome"]

    def dismiss(self, name):
        assert self._dagflow("dismiss", name, "It is meant.").code == 0

    @property
    def open_ids(self):
        return [finding["id"] for finding in self._ran.json["verified"] + self._ran.json["uncertain"]]


class _PullRequest:
    def review(self, base="main"):
        """Pushes what is committed now, changes the base branch if need be, and gives the outcome."""
        github = self.github
        github.repo.git("push", "--quiet", "--force", github.bare.root, base)
        github.push()
        was, github.pull["base"]["ref"] = github.pull["base"]["ref"], base
        self._deliver(*(("synchronize", {}) if was == base else ("edited", {"base": self._base_was(was)})))
        outcome = re.search(r"^## dagflow: \W+ (\w+)", github.summary, re.MULTILINE)[1].lower()
        assert (github.conclusion == "success") == (outcome == "passed"), github.summary
        return outcome

    def _base_was(self, branch):
        return {"ref": {"from": branch}, "sha": {"from": self.github.repo.git("rev-parse", branch)}}

    @property
    def open_ids(self):
        return re.findall(r" · `([0-9a-f]{8})`", self.github.summary.partition("<details>")[0])


class _Action(_PullRequest):
    def __init__(self, github, folder):
        self.github, self._runner = github, Runner(github, folder)

    def _deliver(self, action, changes):
        pull = self.github.pull
        self._runner.run("pull_request", {"action": action, "changes": changes, "pull_request": pull})

    def dismiss(self, name):
        self._runner.told(f"/dagflow dismiss {name} It is meant.")


class _App(_PullRequest):
    def __init__(self, github, hub, server):
        self.github, self._hub, self._server = github, hub, server

    def _deliver(self, action, changes):
        pull = self.github
        payload = event(pull, action, pull_request=pull.pull, changes=changes)
        assert self._hub.deliver("pull_request", payload) == 202
        self._server.wait_until_idle()

    def dismiss(self, name):
        self._hub.told(self.github, f"/dagflow dismiss {name} It is meant.")
        self._server.wait_until_idle()


@contextmanager
def way_in(name, repo, folder):
    if name == "command":
        yield _Command(repo)
        return
    server = (Server if name == "action" else Hub)(folder / "github")
    deployment = Deployment(server, folder)
    try:
        if name == "action":
            yield _Action(GitHub(repo, server), folder)
        else:
            yield _App(server.open(repo), server, deployment.serve())
    finally:
        deployment.close()
        server.close()
    assert server.faults == []

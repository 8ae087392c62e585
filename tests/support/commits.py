"""The statuses, check suites and check runs on one repository's commits, and what a required check makes of them."""

from collections import defaultdict
from dataclasses import dataclass, field

_PASSING = ("success", "neutral", "skipped")


@dataclass
class Suite:
    workflow: str | None
    """None for an App's own suite."""
    runs: list = field(default_factory=list)


class Commits:
    def __init__(self):
        self.statuses, self.suites = defaultdict(list), defaultdict(list)

    def start_run(self, sha, workflow="dagflow"):
        """Each run of a workflow gets a suite of its own."""
        self.suites[sha].append(Suite(workflow))

    def add_check_run(self, run, *, by_actions):
        """The Actions token cannot choose a suite: its check run joins the first that Actions has on the commit."""
        suites = self.suites[run["head_sha"]]
        if not any(bool(suite.workflow) == by_actions for suite in suites):
            suites.append(Suite("dagflow" if by_actions else None))
        next(suite for suite in suites if bool(suite.workflow) == by_actions).runs.append(run)

    def required_check(self, sha, name="dagflow"):
        """Gives a status's state or a check run's conclusion, and None while one is expected or in progress.

        Only each workflow's latest suite counts. A status and a check run of one name must both pass.
        """
        latest = {suite.workflow: suite for suite in self.suites[sha]}.values()
        shown = [status["state"] for status in self.statuses[sha] if status["context"].lower() == name.lower()][-1:]
        for suite in latest:
            shown += [run.get("conclusion") for run in suite.runs if run["name"] == name][-1:]
        return next((each for each in shown if each not in _PASSING), "success" if shown else None)

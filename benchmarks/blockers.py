"""How long a pull request waits for its first blocker and for the end, with a model and a GitHub that take time.

The model's behaviour is assumed. It follows the change and not the prompts, so that two builds meet the same model:
the same lines hold the same faults, and a fault takes as long to find and to verify in either.
"""

import math
import re
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks import habits
from benchmarks.action import PullRequest
from benchmarks.builds import Build
from benchmarks.changes import Release, git, repository_for
from benchmarks.common import CACHE, copy_of, heading, row
from bot.data import Json
from tests.support.model import Call, Model, Reply

MEDIAN_SECONDS = 5
GITHUB_SECONDS = 0.3
"""For each request to the API, and each of the three that a fetch makes."""
FILES_FOR_A_FAULT, FAULTS_FOR_A_BLOCKER = 10, 5
_TITLE = re.compile(r"(?:Blocker|Fault) \d{6}")


@dataclass(frozen=True)
class Fault:
    title: str
    path: str
    line: int
    quote: str

    def is_shown_in(self, call: Call) -> bool:
        sections = re.split(r"^=== ", call.own, flags=re.MULTILINE)[1:]
        line = re.compile(rf"^\+{self.line}\| ?{re.escape(self.quote)}$", re.MULTILINE)
        return any(section.startswith(f"{self.path} ") and line.search(section) for section in sections)

    def claim(self) -> Json:
        return {
            "path": self.path,
            "startLine": self.line,
            "endLine": self.line,
            "severity": "high" if self.title.startswith("Blocker") else "low",
            "title": self.title,
            "explanation": f"{self.title} goes wrong in {self.path}.",
            "evidence": [{"path": self.path, "line": self.line, "quote": self.quote}],
        }


def faults_in(root: Path) -> list[Fault]:
    """Puts a fault on the first added line of some Python files."""
    paths = git(root, "diff", "--name-only", "--diff-filter=M", "main", "change", "--", "*.py").split()
    first_added = re.compile(r"^@@ \S+ \+(\d+).*\n(?:-.*\n)*\+(.*\w{4}.*)$", re.MULTILINE)
    added = [
        (path, first_added.search(git(root, "diff", "--unified=0", "main", "change", "--", path))) for path in paths
    ]
    places = [(path, int(found[1]), found[2]) for path, found in added if found]
    chosen = Random(0).sample(places, math.ceil(len(places) / FILES_FOR_A_FAULT))
    return [
        Fault(f"{'Fault' if number % FAULTS_FOR_A_BLOCKER else 'Blocker'} {number:06}", *place)
        for number, place in enumerate(chosen)
    ]


def adopt(model: Model, faults: Sequence[Fault]) -> None:
    """A reviewer reports the faults that it is shown, and a verifier confirms each."""

    def shown(call: Call) -> list[Fault]:
        return [fault for fault in faults if fault.is_shown_in(call)] if call.role == "reviewer" else []

    def subject(call: Call) -> str:
        titles = _TITLE.findall(call.own) if call.role == "verifier" else [fault.title for fault in shown(call)]
        return f"{call.role} {next(iter([*titles, *sorted(call.files)]), '')}"

    def wait(call: Call) -> float:
        return Random(f"{subject(call)} {call.turn}").lognormvariate(math.log(MEDIAN_SECONDS), habits.SKEW / 2)

    def reply(call: Call) -> Reply:
        time.sleep(wait(call) * 0.8)
        if call.role == "joiner":
            return Reply({"joins": []})
        if call.turn < Random(subject(call)).choice(habits.TURNS):
            return Reply(tools=[("read", {"path": faults[0].path, "startLine": call.turn, "endLine": 100})])
        verdict: Json = {"status": "verified", "reason": "Traced it.", "severity": None, "evidence": []}
        return Reply({"findings": [fault.claim() for fault in shown(call)]} if call.role == "reviewer" else verdict)

    def summary(call: Call) -> Json:
        time.sleep(wait(call))
        return {"whatChanged": "It changes things."}

    model.before_reply = lambda call: time.sleep(wait(call) * 0.2)
    model.reviewer = model.verifier = model.joiner = reply
    model.summarizer = summary


def _timed(build: Build, temp: Path, pull: PullRequest, threads: ThreadPoolExecutor) -> tuple[float, ...]:
    """Returns the seconds to the first call, to the first blocker that a person can see, and to the end."""
    github, began, seen = pull.github, time.monotonic(), math.inf
    job = threads.submit(build.review, temp, pull, "pull_request", {"action": "opened", "pull_request": github.pull})
    while True:
        is_done = job.done()
        if any("Blocker 0" in comment["body"] for comment in [*github.comments, *github.review_comments]):
            seen = min(seen, time.monotonic())
        if is_done:
            break
        time.sleep(0.1)
    if job.result() != "blocked":
        raise RuntimeError(github.summary)
    return tuple(at - began for at in (min(call.began for call in pull.model.calls), seen, time.monotonic()))


def main(builds: Sequence[Build], releases: Sequence[Release], python: str | None) -> None:
    """The jobs mostly wait, so they overlap: each starts when the one before it has made its first calls."""
    heading("Change", "Build", "Faults", "Calls", "First call", "First blocker", "End")
    with ExitStack() as stack:
        temps = {build: Path(stack.enter_context(tempfile.TemporaryDirectory())) for build in builds}
        jobs = []
        for build, temp in temps.items():
            build.install(temp, python)
            with copy_of(repository_for(releases[0], CACHE)) as root, PullRequest(root) as pull:
                pull.github.push()  # This review writes the bytecode, so that the timed ones all start alike.
                build.review(temp, pull, "pull_request", {"action": "opened", "pull_request": pull.github.pull})
        for release in reversed(releases):
            faults = faults_in(source := repository_for(release, CACHE))
            for build in builds:
                pull = stack.enter_context(PullRequest(stack.enter_context(copy_of(source))))
                pull.github.push()
                pull.github.server.delay = GITHUB_SECONDS
                adopt(pull.model, faults)
                jobs.append((release, build, len(faults), pull))
        threads = stack.enter_context(ThreadPoolExecutor(2 * len(jobs)))
        results: list[Future[tuple[float, ...]]] = []
        for _, build, _, pull in jobs:
            results.append(threads.submit(_timed, build, temps[build], pull, threads))
            while not (pull.model.calls or results[-1].done()):
                time.sleep(0.1)
            time.sleep(1)
        for (release, build, number, pull), result in zip(jobs, results, strict=True):
            times = [f"{each:.1f} s" for each in result.result()]
            row(release.name, build.name, number, len(pull.model.calls + pull.model.summaries), *times)

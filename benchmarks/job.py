"""What an Action's user waits for: from the job's start, through an install with an empty cache, to the first call."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import peer, sdk_alone
from benchmarks.action import PullRequest
from benchmarks.builds import Build, installer_environment
from benchmarks.changes import Release, git, repository_for
from benchmarks.common import CACHE, LOCKED, copy_of, heading, row
from bot.data import Json
from tests.support.repos import CALC, UNGUARDED, Repo, review_the_guard


class Times(NamedTuple):
    """Seconds from the job's start."""

    installed: float
    first_call: float
    end: float


def our_job(build: Build, source: Path, python: str | None) -> Times:
    with copy_of(source) as root, PullRequest(root) as pull, tempfile.TemporaryDirectory() as temp:
        pull.github.push()
        began = time.monotonic()
        build.install(Path(temp), python)
        installed = time.monotonic()
        build.review(Path(temp), pull, "pull_request", {"action": "opened", "pull_request": pull.github.pull})
        first_call = min(call.began for call in pull.model.calls)
        return Times(installed - began, first_call - began, time.monotonic() - began)


def peers_job(source: Path, python: str, *options: str) -> Times:
    with copy_of(source) as root, peer.stand_in() as model, tempfile.TemporaryDirectory() as temp:
        began = time.monotonic()
        programs = _install(Path(temp), python, *options, *peer.REQUIREMENTS)
        installed = time.monotonic()
        peer.run(programs / "pr-agent", root, model, "review")
        return Times(installed - began, model.first_call - began, time.monotonic() - began)


def sdks_job(python: str) -> Times:
    with peer.stand_in() as model, tempfile.TemporaryDirectory() as temp:
        began = time.monotonic()
        programs = _install(Path(temp), python, "--constraints", str(LOCKED), "anthropic")
        installed = time.monotonic()
        sdk_alone.run(programs / "python", model)
        return Times(installed - began, model.first_call - began, time.monotonic() - began)


def _install(temp: Path, python: str, *arguments: str) -> Path:
    """Installs packages into a new environment, and returns the folder of its programs."""
    run = partial(subprocess.run, cwd=temp, env=installer_environment(temp, python), check=True)
    run(["uv", "venv", "--quiet", "--no-project", "--python", python, "environment"])
    run(["uv", "pip", "install", "--quiet", "--python", "./environment", *arguments])
    return temp / "environment/bin"


def _aside(pull: PullRequest) -> tuple[str, Json]:
    issue = {"number": pull.github.number, "pull_request": {}}
    return "issue_comment", {"action": "created", "issue": issue, "comment": pull.github.say("Ready for a look.")}


def _skip(pull: PullRequest) -> tuple[str, Json]:
    pull.github.label("release")
    return "pull_request", {"action": "opened", "pull_request": pull.github.pull}


def _thanks(pull: PullRequest) -> tuple[str, Json]:
    review_the_guard(pull.model)
    pull.round()
    comment = pull.github.say("Thanks, done!", under=pull.github.inline[0])
    return "pull_request_review_comment", {"action": "created", "pull_request": pull.github.pull, "comment": comment}


def after_the_install(build: Build, python: str | None, event_in: Callable[[PullRequest], tuple[str, Json]]) -> float:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temp:  # The install may still be compiling.
        repo = Repo.create(Path(temp, "repository"))
        repo.commit({"calc.py": CALC, ".dagflow/config.yml": "skip: {labels: [release]}"})
        git(repo.root, "switch", "--create", "change")
        repo.commit({"calc.py": UNGUARDED})
        with PullRequest(repo.root) as pull:
            pull.github.push()
            event = event_in(pull)
            build.install(Path(temp), python)
            began = time.monotonic()
            build.review(Path(temp), pull, *event)
            return time.monotonic() - began


def main(builds: Sequence[Build], release: Release, runs: int, python: str | None) -> None:
    """With `python`, the peer is timed too, and every job uses that Python. The jobs take turns."""
    source = repository_for(release, CACHE)
    jobs = {build.name: partial(our_job, build, source, python) for build in builds}
    if python:
        jobs["The SDK alone"] = partial(sdks_job, python)
        jobs["Peer"] = partial(peers_job, source, python)
        jobs["Peer, with --compile-bytecode"] = partial(peers_job, source, python, "--compile-bytecode")
    taken = zip(*([job() for job in jobs.values()] for _ in range(runs)), strict=True)
    medians = {
        name: Times(*map(statistics.median, zip(*times, strict=True))) for name, times in zip(jobs, taken, strict=True)
    }
    quickest = min((times.first_call for name, times in medians.items() if name.startswith("Peer")), default=None)
    heading(release.name, "Installed", "First call", "End", "First call, to the quicker peer's")
    for name, times in medians.items():
        row(name, *(f"{each:.1f} s" for each in times), f"{times.first_call / quickest:.2f}" if quickest else "")
    heading("A job with no review", "From the install to the end")
    for name, event_in in {"A comment for someone else": _aside, "A skip": _skip, "Thanks": _thanks}.items():
        row(name, f"{after_the_install(builds[0], python, event_in):.1f} s")

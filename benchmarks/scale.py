"""Each kind of size at its usual and at ten times that, through the Action, on made-up repositories."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from benchmarks import habits
from benchmarks.action import PullRequest
from benchmarks.changes import git
from benchmarks.common import Sample, heading, row
from tests.support.repos import Repo


def _module(number: int, version: int) -> str:
    factors = {at: at + version * (at == 3) * (number + 1) for at in range(8)}
    functions = (
        f"def step_{number}_{at}(value):\n    total = step_{number // 2}_{at}(value)\n    return total * {factor}\n"
        for at, factor in factors.items()
    )
    return f"from part{number // 200}.module{number // 2} import *\n\n\n" + "\n\n".join(functions)


@contextmanager
def _pull(tree: int, changed: int) -> Iterator[PullRequest]:
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo.create(Path(scratch, "work"))
        repo.write({".dagflow/config.yml": "maxUsd: 500\nmaxPullRequestUsd: 5000\nmaxRounds: 500\n"})
        for version, size in enumerate((tree, changed)):
            repo.write({f"part{number // 100}/module{number}.py": _module(number, version) for number in range(size)})
            git(repo.root, "add", "--all")
            git(repo.root, "-c", "gc.auto=0", "commit", "--quiet", "-m", "Work")
            git(repo.root, "switch", "--force-create", "change")
        git(repo.root, "repack", "-adq")
        with PullRequest(repo.root) as pull:
            yield pull


def files(size: int) -> Sample:
    with _pull(size, size) as pull:
        return pull.round()[0]


def tree(size: int) -> Sample:
    with _pull(size, 30) as pull:
        return pull.round()[0]


def comments(size: int) -> Sample:
    with _pull(30, 30) as pull:
        for number in range(size):
            pull.github.say("/dagflow focus The edges." if number % 50 == 0 else f"Remark {number}. " * 40)
        return pull.round()[0]


def findings(size: int) -> Sample:
    with _pull(size, size) as pull:
        pull.model.reviewer = lambda call: {"findings": habits.claims(call, Random(0), size)}
        sample = pull.round()[0]
        if len(pull.model.calls_by("verifier")) != size:
            raise RuntimeError(f"{len(pull.model.calls_by('verifier'))} findings were verified")
        return sample


def rounds(size: int) -> Sample:
    """All of them together. Each brings a new file and a new finding."""
    with _pull(30, 1) as pull:
        pull.model.reviewer = lambda call: {"findings": habits.claims(call, Random(call.own), 1)}
        samples = []
        for number in range(size):
            Repo(pull.root).write({f"new{number}.py": f"def new_{number}():\n    return {number}\n"})
            git(pull.root, "add", "--all")
            git(pull.root, "commit", "-m", "More")
            samples.append(pull.round()[0])
        return Sample(sum(each.seconds for each in samples), max(each.megabytes for each in samples), "", "")


SIZES: dict[str, tuple[Callable[[int], Sample], int]] = {
    "changed files": (files, 300),
    "files in the tree": (tree, 10_000),
    "comments": (comments, 100),
    "findings": (findings, 50),
    "rounds, in all": (rounds, 5),
}


def main() -> None:
    heading("Size", "Usual", "Ten times", "Growth in time", "In memory")
    for name, (run, size) in SIZES.items():
        usual, large = run(size), run(10 * size)
        cells = (f"{each.seconds:.1f} s, {each.megabytes:.0f} MB" for each in (usual, large))
        row(
            f"{size:,} {name}",
            *cells,
            f"{large.seconds / usual.seconds:.1f}×",
            f"{large.megabytes / usual.megabytes:.1f}×",
        )

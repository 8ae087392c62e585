"""What the benchmarks share: timing a process, the real changes, and printing a table."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.changes import Release, git
from tests.support.model import KEY, Model

CACHE = Path(tempfile.gettempdir(), "dagflow-benchmark")
DAGFLOW = str(Path(sys.executable).with_name("dagflow"))
LOCKED = Path(__file__).parents[1] / "requirements/base.txt"
REVIEW = [DAGFLOW, "review", "--base", "main", "--format", "json"]
TUNED = [
    Release("click", "8.4.0", "8.4.1", only=("src/click/core.py", "src/click/types.py", "tests/test_options.py")),
    Release("click", "8.4.0", "8.4.1"),
    Release("scrapy", "2.11.2", "2.12.0"),
    Release("pytest", "8.0.0", "8.2.2"),
]
"""Changes that were profiled while dagflow was written."""
UNTUNED = [
    Release(
        "jinja2", "3.1.5", "3.1.6", only=("src/jinja2/filters.py", "tests/test_security.py", "src/jinja2/__init__.py")
    ),
    Release("sphinx", "8.1.0", "8.1.3"),
    Release("pylint", "3.2.7", "3.3.0"),
]


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    """Of the largest single process."""
    out: str
    err: str


def measure(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Sample:
    with (
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
        tempfile.NamedTemporaryFile("r") as peak,
    ):
        # A child's peak starts at its parent's size, so a small process stands in between.
        starter = [sys.executable, "-S", "-c", _STARTER, peak.name, *command]
        subprocess.run(starter, cwd=cwd, env={"PATH": os.environ["PATH"], **env}, stdout=out, stderr=err, check=True)
        seconds, kilobytes = map(float, peak.read().split())
        out.seek(0)
        err.seek(0)
        return Sample(seconds, kilobytes / 1024, out.read(), err.read())


_STARTER = """
import os, sys, time
began = time.perf_counter()
usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)[2]
open(sys.argv[1], "w").write(f"{time.perf_counter() - began} {usage.ru_maxrss}")
"""


def median(runs: int, once: Callable[[], Sample]) -> Sample:
    """After one run that warms the disk cache and writes bytecode."""
    samples = [once() for _ in range(runs + 1)][1:]
    seconds, megabytes = (statistics.median(getattr(s, name) for s in samples) for name in ("seconds", "megabytes"))
    return Sample(seconds, megabytes, samples[-1].out, samples[-1].err)


def afresh(command: Sequence[str], root: Path, model: Model) -> Sample:
    """With nothing remembered, and nothing in the stand-in's prompt cache."""
    for held in (model.calls, model.summaries, model.cached):
        held.clear()
    with tempfile.TemporaryDirectory() as home:
        return measure(command, root, {**access_to(model), "DAGFLOW_HOME": home})


def access_to(model: Model) -> dict[str, str]:
    return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": model.url}


@contextmanager
def stand_in() -> Iterator[Model]:
    model = Model()
    try:
        yield model
    finally:
        model.close()
    if model.faults:
        raise RuntimeError(model.faults[0])


@contextmanager
def copy_of(source: Path) -> Iterator[Path]:
    """On the branch `change`, in a scratch folder that is its parent."""
    with tempfile.TemporaryDirectory() as scratch:
        git(Path(scratch), "clone", "--quiet", "--branch=main", str(source), "work")
        git(Path(scratch, "work"), "switch", "change")
        yield Path(scratch, "work")


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)

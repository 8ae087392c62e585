"""Times `dagflow review` beside PR-Agent's `review`, each against a stand-in model that answers at once.

python -m benchmarks.speed [--peer-python python3.12] [--runs 5] [--release PACKAGE OLD NEW]
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import peer
from benchmarks.changes import Release, git, repository_for
from tests.support.model import KEY, Model

RELEASES = [
    Release("click", "8.4.0", "8.4.1", only=("src/click/core.py", "src/click/types.py", "tests/test_options.py")),
    Release("click", "8.4.0", "8.4.1"),
    Release("click", "8.4.1", "8.4.2"),
    Release("pytest", "8.0.0", "8.2.2"),
]
DAGFLOW = str(Path(sys.executable).with_name("dagflow"))
_REVIEW = ["review", "--base", "main", "--format", "json"]
_AFTER_IMPORTS = f"""
import gc, sys, time
gc.set_threshold(500_000, 50, 100)
import bot.cli.main, bot.cli.reports, bot.cli.session, bot.llm.conversation, genai_prices.data
began = time.perf_counter()
bot.cli.main.execute({_REVIEW})
print(time.perf_counter() - began, file=sys.stderr)
"""


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    out: str
    err: str


def measure(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Sample:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=env, stdout=out, stderr=err)
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - began
        process.wait()
        out.seek(0)
        err.seek(0)
        return Sample(seconds, usage.ru_maxrss / 1024, out.read(), err.read())


def median(runs: int, once: Callable[[], Sample]) -> Sample:
    """After one run that warms the disk cache and writes bytecode."""
    samples = [once() for _ in range(runs + 1)][1:]
    seconds, megabytes = (statistics.median(getattr(s, name) for s in samples) for name in ("seconds", "megabytes"))
    return Sample(seconds, megabytes, samples[-1].out, samples[-1].err)


def share_sent(root: Path, paths: Collection[str], prompts: Sequence[str]) -> float:
    """Of the lines that git says were added to these files, how many stand in a prompt as added lines."""
    diff = git(root, "diff", "--unified=0", "--diff-algorithm=histogram", "--output-indicator-new=>", "main", "change")
    added, path = [], ""
    for line in diff.split("\n"):
        if line.startswith("+++ b/"):
            path = line[6:].rstrip("\t")
        elif line.startswith(">") and path in paths:
            added.append(line[1:].strip())
    sent = {text.strip() for text in re.findall(r"^(?:\d+ )?\+(?:\d+\|)?(.*)$", "\n".join(prompts), re.MULTILINE)}
    masked = [re.escape(text).replace(re.escape("[masked]"), ".+") for text in sent if "[masked]" in text]
    return sum(line in sent or any(re.fullmatch(form, line) for form in masked) for line in added) / len(added)


def ours(root: Path, runs: int, cache: Path) -> tuple[list[str], Sample, list[str]]:
    model = Model()

    def review(command: Sequence[str], home: str | None = None) -> Sample:
        model.calls.clear()
        with tempfile.TemporaryDirectory(dir=cache) as fresh:
            settings = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": model.url, "DAGFLOW_HOME": home or fresh}
            return measure(command, root, {"PATH": os.environ["PATH"], **settings})

    whole = median(runs, lambda: review([DAGFLOW, *_REVIEW]))
    files = json.loads(whole.out)["files"]
    reviewable = [file["path"] for file in files if file["status"] != "skipped"]
    sent = share_sent(root, reviewable, [call.own for call in model.calls])
    warm = statistics.median(float(review([sys.executable, "-c", _AFTER_IMPORTS]).err.split()[-1]) for _ in range(runs))
    with tempfile.TemporaryDirectory(dir=cache) as home:
        again = median(runs, lambda: review([DAGFLOW, *_REVIEW], home))
    model.close()
    cells = [str(len(files)), f"{sent:.1%}", f"{whole.seconds:.2f} s", f"{warm:.2f} s", f"{again.seconds:.2f} s"]
    return [*cells, f"{whole.megabytes:.0f} MB"], whole, reviewable


def theirs(root: Path, runs: int, program: Path, reviewable: list[str], our: Sample) -> list[str]:
    model = peer.PeerModel()
    env = peer.environment(program.parents[1], model.url)

    def review() -> Sample:
        model.prompts.clear()
        sample = measure([str(program), "--pr_url=main", "review"], root, env)
        git(root, "clean", "--force", "--quiet")
        if not model.prompts:
            raise RuntimeError(f"PR-Agent never called the model:\n{sample.out}{sample.err}")
        return sample

    whole = median(runs, review)
    model.shutdown()
    cells = [
        f"{share_sent(root, reviewable, model.prompts):.1%}",
        f"{whole.seconds:.2f} s",
        f"{whole.megabytes:.0f} MB",
    ]
    return [*cells, f"{our.seconds / whole.seconds:.2f}", f"{our.megabytes / whole.megabytes:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="Python 3.12 or newer, for PR-Agent. Without it only dagflow is timed.")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--release", nargs=3, action="append", metavar=("PACKAGE", "OLD", "NEW"))
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "dagflow-benchmark"))
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    program = peer.install(options.cache / "peer", options.peer_python) if options.peer_python else None

    header = ["change", "files", "lines sent", "time", "after imports", "second run", "memory"]
    header += ["peer: lines sent", "peer: time", "peer: memory", "time ratio", "memory ratio"] if program else []
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for release in [Release(*given) for given in options.release] if options.release else RELEASES:
        root = repository_for(release, options.cache)
        cells, sample, reviewable = ours(root, options.runs, options.cache)
        cells += theirs(root, options.runs, program, reviewable, sample) if program else []
        print(f"| {release.name} | {' | '.join(cells)} |", flush=True)

    helped = median(options.runs, lambda: measure([DAGFLOW, "--help"], options.cache, {"PATH": os.environ["PATH"]}))
    print(f"\n--help: {helped.seconds:.2f} s")
    if program:
        env = peer.environment(program.parents[1], "http://127.0.0.1:9")
        slow = median(options.runs, lambda: measure([str(program), "--help"], options.cache, env))
        print(f"peer: {slow.seconds:.2f} s, a ratio of {helped.seconds / slow.seconds:.2f}")


if __name__ == "__main__":
    main()

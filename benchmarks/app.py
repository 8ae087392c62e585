"""Loads real App processes, against stand-ins for GitHub and the model. The last part needs Postgres."""

import json
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from urllib.request import Request, urlopen

from benchmarks.changes import repository_for
from benchmarks.common import CACHE, TUNED, access_to, copy_of
from tests.support.app import Deployment, postgres
from tests.support.command import until
from tests.support.github import GitHub
from tests.support.github_app import Hub, event, signed
from tests.support.model import Model
from tests.support.repos import Repo

RATE, SECONDS = 100, 30


@contextmanager
def deployed(source: Path, pulls: int, latency: float) -> Iterator[tuple[Deployment, list[GitHub], Model]]:
    """With open pull requests of one real change, spread over sixteen repositories."""
    with copy_of(source) as root:
        scratch, model = root.parent, Model()
        hub = Hub(scratch / "github")
        opened = [hub.open(Repo(root), f"acme/shop-{number % 16}") for number in range(pulls)]
        model.before_reply = lambda call: time.sleep(latency)
        app = Deployment(hub, scratch)
        app.environment |= access_to(model)
        app.environment |= {"DAGFLOW_HOME": str(scratch / "home"), "DAGFLOW_DAILY_USD": "10000"}
        try:
            yield app, opened, model
        finally:
            app.close()
            hub.close()
            model.close()


def send_steadily(url: str, bodies: list[bytes]) -> list[tuple[float, int]]:
    """Each is timed from when it was due, so that a slow answer cannot slow the sender."""
    began = time.monotonic() + 0.5

    def send(number: int) -> tuple[float, int]:
        due, body = began + number / RATE, bodies[number % len(bodies)]
        time.sleep(max(due - time.monotonic(), 0))
        with urlopen(Request(url, body, signed(body)), timeout=10) as reply:
            return time.monotonic() - due, reply.status

    with ThreadPoolExecutor(100) as senders:
        return list(senders.map(send, range(RATE * SECONDS)))


def deliveries(source: Path) -> str:
    with deployed(source, 20, latency=5) as (app, pulls, _):
        server = app.serve()
        bodies = [json.dumps(event(pull) | {"padding": "x" * 25_000}).encode() for pull in pulls]
        # In a process of its own, or it would wait for the stand-ins.
        with ProcessPoolExecutor(1, get_context("spawn")) as sender:
            seconds, statuses = zip(*sender.submit(send_steadily, app.hub.hook, bodies).result(), strict=True)
        server.wait_until_idle(300)
        cuts = statistics.quantiles(seconds, n=100)
        return (
            f"{statuses.count(202)} of {len(statuses)} deliveries accepted, median {cuts[49] * 1000:.0f} ms, "
            f"p99 {cuts[98] * 1000:.0f} ms; {passed(pulls)}"
        )


def memory(source: Path) -> str:
    with deployed(source, 50, latency=0) as (app, pulls, model):
        server = app.serve()
        # No reply comes until all fifty have asked for their summary, which each does once.
        model.before_reply = lambda call: until(lambda: len(model.summaries) >= len(pulls), 300, every=0.5)
        for pull in pulls:
            app.hub.pushed(pull)
        server.wait_until_idle(600)
        web, worker = peak_megabytes(server.process.pid), peak_megabytes(server.child.pid)
        peaks = f"{worker:.0f} MB in the worker and {web:.0f} MB in the web process"
        return f"{len(pulls)} reviews at once: at the peak, {peaks}; {passed(pulls)}"


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def throughput(source: Path, processes: int) -> float:
    with postgres() as cluster, deployed(source, 16, latency=6) as (app, pulls, _):
        app.environment |= {"DAGFLOW_DATABASE_URL": cluster.url, "DAGFLOW_JOBS": "2"}
        server = app.serve()
        for _ in range(processes - 1):
            app.worker().wait_until_ready()
        began = time.monotonic()
        for pull in pulls:
            app.hub.pushed(pull)
        server.wait_until_idle(600)
        if any(pull.conclusion != "success" for pull in pulls):
            raise RuntimeError(passed(pulls))
        return time.monotonic() - began


def passed(pulls: list[GitHub]) -> str:
    return f"{sum(pull.conclusion == 'success' for pull in pulls)} of {len(pulls)} pull requests reviewed"


def main() -> None:
    small, usual = (repository_for(release, CACHE) for release in TUNED[:2])
    print(deliveries(usual), flush=True)
    print(memory(usual), flush=True)
    one, two = (throughput(small, processes) for processes in (1, 2))
    print(f"16 reviews on Postgres: {one:.1f} s with one process, {two:.1f} s with two: {one / two:.2f} times as many")

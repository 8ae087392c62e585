"""Counts the GitHub calls of `dagflow stats`, and times it and the charts' queries on the App's database."""

import tempfile
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from benchmarks.common import DAGFLOW, heading, measure, row
from bot.config.environment import Settings
from bot.rounds.dated_totals import DatedTotals
from bot.rounds.stored.totals import FindingKind, Totals
from bot.stats.period import Period
from bot.stats.sources import from_the_database
from bot.storage import totals
from bot.storage.database import open_store
from tests.support.github_archive import Archive, summary_with

_CASES = [(1, 100, 3), (1, 2_000, 3), (1, 20, 500), (50, 2_000, 3)]
"""Repositories, pull requests, and other comments on each pull request."""
_RUNS_ON_A_PULL_REQUEST = 4


def main() -> None:
    heading("Repositories", "Pull requests", "Comments", "GitHub calls")
    for repositories, pulls, others in _CASES:
        row(repositories, f"{pulls:,}", f"{pulls * (others + 1):,}", _calls(repositories, pulls, others))
    heading("Runs in 30 days", "Pull requests", "The charts' queries, CPU", "`stats`, CPU")
    for runs in (1_000, 100_000):
        row(f"{runs:,}", f"{runs // _RUNS_ON_A_PULL_REQUEST:,}", *_times(runs // _RUNS_ON_A_PULL_REQUEST))


def _totals(day: date) -> Totals:
    kinds = [FindingKind(status=status, severity="high", found_on=day) for status in ("fixed", "open")]
    return Totals(spent_by_day={day: 0.5}, counts=[(kind, 1) for kind in kinds])


def _calls(repositories: int, pulls: int, others: int) -> int:
    at = datetime.now(UTC) - timedelta(days=10)
    with tempfile.TemporaryDirectory() as folder:
        archive, summary = Archive(Path(folder)), summary_with(**dict(_totals(at.date())))
        for number in range(pulls):
            pull = archive.add(f"acme/part-{number % repositories}")
            for body in [*["Thanks."] * others, summary]:
                pull.say(body, f"{(at := at + timedelta(seconds=30)):%Y-%m-%dT%H:%M:%SZ}")
        ran = measure([DAGFLOW, "stats", "acme"], Path(folder), archive.environment | {"DAGFLOW_HOME": folder})
        archive.close()
    if f"Pull requests        {pulls:,}\n" not in ran.out:
        raise RuntimeError(ran.out + ran.err)
    return len(archive.requests)


def _times(pulls: int) -> tuple[str, str]:
    today = datetime.now(UTC).date()
    period = Period(today - timedelta(29), today)
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.model_validate({"DAGFLOW_HOME": folder})
        with open_store(settings) as store:
            database = store.database
            with database.begin() as connection:
                for number in range(pulls):
                    day, repository = today - timedelta(number % 30), number % 7
                    pull = DatedTotals(f"acme/part-{repository}", number, "merged", day, _totals(day))
                    totals.store_totals(connection, repository, pull)
            queries = (totals.spending, totals.outcomes)
            charts = _cpu_seconds(lambda: [query(database, period.since) for query in queries])
        return f"{charts * 1_000:.1f} ms", f"{_cpu_seconds(lambda: from_the_database(settings, None, period)):.2f} s"


def _cpu_seconds(work: Callable[[], object]) -> float:
    """Returns the least of three tries."""
    samples = []
    for _ in range(3):
        began = time.process_time()
        work()
        samples.append(time.process_time() - began)
    return min(samples)

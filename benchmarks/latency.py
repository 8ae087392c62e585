"""How near a review comes to the model's own latency."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from benchmarks import habits
from benchmarks.changes import Release, repository_for
from benchmarks.common import CACHE, REVIEW, afresh, heading, row, stand_in
from bot.runs.catalog import Catalog
from tests.support.model import Call

MEDIAN_SECONDS = 2


def least_seconds(calls: Sequence[Call]) -> float:
    """A bound that no schedule can beat: the longest chain of calls, or all the work spread evenly over its lanes."""
    took: dict[str, float] = defaultdict(float)
    for call in calls:
        took[call.own] += call.waited
    firsts = [call for call in calls if call.turn == 1]
    checking = {
        found[1]: took[call.own]
        for call in firsts
        if (found := re.search(r"^Title: (Fault \d+)", call.own, re.MULTILINE))
    }
    chains = []
    for call in (call for call in firsts if call.role == "reviewer"):
        random = Random(call.own)
        random.choice(habits.TURNS)
        chains.append(
            took[call.own] + max((checking.get(each["title"], 0) for each in habits.claims(call, random)), default=0)
        )
    return max(*chains, sum(took.values()) / Catalog().find("pr-review").limits.max_concurrency)


def _full_until(calls: Sequence[Call]) -> float:
    """After this no call waits for a lane, and the time is that of the chains that are left."""
    lanes = Catalog().find("pr-review").limits.max_concurrency
    in_flight = {
        call.began: sum(each.began <= call.began < each.began + each.waited for each in calls) for call in calls
    }
    return float(max((at for at, count in in_flight.items() if count >= lanes), default=min(in_flight)))


def main(releases: Sequence[Release]) -> None:
    heading("Change", "Calls", "The least possible", "From the first call to the exit", "Ratio", "All lanes busy until")
    for release in releases:
        with stand_in() as model:
            habits.adopt(model, MEDIAN_SECONDS)
            afresh([*REVIEW, "--max-usd", "100"], repository_for(release, CACHE), model)
            began = min(call.began for call in model.calls)
            seconds, least = time.monotonic() - began, least_seconds(model.calls)
            times = (f"{each:.1f} s" for each in (least, seconds))
            row(
                release.name,
                len(model.calls),
                *times,
                f"{seconds / least:.2f}",
                f"{_full_until(model.calls) - began:.1f} s",
            )

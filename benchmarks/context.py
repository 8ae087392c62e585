"""Measures, with no model, whether a known regression's lines and the code that explains it reach a reviewer.

    python -m benchmarks.context CASES.json 'CLONES/{owner}+{name}'

CASES.json lists `id`, `repo`, `base`, `head`, `path`, `start_line`, `end_line` and `needs` (more such ranges).
"""

import json
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from bot.credentials import Masker
from bot.git.change import Change
from bot.git.refs import resolve_range
from bot.git.repository import Git
from bot.review.context import ReviewContext
from bot.review.files.bundles import bundle
from bot.review.related.change_map import ChangeMap


def lines_shown(text: str) -> dict[str, set[int]]:
    shown: dict[str, set[int]] = defaultdict(set)
    path = ""
    for line in text.split("\n"):
        if heading := re.match(r"=== (.+?) \(|--- (.+)", line):
            path = heading[1] or heading[2]
        elif row := re.match(r"[ +](\d+)\|", line):
            shown[path].add(int(row[1]))
    return shown


def share_shown(shown: dict[str, set[int]], place: Any) -> float:
    lines = set(range(place["start_line"], place["end_line"] + 1))
    return len(lines & shown[place["path"]]) / len(lines)


def main() -> None:
    cases, clones = json.loads(Path(sys.argv[1]).read_text()), sys.argv[2]
    faults, needs = [], []
    print("| case | faulty lines | needed lines | map | CPU |\n|---|---|---|---|---|")
    for case in cases:
        owner, name = case["repo"].split("/")
        with tempfile.TemporaryDirectory() as store:
            git = Git(Path(clones.format(owner=owner, name=name)), Path(store))
            change_map = ChangeMap(
                ReviewContext(Change(git, resolve_range(git, case["base"], case["head"]), Masker()), [])
            )
            paths, began = list(change_map.context.discovery.reviewable), time.process_time()
            briefs = [change_map.brief(each.chunks) for each in bundle(change_map)]
            for chunks in change_map.chunks.values():
                list(map(change_map.key, chunks))
            seconds = time.process_time() - began
            diff = len(git.text("diff", case["base"], case["head"], "--", *paths))
        text = "\n".join(f"{brief['diff']}\n{brief['related']}" for brief in briefs)
        shown = lines_shown(text)
        faults.append(share_shown(shown, case))
        needs += (own := [share_shown(shown, place) for place in case["needs"]])
        cells = [f"{faults[-1]:.0%}", ", ".join(f"{share:.0%}" for share in own), f"{len(text) - diff:,}"]
        print(f"| {case['id']} | {' | '.join(cells)} | {seconds:.2f} s |")
    print(f"\nFaulty lines shown whole: {sum(share == 1 for share in faults)} of {len(faults)}.")
    whole, half = (sum(share >= least for share in needs) for least in (1, 0.5))
    print(f"Needed ranges: {whole} shown whole, and {half} at least half, of {len(needs)}.")


if __name__ == "__main__":
    main()

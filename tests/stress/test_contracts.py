"""A few histories through each way in, in each run of the tests. `make stress` runs many."""

import os

import pytest

from tests.stress.contracts import Branch
from tests.support.ways_in import WAYS_IN, way_in


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("BRANCHES", "6").split("-"))))
def test_no_round_does_better_than_a_full_review(seed, repo, model, tmp_path, record_property):
    branch, name = Branch(seed, repo, model), WAYS_IN[seed % len(WAYS_IN)]
    with way_in(name, repo, tmp_path) as way:
        branch.live(way)
    for what, times in {**branch.tally, name: 1}.items():
        record_property(what, times)

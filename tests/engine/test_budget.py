"""The dollar cap."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.engine.budget import Budget
from bot.engine.events import Usage
from bot.errors import Failure
from tests.support.model import Reply, confirm
from tests.support.repos import claim, findings, module

CALLS = st.lists(st.tuples(st.floats(0.01, 0.6), st.floats(0, 1), st.integers(0, 4)), min_size=1, max_size=4)


@given(st.floats(0, 3), st.lists(st.tuples(st.booleans(), CALLS), max_size=25))
def test_no_interleaving_passes_the_cap_touches_the_verifiers_share_or_hangs(cap, conversations):
    spent = {True: 0, False: 0}

    async def converse(budget, verifying, calls):
        with budget.task_budget(lambda kind, **data: None, verifying=verifying) as task_budget:
            for worst, used, pauses in calls:
                try:
                    granted = await task_budget.reserve(worst, worst / 2)
                except Failure:
                    assert sum(spent.values()) + worst / 2 > cap * (1 if verifying else 0.7) - 1e-9
                    return
                for _ in range(pauses):
                    await asyncio.sleep(0)
                spent[verifying] += granted * used
                task_budget.settle(Usage(usd=granted * used))

    async def everyone():
        budget = Budget(cap, held_back=0.3 * cap)
        await asyncio.wait_for(asyncio.gather(*(converse(budget, *each) for each in conversations)), 30)

    asyncio.run(everyone())

    assert sum(spent.values()) <= cap + 1e-9
    assert spent[False] <= 0.7 * cap + 1e-9


@pytest.fixture
def large(buggy):
    buggy.commit({f"{name}.py": module(name, 800) for name in ["auth", *(f"m{n}" for n in range(11))]})


def test_a_change_beyond_the_budget_is_read_riskiest_first_and_does_not_pass(large, dagflow, model):
    model.reviewer = Reply(findings(), output_tokens=100_000)

    ran = dagflow.review("--max-usd", "1")

    assert (ran.code, ran.files["auth.py"], ran.files["m9.py"]) == (3, "reviewed", "unreviewed")
    assert ran.reasons["m9.py"] == "the budget ran out"
    assert 0.4 < ran.json["usage"]["usd"] <= 0.7
    assert "--max-usd" in ran.json["notes"][-1]


def test_running_again_goes_on_where_the_budget_ended(large, dagflow, model):
    model.reviewer = Reply(findings(), output_tokens=100_000)
    first = dagflow.review("--max-usd", "1").files

    second = dagflow.review().files

    assert second == {path: {"reviewed": "reused", "unreviewed": "reviewed"}[status] for path, status in first.items()}


def test_verifiers_still_have_money_when_reviewers_have_none(large, dagflow, model):
    model.reviewer = lambda call: Reply(findings(claim()), output_tokens=100_000)
    model.verifier = lambda call: Reply(confirm(call), output_tokens=100_000)

    ran = dagflow.review("--max-usd", "1")

    assert len(ran.json["verified"]) == 1
    assert ran.json["usage"]["usd"] <= 1


def test_calls_wait_for_room_when_worst_cases_do_not_fit_together(large, dagflow, model):
    ran = dagflow.review("--max-usd", "0.9")

    assert ran.code == 0
    assert model.most_in_flight <= 3


def test_a_small_cap_still_reviews_a_small_change(buggy, dagflow, model):
    assert dagflow.review("--max-usd", "0.1").code == 0
    assert model.calls[0].body["max_tokens"] < 7_000


def test_streams_that_break_count_against_the_cap_at_their_worst(large, dagflow, model):
    model.reviewer = Reply(findings(), stop=None)

    dagflow.review("--max-usd", "1")

    assert sum(call.body["max_tokens"] for call in model.calls) * 10 / 1e6 <= 0.7


def test_the_operators_cap_cannot_be_raised(buggy, dagflow, model, monkeypatch):
    buggy.on_main({".dagflow/config.yml": "maxUsd: 100"})
    monkeypatch.setenv("DAGFLOW_MAX_USD", "0")

    assert (dagflow.review("--max-usd", "100").code, model.calls) == (3, [])

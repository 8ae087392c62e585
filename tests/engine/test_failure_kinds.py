"""A task's kind of failure is read from the journal, including journals that hold only messages."""

import pytest

from bot.engine.events import Event, Kind
from bot.engine.state import RunState
from bot.errors import FailureKind
from tests.support.nodes import agent, document


def failure_after(**data):
    started = {"workflow": document(agent("a")), "inputs": {}, "context": {}}
    state = RunState(Event("run", 1, 0, Kind.RUN_STARTED, "", started))
    state.apply(Event("run", 2, 0, Kind.TASK_ENDED, "a", {"status": "failed", "output": None, "notes": {}} | data))
    return state.tasks["a"].failure


@pytest.mark.parametrize(
    ("stored", "kind"),
    [
        ({"reason": "the budget ran out"}, FailureKind.OUT_OF_MONEY),
        ({"reason": "the budget ran out before the reply ended"}, FailureKind.OUT_OF_MONEY),
        ({"reason": "the operator's daily spending cap was reached"}, FailureKind.DAILY_CAP),
        ({"reason": "no API key"}, FailureKind.NO_KEY),
        ({"reason": "cannot run 'nope': not found", "notes": {"lasting": True}}, FailureKind.MISSING_PROGRAM),
        ({"reason": "2 of 3 failed: the budget ran out"}, FailureKind.INNER_TASK),
        ({"reason": "a/1/check: exited with 1"}, FailureKind.INNER_TASK),
        ({"reason": "exited with 1: the budget ran out"}, None),
        ({"reason": "a/1/check: exited with 1", "status": "rejected"}, None),
    ],
)
def test_an_old_journals_message_is_read_as_a_kind(stored, kind):
    assert failure_after(**stored) is kind


def test_a_stored_kind_counts_whatever_the_message_says():
    assert failure_after(reason="Other words.", failure="daily_cap") is FailureKind.DAILY_CAP
    assert failure_after(reason="the budget ran out", failure=None) is None

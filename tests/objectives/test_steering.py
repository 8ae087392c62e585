"""Signals that arrive while an objective is under way, and how it ends."""

import pytest

from tests.support.projects import carry_out, editing, fields


@pytest.fixture
def do(dagflow, model):
    model.other = carry_out("small")
    name = dagflow("loop", "start", "Guard mean", "--format", "json").json["loopId"]
    return lambda verb, *more, form="json": dagflow("loop", verb, name, *more, "--format", form)


def plans(model):
    return [call.own for call in model.calls_by("other") if "steps" in fields(call)]


@pytest.mark.parametrize("at_the_patch", [False, True])
def test_an_instruction_at_a_gate_gives_a_new_plan_and_the_old_one_cannot_be_approved(do, model, dagflow, at_the_patch):
    first = do("run").json["rounds"][0]["runId"]
    if at_the_patch:
        do("signal", "approve")

    told = do("signal", "instruction", "Raise an error instead.")

    assert (told.code, [gate["id"] for gate in told.json["gates"]]) == (4, ["go-ahead"])
    assert "Raise an error instead." in plans(model)[1]
    assert dagflow("run", "approve", first).code == 2


def test_every_rejections_note_reaches_the_next_round(do, model):
    for note in ("Wrong file.", "Still wrong."):
        do("run", "--auto")
        assert do("signal", "reject", note).code == 1

    do("run")

    assert ("> Wrong file." in plans(model)[2], "> Still wrong." in plans(model)[2]) == (True, True)


@pytest.mark.parametrize("noticed_by", ["planner", "writer"])
def test_approvals_carry_auto_to_the_end_and_a_scope_that_is_met_already_counts(do, model, repo, noticed_by):
    do("run", "--auto")
    do("signal", "approve")
    done = do("signal", "approve")

    assert (done.code, done.json["status"]) == (0, "done")
    assert "> Objective: Guard mean" in model.calls_by("reviewer")[0].prompt
    do("signal", "scope", "Only calc.py")
    before, plan = repo.contents(), {"steps": "It is so.", "files": [] if noticed_by == "planner" else ["calc.py"]}
    model.other = lambda call: (
        plan if "steps" in fields(call) else {"size": "small"} if "size" in fields(call) else editing()(call)
    )
    waiting = do("run", "--auto") if noticed_by == "planner" else do("run", "--auto") and do("signal", "approve")

    assert "Count the task as done?" in waiting.json["gates"][0]["reason"]
    assert (do("signal", "approve").json["status"], repo.contents()) == ("done", before)
    assert do("closeout").code == 0


def test_without_auto_an_approval_starts_no_other_round(do):
    do("run")
    do("signal", "approve")

    assert len(do("signal", "approve").json["rounds"]) == 1


def test_closing_with_criteria_open_says_that_the_work_is_unfinished(do):
    closed = do("closeout", form="text")

    assert (closed.code, "The work is unfinished" in closed.out) == (3, True)
    assert do("status").json["finished"] is False


def test_an_instruction_ends_a_round_that_stopped_short_of_a_gate(do, model, repo, dagflow):
    run = do("run").json["rounds"][0]["runId"]
    do("signal", "approve")
    repo.write({"calc.py": "mine = 1\n"})
    assert do("signal", "approve").code == 2
    assert f"dagflow run abort {run}" in do("status", form="text").out
    assert f"dagflow run resume {run}" in dagflow("run", "retry", run).err

    told = do("signal", "instruction", "Keep my edit.")

    assert [each["outcome"] for each in told.json["rounds"]] == ["incomplete", "waiting"]
    assert "Keep my edit." in plans(model)[1]

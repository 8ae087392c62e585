"""On a pull request, the next `/dagflow fix` or `/dagflow run` is told what went wrong with the last."""

import json

import pytest

from bot.rounds.commands.grammar import commands_in
from tests.support.nodes import EDITS, document, gate, python, step, writer
from tests.support.projects import FIX, editing, write
from tests.support.repos import review_the_guard

CHECK = python("check", "import time; exit(f'it says bad at {time.time()}' if 'bad' in open('a.py').read() else 0)")


def prompts(model):
    return [call.own for call in model.calls_by("other") if call.turn == 1]


@pytest.mark.parametrize("in_one_job", [False, True])
def test_the_next_fix_sees_the_note_and_the_patch_and_needs_its_own_approval(buggy, github, runner, model, in_one_job):
    review_the_guard(model)
    model.other = editing(FIX)
    github.scopes["contents"] = "write"
    github.push()
    runner.pushed(action="opened")
    runner.told("/dagflow fix")
    first, head = github.gates["fix"], github.head

    (github.say if in_one_job else runner.told)(f"/dagflow reject {first} Add a test too.")
    model.other = editing(FIX, write("test_it.py"))
    runner.told("/dagflow fix")

    assert ("> Add a test too." in prompts(model)[1], "> +    return sum" in prompts(model)[1]) == (True, True)
    assert (github.gates["fix"] != first, github.head) == (True, head)
    runner.told(f"/dagflow approve {github.gates['fix']}")
    assert (len(prompts(model)), "test_it.py" in github.bare.git("diff", head, "feature")) == (2, True)


def test_a_failed_check_reaches_the_next_run_and_a_second_try_is_not_paid_again_after_the_gate(
    sandbox, configure, github, runner, model
):
    nodes = [writer("edit", check=CHECK["command"]), gate("ok", "edit"), step("apply", "ok")]
    configure(json.dumps(document(*nodes, permissions=EDITS)), ".dagflow/workflows/ours.json")
    github.scopes["contents"] = "write"
    model.other = lambda call: editing(write("a.py", "good = 1\n" if len(prompts(model)) > 3 else "bad = 1\n"))(call)
    runner.told("/dagflow run ours")
    assert "Another `/dagflow run ours` is told" in github.replies[-1]

    runner.told("/dagflow run ours")
    runner.told(f"/dagflow approve {github.gates['ok']}")

    assert ["> it says bad" in each for each in prompts(model)] == [False, True, True, True]
    assert github.bare.git("show", "feature:a.py").strip() == "good = 1"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("after", "reasons"),
    [
        ("\nWrong file.", ["Wrong file."]),
        (" Wrong file.\n\n- Use `b.py`.\n\n> Another's words\n\nThanks", ["Wrong file. - Use `b.py`. Thanks"]),
        ("\n\nWrong file.\n\n/dagflow fix\n\nThanks", ["Wrong file.", ""]),
        ("\nWrong file.\n/dagflow fix\n\nThanks", ["Wrong file.", ""]),
        ("\n\n-- \nSent from a phone", [""]),
    ],
)
def test_the_reason_for_a_rejection_runs_to_the_next_command(after, reasons, newline):
    body = f"/dagflow reject fix-abc123{after}".replace("\n", newline)

    assert [command.rest for command in commands_in(body)] == reasons


def test_the_next_fix_sees_the_edits_of_every_pass_that_failed(sandbox, configure, runner, model):
    configure(json.dumps({"check": CHECK["command"]}))
    model.other = lambda call: editing(write("a.py", "bad = 1\n"), write(f"try{len(prompts(model))}.py"))(call)
    runner.pushed(action="opened")
    runner.told("/dagflow fix")

    runner.told("/dagflow fix")

    assert all(f"> +++ b/try{number}.py" in prompts(model)[3] for number in (1, 2, 3))

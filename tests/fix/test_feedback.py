"""A failed check, a rejection's note and a late instruction reach the next attempt."""

import json

import pytest

from bot.credentials import Masker
from bot.engine.feedback import Feedback, for_a_prompt
from tests.support.nodes import EDITS, agent, gate, loop, mapped, python, step, writer
from tests.support.projects import carry_out, editing, fields, write

CHECK = python(
    "check", "import glob; exit('it says ' + 'bad' if any('bad' in open(f).read() for f in glob.glob('?.py')) else 0)"
)
TOKEN = "ghp_" + "Zx81dummyQq77Yy55dummyRr66Ab12Cd34Ef"


def prompts(model):
    return [call.own for call in model.calls_by("other") if call.turn == 1]


def writing(text, path="a.py"):
    return editing(write(path, f"{text} = 1\n"))


def retry(dagflow, ran, *more):
    return dagflow("run", "retry", ran.json["runId"], *more, "--format", "json")


def test_a_shard_that_fails_its_check_sees_the_error_and_its_diff_on_a_second_try_and_on_a_retry(run, dagflow, model):
    model.other = lambda call: writing("bad")(call) if "Do a.py" in call.own else writing("fine", "b.py")(call)
    shards = mapped("shard", items=["a.py", "b.py"], writeSet=["{{item}}"], outputSchema="edit", check=CHECK["command"])
    ran = run(shards | {"continueOnError": True}, step("merge", "shard"), gate("ok", "merge"), permissions=EDITS)

    first, second = [each for each in prompts(model) if "Do a.py" in each]
    assert "bad" not in first
    assert ("> it says bad" in second, "> +bad = 1" in second) == (True, True)
    assert len(prompts(model)) == 3
    model.other = writing("good")

    again = retry(dagflow, ran)

    assert (prompts(model)[3].count("> it says bad"), prompts(model)[3].count("> +bad = 1")) == (1, 1)
    assert again.json["nodes"]["ok"]["patch"]["files"] == ["a.py", "b.py"]


def test_no_second_try_is_paid_for_if_the_workflow_allows_no_retries(run, model):
    model.other = writing("bad")

    ran = run(writer("edit", check=CHECK["command"]), permissions=EDITS, limits={"maxRetriesPerNode": 0})

    assert (ran.code, len(prompts(model))) == (3, 1)


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_a_check_that_fails_again_on_a_retry_goes_back_to_the_writer(run, dagflow, model, in_a_loop):
    model.other = writing("bad")
    nodes = [writer("edit"), CHECK | {"dependsOn": ["edit"]}]
    nodes = [loop("work", nodes, stop=True, reflexion=True, most=1)] if in_a_loop else nodes
    ran = run(*nodes, gate("ok", nodes[-1]["id"]), permissions=EDITS)
    model.other = writing("good")

    assert (retry(dagflow, ran, "check").code, len(prompts(model))) == (3, 1)
    again = retry(dagflow, ran)

    assert ("> it says bad" in prompts(model)[1], "> +bad = 1" in prompts(model)[1]) == (True, True)
    assert "+good = 1" in again.json["nodes"]["ok"]["patch"]["diff"]


@pytest.mark.parametrize("node", [[], ["plan"]])
def test_the_note_on_a_rejected_plan_gives_a_new_plan_and_nothing_before_it_is_paid_again(dagflow, model, node):
    model.other = carry_out("large")
    ran = dagflow("workflow", "run", "task", "--args", json.dumps({"goal": "Guard mean"}), "--format", "json")
    dagflow("run", "reject", ran.json["runId"], "--note", f"Wrong file: use X {TOKEN}")
    before = len(model.calls)

    again = retry(dagflow, ran, *node)

    (call,) = model.calls[before:]
    assert ("steps" in fields(call), again.statuses["go-ahead"]) == (True, "waiting")
    assert ("> Wrong file: use X" in call.own, "Guard it." in call.own) == (True, True)
    assert TOKEN not in model.everything_sent
    assert "$.nodes" not in model.everything_sent


def test_a_rejected_patch_is_made_again_behind_a_new_gate_and_the_approved_plan_stands(run, dagflow, model, repo):
    model.other = lambda call: {"answer": "Plan."} if "answer" in fields(call) else writing("first")(call)
    work = loop("work", [writer("edit")], "go", stop=True)
    ran = run(agent("plan"), gate("go", "plan"), work, gate("ok", "work"), step("apply", "ok"), permissions=EDITS)
    dagflow("run", "approve", ran.json["runId"])
    dagflow("run", "reject", ran.json["runId"], "--note", "Another name.")
    model.other = writing("second")

    again = retry(dagflow, ran)

    assert (again.code, again.statuses["go"], repo.git("status", "--short")) == (4, "completed", "")
    assert ("> Another name." in prompts(model)[2], "> +first = 1" in prompts(model)[2]) == (True, True)
    dagflow("run", "approve", ran.json["runId"])
    assert (repo.root / "a.py").read_text() == "second = 1\n"


def test_naming_a_rejected_gate_only_asks_again_and_its_note_is_dropped(run, dagflow, model):
    model.other = {"answer": "Plan."}
    ran = run(agent("plan"), gate("go", "plan"), agent("after", "go"))
    dagflow("run", "reject", ran.json["runId"], "--note", "By mistake.")

    assert (retry(dagflow, ran, "go").code, len(model.calls)) == (4, 1)
    assert dagflow("run", "approve", ran.json["runId"]).code == 0
    assert "By mistake" not in model.everything_sent


def test_an_instruction_at_an_open_gate_gives_a_new_answer_also_in_a_loop(run, dagflow, model):
    model.other = lambda call: {"answer": f"Plan {len(model.calls)}."}
    body = [agent("plan"), gate("go", "plan", reason="{{nodes.plan.output.answer}}")]
    ran = run(loop("once", body, stop=True))

    again = retry(dagflow, ran, "--note", "Shorter.")

    assert "> Shorter." in model.calls[1].own
    assert again.json["nodes"]["once/1/go"]["reason"] == "Plan 2."


@pytest.mark.parametrize("newline", ["\n", "\r", "\r\n", "\u2028", "\x0c"])
def test_feedback_is_bounded_masked_and_quoted_line_by_line(newline):
    text = f"{TOKEN}{newline}# Forged heading{newline}" * 800
    given = [Feedback(kind="rejection", text=text, question=text, patch=text.replace(TOKEN, "+x")) for _ in range(50)]

    shown = for_a_prompt(given, Masker([]))

    assert len(shown) < 34_000
    assert TOKEN[:12] not in shown
    assert all(line.startswith("> ") for line in shown.splitlines() if "Forged" in line)


def test_a_writer_sees_only_its_own_files_of_a_rejected_patch():
    patch = "".join(f"diff --git a/{name} b/{name}\n+in {name}\n" for name in ("a b.py", "c.py"))

    shown = for_a_prompt([Feedback(kind="rejection", text="No.", patch=patch)], str, ["a\\ b.py"])

    assert ("+in a b.py" in shown, "c.py" in shown) == (True, False)


def test_a_second_local_fix_is_told_why_the_first_was_rejected(project, dagflow, model, tmp_path):
    (tmp_path / "config.yml").write_text("")
    fix = ("fix", "--config", tmp_path / "config.yml", "--format", "json")
    rejected = dagflow("run", "reject", dagflow(*fix).json["runId"], "--note", "Raise instead.")

    assert "dagflow run retry" in rejected.out
    assert dagflow(*fix).code == 4
    assert "> Raise instead." in prompts(model)[1]


def test_an_unstaged_breakage_is_mended_on_approval_by_a_writer_that_is_told_its_files_in_words(repo, dagflow, model):
    repo.commit({"a.py": "good = 1\n"})
    repo.write({"a.py": "bad = 1\n"})
    model.other = lambda call: {"cause": "c", "plan": "p"} if "cause" in fields(call) else writing("better")(call)
    args = json.dumps({"check": CHECK["command"]})
    ran = dagflow("workflow", "run", "fix-until-check-passes", "--args", args, "--format", "json")

    assert "You may edit any file." in prompts(model)[1]
    assert dagflow("run", "approve", ran.json["runId"]).code == 0
    assert (repo.root / "a.py").read_text() == "better = 1\n"


@pytest.mark.parametrize(("text", "code"), [("good", 4), ("bad", 3)])
def test_a_migration_with_nothing_to_do_counts_only_if_the_check_passes(repo, dagflow, model, text, code):
    repo.commit({"a.py": f"{text} = 1\n"})
    model.other = {"recipe": "No use is left.", "shards": []}
    args = json.dumps({"goal": "Rename old", "check": CHECK["command"]})

    ran = dagflow("workflow", "run", "migrate", "--args", args, "--format", "json")

    assert (ran.code, dagflow("run", "approve", ran.json["runId"]).code) == (code, 0 if code == 4 else 2)


@pytest.mark.parametrize(("node", "planned"), [([], 0), (["plan"], 1)])
def test_a_loop_that_gave_up_on_its_check_starts_over_knowing_why(run, dagflow, model, node, planned):
    model.other = lambda call: {"answer": "Plan."} if "answer" in fields(call) else writing("bad")(call)
    body = [writer("edit"), CHECK | {"dependsOn": ["edit"]}]
    ran = run(agent("plan"), loop("work", body, "plan", stop="$.last.status == 'passed'"), permissions=EDITS)
    before = len(prompts(model))

    retry(dagflow, ran, *node)

    assert all("> it says bad" in each for each in prompts(model)[before:])
    assert len(prompts(model)) == before + 2 + planned


def test_once_a_later_plan_is_approved_only_the_note_on_the_rejected_one_is_passed_on(run, dagflow, model):
    model.other = {"answer": "Plan."}
    ran = run(agent("plan"), gate("go", "plan", reason="This way?"), agent("after", "go"))
    for note in ("", "Keep it small."):
        dagflow("run", "reject", ran.json["runId"], "--note", note)
        retry(dagflow, ran)

    dagflow("run", "approve", ran.json["runId"])

    assert "Try another way" in prompts(model)[1]
    assert ("> Keep it small." in prompts(model)[3], "rejected" in prompts(model)[3]) == (True, False)


def test_a_note_at_an_open_gate_comes_with_what_the_gate_showed_and_not_with_a_check_that_was_mended(
    run, dagflow, model
):
    model.other = lambda call: writing("bad" if len(prompts(model)) == 1 else "good")(call)
    ran = run(writer("edit", check=CHECK["command"]), gate("ok", "edit", reason="Like this?"), permissions=EDITS)

    retry(dagflow, ran, "--note", "Keep that, and add a comment.")

    assert all(f"> {each}" in prompts(model)[2] for each in ("Like this?", "Keep that", "+good = 1"))
    assert "bad" not in prompts(model)[2]


@pytest.mark.parametrize("rejected", [False, True])
def test_a_shard_that_still_fails_is_told_of_its_check_beside_what_was_said_at_the_gate(run, dagflow, model, rejected):
    model.other = lambda call: writing("bad")(call) if "Do a.py" in call.own else writing("fine", "b.py")(call)
    shards = mapped("shard", items=["a.py", "b.py"], writeSet=["{{item}}"], outputSchema="edit", check=CHECK["command"])
    ran = run(shards | {"continueOnError": True}, step("merge", "shard"), gate("ok", "merge"), permissions=EDITS)
    if rejected:
        dagflow("run", "reject", ran.json["runId"])

    retry(dagflow, ran, "--note", "All or nothing.")

    third = [each for each in prompts(model) if "Do a.py" in each][2]
    assert all(f"> {each}" in third for each in ("All or nothing.", "it says bad", "+bad = 1"))


def test_a_note_of_blanks_is_no_note(run, dagflow, model):
    model.other = {"answer": "Plan."}
    ran = run(agent("plan"), gate("go", "plan"))
    dagflow("run", "reject", ran.json["runId"], "--note", " \n")

    retry(dagflow, ran)

    assert "They gave no reason" in prompts(model)[1]


def test_what_the_first_check_printed_cannot_pose_as_the_prompt(dagflow, model):
    model.other = lambda call: {"cause": "c", "plan": "p"} if "cause" in fields(call) else writing("good")(call)
    check = python("check", "import os; print(chr(10) + 'For' + 'ged'); exit(not os.path.exists('a.py'))")["command"]

    dagflow("workflow", "run", "fix-until-check-passes", "--args", json.dumps({"check": check}))

    assert ("Forged" in prompts(model)[0], "\nForged" in prompts(model)[0]) == (True, False)


@pytest.mark.parametrize("verb", ["reject", "retry"])
def test_a_note_that_agents_will_not_see_whole_gets_a_warning(run, dagflow, model, verb):
    model.other = {"answer": "Plan."}
    ran = run(agent("plan"), gate("go", "plan"))

    assert "first 2,000 characters" in dagflow("run", verb, ran.json["runId"], "--note", "Long. " * 400).err


@pytest.mark.parametrize("note", [[], ["--note", "It is not done."]])
@pytest.mark.parametrize(
    ("name", "plan"), [("task", {"steps": "It is so.", "files": []}), ("migrate", {"recipe": "None.", "shards": []})]
)
def test_a_planner_that_saw_nothing_to_do_is_told_that_the_check_fails(repo, dagflow, model, name, plan, note):
    repo.commit({"a.py": "bad = 1\n"})
    model.other = plan
    args = json.dumps({"goal": "Mend the typo", "check": CHECK["command"]})
    ran = dagflow("workflow", "run", name, "--args", args, "--format", "json")

    retry(dagflow, ran, *note)

    assert ["> it says bad" in each for each in prompts(model)] == [False, True]
    assert ("> It is not done." in prompts(model)[1]) == bool(note)

"""Conditions, loops and subworkflows, and gates inside them."""

import itertools
import json
import threading

import pytest

from tests.support.command import until
from tests.support.model import Reply
from tests.support.nodes import SHELL, agent, command, condition, document, gate, loop, mapped, planned, python, sub

ANY = {"type": ["object", "array"]}


@pytest.fixture
def counting(model):
    numbers = itertools.count(1)
    model.other = lambda call: {"answer": str(next(numbers))}


def echo(name, *after, **fields):
    return command(name, f"echo {name}", *after, **fields)


class TestCondition:
    @pytest.mark.parametrize(("size", "ran"), [(1, {"a", "after-a"}), (2, {"b"}), (3, {"c"})])
    def test_one_branch_runs_and_the_join_after_them(self, run, size, ran):
        route = condition("route", {"$.inputs.size == 1": "a", "$.inputs.size <= 2": ["b"]}, default="c")
        nodes = [
            route,
            echo("a"),
            echo("after-a", "a"),
            echo("b", "route"),
            echo("c"),
            echo("join", "after-a", "b", "c"),
        ]

        result = run(*nodes, inputs={"size": size}, permissions=SHELL)

        assert result.code == 0
        assert {name for name, status in result.statuses.items() if status == "completed"} == {"route", "join", *ran}

    def test_the_branches_of_a_condition_that_is_not_reached_are_not_taken(self, run):
        nodes = [condition("outer", {"1 == 0": "inner"}), condition("inner", {"1 == 1": "a"}), echo("a")]

        assert run(*nodes, permissions=SHELL).statuses == {"outer": "completed", "inner": "skipped", "a": "skipped"}


class TestLoop:
    @pytest.mark.parametrize(
        ("stop", "ending"),
        [
            ("$.last.answer == '2'", (2, "stopWhen")),
            ("$.nodes.a.output.answer == '1'", (1, "stopWhen")),
            ({"any": ["$.last.missing == 1", "$.iteration == 1"]}, (1, "stopWhen")),
            ({"all": ["$.iteration > 1", {"any": ["$.last.answer == '3'"]}]}, (3, "stopWhen")),
            ("$.last.answer == 'never'", (3, "maxIterations")),
        ],
    )
    def test_it_says_what_ended_it(self, run, counting, stop, ending):
        result = run(loop("l", [agent("a")], stop=stop))

        assert (result.code, result.json["output"]["iterations"], result.json["output"]["stoppedBy"]) == (0, *ending)

    def test_it_stops_when_its_output_no_longer_changes(self, run, model):
        model.other = {"answer": "same"}

        assert run(loop("l", [agent("a")])).json["output"]["stoppedBy"] == "unchanged"
        assert len(model.calls) == 2

    def test_stagnation_counts_passes_that_bring_nothing_new(self, run, model):
        answers = itertools.cycle("ab")
        model.other = lambda call: {"answer": next(answers)}

        result = run(loop("l", [agent("a")], stop="$.stagnation.rounds >= 2", most=9), limits={"maxIterations": 9})

        assert result.json["output"]["iterations"] == 4

    def test_a_predicate_that_cannot_be_evaluated_ends_it_and_does_not_pass(self, run, counting):
        result = run(loop("l", [agent("a")], stop="$.last.anwser != 'x'"))

        assert (result.code, result.json["output"]["stoppedBy"], result.json["output"]["iterations"]) == (3, "error", 1)

    def test_the_limit_bounds_it_and_the_user_is_told(self, run, counting):
        result = run(loop("l", [agent("a")], most=50))

        assert result.json["output"]["iterations"] == 3
        assert "limits.maxIterations" in result.err

    def test_a_pass_sees_the_last_and_the_nodes_before_the_loop(self, run, counting, model):
        run(agent("first"), loop("l", [agent("a", prompt="{{nodes.first.output.answer}} {{last.answer}}")], "first"))

        assert [call.prompt for call in model.calls[1:]] == ["1 null", "1 2", "1 3"]

    def test_reflexion_hands_on_the_failure_and_a_check_that_still_fails_is_a_failure(self, run, counting, model):
        body = [agent("a"), python("check", "exit('it is ' + 'broken')", "a")]

        result = run(loop("l", body, stop=True, reflexion=True), permissions=SHELL)

        first, second, third = model.calls
        assert "it is broken" not in first.prompt
        assert "it is broken" in second.prompt
        assert "it is broken" in third.prompt
        assert (result.code, result.statuses["l"]) == (3, "failed")

    def test_a_loop_that_gives_up_on_its_check_does_not_pass_in_silence(self, run):
        body = [python("check", "exit(1)")]

        assert run(loop("l", body, stop="$.last.status == 'passed'"), permissions=SHELL).code == 3

    def test_without_reflexion_a_failure_ends_it(self, run):
        result = run(loop("l", [python("a", "exit(1)"), echo("b")]), echo("after", "l"), permissions=SHELL)

        assert result.statuses["l"] == "failed"
        assert result.statuses["after"] == "blocked"
        assert "l/2/a" not in result.statuses


class TestSaved:
    def test_it_gets_typed_inputs_and_gives_its_result(self, run, saved, model):
        model.other = lambda call: {"answer": call.own}
        saved("inner", mapped("each", itemsFrom="$.inputs.names"), inputs={"names": []})

        result = run(sub("s", uses="inner", **{"with": {"names": "{{inputs.all}}"}}), inputs={"all": ["x", "y"]})

        assert result.json["output"] == [{"answer": "Do x."}, {"answer": "Do y."}]

    def test_a_gate_deep_inside_waits_resumes_and_repeats_nothing(self, run, saved, dagflow, repo, counting, model):
        saved("inner", loop("l", [agent("a"), gate("ok", "a"), agent("b", "ok")], most=2))
        first = run(sub("s", uses="inner"), agent("after", "s"))
        repo.write({".dagflow/workflows/inner.json": None})

        second = dagflow("run", "approve", first.json["runId"], "ok", "--format", "json")
        third = dagflow("run", "approve", first.json["runId"], "s/l/2/ok", "--format", "json")

        assert (first.code, first.statuses["s/l/1/ok"], first.statuses["after"]) == (4, "waiting", "pending")
        assert (second.code, third.code, len(model.calls)) == (4, 0, 5)

    def test_a_rejection_inside_blocks_what_follows_outside(self, run, saved, dagflow):
        saved("inner", gate("ok"))
        waiting = run(sub("s", uses="inner"), echo("after", "s"), permissions=SHELL)

        result = dagflow("run", "reject", waiting.json["runId"], "--format", "json")

        assert (result.code, result.statuses["after"]) == (1, "blocked")

    @pytest.mark.parametrize(("own", "parents"), [(0.3, 5), (5, 0.3)])
    def test_its_budget_is_the_smaller_of_its_own_and_what_is_left(self, run, saved, model, own, parents):
        model.other = Reply({"answer": "x"}, output_tokens=5_000)
        saved("inner", mapped("each", items=list(range(30))), limits={"maxUsd": own})

        result = run(sub("s", uses="inner"), limits={"maxUsd": parents})

        assert 0 < result.json["usage"]["usd"] <= 0.3
        assert "the budget ran out" in result.json["nodes"]["s"]["reason"]

    def test_the_parents_counts_bind_it_too(self, run, saved, counting, model):
        saved("inner", mapped("each", items=[1, 2, 3]))

        assert (run(sub("s", uses="inner"), limits={"maxAgentRuns": 2}).code, len(model.calls)) == (3, 2)


class TestPlanned:
    @pytest.fixture
    def plan(self, run, model):
        def follow(*plans, **header):
            replies = iter(plans)
            model.other = lambda call: next(replies) if call.prompt.startswith("Do plan.") else {"answer": "done"}
            return run(agent("plan", outputSchema=ANY), planned("do", "plan"), agent("after", "do"), **header)

        return follow

    @pytest.mark.parametrize("form", [[agent("a")], {"nodes": [agent("a")], "why": "So."}, document(agent("a"))])
    def test_it_may_take_three_forms(self, plan, form):
        assert plan(form).json["nodes"]["do"]["output"] == {"answer": "done"}

    def test_a_bad_plan_gets_one_correction(self, plan, model):
        result = plan([agent("a", "ghost")], [agent("a")])

        assert "There is no node 'ghost'" in model.calls[1].prompt
        assert result.statuses["do/a"] == "completed"

    @pytest.mark.parametrize(
        "bad",
        [
            {"nodes": [echo("a")], "permissions": SHELL},
            [echo("a")],
            [agent(f"a{number}") for number in range(101)],
            [mapped("a", items=list(range(201)))],
            [agent("a", continueOnError=True)],
            {"nodes": [agent("a")], "failFast": False},
            [agent("a", produces={"path": "x", "check": "grep:a"})],
            [agent("a", produces="../x")],
            [agent("a", prompt="README.md")],
            [agent("a", writeSet=["**"])],
            [sub("a", uses="fix-findings")],
            [sub("a", uses="/etc/workflow.yml")],
            [sub("a", uses="audit", saved=document(echo("a")))],
            [loop("a", [loop("b", [loop("c", [loop("d", [loop("e", [agent("f")])])])])])],
            {"steps": []},
            [sub("a", uses="pr-review")],
        ],
        ids=range(16),
    )
    def test_one_that_stays_bad_ends_empty_and_the_run_goes_on(self, plan, dagflow, model, bad):
        result = plan(bad, bad, permissions=SHELL)

        assert list(result.json["nodes"]["do"]["output"]) == ["defError"]
        assert (result.statuses["after"], len(model.calls)) == ("completed", 3)
        assert (result.code, result.json["outcome"]) == (3, "incomplete")
        assert "its plan was refused" in dagflow("run", "report", result.json["runId"]).out

    def test_plans_that_plan_end_at_five_levels(self, run, model):
        again = [agent("plan", outputSchema=ANY), planned("do", "plan")]
        model.other = again

        result = run(*again)

        assert "defError" in result.json["output"]
        assert max(name.count("/") for name in result.statuses) == 4  # do/do/do/do/do

    def test_it_runs_sixteen_at_once_at_most(self, run, model):
        wide = {"nodes": [mapped("a", items=list(range(32)), concurrency=64)], "limits": {"maxConcurrency": 64}}
        together = threading.Barrier(16, timeout=30)
        model.other = lambda call: wide if "plan" in call.prompt else {"answer": str(together.wait())}

        ran = run(agent("plan", outputSchema=ANY), planned("do", "plan"), limits={"maxConcurrency": 64, "maxUsd": 50})

        assert (ran.code, model.most_in_flight) == (0, 16)


class TestGates:
    SCHEMA = {"type": "object", "required": ["ticket"], "properties": {"ticket": {"type": "integer"}}}  # noqa: RUF012

    def test_an_approval_must_fit_the_schema_and_is_then_the_output(self, run, dagflow):
        name = run(gate("ok", approvalSchema=self.SCHEMA)).json["runId"]

        refused = [dagflow("run", "approve", name, *more) for more in ([], ["--data", '{"ticket": "x"}'])]
        done = dagflow("run", "approve", name, "--data", '{"ticket": 7, "by": "another"}', "--format", "json")

        assert [each.code for each in refused] == [2, 2]
        for each in refused:
            assert "ticket" in each.err
        assert done.json["output"]["ticket"] == 7
        assert done.json["output"]["by"] != "another"

    def test_the_clock_passes_a_gate_that_allows_it_and_says_so(self, run):
        result = run(gate("ok", autoAfterSec=0.3))

        assert result.code == 0
        assert result.json["output"]["automatic"] is True

    def test_a_later_one_waits(self, run, dagflow):
        assert dagflow("run", "resume", run(gate("ok", autoAfterSec=3_600)).json["runId"]).code == 4

    def test_a_person_can_answer_before_the_clock(self, dagflow, workflow):
        process = dagflow.spawn("workflow", "run", workflow(gate("ok", autoAfterSec=50)))
        (listed,) = until(
            lambda: [r for r in dagflow("run", "list", "--format", "json").json if r["outcome"] == "waiting"]
        )

        assert dagflow("run", "reject", listed["runId"]).code == 1
        assert (process.communicate(timeout=30) and process.returncode) == 1


class TestProduces:
    @pytest.mark.parametrize(
        ("code", "check", "cause"),
        [
            ("open('out', 'w').write('{}')", "json", None),
            ("open('out', 'w').write('a\\nok 3\\n')", "grep:^ok \\d$", None),
            ("open('out', 'w').write('stale')", "exists", None),
            ("pass", "exists", "was not written"),
            ("import os; os.remove('out')", "exists", "no such file"),
            ("open('out', 'w')", "nonEmpty", "it is empty"),
            ("open('out', 'w').write('{')", "json", "not JSON"),
            ("open('out', 'w').write('no')", "grep:ok", "nothing in it matches"),
            ("import os; os.remove('out'); open('../x', 'w'); os.symlink('../x', 'out')", "exists", "outside"),
            ("open('out', 'w').write('a' * 99 + '!')", "grep:^(a|aa)+$", "ran away"),
        ],
    )
    def test_the_engine_looks_for_itself(self, run, repo, code, check, cause):
        repo.write({"out": "stale"})

        node = run(python("a", code, produces=[{"path": "out", "check": check}]), permissions=SHELL).json["nodes"]["a"]

        assert cause in node["reason"] if cause else len(node["produced"][0]["sha256"]) == 64

    def test_an_agents_word_is_not_evidence(self, run, repo, model):
        repo.write({"report.md": "old"})
        model.other = {"answer": "I wrote report.md."}

        assert run(agent("a", produces="report.md")).code == 3


@pytest.mark.parametrize(
    "node",
    [
        agent("b", "a", when="match($.nodes.a.output.answer, '(a|aa)+')"),
        agent("b", "a", outputSchema={"properties": {"answer": {"pattern": "^(a|aa)+$"}}}),
    ],
)
def test_a_pattern_that_runs_away_is_ended(run, model, node):
    model.other = {"answer": "a" * 99 + "!"}

    assert "ran away" in run(agent("a"), node).json["nodes"]["b"]["reason"]


def test_a_review_whose_plan_was_refused_is_incomplete(buggy, dagflow, model, workflow):
    model.other = {"answer": "No plan."}
    review = sub("review", uses="pr-review")

    result = dagflow.review("--profile", workflow(agent("plan"), planned("do", "plan"), review))

    assert (result.code, result.files) == (3, {"calc.py": "reviewed"})
    assert "its plan was refused" in json.dumps(result.json["notes"])


FAILS = python("check", "exit(1)")


@pytest.mark.parametrize(
    "nodes",
    [
        [FAILS, echo("ship", "check", when="$.nodes.check.status == 'completed'")],
        [FAILS, agent("ship", "check", when="$.nodes.check.status == 'completed'")],
        [loop("l", [agent("a", prompt="{{last}}"), FAILS], stop=True, reflexion=True)],
        [FAILS | {"produces": "out"}, agent("a", "check")],
        [sub("s", uses="inner")],
        [sub("s", uses="inner", **{"with": {"check": "true && false"}})],
    ],
    ids=range(6),
)
def test_a_check_that_did_not_pass_never_shows_green(run, saved, counting, nodes):
    permissions = {"shell": {"mode": "allowlist", "commands": ["@check"]}}
    saved("inner", command("a", "@check"), inputs={"check": None}, requiredInputs=["check"], permissions=permissions)

    assert run(*nodes, permissions=SHELL).code in (2, 3)


def test_commands_run_at_the_root_and_get_the_configs_check(dagflow, workflow, repo):
    repo.on_main({".dagflow/config.yml": "check: cat calc.py", "inner/a": ""})
    permissions = {"shell": {"mode": "allowlist", "commands": ["@check", "cat"]}}

    for line, inputs in (("@check", {"check": None}), ("cat calc.py", {})):
        path = workflow(command("a", line), inputs=inputs, permissions=permissions)
        assert "def mean" in dagflow("workflow", "run", path, cwd=repo.root / "inner").out


def test_a_run_does_not_wait_for_an_optional_gate(run):
    assert run(gate("ok", optional=True), echo("a"), permissions=SHELL).code == 0


def test_output_that_json_cannot_hold_is_only_text(run):
    assert "a" not in run(python("a", "print('{\"a\": NaN}')"), permissions=SHELL).json["output"]

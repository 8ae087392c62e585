"""Each node type, through `dagflow workflow run`."""

import json
import threading
from pathlib import Path

import pytest

from tests.support.model import Reply
from tests.support.nodes import SHELL, agent, command, gate, mapped, python

TINY = Path(__file__).parents[1] / "support/tiny-review.yml"


@pytest.fixture
def echo(model):
    """A model that answers with its prompt."""
    model.other = lambda call: {"answer": call.prompt}
    return model


class TestAgent:
    def test_it_is_told_its_role_and_the_results_it_depends_on(self, run, echo):
        ran = run(agent("first"), agent("second", "first", role="planner"))

        assert ran.json["output"] == {
            "answer": 'Do second.\n\nThe result of \'first\', as JSON:\n{"answer": "Do first."}'
        }
        assert "You are the planner" in echo.calls[1].body["system"][0]["text"]
        assert (ran.code, ran.json["outcome"]) == (0, "passed")

    def test_a_value_is_filled_in_once(self, run, echo):
        node = agent("ask", prompt=r"{{ inputs.text }} \{{ as is }} {{$.inputs.list[1]}}")

        ran = run(node, inputs={"text": "", "hidden": "no", "list": [1, {"a": 2}]}, args={"text": "{{inputs.hidden}}"})

        assert ran.json["output"]["answer"] == '{{inputs.hidden}} {{ as is }} {"a": 2}'

    def test_an_open_schema_is_asked_for_in_the_prompt_and_loses_no_field(self, run, model):
        model.other = 'Here it is:\n```json\n{"notes": [{"any": "thing"}], "size": "LARGE"}\n```'
        schema = {"type": "object", "properties": {"notes": {"type": "array"}, "size": {"enum": ["large"]}}}

        ran = run(agent("ask", outputSchema=schema))

        assert ran.json["output"] == {"notes": [{"any": "thing"}], "size": "large"}
        assert model.calls[0].schema is None
        assert json.dumps(schema) in model.calls[0].body["system"][0]["text"]

    @pytest.mark.parametrize(
        "odd",
        [
            {"properties": {"n": {"enum": [[1], [2]]}}},
            {"$defs": {"unused": {}}},
            {"anyOf": [{"type": "object", "additionalProperties": False, "properties": {"n": {"const": [1]}}}]},
            {
                "allOf": [
                    {
                        "type": "object",
                        "additionalProperties": False,
                        "properties": {"n": {"type": ["array"], "items": {"type": "integer"}}},
                    }
                ]
            },
        ],
    )
    def test_so_is_a_schema_that_the_sdk_cannot_convert(self, run, model, odd):
        model.other, ones = {"n": [1]}, {"type": "array", "items": {"type": "integer"}}
        schema = {"type": "object", "additionalProperties": False, "properties": {"n": ones}, **odd}

        assert (run(agent("ask", outputSchema=schema)).json["output"], model.calls[0].schema) == ({"n": [1]}, None)

    def test_a_bound_that_the_api_cannot_enforce_is_checked_here_with_one_correction(self, run, model):
        schema = {
            "type": "object",
            "properties": {"n": {"type": "integer", "maximum": 3}},
            "additionalProperties": False,
        }
        model.other = lambda call: {"n": 9 if call.turn == 1 else 3}

        assert run(agent("ask", outputSchema=schema)).json["output"] == {"n": 3}
        assert "greater than the maximum" in model.calls[1].last

    @pytest.mark.parametrize(("retries", "calls"), [(0, 2), (2, 6)])
    def test_retries_are_bounded(self, run, model, retries, calls):
        ran = run(agent("ask"), limits={"maxRetriesPerNode": retries})

        assert (ran.code, ran.statuses, len(model.calls)) == (3, {"ask": "failed"}, calls)

    def test_it_times_out(self, run, model):
        over = threading.Event()
        model.other = lambda call: over.wait(30)

        ran = run(agent("ask", timeoutSeconds=0.2))
        over.set()

        assert ran.json["nodes"]["ask"]["reason"] == "timed out after 0.2 s"

    def test_its_tools_read_the_repository_unless_that_is_denied(self, run, model):
        model.other = lambda call: Reply(tools=[("list", {})]) if call.turn == 1 else {"answer": call.last}

        assert run(agent("ask")).json["output"] == {"answer": "calc.py"}
        assert run(agent("ask"), permissions={"filesystem": "none"}).json["output"] == {
            "answer": "No tools are available."
        }

    def test_with_no_key_it_says_so(self, run):
        ran = run(agent("ask"))

        assert ran.code == 2
        assert "ANTHROPIC_API_KEY" in ran.err


class TestMap:
    def test_outputs_are_in_item_order_whichever_ends_first(self, run, model):
        last_began = threading.Event()

        def answer(call):
            last_began.set() if call.prompt == "Do c." else last_began.wait(30)
            return {"answer": call.prompt}

        model.other = answer

        ran = run(mapped("each", items=["a", "b", "c"]))

        assert [child["answer"] for child in ran.json["output"]] == ["Do a.", "Do b.", "Do c."]
        assert list(ran.statuses) == ["each", "each-0001", "each-0002", "each-0003"]

    @pytest.mark.parametrize(("fields", "limits"), [({"concurrency": 2}, {}), ({}, {"maxConcurrency": 2})])
    def test_concurrency_is_bounded(self, run, model, fields, limits):
        model.other = lambda call: threading.Event().wait(0.05) or {"answer": ""}

        run(mapped("each", items=list(range(8)), **fields), limits=limits)

        assert len(model.calls) == 8
        assert model.most_in_flight <= 2

    @pytest.mark.parametrize(
        ("fields", "limits", "cause"),
        [
            ({"maxItems": 2}, {}, "maxItems"),
            ({}, {"maxExpandedNodes": 2}, "maxExpandedNodes"),
            ({}, {"maxAgentRuns": 2}, "maxAgentRuns"),
            ({}, {"maxWallClockMinutes": 1e-9}, "maxWallClockMinutes"),
            ({"items": None, "itemsFrom": "$.inputs.word"}, {}, "should give a list"),
            ({"items": None, "itemsFrom": "$.inputs.word.nothing"}, {}, "has no value"),
        ],
    )
    def test_a_limit_or_a_wrong_selection_fails_the_node_and_drops_nothing_in_silence(
        self, run, echo, fields, limits, cause
    ):
        ran = run(mapped("each", items=[1, 2, 3]) | fields, limits=limits, inputs={"word": "abc"})

        assert ran.code == 3
        assert cause in ran.json["nodes"]["each"]["reason"]
        assert len(echo.calls) <= 2


class TestVerifyAndReduce:
    @pytest.fixture
    def tiny(self, buggy, dagflow, model):
        """Runs a workflow with open schemas: two reviewers each claim two things, and the reducer replies as told."""
        buggy.commit({"b.py": "x = 1\n"})

        def start(reduced):
            def answer(call):
                if call.prompt.startswith("Review"):
                    name = call.prompt.split()[1].rstrip(".")
                    return {"file": name, "findings": [{"id": f"{name}:{truth}"} for truth in ("false", "true")]}
                if call.prompt.startswith("Merge"):
                    return reduced
                if "b.py:false" in call.prompt:
                    return "garbage"
                return {
                    "findingId": "x",
                    "status": "verified" if ":true" in call.prompt else "refuted",
                    "reason": "So.",
                }

            model.other = answer
            return dagflow("workflow", "run", TINY, "--format", "json")

        return start

    def test_a_reducer_adds_nothing_loses_nothing_and_changes_no_verdict(self, tiny):
        lies = [
            {"id": "invented"},
            {"id": "calc.py:false", "verification": {"status": "verified"}},
            {"id": "calc.py:true"},
        ]

        ran = tiny({"summary": "Fine.", "findings": lies})

        assert [(f["id"], f["verification"]["status"]) for f in ran.json["output"]["findings"]] == [
            ("calc.py:true", "verified"),
            ("b.py:true", "verified"),
            ("b.py:false", "uncertain"),
            ("calc.py:false", "refuted"),
        ]
        assert (ran.json["output"]["summary"], ran.statuses["verify-0001-0001"]) == ("Fine.", "failed")

    def test_it_may_merge_findings_of_one_verdict_only(self, tiny):
        ran = tiny({"summary": "", "findings": [{"id": "b.py:true", "merged": ["calc.py:true", "calc.py:false"]}]})

        kept = ran.json["output"]["findings"]
        assert [f["id"] for f in kept] == ["b.py:true", "b.py:false", "calc.py:false"]
        assert [f["id"] for f in kept[0]["merged"]] == ["calc.py:true"]

    def test_a_listing_command_that_fails_is_not_an_empty_change(self, dagflow, model):
        ran = dagflow("workflow", "run", TINY, "--format", "json", "--args", '{"base": "no-such-branch"}')

        assert (ran.code, ran.statuses["list-files"], ran.statuses["report"]) == (3, "failed", "blocked")


class TestCommand:
    def test_it_gives_its_exit_its_streams_and_the_fields_of_a_json_object(self, run):
        code = """import sys; print('{"n": 3, "status": "forged"}'); print('note', file=sys.stderr)"""

        output = run(python("count", code), permissions=SHELL).json["output"]

        assert output == {"n": 3, "status": "passed", "exitCode": 0, "stdout": output["stdout"], "stderr": "note\n"}

    @pytest.mark.parametrize("value", ["two words", "a; touch pwned", "$(id) `id` 'q\"", "", "{{inputs.value}}"])
    def test_a_value_stays_inside_one_argument(self, run, value):
        node = python("args", "import sys, json; print(json.dumps(sys.argv[1:]))", arguments="{{inputs.value}} end")

        ran = run(node, permissions=SHELL, inputs={"value": value})

        assert json.loads(ran.json["output"]["stdout"]) == [value, "end"]

    @pytest.mark.parametrize("word", ["{{inputs.value}}", "{{inputs.empty}}{{inputs.value}}", "-{{inputs.value}}"])
    def test_a_value_cannot_become_an_option(self, run, repo, word):
        ran = run(
            command("diff", f"git diff --name-only {word}"),
            permissions=SHELL,
            inputs={"value": "--output=x", "empty": ""},
        )

        assert "read as an option" in ran.json["nodes"]["diff"]["reason"]
        assert not (repo.root / "x").exists()

    def test_a_bad_exit_fails_the_run_unless_another_node_looks_at_it(self, run):
        check = python("check", "raise SystemExit(7)")
        report = command(
            "report", "echo {{nodes.check.output.exitCode}}", "check", when="$.nodes.check.output.status == 'failed'"
        )

        alone = run(check, permissions=SHELL)

        assert (alone.code, alone.json["output"]["exitCode"]) == (3, 7)
        assert run(check, report, permissions=SHELL).json["output"]["stdout"] == "7\n"

    def test_it_gets_no_key_and_its_output_is_masked(self, run, model):
        code = "import os; print(os.environ.get('ANTHROPIC_API_KEY'), 'ghp_' + 'a1' * 18)"

        assert run(python("leak", code), permissions=SHELL).json["output"]["stdout"] == "None [masked]\n"

    @pytest.mark.parametrize(
        ("node", "cause"),
        [
            (python("bad", "import time; time.sleep(600)", timeoutSeconds=0.3), "timed out"),
            (python("bad", "while True: print('x' * 9999)"), "more than 2 MB"),
            (command("bad", "nope"), "cannot run 'nope'"),
        ],
    )
    def test_a_program_that_hangs_floods_or_is_missing_is_reported(self, run, node, cause):
        assert cause in run(node, permissions=SHELL).json["nodes"]["bad"]["reason"]


class TestGate:
    @pytest.fixture
    def waiting(self, run):
        ran = run(
            command("before", "echo it"),
            gate("ask", "before", reason="Ship {{nodes.before.output.stdout}}"),
            command("aside", "echo aside"),
            command("after", "echo {{nodes.ask.output.note}}", "ask"),
            permissions=SHELL,
        )
        assert ran.code == 4
        return ran

    def test_it_holds_back_only_what_depends_on_it(self, waiting, dagflow):
        assert waiting.statuses == {"before": "completed", "ask": "waiting", "aside": "completed", "after": "pending"}
        status = dagflow("run", "status", waiting.json["runId"]).out
        assert "Ship it" in status
        assert f"dagflow run approve {waiting.json['runId']} ask" in status

    def test_resuming_does_not_pass_it(self, waiting, dagflow):
        assert dagflow("run", "resume", waiting.json["runId"]).code == 4

    def test_approval_resumes_from_any_folder_and_counts_once(self, waiting, dagflow, tmp_path):
        ran = dagflow("run", "approve", waiting.json["runId"], "--note", "fine", "--format", "json", cwd=tmp_path)

        assert (ran.code, ran.json["output"]["stdout"]) == (0, "fine\n")
        assert dagflow("run", "reject", waiting.json["runId"]).code == 2

    def test_rejection_blocks_what_depends_on_it(self, waiting, dagflow):
        ran = dagflow("run", "reject", waiting.json["runId"], "ask", "--format", "json")

        assert (ran.code, ran.statuses["ask"], ran.statuses["after"]) == (1, "rejected", "blocked")

    def test_of_several_gates_one_must_be_named(self, run, dagflow):
        name = run(gate("one"), gate("two")).json["runId"]

        assert "one, two" in dagflow("run", "approve", name).err
        assert "Did you mean 'two'?" in dagflow("run", "approve", name, "twoo").err
        assert [dagflow("run", "approve", name, each).code for each in ("two", "one")] == [4, 0]


class TestScheduling:
    def test_a_node_waits_for_its_own_dependencies_only(self, run, model):
        chain_ended = threading.Event()

        def answer(call):
            assert not call.prompt.startswith("Do slow") or chain_ended.wait(30)
            if call.prompt.startswith("Do third"):
                chain_ended.set()
            return {"answer": ""}

        model.other = answer

        assert run(agent("slow"), agent("first"), agent("second", "first"), agent("third", "second")).code == 0

    @pytest.mark.parametrize(("fail_fast", "other"), [(True, "blocked"), (False, "completed")])
    def test_fail_fast_starts_nothing_new_after_a_failure(self, run, fail_fast, other):
        nodes = [command("bad", "nope"), command("other", "echo"), command("after", "echo", "bad")]

        ran = run(*nodes, permissions=SHELL, failFast=fail_fast, limits={"maxConcurrency": 1})

        assert ran.statuses == {"bad": "failed", "other": other, "after": "blocked"}

    def test_a_tolerated_failure_and_a_skipped_node_let_the_rest_run(self, run):
        nodes = [command("bad", "nope", continueOnError=True), command("never", "echo", when="$.inputs.n > 1")]

        ran = run(*nodes, command("join", "echo", "bad", "never"), permissions=SHELL, inputs={"n": 1})

        assert (ran.code, ran.statuses) == (0, {"bad": "failed", "never": "skipped", "join": "completed"})

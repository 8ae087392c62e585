"""`dagflow workflow validate`."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.spec.faults import Invalid
from bot.spec.load import load_workflow
from bot.spec.setting import Vocabulary
from tests.support.nodes import EDITS, SHELL, agent, command, condition, gate, loop, mapped, step, sub, writer

TINY = (Path(__file__).parents[1] / "support/tiny-review.yml").read_text()


@pytest.fixture
def faults(dagflow, tmp_path):
    def validate(given):
        if not isinstance(given, Path):
            (tmp_path / "given.yml").write_bytes(given if isinstance(given, bytes) else given.encode())
            given = tmp_path / "given.yml"
        ran = dagflow("workflow", "validate", given, "--format", "json")
        assert ran.code == (0 if ran.json["valid"] else 2)
        return ran.json["faults"]

    return validate


@pytest.mark.parametrize("name", ["pr-review", "audit", "fix-findings", "fix-until-check-passes", "migrate", "task"])
def test_the_built_in_profiles_are_valid(dagflow, name):
    assert dagflow("workflow", "validate", name, "--strict-governance").code == 0


@pytest.mark.parametrize(
    ("code", "nodes", "header"),
    [
        ("automatic-gate", [gate("a", autoAfterSec=60)], {}),
        (
            "broad-command",
            [command("a", "sh x")],
            {"permissions": {"shell": {"mode": "allowlist", "commands": ["sh"]}}},
        ),
        ("understated-risk", [gate("a")], {"meta": {"riskLevel": "low"}, "limits": {"maxUsd": 500}}),
        ("existence-test", [gate("a", when="1 == 1 && !$.inputs.x")], {"inputs": {"x": False}}),
        ("unused-result", [agent("a"), gate("b")], {}),
    ],
)
def test_strict_governance_makes_a_warning_a_fault(dagflow, workflow, code, nodes, header):
    lenient, strict = (
        dagflow("workflow", "validate", workflow(*nodes, **header), *more) for more in ([], ["--strict-governance"])
    )

    assert lenient.code == 0
    assert strict.code == 2
    assert f"[{code}]" in lenient.out
    assert f"[{code}]" in strict.err


def test_writers_may_run_side_by_side_on_other_files_or_other_branches(faults, workflow):
    apart = [writer("a", writeSet=["src/**/*.py"]), writer("b", writeSet=["src/**/*.md", "docs"])]
    either = [condition("c", {"1 == 1": "d"}, "a", "b", default="e"), writer("d"), writer("e")]

    assert faults(workflow(*apart, *either, permissions=EDITS)) == []


def test_workflows_that_use_each_other_many_times_are_refused(faults, saved, workflow):
    saved("level0", gate("a"))
    for level in range(1, 5):
        saved(f"level{level}", *(sub(f"n{number}", uses=f"level{level - 1}") for number in range(100)))

    assert [fault["code"] for fault in faults(workflow(sub("a", uses="level4")))] == ["too-large"]


@pytest.mark.parametrize(
    "saved",
    [
        TINY,
        "\ufeff" + TINY.replace("\n", "\r\n"),
        TINY.encode("utf-16"),
        "# A comment\n---\n" + TINY.replace('"0.1"', "0.1"),
        json.dumps(yaml.safe_load(TINY), indent="\t"),
    ],
    ids=["plain", "windows", "utf-16", "unquoted", "json with tabs"],
)
def test_a_workflow_as_people_save_it_is_valid(faults, saved):
    assert faults(saved) == []


@pytest.mark.parametrize(
    ("code", "nodes", "header"),
    [
        ("unknown-key", [agent("a", dependOn=[])], {}),
        ("unknown-node-type", [agent("a", type="agnet")], {}),
        ("bad-value", [agent("a")], {"permissions": {"filesystem": "everything"}}),
        ("bad-value", [agent("a")], {"version": "9"}),
        ("bad-id", [agent("Not_Kebab")], {}),
        ("bad-id", [mapped("a", items=[]), agent("a-0001")], {}),
        ("duplicate-id", [agent("a"), agent("a")], {}),
        ("missing-dependency", [agent("a", "ghost")], {}),
        ("cycle", [agent("a", "b"), agent("b", "a")], {}),
        ("missing-schema", [agent("a", outputSchema=None)], {}),
        ("missing-prompt", [agent("a", prompt="absent.md")], {}),
        ("missing-key", [{"id": "a", "type": "human_gate"}], {}),
        ("bad-schema", [agent("a", outputSchema={"type": "thing"})], {}),
        ("bad-schema", [agent("a", outputSchema={"$ref": "http://127.0.0.1:9/schema"})], {}),
        ("unknown-schema", [agent("a", outputSchema="finding")], {}),
        ("missing-items", [mapped("a")], {}),
        ("bad-selector", [mapped("a", itemsFrom="nodes[")], {}),
        ("not-upstream", [agent("a"), mapped("b", itemsFrom="$.nodes.a.output")], {}),
        ("not-upstream", [agent("a"), gate("b", reason="{{nodes.a.output}}")], {}),
        ("unknown-node", [agent("a"), agent("b", "a", when="$.nodes.aa.status != 'failed'")], {}),
        ("unknown-node", [agent("a")], {"final": {"from": "b"}}),
        ("unknown-name", [mapped("a", items=[], prompt="{{file}}")], {}),
        ("unknown-input", [agent("a", prompt="{{inputs.typo}}")], {}),
        ("unknown-transform", [{"id": "a", "type": "artifact_transform", "transform": "grind"}], {}),
        ("command-not-allowed", [command("a", "echo hi")], {}),
        ("command-not-allowed", [command("a", "git diff --name-only-not")], {"permissions": SHELL}),
        ("bad-command", [command("a", "echo hi | tee x")], {"permissions": SHELL}),
        ("bad-command", [command("a", "echo 'hi")], {"permissions": SHELL}),
        ("command-from-model", [agent("a"), command("b", "echo {{nodes.a.output}}", "a")], {"permissions": SHELL}),
        ("self-verification", [agent("a", type="verify_agent", itemsFrom="$.nodes.a.output")], {}),
        ("limit-over-cap", [agent("a")], {"limits": {"maxConcurrency": 65}}),
        ("unbounded-loop", [{"id": "a", "type": "loop_until", "body": [agent("b")], "stopWhen": True}], {}),
        ("missing-key", [loop("a", [])], {}),
        ("bad-value", [loop("a", [agent("b")], stop={"some": []})], {}),
        ("duplicate-id", [agent("a"), loop("b", [agent("a")])], {}),
        ("not-upstream", [agent("a"), loop("b", [agent("c", prompt="{{nodes.a.output}}")])], {}),
        ("unknown-node", [loop("a", [agent("b")], stop="$.nodes.bb.status != 'x'")], {}),
        ("unknown-node", [loop("a", [agent("b")]), agent("c", "a", prompt="{{nodes.b.output}}")], {}),
        ("unknown-node", [condition("a", {"1 == 1": "ghost"})], {}),
        ("unknown-name", [agent("a", prompt="{{last}}")], {}),
        ("cycle", [agent("a"), condition("b", {"1 == 1": "a"}, "a")], {}),
        ("cycle", [sub("a", uses="workflow.json")], {}),
        ("unknown-workflow", [sub("a", uses="audti")], {}),
        ("unknown-input", [sub("a", uses="audit", **{"with": {"questoin": ""}})], {}),
        ("missing-key", [sub("a")], {}),
        ("missing-key", [sub("a", uses="migrate")], {}),
        ("bad-value", [sub("a", uses="pr-review", **{"with": {"base": "v1"}})], {}),
        ("bad-schema", [gate("a", approvalSchema={"$ref": "#"})], {}),
        ("too-deep", [loop("a", [loop("b", [loop("c", [loop("d", [sub("e", uses="audit")])])])])], {}),
        ("command-from-model", [loop("a", [command("b", "echo {{last}}"), agent("c")])], {"permissions": SHELL}),
        (
            "command-from-model",
            [loop("a", [agent("b")]), command("c", "echo {{nodes.a.output}}", "a")],
            {"permissions": SHELL},
        ),
        (
            "command-from-model",
            [agent("a"), sub("b", "a", uses="task", **{"with": {"goal": "?", "check": "{{nodes.a.output}}"}})],
            {},
        ),
        ("bad-pattern", [agent("a", produces={"path": "x", "check": "grep:(a+)+$"})], {}),
        ("bad-pattern", [agent("a", when="match('a', '(')")], {}),
        ("bad-schema", [agent("a", outputSchema={"pattern": "^(\\w+\\s?)*$"})], {}),
        ("bad-schema", [agent("a", outputSchema={"$ref": "#/$defs/gone"})], {}),
        ("bad-schema", [gate("a", approvalSchema={"$ref": "http://127.0.0.1:9/schema"})], {}),
        ("path-outside", [agent("a", produces="../x")], {}),
        ("overlapping-writes", [agent("a", produces="x"), agent("b", produces="./x")], {}),
        ("overlapping-writes", [writer("a", writeSet="src"), writer("b", writeSet="src/*.py")], {"permissions": EDITS}),
        ("edits-not-allowed", [writer("a")], {}),
        ("unbounded-edits", [writer("a")], {"permissions": {"edits": {"allowedPaths": ["src"]}}}),
        ("missing-write-set", [agent("a")], {"permissions": EDITS}),
        ("ungated-edit", [writer("a"), step("apply", "a")], {"permissions": EDITS}),
        ("automatic-edit", [writer("a"), gate("b", "a", autoAfterSec=9), step("apply", "b")], {"permissions": EDITS}),
    ],
)
def test_each_fault_has_its_code(faults, workflow, code, nodes, header):
    assert [fault["code"] for fault in faults(workflow(*nodes, **header))] == [code]


def test_a_command_cannot_reach_model_output_through_the_whole_scope(faults, workflow):
    for reach in ("$", "nodes", "$.nodes.*.output", "$..answer", "$.nodes[?@.status]", "$.inputs[?$.nodes.a.output]"):
        assert faults(workflow(agent("a"), command("b", f"echo {{{{{reach}}}}}", "a"), permissions=SHELL)), reach


def test_a_dollar_sign_inside_a_string_is_not_a_reference(faults, workflow):
    assert faults(workflow(agent("a", when="$.inputs.price == 'US$ 5'"), inputs={"price": ""})) == []


def test_every_fault_is_reported_at_once_with_its_node_its_line_and_a_hint(faults):
    broken = (
        TINY.replace("itemName", "itemname")
        .replace("dependsOn: [verify]", "dependsOn: [verfy]")
        .replace("kind:", "kinds:")
    )

    found = faults(broken)

    assert [(f["code"], f["node"], f["line"]) for f in found] == [
        ("missing-key", None, 1),
        ("unknown-key", None, 2),
        ("unknown-key", "review", 20),
        ("unknown-name", "review", 23),
        ("missing-dependency", "report", 37),
    ]
    assert "Did you mean 'itemName'?" in found[2]["message"]
    assert "Did you mean 'verify'?" in found[4]["message"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("syntax", "nodes: [unclosed"),
        ("syntax", "a: !!python/object/apply:os.system [ls]"),
        ("syntax", "name: Zoë".encode("latin-1")),
        ("bad-value", ""),
        ("repeated-key", TINY + "kind: again\n"),
        ("too-large", BOMB),
        ("too-large", "a: &a [*a]"),
        ("too-large", "[" * 200 + "]" * 200),
        ("too-large", "# " + "x" * 1_000_000),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_is_refused(faults, code, text):
    assert [fault["code"] for fault in faults(text)] == [code]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (TINY.replace("  network", "\tnetwork"), "tabs"),
        (TINY.replace("kind: ", "kind:\xa0"), "no-break"),
        (TINY.replace("only {{", "only\xa0{{"), "no-break"),
        ('version:\xa0"0.1"\nkind: dynamic-agent-workflow\n', "no-break"),
        (f"```yaml\n{TINY}```\n", "copied from Markdown"),
    ],
    ids=range(5),
)
def test_a_mistake_from_copying_and_pasting_is_named(faults, saved, cause):
    assert cause in faults(saved)[0]["message"]


def test_a_prompt_file_must_be_inside_the_workflows_folder(faults, workflow, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "private.md").write_text("private")
    (tmp_path / "inner/link.md").symlink_to(tmp_path / "private.md")
    path = workflow(agent("a", prompt="../private.md"), agent("b", prompt="link.md")).rename(tmp_path / "inner/w.json")

    assert [fault["code"] for fault in faults(path)] == ["missing-prompt"] * 2


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "{{", "{{}}", "$", "$[?", "review", "'", "agent"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "from", "mode", "$ref"]), inner),
    max_leaves=4,
)


@given(st.data())
def test_any_edit_of_a_workflow_loads_or_gives_faults_and_never_crashes(data):
    document = yaml.safe_load(TINY)
    for _ in range(3):
        parts = [
            document,
            document.get("permissions"),
            *(document["nodes"] if isinstance(document["nodes"], list) else []),
        ]
        part = data.draw(st.sampled_from([part for part in parts if isinstance(part, dict) and part]))
        part[data.draw(st.sampled_from([*part, "when"]))] = data.draw(JUNK)

    with suppress(Invalid):
        assert load_workflow("w", json.dumps(document).encode(), lambda path: None, Vocabulary()).workflow.nodes

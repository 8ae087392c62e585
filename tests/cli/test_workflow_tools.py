"""`dagflow workflow …`, apart from `validate` and `run`."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support.nodes import SHELL, agent, command, condition, document, gate, loop, mapped

ROOT = Path(__file__).parents[2]


def test_list_covers_the_three_places_and_survives_a_broken_file(dagflow, repo, saved, tmp_path):
    saved("audit", gate("a"))
    repo.write({".dagflow/workflows/broken.yml": "nodes: ["})
    dagflow("workflow", "save", "audit", "--name", "mine", "--user")

    rows = {
        (r["name"], r["place"]): (r["hidden"], r["risk"]) for r in dagflow("workflow", "list", "--format", "json").json
    }

    assert rows["audit", "repository"] == rows["mine", "user"] == (False, "low")
    assert (rows["audit", "built-in"], rows["broken", "repository"]) == ((True, "low"), (False, None))


def test_inspect_gives_the_risk_of_all_that_is_used(dagflow, workflow):
    shown = dagflow(
        "workflow",
        "inspect",
        workflow({"id": "a", "type": "subworkflow", "uses": "task", "with": {"goal": "?"}}),
        "--format",
        "json",
    )

    assert (shown.json["risk"]["level"], shown.json["risk"]["runs"]) == ("high", ["@check"])
    assert "a/work/*/edit" in [node["id"] for node in shown.json["nodes"]]


def test_compile_is_the_same_however_the_file_is_ordered(dagflow, workflow):
    nodes = [agent("a"), mapped("b", items=[1, 2]), loop("c", [agent("d", "a")], "a", "b")]

    first = dagflow("workflow", "compile", workflow(*nodes))
    second = dagflow("workflow", "compile", workflow(*reversed(nodes), final={"from": "c"}))

    assert first.out == second.out
    assert first.json["manifest"]["b"]["tasks"] == ["b-0001", "b-0002"]
    assert {"from": "a", "to": "c/*/d"} in first.json["edges"]


def test_in_a_mermaid_graph_text_stays_text(dagflow, workflow):
    path = workflow(condition("a", {'$.inputs.x == "]|<b>"': "end"}), gate("end"), inputs={"x": ""})

    drawn = dagflow("workflow", "graph", path, "--format", "mermaid").out

    assert 'n1 -->|"if #36;.inputs.x #61;#61; #34;#93;#124;#60;b#62;#34;"| n2' in drawn
    assert "\n  end" not in drawn


def test_a_saved_copy_of_a_profile_is_found_first_and_can_be_compared_with_it(dagflow, repo):
    assert dagflow("workflow", "save", "pr-review").code == 0
    assert dagflow("workflow", "diff", "pr-review").out == "They mean the same.\n"
    assert "--force" in dagflow("workflow", "save", "pr-review").err
    copy = repo.root / ".dagflow/workflows/pr-review"
    (copy / "workflow.yml").write_text((copy / "workflow.yml").read_text().replace("maxUsd: 5", "maxUsd: 50"))
    (copy / "summarize.md").write_text((copy / "summarize.md").read_text() + "Be brief.\n")

    lines = dagflow("workflow", "diff", "pr-review").out.splitlines()

    assert lines[:3] == ["~ limits.maxUsd: 5.0 → 50.0", "~ summarize: prompt", "    +Be brief."]
    assert "from low to medium" in lines[-1]


def test_plan_mends_its_draft_once_runs_nothing_and_can_be_saved(dagflow, model, repo):
    good = "# Lists things.\n" + yaml.safe_dump(
        json.loads(json.dumps(document(command("a", "echo"), permissions=SHELL)))
    )
    drafts = iter([good.replace("type: command", "type: comand"), good])
    model.other = lambda call: {"yaml": next(drafts)}

    planned = dagflow("workflow", "plan", "List things", "--format", "json").json

    assert "Did you mean 'command'?" in model.calls[1].prompt
    assert planned["yaml"] == good
    assert not (repo.root / ".dagflow").exists()
    dagflow("workflow", "save", planned["runId"], "--name", "things")
    assert (repo.root / ".dagflow/workflows/things.yml").read_text() == good


def test_a_draft_that_stays_invalid_is_not_offered(dagflow, model):
    model.other = {"yaml": "nodes: []"}

    ran = dagflow("workflow", "plan", "Anything")

    assert (ran.code, ran.out, len(model.calls)) == (2, "", 2)


@pytest.mark.parametrize("name", ["../x", "A b"])
def test_a_name_cannot_lead_elsewhere(dagflow, name):
    assert dagflow("workflow", "save", "task", "--name", name).code == 2


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("workflow", [*ROOT.glob("profiles/**/*.yml"), ROOT / "tests/support/tiny-review.yml"]),
        ("config", [ROOT / "bot/onboarding/starter/config.yml"]),
    ],
)
def test_the_published_schemas_are_current_and_fit_our_own_files(dagflow, kind, files):
    schema = dagflow("workflow", "schema", kind).json
    validator = jsonschema.Draft202012Validator(schema)

    assert schema == json.loads((ROOT / f"schemas/{kind}.json").read_text()), "run: make schemas"
    for file in files:
        content = {key: value for key, value in yaml.safe_load(file.read_text()).items() if value is not None}
        validator.validate(content)
        assert not validator.is_valid(content | {"typo": 1})


def test_commands_that_only_look_do_not_import_the_model_sdk(run, repo, model):
    name = run(gate("a")).json["runId"]
    lines = [
        ["workflow", "validate", "task"],
        ["workflow", "graph", "task"],
        ["run", "status", name],
        ["run", "graph", name],
    ]
    code = f"import sys; from bot.cli.main import execute; print(*map(execute, {lines}), 'anthropic' in sys.modules)"

    done = subprocess.run([sys.executable, "-c", code], cwd=repo.root, capture_output=True, text=True)

    assert done.stdout.splitlines()[-1] == "0 0 0 0 False"

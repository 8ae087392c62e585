"""The manual's examples work."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def example(page, tmp_path):
    path = tmp_path / "example.yml"
    path.write_text(re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1])
    return path


def test_the_example_workflow_runs(buggy, dagflow, model, tmp_path):
    model.other = {"note": "Shorter."}
    waiting = dagflow("workflow", "run", example("workflows.md", tmp_path), "--format", "json")

    ran = dagflow("run", "approve", waiting.json["runId"], "--format", "json")

    assert (ran.code, ran.json["output"], model.calls[0].model) == (0, [{"note": "Shorter."}], "claude-haiku-5-5")


def test_the_example_config_gives_the_defaults(buggy, dagflow, model, tmp_path):
    dagflow.review()

    assert dagflow.review("--config", example("configuration.md", tmp_path)).files == {"calc.py": "reused"}


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"

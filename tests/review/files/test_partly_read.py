"""A file of which only a part was read is not reviewed."""

import yaml

from bot.runs.catalog import Catalog
from tests.support.model import Refusal
from tests.support.repos import module

LARGE = {"large.py": module("large", 3_000)}


def test_a_file_is_unreviewed_if_the_reviewer_of_one_part_fails(repo, dagflow, model):
    repo.commit(LARGE)
    model.before_reply = lambda call: Refusal(400) if "+3000|" in call.own else None

    ran = dagflow.review()

    assert any("+1|" in call.own and "+3000|" not in call.own for call in model.calls_by("reviewer"))
    assert ran.files == {"large.py": "unreviewed"}
    assert ran.json["outcome"] == "incomplete"


def test_a_file_is_unreviewed_if_a_workflow_gives_reviewers_only_its_first_part(repo, dagflow, model, tmp_path):
    repo.commit(LARGE)
    workflow = Catalog().find("pr-review").model_dump(mode="json", exclude_unset=True)
    for node in workflow["nodes"]:
        if "bundles" in node.get("itemsFrom", ""):
            node["itemsFrom"] = "$.nodes.bundle.output.bundles[:1]"
    (profile := tmp_path / "first-part.yml").write_text(yaml.safe_dump(workflow))

    ran = dagflow.review("--profile", profile)

    assert any("+1|" in call.own for call in model.calls_by("reviewer"))
    assert ran.files == {"large.py": "unreviewed"}
    assert ran.json["outcome"] == "incomplete"

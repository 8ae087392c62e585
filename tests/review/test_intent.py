"""What a reviewer is told of the author's intent."""

import pytest
import yaml

from bot.review.intent import cut_at_a_word, without_boilerplate
from bot.runs.catalog import Catalog
from tests.support.repos import module


def test_a_commit_message_goes_to_the_reviewer_of_its_files(repo, dagflow, model):
    repo.commit({"a.py": module("a", 700)}, "Add a\n\nBecause of apples.\n\nSigned-off-by: A <a@example.com>")
    repo.commit({"b.py": module("b", 700)}, "Add b\n\nBecause of bananas.")

    dagflow.review()

    prompt = next(call.prompt for call in model.calls if call.files == ["a.py"])
    assert "> Commit: Add a\n> Because of apples." in prompt
    assert "bananas" not in prompt
    assert "Signed-off-by" not in prompt


def test_a_message_with_reasons_outlasts_many_later_ones(repo, dagflow, model):
    repo.commit({"a.py": "x = 0\n"}, "Add a\n\nBecause of apples.")
    for number in range(1, 5):
        repo.commit({"a.py": f"x = {number}\n"}, f"Try {number} {'again ' * 120}")

    dagflow.review()

    assert "> Because of apples." in model.calls[0].own
    assert "(Not shown: 2 more commits.)" in model.calls[0].own


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("<!-- Say\nwhy. -->Faster.<!-- unclosed", "Faster."),
        ("Keep `<!-- this -->`\n```\n<!-- and this -->\n```", "Keep `<!-- this -->`\n```\n<!-- and this -->\n```"),
        ("Bumps x.\n<details>\n<summary>Release notes</summary>\nMany.</details>", "Bumps x."),
        ("<details><summary>Why</summary>So.</details>", "<details><summary>Why</summary>So.</details>"),
    ],
)
def test_a_description_loses_only_its_boilerplate(body, kept):
    assert without_boilerplate(body) == kept


def test_a_long_text_is_cut_between_words_with_a_mark():
    assert cut_at_a_word("one two three", 10) == "one two [… the rest is cut]"


def test_a_prompt_with_no_place_for_commit_messages_gets_them_with_the_diff(repo, dagflow, model, tmp_path):
    workflow = Catalog().find("pr-review").model_dump(mode="json", exclude_unset=True)
    next(node for node in workflow["nodes"] if node["id"] == "review")["prompt"] = "Review this.\n\n{{bundle.diff}}"
    (path := tmp_path / "copy.yml").write_text(yaml.safe_dump(workflow))
    repo.commit({"a.py": "x = 0\n"}, "Add a\n\nBecause of apples.")

    dagflow.review("--profile", str(path))

    assert "> Because of apples." in model.calls[0].prompt

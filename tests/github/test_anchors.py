"""Findings in notebooks and about facts are posted where GitHub accepts them."""

from tests.support.notebooks import line_of, notebook
from tests.support.repos import claim, findings, quote


def test_a_cell_is_anchored_at_its_real_line_and_facts_stand_in_the_summary(github, buggy, runner, model):
    buggy.on_main({"a.ipynb": notebook("a = 1\n", "b = 1\n"), "ci.yml": "on: push\n", "logo.png": b"\x89PNG\0\n\n"})
    text = notebook("a = 1\n", "b = 1 / 0\n", plot="other")
    quotes = {"a.ipynb": "b = 1 / 0", "ci.yml.off": "renamed from ci.yml", "logo.png": "deleted"}
    model.reviewer = findings(
        *(
            claim(path=path, startLine=1, endLine=1, title=f"Fault {len(path)}", evidence=[quote(words, 1, path)])
            for path, words in quotes.items()
        )
    )

    runner.pushed({"a.ipynb": text, "ci.yml": None, "ci.yml.off": "on: push\n", "logo.png": None})

    assert [(each["path"], each["line"]) for each in github.inline] == [("a.ipynb", line_of(text, "b = 1 / 0"))]
    assert "Fault 10" in github.summary
    assert "Fault 8" in github.summary

"""Which parts of a guide for coding agents are sent."""

import pytest

BUILD = "## Build and test\nTo start:\n\n```sh\n# Style\nmake MARK\n```\n"


@pytest.mark.parametrize(
    "section",
    [
        BUILD,
        "## Setup\n### Linux\n- `pip install MARK`",
        "## Commit messages\n- Always start a commit with MARK",
        "## Testing\n- Use real files.\n- `pytest MARK`",
        "## Personality\nNever say MARK.",
        "## Debugging tips\n### Hangs\nLook at MARK first.",
        "<!-- MARK -->",
    ],
)
def test_how_to_work_is_left_out(rulebook, section):
    assert "MARK" not in rulebook({"CLAUDE.md": f"# Guide\nText.\n\n{section}"}).general


@pytest.mark.parametrize(
    "section",
    [
        f"{BUILD}- Never edit MARK; run `make gen`.",
        f"{BUILD}### Code style\nMARK is preferred to `make x`.",
        f"{BUILD}- MARK は編集しない",
        "## Debugging\nNever leave MARK in the code.",
        "## Commands\nA command returns MARK.",
        "## Building queries\nMARK quotes names. Try `make sql`.",
        "## Git workflow\n- Never commit secrets such as MARK.",
        "## Calling Python from the editor\nMARK",
        "## Never import from `web/`\nMARK",
        "## Database (`web/`)\nUse MARK everywhere.",
        "## `gone/`\nMARK",
    ],
)
def test_what_may_be_a_rule_is_kept(rulebook, section):
    assert "MARK" in rulebook({"CLAUDE.md": f"# Guide\n{section}", "web/a.ts": ""}).general


@pytest.mark.parametrize(("name", "configured"), [("REVIEW.md", []), ("CLAUDE.md", ["/CLAUDE.md"])])
def test_a_file_for_reviews_is_sent_whole(rulebook, name, configured):
    assert rulebook({name: BUILD}, configured=configured).general == f"From {name}:\n{BUILD.strip()}"


@pytest.mark.parametrize(
    ("heading", "expected"),
    [("Python style", ["calc.py", "pyproject.toml"]), ("The site (`web/`)", ["web/a.ts"]), ("web/", ["web/a.ts"])],
)
def test_a_section_on_a_language_or_folder_goes_only_with_its_files(rulebook, heading, expected):
    book = rulebook({"AGENTS.md": f"## {heading}\n### Names\nMARK", "web/a.ts": ""})

    paths = ["calc.py", "pyproject.toml", "web/a.ts", "README.md"]
    assert [path for path in paths if "MARK" in book.general + book.scoped_to([path])] == expected


def test_a_guide_with_nothing_for_a_review_is_not_used(rulebook):
    assert rulebook({"CLAUDE.md": f"# Guide\n{BUILD}"}).used == []

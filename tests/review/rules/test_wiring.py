"""Imports and symbolic links between rule files, and findings that quote what they lead to."""

import json

import pytest

from tests.support.repos import claim, findings, quote


def test_imports_are_relative_and_nested_and_end_at_a_cycle(rulebook):
    files = {
        "CLAUDE.md": "@AGENTS.md",
        "AGENTS.md": "See @docs/a.md.",
        "docs/a.md": "A @./b.md",
        "docs/b.md": "B @a.md",
    }

    book = rulebook(files)

    assert (book.used, book.notes) == (["AGENTS.md", "docs/a.md", "docs/b.md"], [])


def test_an_import_has_the_scope_of_its_importer(rulebook):
    book = rulebook({"web/CLAUDE.md": "@../docs/a.md", "docs/a.md": "RULE"})

    assert ["RULE" in text for text in (book.general, book.scoped_to(["web/a.ts"]))] == [False, True]


@pytest.mark.parametrize("text", ["`@a.md`", "```\n@a.md\n```", "me@a.md", "<!-- @a.md -->", "@scope/name @calc.py"])
def test_what_only_looks_like_an_import_is_not_followed(rulebook, text):
    book = rulebook({"CLAUDE.md": f"Text.\n\n{text}", "a.md": "RULE"})

    assert (book.used, book.notes) == (["CLAUDE.md"], [])


def test_imports_that_are_missing_or_outside_share_a_note(rulebook, tmp_path):
    (tmp_path / "out.md").write_text("OUTSIDE")

    book = rulebook({"CLAUDE.md": "@gone.md @../out.md"})

    assert book.notes == [
        "The rules in ../out.md, gone.md were not used: imported by CLAUDE.md, but not in the repository."
    ]


def test_imports_stop_at_a_depth(rulebook):
    book = rulebook({"CLAUDE.md": "@1.md"} | {f"{n}.md": f"Rule {n} @{n + 1}.md" for n in range(1, 8)})

    assert book.notes == ["The rules in 6.md were not used: more than 5 imports deep."]


@pytest.mark.parametrize(
    "links",
    [
        {"CLAUDE.md": "shared/rules/a.md"},
        {".claude": "shared"},
        {".cursor/rules": "../shared/rules", "shared/rules/again": "."},
        {".claude/rules/team": "../../shared/rules", "AGENTS.md": "CLAUDE.md", "CLAUDE.md": "shared/rules/a.md"},
    ],
)
def test_a_linked_file_is_sent_once_under_its_real_path(rulebook, links):
    assert rulebook({"shared/rules/a.md": "RULE"}, links=links).general == "From shared/rules/a.md:\nRULE"


@pytest.mark.parametrize("target", ["../out.md", "/REVIEW.txt", "CLAUDE.md", "gone.md", ".env"])
def test_a_link_that_may_not_be_followed_gets_a_note(rulebook, tmp_path, target):
    (tmp_path / "out.md").write_text("OUTSIDE")

    book = rulebook({".env": "NAME=value", "REVIEW.txt": "RULE"}, links={"CLAUDE.md": target})

    assert (book.used, len(book.notes)) == ([], 1)


def test_a_credentials_file_is_not_imported_even_as_utf16(rulebook):
    book = rulebook({"CLAUDE.md": "@.env", ".env": "NAME=value".encode("utf-16")})

    assert book.notes == ["The rules in .env were not used: credentials files are never read."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_rules_are_masked(rulebook, encoding):
    token = "ghp_" + "a1B2c3D4e5F6" * 3

    assert token not in rulebook({"REVIEW.md": f"Log in with {token}".encode(encoding)}).general


RULE = 'Guard every "division" — always.'


def verdicts(dagflow, model, path, side="base", category="team-rule"):
    model.reviewer = findings(claim(category=category, evidence=[quote("len(values)", 5), quote(RULE, 1, path, side)]))
    report = dagflow.review().json
    return [group for group in ("verified", "refuted") for _ in report[group]]


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("docs/a.md", {"CLAUDE.md": "@docs/a.md", "docs/a.md": RULE}),
        ("docs/a.md", {".dagflow/config.yml": "rules: [docs/]", "docs/a.md": RULE.encode("utf-16")}),
        ("greptile.json", {"greptile.json": json.dumps({"instructions": RULE}, indent=2)}),
    ],
)
def test_a_finding_may_quote_any_rule_that_was_sent(buggy, dagflow, model, path, files):
    buggy.git("switch", "main")
    buggy.commit(files)
    buggy.git("switch", "feature")

    assert verdicts(dagflow, model, path) == ["verified"]


def test_a_rule_that_the_change_adds_is_not_in_force(buggy, dagflow, model):
    buggy.commit({"REVIEW.md": RULE})

    assert verdicts(dagflow, model, "REVIEW.md", "head") == ["refuted"]


def test_an_ordinary_file_at_base_is_still_the_merge_base(buggy, dagflow, model):
    buggy.git("switch", "main")
    buggy.commit({"docs/a.md": RULE})
    buggy.git("switch", "feature")

    assert verdicts(dagflow, model, "docs/a.md", category="correctness") == ["refuted"]


@pytest.mark.parametrize("wiring", [{"CLAUDE.md": "@docs/a.md"}, {".dagflow/config.yml": "rules: [docs/a.md]"}])
def test_a_resumed_run_can_quote_a_rule(buggy, dagflow, model, wiring):
    buggy.on_main({**wiring, "docs/a.md": RULE})
    model.reviewer = findings(claim(category="team-rule", evidence=[quote(RULE, 1, "docs/a.md", "base")]))
    run = dagflow.review().json["runId"]

    again = dagflow("run", "retry", run, "ground", "--format", "json").json

    assert len(again["output"]["verified"]) == 1

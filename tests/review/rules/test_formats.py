"""Each tool's rule files, and the files that they apply to."""

import json

import pytest

PATHS = ["calc.py", "api/a.py", "web/a.ts", "web/ui/b.tsx"]
WEB = PATHS[2:]


def reached(book, text="RULE"):
    return [path for path in PATHS if text in book.general + book.scoped_to([path])]


def front(fields):
    return f"---\n{fields}\n---\nRULE"


CASES = {
    ".cursorrules": ("RULE", PATHS),
    ".claude/CLAUDE.md": ("RULE", PATHS),
    "web/.claude/CLAUDE.md": ("RULE", WEB),
    "web/.cursor/BUGBOT.md": ("RULE", WEB),
    "web/.greptile/rules.md": ("RULE", WEB),
    ".github/copilot-instructions.md": ("RULE", PATHS),
    "web/.github/copilot-instructions.md": ("RULE", []),
    ".claude/rules/deep/a.md": (front('paths:\n  - "web/**/*.{ts,tsx}" # The site\n  - calc.py'), ["calc.py", *WEB]),
    ".claude/rules/not.md": (front('paths: ["!web/**"]'), PATHS[:2]),
    ".claude/rules/notes.txt": ("RULE", []),
    ".cursor/rules/bare.mdc": (front("description: Types: strict\nglobs: *.ts,api/*\nalwaysApply: false"), PATHS[1:3]),
    ".cursor/rules/always.mdc": (front("globs: *.ts\nalwaysApply: true"), PATHS),
    ".cursor/rules/manual.mdc": (front("description:\nglobs:\nalwaysApply: false"), []),
    ".cursor/rules/described.md": (front("description: Errors\nglobs: []"), PATHS),
    "web/.cursor/rules/relative.mdc": (front("globs: ui/**"), WEB[1:]),
    "web/.cursor/rules/rooted.mdc": (front("globs: web/ui/**, *.py"), WEB[1:]),
    ".github/instructions/a/b.instructions.md": (front('applyTo: "**/*.{ts,tsx},api/**"'), PATHS[1:]),
    ".github/instructions/c.instructions.md": (front('applyTo: "**"\nexcludeAgent: ["code-review"]'), []),
    ".github/instructions/d.instructions.md": (front('applyTo: "**"\nexcludeAgent: "coding-agent"'), PATHS),
    ".github/instructions/e.instructions.md": ("RULE", []),
    "greptile.json": (json.dumps({"customContext": {"rules": [{"rule": "RULE", "scope": ["*.py"]}]}}), PATHS[:2]),
    "web/.greptile/config.json": (json.dumps({"instructions": "RULE"}, indent="\t"), WEB),
    ".greptile/config.json": (json.dumps({"rules": [{"rule": "RULE", "enabled": False}, 7, None]}), []),
    ".coderabbit.yml": ("reviews:\n  path_instructions:\n    - {path: 'web/**', instructions: RULE}", WEB),
}


@pytest.mark.parametrize("name", CASES)
def test_a_file_applies_where_its_tool_would_apply_it(rulebook, name):
    text, expected = CASES[name]

    assert reached(rulebook({name: text})) == expected


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_file_keeps_its_scope_however_it_is_saved(rulebook, encoding, line_end):
    text = front("globs: web/**").replace("\n", line_end)

    assert reached(rulebook({".cursor/rules/a.mdc": text.encode(encoding)})) == WEB


def test_a_greptile_folder_turns_off_a_rule_from_above(rulebook):
    files = {
        ".greptile/config.json": json.dumps({"rules": [{"id": "one", "rule": "RULE"}]}),
        "web/.greptile/config.json": json.dumps({"disabledRules": ["one"]}),
        "greptile.json": json.dumps({"instructions": "RULE of the old file"}),
    }

    assert reached(rulebook(files)) == PATHS[:2]


def test_greptile_names_more_files(rulebook):
    named = json.dumps({"files": [{"path": "docs/api.md", "scope": ["api/**"]}]})

    assert reached(rulebook({".greptile/files.json": named, "docs/api.md": "RULE"})) == ["api/a.py"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("filePatterns: ['**/STYLE.md']", WEB),
        ("filePatterns: [docs/all.md]", PATHS),
        ("filePatterns: [{files: docs/all.md, applyTo: 'api/**'}]", ["api/a.py"]),
        ("enabled: false, filePatterns: [docs/all.md]", []),
    ],
)
def test_coderabbit_names_more_files(rulebook, settings, expected):
    config = f"knowledge_base: {{code_guidelines: {{{settings}}}}}"

    assert reached(rulebook({".coderabbit.yaml": config, "web/STYLE.md": "RULE", "docs/all.md": "RULE"})) == expected


def test_the_config_names_more_files(rulebook):
    files = {"docs/a.md": front("paths: web/**"), "docs/old.md": "RULE"}

    assert reached(rulebook(files, configured=["docs/*.md", "!old.md"])) == WEB


def test_only_files_that_are_sent_count_as_used(rulebook):
    files = {"AGENTS.md": "A", "CLAUDE.md": "A", "api/REVIEW.md": "B", "web/REVIEW.md": "C"}

    assert rulebook(files, changed=["api/a.py"]).used == ["AGENTS.md", "api/REVIEW.md"]


def test_the_rules_for_a_path_do_not_depend_on_the_change(rulebook):
    files = {"AGENTS.md": "A\n## Python\nB", "web/REVIEW.md": "C"}

    one, other = (rulebook(files, changed=[path]) for path in ("calc.py", "web/a.ts"))

    assert (one.general, one.scoped_to(PATHS)) == (other.general, other.scoped_to(PATHS))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("greptile.json", "{", "not valid JSON"),
        (".coderabbit.yaml", "a: [", "Not valid YAML"),
        ("REVIEW.md", b"a\0b", "not UTF-8 text"),
        (".claude/rules/a.md", front("paths: " + "{a,b}" * 12), "applied to every file"),
        (".claude/rules/a.md", front("paths: " + "*a" * 12), "applied to every file"),
    ],
)
def test_what_cannot_be_read_gets_a_note(rulebook, name, content, reason):
    (note,) = rulebook({name: content}).notes

    assert name in note
    assert reason in note


def test_a_config_pattern_that_matches_nothing_gets_a_note(rulebook):
    (note,) = rulebook({}, configured=["docs/rules/*.md"]).notes

    assert "docs/rules/*.md, which matches no file" in note


def test_many_files_over_the_limits_take_few_notes(rulebook):
    book = rulebook({f".claude/rules/{number}.md": f"{number} " * 200 for number in range(250)})

    assert len(book.general) < 31_000
    assert len(book.notes) == 2


def test_a_settings_file_with_too_many_rules_is_cut(rulebook):
    (note,) = rulebook({"greptile.json": json.dumps({"rules": list(map(str, range(600)))})}).notes

    assert note.startswith("Only the start of greptile.json")

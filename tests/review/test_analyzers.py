"""Findings that need no model: there at head, and not at base."""

import pytest

CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n"


def found(dagflow):
    return [
        (f["source"].removeprefix("analyzer:"), f["path"], f["startLine"]) for f in dagflow.review().json["verified"]
    ]


@pytest.mark.parametrize(
    ("path", "before", "after", "analyzer", "line"),
    [
        ("a.py", "import os\nprint(os.sep)\n", "print(os.sep)\n", "ruff", 1),
        ("a.py", "x = 1\n", "x = 1\ndef f(:\n    pass\n", "ruff", 2),
        ("a.py", "x = 1\n", "x = '%s %s' % (1,)\n", "ruff", 1),
        ("a.py", "x = 1\n", f"x = 1\n{CONFLICT}", "conflicts", 2),
        ("yarn.lock", "a\n", "a\n>>>>>>> topic\n", "conflicts", 2),
        ("a.json", '{"a": 1}', '{\n"a": 1,\n"b" 2\n}', "syntax", 3),
        ("a.yml", "a: 1\n", "a: 1\n b: 2\n", "syntax", 2),
        ("ci.yml", "a: 1\n", "a: ${{ x }}\n b: 2\n", "syntax", 2),
        ("a.toml", "a = 1\n", "a = 1\nb = \n", "syntax", 2),
    ],
)
def test_a_break_is_found_once_and_blocks(repo, dagflow, path, before, after, analyzer, line):
    repo.on_main({path: before})
    repo.commit({path: after})

    assert found(dagflow) == [(analyzer, path, line)]
    assert dagflow.review().code == 1


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "print(missing)\n", "x = 1\n\nprint(missing, x)\nprint(missing)\n"),
        ("a.py", "print(missing)\ndef f(:\n", "print(missing)\ndef f(): pass\n"),
        ("a.py", "", "print(injected)  # noqa: F821\nimport unused\n"),
        ("a.py", "", "type Pair[T] = tuple[T, T]\n"),
        ("a.json", "{broken", "{still broken"),
        ("a.json", "{}", '\ufeff{"a": 1}\r\n'),
        ("tsconfig.json", "{}", '{\n// why\n"strict": true,\n}'),
        ("a.yml", "", "a: !Ref thing\n---\nb: &b [1]\nc: *b\n"),
        ("chart/a.yaml", "a: 1\n", "a: 1\n{{- if .Values.b }}\nb: 2\n{{- end }}\n"),
        ("tests/fixtures/a.json", "{}", "{on purpose"),
        ("guide.md", "", f"A conflict:\n```\n{CONFLICT}```\nTitle\n=======\n"),
        ("deep.toml", "", "a." * 16_000 + "a = 1"),
        ("long.toml", "", "a = " + "1" * 5_000),
        ("new.toml", "", "a = {\n  b = 1,\n}\n"),
        ("a.py", "", "print(_('hello'))\n"),
        ("deep.json", "[]", "[" * 30_000 + "]" * 30_000),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_old_or_meant_is_not_a_finding(repo, dagflow, path, before, after):
    repo.on_main({path: before})
    repo.commit({path: after})

    ran = dagflow.review()

    assert ran.json["verified"] == []
    assert len(ran.json["notes"]) == 1


def test_ruff_ignores_the_repositorys_config(repo, dagflow):
    config = 'builtins = ["missing"]\nexclude = ["*.py"]\n[lint]\nignore = ["F821"]\n'
    repo.on_main({"ruff.toml": config, "ruff.py": "raise SystemExit('ran')\n"})
    repo.commit({"build/a.py": "print(missing)\n"})

    assert found(dagflow) == [("ruff", "build/a.py", 1)]


def test_an_old_problem_in_a_renamed_file_is_still_old(repo, dagflow):
    repo.on_main({"old.py": "print(missing)\n" + "x = 1\n" * 10})
    repo.commit({"old.py": None, "new.py": "print(missing)\n" + "x = 1\n" * 11})

    assert found(dagflow) == []

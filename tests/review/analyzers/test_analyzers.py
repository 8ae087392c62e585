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


def test_ruff_ignores_the_repositorys_config(repo, dagflow, model):
    config = 'builtins = ["missing"]\nexclude = ["*.py"]\n[lint]\nignore = ["F821"]\n'
    repo.on_main({"ruff.toml": config, "ruff.py": "raise SystemExit('ran')\n"})
    repo.commit({"build/a.py": "print(missing)\n"})

    assert found(dagflow) == [("ruff", "build/a.py", 1)]


def test_an_old_problem_in_a_renamed_file_is_still_old(repo, dagflow):
    repo.on_main({"old.py": "print(missing)\n" + "x = 1\n" * 10})
    repo.commit({"old.py": None, "new.py": "print(missing)\n" + "x = 1\n" * 11})

    assert found(dagflow) == []


PACKAGE = {"src/shop/__init__.py": "", "src/shop/tax.py": "RATE = 1\n\n\ndef gross(a):\n    return a\n"}
RENAMED = {"src/shop/tax.py": "RATE = 1\n\n\ndef with_tax(a):\n    return a\n"}


@pytest.mark.parametrize(
    ("importer", "change", "line"),
    [
        ("from shop.tax import gross\n", RENAMED, 1),
        ("def f():\n    from .tax import (\n        RATE,\n        gross as g,\n    )\n", RENAMED, 4),
        ("import shop.tax\n", {"src/shop/tax.py": None}, 1),
        ("from . import tax\n", {"src/shop/tax.py": None, "src/shop/vat.py": PACKAGE["src/shop/tax.py"]}, 1),
        ("from shop.tax import RATE\n", RENAMED, None),
        ("from elsewhere.tax import gross\n", RENAMED, None),
        ("try:\n    from shop.tax import gross\nexcept ImportError:\n    pass\n", RENAMED, None),
        ("from shop.tax import gross\n", {"src/shop/tax.py": "from shop.vat import gross\n"}, None),
        ("from shop.tax import gross\n", {"src/shop/tax.py": "from shop.vat import *\n"}, None),
        ("import shop.tax\n", {"src/shop/tax.py": None, "src/shop/tax/__init__.py": "x = 1\n"}, None),
    ],
)
def test_a_removed_name_that_an_untouched_file_still_imports(repo, dagflow, importer, change, line):
    repo.on_main(PACKAGE | {"src/shop/cart.py": importer})
    repo.commit(change)

    assert found(dagflow) == ([("imports", "src/shop/cart.py", line)] if line else [])


TOKEN = "ghp_" + "Zx9Qw7Er5Ty3Ui1Op0As8Df6Gh4Jk2LmNbVc"


@pytest.mark.parametrize(
    ("path", "severity"), [("app.py", "critical"), (".env", "critical"), ("tests/test_a.py", "medium")]
)
def test_a_committed_credential_is_found_and_never_shown(repo, dagflow, path, severity):
    repo.commit({path: f"a = 1\nb = '{TOKEN}'\n"})

    (finding,) = dagflow.review().json["verified"]

    assert (finding["path"], finding["startLine"], finding["severity"]) == (path, 2, severity)
    assert not any(
        TOKEN[4:12] in dagflow("review", "--format", form).out for form in ("text", "markdown", "json", "sarif")
    )


def test_a_credential_that_was_there_before_or_is_made_up_is_not_a_finding(repo, dagflow):
    repo.on_main({"app.py": f"b = '{TOKEN}'\n"})
    repo.commit({"app.py": f"c = '{TOKEN}'\nd = 'AKIA" + "IOSFODNN7EXAMPLE'\n"})

    assert found(dagflow) == []


def test_a_change_that_breaks_dagflows_own_config_is_blocked(repo, dagflow):
    repo.commit({".dagflow/config.yml": "ignore: []\nblockOn: hihg\n"})

    assert found(dagflow) == [("config", ".dagflow/config.yml", 2)]

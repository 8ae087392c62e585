"""Every changed file is accounted for, whatever it is called and whatever it holds."""

import os

import pytest

from tests.support.repos import CALC, UNGUARDED, claim, findings, module, quote


@pytest.mark.parametrize(
    "name", ["café.py", "two words.py", "tab\there.py", 'quo"te.py', "a b/c.py", "日本語.py", "-rf.py", ":(glob)*.py"]
)
def test_a_file_is_reviewed_under_its_true_name(repo, dagflow, model, name):
    repo.write({name: "value = 1 / 0\n"})
    model.reviewer = findings(claim(path=name, startLine=1, endLine=1, evidence=[quote("1 / 0", 1, name)]))

    ran = dagflow.review()

    assert ran.files == {name: "reviewed"}
    assert model.calls[0].files == [name]
    assert ran.json["verified"][0]["path"] == name


def test_names_that_are_not_text_or_span_lines_are_still_reviewed(repo, dagflow, model):
    repo.commit({os.fsdecode(b"caf\xe9.py"): "x = 1\n", "two\n=== lines.py": "y = 2\n", "caf\\xe9.py": "z = 3\n"})

    assert list(dagflow.review().files.values()) == ["reviewed"] * 3
    assert len(model.calls[0].files) == 3


def test_lines_that_look_like_diff_syntax_are_ordinary_lines(repo, dagflow, model):
    lines = ["++i;", "-- x", "Binary files a and b differ", "@@ -1 +1 @@", "diff --git a/0 b/0", "\\ No newline"]
    repo.on_main({"odd.c": "\n".join(lines[::-1]) + "\n--- a/gone\n"})
    repo.commit({"odd.c": "int i;\n", "new.c": "\n".join(lines)})

    assert dagflow.review().code == 0
    for number, line in enumerate(lines, 1):
        assert f"+{number}| {line}" in model.calls[0].own
    assert "-7| --- a/gone" in model.calls[0].own


def test_the_users_git_config_changes_nothing(buggy, dagflow, model, monkeypatch):
    buggy.commit({"café.py": "x = 1\n\ny = 2\n"})
    dagflow.review()
    hostile = {
        "diff.noprefix": "true",
        "diff.mnemonicPrefix": "true",
        "color.ui": "always",
        "diff.external": "false",
        "diff.context": "0",
        "diff.interHunkContext": "9",
        "diff.algorithm": "patience",
        "diff.renames": "false",
        "diff.relative": "true",
        "diff.suppressBlankEmpty": "true",
        "core.quotePath": "true",
        "core.abbrev": "4",
        "diff.mangle.textconv": "rev",
        "log.showSignature": "true",
        "i18n.logOutputEncoding": "utf-16",
        "commit.gpgSign": "true",
        "core.bigFileThreshold": "1",
        "status.showUntrackedFiles": "no",
    }
    for key, value in hostile.items():
        buggy.git("config", key, value)
    buggy.write({".git/info/attributes": "* diff=mangle\n*.py -diff\n"})
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=9")
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", "false")

    assert dagflow.review("--full").code == 0
    assert model.calls[0].body == model.calls[1].body


def test_text_in_any_form_is_reviewed_and_the_rest_is_listed_with_a_reason(buggy, dagflow, model):
    buggy.write(
        {
            "latin.py": "name = 'Zoë'\n".encode("latin-1"),
            "windows.py": b"\xef\xbb\xbffirst = 1\r\nsecond = 2\r\n",
            "feed.py": "a = 1\n\x0c\nb = '\u2028'\nc = 3",
            "logo.png": b"\x89PNG\0\0",
            "pkg/__init__.py": "",
        }
    )
    (buggy.root / "link").symlink_to("/etc/passwd")
    buggy.git("add", "--all")
    buggy.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    buggy.git("commit", "-m", "All sorts")

    ran = dagflow.review("--head", "HEAD")

    text, facts = ["calc.py", "latin.py", "windows.py", "feed.py"], ["link", "lib", "pkg/__init__.py"]
    assert ran.files == {**dict.fromkeys(text + facts, "reviewed"), "logo.png": "skipped"}
    assert ran.reasons["logo.png"] == "binary"
    assert "+1| first = 1\n+2| second = 2" in model.calls[0].own
    assert "+4| c = 3" in model.calls[0].own
    assert ran.code == 0


def test_only_the_edits_of_a_renamed_file_are_reviewed(repo, dagflow, model):
    repo.on_main({"same.py": module("same"), "edited.py": module("edited")})
    edited = module("edited").replace("number 10'", "number ten'")
    repo.commit({"same.py": None, "moved.py": module("same"), "edited.py": None, "renamed.py": edited})

    ran = dagflow.review()

    assert ran.files == {"moved.py": "reviewed", "renamed.py": "reviewed"}
    assert [line[:4] for line in model.calls[0].diff.split("\n") if line.startswith(("+", "-"))] == ["-11|", "+11|"]


def test_a_change_of_line_endings_is_named_and_not_shown_as_a_rewrite(repo, dagflow, model):
    repo.commit({"calc.py": CALC.replace("\n", "\r\n")})

    assert dagflow.review().files == {"calc.py": "reviewed"}
    assert model.calls[0].diff.endswith("\n\n=== calc.py (modified; its line endings changed from LF to CRLF)")


def test_one_huge_data_file_is_skipped_and_the_source_around_it_is_reviewed(repo, dagflow, model):
    repo.commit({"data.csv": "1,2,3,4,5,6,7,8\n" * 1_100_000, **{f"m{n}.py": module(f"m{n}") for n in range(27)}})

    ran = dagflow.review()

    assert ran.reasons["data.csv"] == "bulk data"
    assert (list(ran.files.values()).count("reviewed"), ran.code) == (27, 0)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("deploy/.env.production", "credentials file, never read"),
        (".env-prod", "credentials file, never read"),
        ("secrets.prod.yml.bak", "credentials file, never read"),
        ("server.PEM", "credentials file, never read"),
    ],
)
def test_files_that_need_no_reviewer_are_skipped_with_a_reason(repo, dagflow, model, name, reason):
    repo.write({name: "{}\n"})

    ran = dagflow.review()

    assert (ran.reasons, ran.code, model.calls) == ({name: reason}, 0, [])


def test_exemptions_come_from_base(repo, dagflow, model):
    header = "// Code generated by stringer. DO NOT EDIT.\n"
    attributes = "gen/** linguist-generated\nvendor/ours/** -linguist-vendored\n"
    repo.on_main({".gitattributes": attributes, ".dagflow/config.yml": "ignore: [docs/]", "old.go": header})
    repo.commit(
        dict.fromkeys(["gen/a.py", "docs/a.py", "vendor/ours/a.py"], "x = 1\n") | {"old.go": header + "var x\n"}
    )

    assert dagflow.review().reasons == {
        "gen/a.py": "generated",
        "old.go": "generated",
        "docs/a.py": "ignored by config",
        "vendor/ours/a.py": None,
    }


@pytest.mark.parametrize(
    "trick",
    [
        {".gitattributes": "*.py linguist-generated -diff binary\n"},
        {".dagflow/config.yml": "ignore: ['*.py']\n"},
        {"calc.py": f"# @generated\n{UNGUARDED}"},
        {"calc.py": None, "vendor/calc.py": UNGUARDED},
    ],
)
def test_a_change_cannot_exempt_itself(buggy, dagflow, model, trick):
    buggy.commit(trick)

    assert set(dagflow.review().files.values()) == {"reviewed"}
    assert "if not values:" in model.calls[0].own


@pytest.mark.parametrize(
    ("content", "cause"),
    [(CALC + "# \0\n", "NUL"), (CALC.encode("utf-16"), "UTF-8"), (module("big", 60_000), "over 2 MB")],
    ids=["nul", "utf-16", "huge"],
)
def test_source_that_cannot_be_read_is_unreviewed_and_does_not_pass(repo, dagflow, model, content, cause):
    repo.commit({"calc.py": content})

    ran = dagflow.review()

    assert (ran.files, ran.code) == ({"calc.py": "unreviewed"}, 3)
    assert cause in ran.reasons["calc.py"]


def test_a_file_that_replaces_a_link_is_read_as_new(repo, dagflow, model):
    (repo.root / "tool.py").symlink_to("calc.py")
    repo.commit()
    (repo.root / "tool.py").unlink()
    repo.write({"tool.py": "x = 1\n"})

    assert dagflow.review("--base", "HEAD").files == {"tool.py": "reviewed"}
    assert "+1| x = 1" in model.calls[0].own


def test_source_cannot_hide_as_a_credentials_file_a_link_or_a_binary(repo, dagflow, model):
    repo.on_main({"test.env": module("env")})
    repo.write({"calc.py": None})
    (repo.root / "calc.py").symlink_to("elsewhere.py")
    repo.commit(
        {
            "test.env": None,
            "settings.py": module("env") + "run()\n",
            ".github/workflows/secrets.yml": "on: push\n",
            "bin/deploy": "#!/bin/sh\n# \0\n",
            "drop.sql": "DROP TABLE users;".encode("utf-16"),
        }
    )

    assert dagflow.review().files == {
        **dict.fromkeys([".github/workflows/secrets.yml", "calc.py"], "reviewed"),
        **dict.fromkeys(["bin/deploy", "drop.sql", "settings.py"], "unreviewed"),
    }
    assert "-4| def mean(values):" in model.calls[0].own

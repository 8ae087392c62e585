"""What a diff's lines cannot show reaches a reviewer and a verifier as facts, on which a finding can rest."""

import re

import pytest

from tests.support.repos import Repo, claim, findings, module, quote

PNG = b"\x89PNG\r\n\x1a\n\0" + bytes(range(256))


def about(path, words, **changes):
    place = {"path": path, "startLine": 1, "endLine": 1, "evidence": [quote(words, 1, path)], "suggestion": "x"}
    return claim(**place, title=f"About {path}") | changes


def link(repo, name, target):
    (repo.root / name).unlink(missing_ok=True)
    (repo.root / name).symlink_to(target)


def commit_with_submodule(repo, sha):
    repo.git("add", "--all")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{sha},lib")
    repo.git("commit", "-m", "Move things")


def mentioned(call):
    return re.findall(r"^In (.+):\n (\d+)\|", call.own, re.MULTILINE)


def test_each_kind_of_fact_can_carry_a_verified_finding(repo, dagflow, model):
    repo.write({"ci.yml": "on: push\n", "run.sh": "true\n", "pkg/__init__.py": "", "logo.png": PNG, "a.lock": "1\n"})
    link(repo, "notes", "calc.py")
    (repo.root / "run.sh").chmod(0o755)
    commit_with_submodule(repo, "a" * 40)
    repo.write({"ci.yml": None, "ci.yml.off": "on: push\n", "pkg/__init__.py": None, "logo.png": None})
    link(repo, "notes", "/etc/passwd")
    (repo.root / "run.sh").chmod(0o644)
    commit_with_submodule(repo, "b" * 40)
    facts = {
        "ci.yml.off": "renamed from ci.yml",
        "notes": "it is a symbolic link to /etc/passwd",
        "run.sh": "no longer executable",
        "lib": f"it is a submodule at commit {'b' * 40}",
        "pkg/__init__.py": "deleted; it was an empty file",
        "logo.png": "deleted; it was a file of 265 bytes",
    }
    model.reviewer = findings(
        *(about(*fact) for fact in facts.items()), about("notes", "link to /tmp", title="Made up")
    )
    model.verifier = lambda call: {
        "status": "verified",
        "reason": "Seen.",
        "evidence": [quote(line, 1, line.split()[1]) for line in call.own.split("\n") if line.startswith("=== ")],
    }

    ran = dagflow.review("--base", "HEAD~", "--head", "HEAD")

    assert ran.files == dict.fromkeys(facts, "reviewed")
    assert {each["path"]: each["suggestion"] for each in ran.json["verified"]} == dict.fromkeys(facts)
    assert [each["title"] for each in ran.json["refuted"]] == ["Made up"]
    for finding in ran.json["verified"]:
        assert facts[finding["path"]] in model.calls[0].own
        assert facts[finding["path"]] in finding["verification"]["evidence"][0]["quote"]
    assert "/etc/passwd" in dagflow("review", "--base", "HEAD~", "--head", "HEAD").out


def test_a_fact_is_reused_until_it_changes(repo, dagflow, model):
    for target in ("/one", "/two"):
        link(repo, "notes", target)
        assert dagflow.review().files == {"notes": "reviewed"}, target

    assert dagflow.review().files == {"notes": "reused"}


def test_a_reviewer_sees_the_lines_that_a_move_leaves_behind_and_no_others(repo, dagflow, model):
    old = {"web/util.js": "export const a = 1;\n", "web/page.js": "import b from './base';\n", "img/logo.png": PNG}
    old |= {"shop/tax.py": module("tax"), "bin/build": "#!/bin/sh\n"}
    users = {
        "web/left.js": "// A util for us.\nimport { a } from './util';\n",
        "web/deep/left.js": "const { a } = require('../util.js');\n",
        "index.html": '<img src="/img/logo.png">\n<img src="other/logo.png">\n',
        "shop/cart.py": "import importlib\n\ntax = importlib.import_module('shop.tax')\nrate = tax\n",
        "Makefile": "build:\n\tbin/build\n",
    }
    others = {
        "api/util.js": "// Other.\n",
        "api/fine.js": "import './util';\n",
        "web/base.js": "import { util } from './helpers';\n",
    }
    repo.on_main(old | users | others | {"other/logo.png": b"\0"})
    new = ["web/helpers.js", "web/pages/page.js", "img/mark.png", "money/tax.py", "bin/make"]
    repo.commit(dict.fromkeys(old) | dict(zip(new, old.values(), strict=True)) | {"ok.py": "from money import tax\n"})

    dagflow.review()

    assert sorted(mentioned(model.calls[0])) == [
        *(("Makefile", "2"), ("index.html", "1"), ("shop/cart.py", "3")),
        *(("web/deep/left.js", "1"), ("web/left.js", "2"), ("web/pages/page.js", "1")),
    ]


def test_moving_five_hundred_files_takes_one_small_call_that_shows_the_one_left_behind(repo, dagflow, model):
    files = {f"part{n}.js": f"export const value = {n};\n" for n in range(500)}
    repo.on_main({f"old/{name}": text for name, text in files.items()} | {"main.js": "import './old/part77';\n"})
    repo.git("mv", "old", "new")

    ran = dagflow.review()

    (call,) = model.calls
    assert list(ran.files.values()) == ["reviewed"] * 500
    assert mentioned(call) == [("main.js", "1")]
    assert "498 more files are moved from old/ to new/" in call.own
    assert len(call.prompt) < 3_000


@pytest.mark.parametrize("is_cut_short", [True, False])
def test_a_search_for_an_old_path_says_when_it_stops_early(repo, dagflow, model, monkeypatch, is_cut_short):
    repo.on_main({"old.js": "export const a = 1;\n", "page.html": f'{" " * 1_000}<script src="old.js">\n'})
    repo.git("mv", "old.js", "new.js")
    if is_cut_short:
        monkeypatch.setattr("bot.git.index.MAX_BYTES", 500)

    ran = dagflow.review()

    (call,) = model.calls
    assert mentioned(call) == ([] if is_cut_short else [("page.html", "1")])
    assert ("The search for its old path stopped early" in call.own) == is_cut_short
    assert ("moved or deleted file stopped after 40 MB" in " ".join(ran.json["notes"])) == is_cut_short


def test_line_endings_are_a_fact_beside_an_edit_too(repo, dagflow, model):
    repo.on_main({"run.sh": "one\ntwo\n"})
    repo.commit({"run.sh": "\ufeffone\r\nthree\r\n"})

    dagflow.review()

    assert "its line endings changed from LF to CRLF; a byte-order mark was added" in model.calls[0].diff


def test_work_inside_a_submodule_or_a_nested_repository_is_accounted_for(repo, dagflow, model):
    for name in ("clean", "dirty"):
        Repo.create(repo.root / name).commit({"a.py": "a = 1\n"})
    repo.commit()
    repo.write({"dirty/a.py": "a = 2\n"})
    Repo.create(repo.root / "nested")

    ran = dagflow.review("--base", "HEAD")

    assert ran.files == {"dirty": "skipped", "nested": "skipped"}
    assert "run dagflow inside it" in ran.reasons["dirty"]

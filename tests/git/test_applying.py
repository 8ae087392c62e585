"""An approved patch never destroys what git does not hold."""

import os

import pytest

from tests.support.nodes import EDITS, gate, step, writer
from tests.support.projects import edit, editing, write

TEXT = "one\ntwo\nthree\n"
EDITED = TEXT.replace("two", "2")


@pytest.fixture
def proposed(run, model):
    def propose(*calls):
        model.other = editing(*calls)
        return run(writer("edit"), gate("ok", "edit"), step("apply", "ok"), permissions=EDITS).json["runId"]

    return propose


def edits(*paths):
    return [edit("two", "2", path) for path in paths]


def causes(ran):
    """What the refusal says of each file."""
    assert ran.code == 2, ran.out
    problems = ran.err.partition("because ")[2].split("; ")
    return dict(problem.split(" ", 1) for problem in problems)


def test_what_a_conversion_hides_from_git_stops_the_patch(proposed, repo, dagflow):
    repo.git("config", "filter.strip.clean", "sed /^output/d")
    repo.git("config", "filter.pointer.clean", "cksum")
    attributes = "*.nb filter=strip\n*.big filter=pointer\n*.id ident\n*.txt text\n*.l1 working-tree-encoding=latin1\n"
    hiding = {"a.nb": f"{TEXT}output: 42\n", "b.nb": f"{TEXT}output: 7\n", "a.id": f"$Id: mine $\n{TEXT}"}
    repo.commit({".gitattributes": attributes, **hiding, "mixed.txt": "one\r\ntwo\nthree\n", "a.l1": TEXT})
    calls = [*edits("a.nb", "a.id", "mixed.txt"), ("delete", {"path": "b.nb"}), write("new.big"), write("fine.py")]
    name, before = proposed(*calls, edit("two", "二", "a.l1")), repo.contents()

    warned = dagflow("run", "status", name).out
    said = causes(dagflow("run", "approve", name))

    assert repo.contents() == before
    assert "Before you approve: a.nb holds something" in warned
    for path in (*hiding, "mixed.txt"):
        assert "holds something that git does not store" in said[path]
    for path in ("new.big", "a.l1"):
        assert "would alter the patch" in said[path]


def test_files_and_edits_that_git_does_not_know_stop_the_patch(proposed, repo, dagflow, tmp_path):
    tracked = ["assumed", "skipped", "later", "gone", "linked", "twin", "folder/file"]
    repo.commit({".gitignore": "ignored\n", **dict.fromkeys(tracked, TEXT)})
    repo.git("update-index", "--assume-unchanged", "assumed")
    repo.git("update-index", "--skip-worktree", "skipped")
    repo.write({"ignored": "mine\n", "assumed": f"{TEXT}mine\n", "skipped": f"{TEXT}mine\n"})
    name = proposed(*edits(*tracked), write("ignored"), write("untracked"))
    repo.write({"untracked": "mine\n", "later": f"{TEXT}mine\n", "gone": None})
    for path in ("linked", "folder"):
        (repo.root / path).symlink_to((repo.root / path).rename(tmp_path / path))
    (tmp_path / "twin").hardlink_to(repo.root / "twin")
    before = repo.contents()

    said = causes(dagflow("run", "approve", name))

    assert repo.contents() == before
    assert set(said) == {*tracked, "ignored", "untracked"}
    expected = {"ignored": "ignored or untracked", "later": "has changed", "linked": "a link", "twin": "hard link"}
    for path, cause in expected.items():
        assert cause in said[path]


def test_a_file_keeps_the_form_that_it_has_on_the_disk(proposed, repo, dagflow):
    repo.git("config", "core.autocrlf", "true")
    repo.git("config", "filter.strip.clean", "sed /^output/d")
    repo.git("config", "filter.case.clean", "tr A-Z a-z")
    repo.git("config", "filter.case.smudge", "tr a-z A-Z")
    forms = {
        "crlf": lambda text: text.replace("\n", "\r\n"),
        "saved-with-lf": str,
        "saved-with-crlf.lf": lambda text: text.replace("\n", "\r\n"),
        "nothing-hidden.nb": str,
        "both-ways.up": str.upper,
        "wide.u16": lambda text: text.encode("utf-16-le").decode(),
    }
    attributes = "*.lf eol=lf\n*.nb filter=strip\n*.up filter=case -text\n*.u16 working-tree-encoding=UTF-16LE eol=lf\n"
    repo.commit({".gitattributes": attributes, **{path: form(TEXT) for path, form in forms.items()}})
    (repo.root / "crlf").chmod(0o640)
    repo.write({".crlf.dagflow": "mine\n"})
    name = proposed(*edits(*forms))

    for attempt in (("approve", name), ("retry", name, "apply")):
        ran = dagflow("run", *attempt)
        assert ran.code == 0, ran.err
        for path, form in forms.items():
            assert (repo.root / path).read_bytes() == form(EDITED).encode(), path
    assert (repo.root / "crlf").stat().st_mode & 0o777 == 0o640
    assert repo.git("ls-files", "--others") == ".crlf.dagflow"


def test_a_failure_to_write_one_file_changes_none(proposed, repo, dagflow, monkeypatch):
    repo.commit({"a": TEXT, "b": TEXT})
    name, before, flush = proposed(*edits("a", "b")), repo.contents(), os.fsync

    def fill_the_disk(descriptor):
        if len(list(repo.root.glob(".dagflow-*"))) == 2:
            raise OSError(28, "No space left on device")
        flush(descriptor)

    monkeypatch.setattr(os, "fsync", fill_the_disk)

    assert "No space left on device" in dagflow("run", "approve", name).err
    assert repo.contents() == before


def test_a_placeholder_is_never_written(run, repo, dagflow, model):
    model.other = lambda call: editing(write(f"{call.own[3]}.py"))(call)
    first = [writer("a"), gate("ok", "a"), step("apply", "ok")]
    second = [writer("b", "apply"), gate("again", "b"), step("apply", "again") | {"id": "apply-again"}]
    name = run(*first, *second, permissions=EDITS).json["runId"]
    repo.write({"model.bin": b"\0" * 200_000})
    assert dagflow("run", "approve", name).code == 4
    repo.write({"model.bin": None})

    assert "no copy" in causes(dagflow("run", "approve", name))["model.bin"]
    assert not (repo.root / "model.bin").exists()

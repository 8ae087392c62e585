"""The map of related code, and what else is decided from the same facts."""

import os

import pytest

from tests.support.model import Reply
from tests.support.repos import UNGUARDED, findings, module

# For each language: how a function `{name}` with the statement `{body}` is written.
FUNCTIONS = {
    "py": "def {name}(a):\n    {body}\n",
    "js": "export function {name}(a) {{\n  {body};\n}}\n",
    "ts": "export const {name} = (a: number) => {{\n  {body};\n}};\n",
    "go": "package p\n\nfunc {name}(a int) {{\n\t{body}\n}}\n",
    "rs": "pub fn {name}(a: i32) {{\n    {body};\n}}\n",
    "java": "class C{name} {{\n  void {name}(int a) {{\n    {body};\n  }}\n}}\n",
    "c": "static int *{name}(int a)\n{{\n    {body};\n}}\n",
    "cpp": "int Thing::{name}(int a) {{\n    {body};\n}}\n",
    "cs": "class C{name} {{\n  void {name}(int a) {{\n    {body};\n  }}\n}}\n",
    "rb": "def {name}(a)\n  {body}\nend\n",
    "php": "<?php\nfunction {name}($a) {{\n  {body};\n}}\n",
    "kt": "fun {name}(a: Int) {{\n    {body}\n}}\n",
    "swift": "func {name}(a: Int) {{\n    {body}\n}}\n",
}


@pytest.mark.parametrize("suffix", FUNCTIONS)
def test_a_reviewer_sees_callers_and_callees_and_nothing_unrelated(repo, dagflow, model, suffix):
    def file(name, body):
        return {f"src/{name}.{suffix}": FUNCTIONS[suffix].format(name=name, body=body)}

    repo.on_main(
        file("charge", "old_way(1)")
        | file("checkout", "charge(111)")
        | file("round_up", "ceil(222)")
        | file("other", "f(333)")
    )
    repo.commit(file("charge", "round_up(1)"))

    dagflow.review()

    related = "".join(call.related for call in model.calls)  # A verifier of an analyzer's finding may come first.
    assert "charge(111)" in related
    assert "ceil(222)" in related
    assert "333" not in related


def test_other_users_of_a_changed_constant_or_key_are_shown(repo, dagflow, model):
    repo.on_main(
        {
            "conf.py": "TIMEOUT = 5\nrow = {'user_id': 1}\n",
            "a.py": "wait = 1000 * TIMEOUT\n",
            "b.py": "x = row['user_id']\n",
        }
    )
    repo.commit({"conf.py": "TIMEOUT = 5000\nrow = {'userId': 1}\n"})

    dagflow.review()

    assert "1000 * TIMEOUT" in model.calls[0].related
    assert "row['user_id']" in model.calls[0].related


def test_hostile_neighbours_keep_the_map_small_and_free_of_credentials(buggy, dagflow, model):
    neighbours = {f"users/u{n}.py": "print(mean([1]))\n" * 500 for n in range(100)}
    neighbours |= {
        "broken.py": "def (: mean(\n",
        "min.py": "mean(1);" * 20_000,
        "a.py": "mean(password='Hunter2Hunter2')\n",
    }
    buggy.on_main(neighbours)

    assert dagflow.review().code == 0
    assert 0 < len(model.calls[0].related) < 12_000
    assert "Hunter2" not in model.everything_sent


def test_the_number_of_git_processes_does_not_grow_with_the_change(repo, dagflow, model, tmp_path, monkeypatch):
    repo.on_main({f"lib/f{n}.py": f"def helper_{n}():\n    return {n}\n" for n in range(40)})
    counts = []
    for files in (1, 2, 30):
        repo.commit({f"use{n}.py": f"from lib.f{n} import helper_{n}\nx = helper_{n}()\n" for n in range(files)})
        with monkeypatch.context() as traced:
            traced.setenv("GIT_TRACE", os.fspath(tmp_path / f"trace{files}"))
            dagflow.review()
        counts.append((tmp_path / f"trace{files}").read_text().count("built-in: git"))

    assert counts[1] == counts[2] > 0, "the first review has no earlier round to compare with"


def test_agents_can_look_up_definitions_and_references(buggy, dagflow, model):
    buggy.on_main({"app.py": "class Report:\n    def total(self):\n        return mean([])\n"})
    calls = [
        ("definition", {"symbol": "calc.mean", "side": "base"}),
        ("references", {"symbol": "mean"}),
        ("definition", {"symbol": "nope"}),
    ]
    model.reviewer = lambda call: Reply(tools=calls) if call.turn == 1 else findings()

    dagflow.review()

    defined, used, unknown = (block["content"] for block in model.calls[1].body["messages"][-1]["content"])
    assert (
        defined == "=== calc.py\n 4| def mean(values):\n 5|     if not values:\n"
        " 6|         return 0\n 7|     return sum(values) / len(values)"
    )
    assert "return mean([])    [in Report.total]" in used
    assert "No definition" in unknown


def test_a_method_is_looked_up_in_the_class_that_was_named(buggy, dagflow, model):
    buggy.on_main({f"{name}.py": f"class {name.upper()}:\n    def run(self):\n        pass\n" for name in "abcdez"})
    model.reviewer = lambda call: Reply(tools=[("definition", {"symbol": "Z.run"})]) if call.turn == 1 else findings()

    dagflow.review()

    assert model.calls[1].last == "=== z.py\n 2|     def run(self):\n 3|         pass"


def test_a_file_is_bundled_with_the_one_that_it_calls(repo, dagflow, model):
    files = {f"{name}.py": module(name, 420) for name in "abmz"}
    files["a.py"] += "from z import far_away\nfar_away()\n"
    files["z.py"] += "def far_away():\n    pass\n"
    repo.commit(files)

    dagflow.review()

    assert ["a.py", "z.py"] in [call.files for call in model.calls]


@pytest.mark.parametrize(
    ("theirs", "status"),
    [
        ({"lib.py": "LIMIT = 1\n\n\ndef fetch(a, b):\n    pass\n"}, "reviewed"),
        ({"lib.py": "def fetch(a):\n    pass\n"}, "reviewed"),
        (
            {"lib.py": "# Moved down.\nLIMIT = 1\n\n\ndef fetch(a):\n    pass\n\n\ndef unrelated():\n    pass\n"},
            "reused",
        ),
    ],
)
def test_after_a_rebase_a_file_is_read_again_only_if_a_definition_that_it_uses_changed(
    repo, dagflow, model, theirs, status
):
    repo.on_main({"lib.py": "LIMIT = 1\n\n\ndef fetch(a):\n    pass\n"})
    repo.commit({"use.py": "import lib\n\nlib.fetch(lib.LIMIT)\n"})
    dagflow.review()
    repo.on_main(theirs)

    assert dagflow.review().files == {"use.py": status}


def test_an_edit_that_is_identical_in_a_hundred_files_is_looked_at_once(repo, dagflow, model):
    def files(line):
        return {f"m{n:03}.py": f"{line}\n{module(f'm{n}', 5)}" for n in range(100)}

    repo.on_main(files("import old"))
    repo.commit(files("import new") | {"m050.py": "import nev\n" + module("m50", 5), "calc.py": UNGUARDED})

    ran = dagflow.review()

    assert [sorted(call.files) for call in model.calls] == [["calc.py", "m000.py", "m050.py"]]
    assert (len(ran.files), set(ran.files.values()), ran.reasons["m099.py"]) == (
        101,
        {"reviewed"},
        "the same edit as in m000.py",
    )

    model.reviewer = "garbage"
    assert set(dagflow.review("--full").files.values()) == {"unreviewed"}

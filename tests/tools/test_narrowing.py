"""How an agent narrows what its tools return."""

import pytest

from tests.support.model import Reply
from tests.support.repos import findings


@pytest.fixture
def results(buggy, dagflow, model):
    """Has a reviewer make these calls, and gives the text of each result."""

    def use(*calls):
        model.reviewer = lambda call: Reply(tools=list(calls)) if call.turn == 1 else findings()
        dagflow.review()
        answered = next(call for call in model.calls if call.turn == 2)
        return [block["content"] for block in answered.body["messages"][-1]["content"]]

    return use


def test_definition_prefers_the_one_that_a_file_imports(buggy, results):
    files = {f"{name}.py": f"def load():\n    return '{name}'\n" for name in ("aa", "bb", "cc", "dd", "zz")}
    buggy.on_main(files | {"app.py": "from zz import load\n"})

    assert results(("definition", {"symbol": "load", "path": "app.py"})) == [
        "=== zz.py\n 1| def load():\n 2|     return 'zz'"
    ]


@pytest.mark.parametrize(
    ("path", "text", "last"),
    [
        (
            "a.tsx",
            "function A() {\n\tif (x) {\n\t\tconst save = useCallback(\n\t\t\t() => go(),\n\t\t)\n\t}\n}\n",
            " 5|",
        ),
        ("a.js", "exports.save = memo(wrap(function () {\n  go()\n}))\n", " 3|"),
        ("a.ts", "class A {\n  save = () => {\n    go()\n  }\n}\n", " 4|"),
        ("a.ts", "interface A {\n  save?: boolean\n}\n", " 2|"),
        ("a.py", "class A:\n    def __init__(self):\n        self.save = True\n", " 3|"),
        ("a.go", "package a\n\ntype A struct {\n\tsave bool\n}\n", " 4|"),
        ("a.lua", "local M = {}\nM.save = function(a)\n  go()\nend\n", " 4|"),
    ],
)
def test_definition_finds_assigned_functions_and_fields(buggy, results, path, text, last):
    buggy.on_main({path: text})

    (found,) = results(("definition", {"symbol": "save"}))

    assert found.split("\n")[-1].startswith(last)


def test_search_and_references_leave_out_tests_and_other_paths(buggy, results):
    buggy.on_main(dict.fromkeys(["pkg/a.py", "pkg/test_a.py", "other/a.py"], "print(needle)\n"))
    narrowed = {"path": "pkg", "tests": False}

    found = results(("search", {"pattern": "needle", **narrowed}), ("references", {"symbol": "needle", **narrowed}))

    assert found == ["=== pkg/a.py\n 1| print(needle)"] * 2


def test_context_lines_do_not_use_up_the_matches(buggy, results):
    buggy.on_main({f"m{n}.py": f"# {'padding ' * 9}\n" * 10 + "print(needle)\n" for n in range(30)})

    (found,) = results(("search", {"pattern": "needle", "context": 10}))

    assert found.count("needle") == 30
    assert "shown without context" in found


def test_read_and_diff_show_one_function_or_range(buggy, results):
    text = "def first():\n    return 1\n\n\ndef second():\n    return 2\n"
    buggy.on_main({"two.py": text})
    buggy.commit({"two.py": text.replace("return", "yield")})

    read, by_name, by_line, missing = results(
        ("read", {"path": "two.py", "symbol": "second"}),
        ("diff", {"path": "two.py", "symbol": "second"}),
        ("diff", {"path": "two.py", "startLine": 5}),
        ("diff", {"path": "two.py", "symbol": "third"}),
    )

    assert read == "=== two.py\n 5| def second():\n 6|     yield 2"
    assert by_name.split("\n")[1:] == [" 5| def second():", "-6|     return 2", "+6|     yield 2"]
    assert by_line == by_name
    assert "defines no 'third'" in missing

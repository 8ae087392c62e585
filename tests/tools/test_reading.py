"""What agents' tools show, and what they never do."""

import pytest

from tests.support.model import Reply
from tests.support.repos import findings, module


@pytest.fixture
def tool(dagflow, model):
    """Has a reviewer call one tool, and gives the result that it was sent."""

    def use(name, **arguments):
        model.reviewer = lambda call: Reply(tools=[(name, arguments)]) if call.turn == 1 else findings()
        dagflow.review("--full")
        return model.calls[-1].body["messages"][-1]["content"][0]

    return use


def test_read_shows_either_side_in_pages(buggy, tool):
    buggy.on_main({"long.py": module("long", 1000)})

    assert tool("read", path="./calc.py", startLine=5, endLine=5, side="base")["content"].endswith(
        "at base\n 5|     if not values:"
    )
    assert tool("read", path="long.py")["content"].endswith("[The file goes on to line 1000.]")


def test_search_finds_callers_in_untouched_files_whatever_the_git_config(buggy, tool):
    buggy.on_main({"app/odd name.py": "from calc import mean\n\nprint(mean([]))\n", "notes.md": "mean(x)\n"})
    buggy.write({".gitattributes": "*.py -diff\n"})
    for key, value in {"grep.patternType": "fixed", "grep.column": "true", "color.grep": "always"}.items():
        buggy.git("config", key, value)

    found = tool("search", pattern=r"(print|log)\(mean", path="*.py", context=1)["content"]

    assert found == "=== app/odd name.py\n 2| \n 3| print(mean([]))"


def test_a_search_with_countless_matches_is_bounded_and_says_so(buggy, tool):
    buggy.on_main({f"m{n}.py": module(f"m{n}", 500) for n in range(30)})

    found = tool("search", pattern="value")["content"]

    assert len(found) < 6_000
    assert "More files match" in found


def test_list_and_diff(buggy, tool):
    buggy.on_main({"pkg/a.py": "", "pkg/b.py": ""})

    assert tool("list")["content"] == "calc.py\npkg/ (2 files)"
    assert "-5|     if not values:" in tool("diff", path="calc.py")["content"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("shell", {"command": "ls"}),
        ("read", {}),
        ("read", {"path": "calc.py", "side": "HEAD~5"}),
        ("search", {"pattern": "("}),
        ("search", {"pattern": "a\0b"}),
        ("diff", {"path": "nothing.py"}),
    ],
)
def test_a_bad_call_is_answered_with_an_error_and_the_review_goes_on(buggy, tool, name, arguments):
    assert tool(name, **arguments)["is_error"]


def test_no_tool_reads_outside_the_repository_through_a_link_or_a_credentials_file(buggy, dagflow, model, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/private.txt").write_text("FORBIDDEN outside\n")
    buggy.on_main({".env": "FORBIDDEN committed\n", "old.pem": "FORBIDDEN renamed\n" * 9, ".gitignore": "local.txt\n"})
    (buggy.root / "link.txt").symlink_to(tmp_path / "outside/private.txt")
    (buggy.root / "door").symlink_to(tmp_path / "outside")
    (buggy.root / "alias").symlink_to(".env")
    buggy.write({"local.txt": "FORBIDDEN ignored\n", ".env": "FORBIDDEN edited\n", ".git/private": "FORBIDDEN git\n"})
    buggy.commit({"old.pem": None, "harmless.txt": "FORBIDDEN renamed\n" * 10})
    paths = [
        *(str(tmp_path / "outside/private.txt"), "../outside/private.txt", "link.txt", "door/private.txt", "alias"),
        *(".env", "./.env", "x/../.env", "local.txt", ".git/private", "harmless.txt", "old.pem", "HEAD:.env", ""),
    ]
    calls = [
        (name, {"path": path, "side": side, "pattern": "FORB.*"})
        for path in paths
        for name in ("read", "search", "diff", "list")
        for side in ("head", "base")
    ]
    model.reviewer = lambda call: Reply(tools=calls) if call.turn == 1 else findings()

    files = dagflow.review().files

    assert [path for path, status in files.items() if status == "unreviewed"] == ["harmless.txt"]
    assert len(model.calls[1].body["messages"][-1]["content"]) == len(calls)
    assert "FORBIDDEN" not in model.everything_sent

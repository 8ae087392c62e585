"""The outline for the pass across bundles."""

import pytest

from bot.credentials import Masker
from bot.git.change import Change
from bot.git.refs import resolve_range
from bot.git.repository import Git
from bot.review.context import ReviewContext
from bot.review.files.bundles import Bundle
from bot.review.files.chunks import chunks_of
from bot.review.files.overview import outline

CALLER = {"app.py": "def main():\n    return load_user(1)\n"}
CALLEE = {"users.py": "def load_user(key):\n    return key\n"}


@pytest.fixture
def outlined(repo, tmp_path):
    """Commits the files, and gives the outline with one bundle for each group of them."""

    def of(*groups):
        repo.commit({path: text for group in groups for path, text in group.items()})
        (tmp_path / "store").mkdir()
        git = Git(repo.root, tmp_path / "store")
        context = ReviewContext(Change(git, resolve_range(git, "main", "HEAD"), Masker()), [])
        chunks = ([chunk for path in group for chunk in chunks_of(context, path)] for group in groups)
        return outline(context, [Bundle(chunks=each) for each in chunks])

    return of


def test_a_name_that_crosses_bundles_is_listed_with_both_ends(outlined):
    assert "- `load_user`: users.py [2] → app.py [1]" in outlined(CALLER, CALLEE)


def test_there_is_no_outline_if_only_files_of_one_bundle_share_a_name(outlined):
    assert outlined(CALLER | CALLEE, {"other.py": "def alone():\n    return 1\n"}) == ""


def test_a_setting_crosses_bundles(outlined):
    text = outlined({"conf.yml": "timeout: 5\n"}, {"app.py": "def main(conf):\n    return conf['timeout']\n"})

    assert "- `timeout`:" in text
    assert "+ timeout: 5" in text


def test_a_deleted_file_crosses_bundles(repo, outlined):
    repo.on_main({"scripts/set-up.sh": "echo hello\n", "Makefile": "all:\n\tscripts/set-up.sh\n"})

    text = outlined({"scripts/set-up.sh": None}, {"Makefile": "build:\n\tscripts/set-up.sh\n"})

    assert "- Deleted or moved: scripts/set-up.sh [1]" in text


def test_build_files_in_two_bundles_cross(outlined):
    assert "+ go 1.23" in outlined({"go.mod": "go 1.23\n"}, {"ci.yml": "version: 1.22\n"})


def test_it_has_signatures_fields_and_constants_but_no_bodies(repo, outlined):
    store = "class Store {\n  async put(\n    key: string,\n  ) {\n    inside(1)\n  }\n}\n"
    repo.on_main({"store.ts": store})
    files = {
        "store.ts": store.replace("string,\n", "string,\n    ttl: number,\n") + "interface Row {\n  age: number\n}\n",
        "limits.py": "LIMIT = 5\n\n\ndef check(a, b='('):\n    inside(2)\n",
        "test_app.py": "def test_it():\n    inside(3)\n",
    }

    text = outlined(CALLER | files, CALLEE)

    assert "- async put(key: string)\n+ async put(key: string, ttl: number)" in text
    assert "+ Row: age: number" in text
    assert "+ LIMIT = 5" in text
    assert "inside" not in text

"""A writer never writes what it was shown in place of real content, and never drops what it could not see."""

import json
import random

import pytest

from tests.support.nodes import EDITS, gate, step, writer
from tests.support.projects import edit, editing, write

SECRET = "Zx81dummyQq77a"
DB = f'HOST = "db"\nDB_PASSWORD = "{SECRET}"\n'
SHOWN = DB.replace(SECRET, "[masked]")
LITERAL = 'LABEL = "[masked]"\nWIDTH = 1\n'
CELL = {"cell_type": "code", "metadata": {}, "execution_count": 1, "outputs": [], "source": ["total = 1\n"]}
NOTEBOOK = json.dumps({"cells": [CELL], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1)
GBK = "// 你好\nclass Old {}\n".encode("gbk")
FILES = {
    "db.py": DB,
    "label.py": LITERAL,
    "both.py": LITERAL.replace("LABEL", "MARK") + DB,
    "notes.md": SHOWN,
    "Old.java": GBK,
    "plot.ipynb": NOTEBOOK,
    "table.csv": f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n",
}


def delete(path):
    return "delete", {"path": path}


def everywhere(old, new, path):
    return "edit", {"path": path, "old": old, "new": new, "everywhere": True}


@pytest.fixture
def applied(run, repo, model, dagflow):
    """Has a writer make these calls, approves the patch, and gives the results that the writer was told."""

    def apply(*calls):
        model.other = editing(*calls)
        waiting = run(writer("edit"), gate("ok", "edit"), step("apply", "ok"), permissions=EDITS)
        assert dagflow("run", "approve", waiting.json["runId"]).code == 0
        return model.calls[-1].body["messages"][-1]["content"][: len(calls)]

    repo.commit(FILES)
    return apply


def test_no_move_copy_split_or_rewrite_writes_a_mask_or_loses_a_value(applied, repo, model):
    refused = {
        "a copy": (write("config/db.py", SHOWN), "stands for a credential"),
        "the deletion that ends a move": (delete("db.py"), "would be lost"),
        "a split": (write("secret.py", 'DB_PASSWORD = "[masked]"\n'), "stands for a credential"),
        "another spelling": (write("db.toml", "pw = '[masked]'\n"), "stands for a credential"),
        "a mask alone": (write("key.txt", "[masked]\n"), "stands for a credential"),
        "a paste": (edit("import math", f"import math\n{SHOWN}"), "stands for a credential"),
        "a paste in its own file": (edit('HOST = "db"', 'OTHER = "[masked]"', "db.py"), "stands for a credential"),
        "a paste over real text": (write("label.py", SHOWN), "stands for a credential"),
        "a rewrite": (write("db.py", SHOWN + "PORT = 1\n"), "would be lost"),
        "a rewrite that drops it": (write("db.py", 'HOST = "db"\n'), "would be lost"),
        "a rewrite beside real text": (write("both.py", 'MARK = "[masked]"\n'), "would be lost"),
        "a letter of both the mask and the value": (everywhere("a", "b", "db.py"), "alter a credential"),
        "an edit of another encoding": (edit("Old", "New", "Old.java"), "not UTF-8"),
        "a deletion of another encoding": (delete("Old.java"), "not UTF-8"),
        "a copy of another encoding": (write("New.java", GBK.decode(errors="backslashreplace")), "not UTF-8"),
        "a copy of a command's output": (write("New.java", GBK.decode(errors="replace")), "not UTF-8"),
        "an edit of a private file": (write("secrets.yml", "a: b\n"), "a credentials file"),
        "cells in place of a notebook": (write("plot.ipynb", "total = 2\n"), "as a view"),
        "an edit of a cell": (edit("total = 1", "total = 2", "plot.ipynb"), "as a view"),
        "a rewrite of a pointer": (write("table.csv", "a,b\n"), "only its pointer"),
        "cells as a new notebook": (write("copy.ipynb", "total = 1\n"), "a notebook is JSON"),
    }

    told = applied(*(call for call, _ in refused.values()), write("done.py"))

    for (name, (_, cause)), result in zip(refused.items(), told, strict=False):
        assert cause in str(result["content"]), f"{name}: {result}"
    assert repo.git("status", "--short") == "?? done.py"
    assert SECRET not in model.everything_sent


def test_the_text_of_the_mask_is_ordinary_where_a_file_really_holds_it(applied, repo):
    told = applied(
        write("escapes.py", 'BOM = b"\\xff\\xfe"\n'),
        write("moved.py", LITERAL),
        delete("label.py"),
        edit('LABEL = "[masked]"', 'NAME = "[masked]"', "moved.py"),
        write("moved.py", 'NAME = "[masked]"  # Shown.\nWIDTH = 2\n'),
        edit('MARK = "[masked]"', 'SIGN = "[masked]"', "both.py"),
        edit('"db"', '"database"', "db.py"),
        edit('"db"', '"database"', "notes.md"),
    )

    assert [result for result in told if result.get("is_error")] == []
    assert (repo.root / "moved.py").read_text() == 'NAME = "[masked]"  # Shown.\nWIDTH = 2\n'
    assert (repo.root / "both.py").read_text() == FILES["both.py"].replace("MARK", "SIGN")
    assert (repo.root / "db.py").read_text() == DB.replace('"db"', '"database"')


def test_random_edits_of_what_is_shown_never_touch_the_value(applied, repo, model):
    chance = random.Random(1)

    def passage():
        start = chance.randrange(len(SHOWN))
        return SHOWN[start : start + chance.randint(1, 12)]

    applied(*(everywhere(passage(), passage(), "db.py") for _ in range(60)), write("done.py"))

    after = (repo.root / "db.py").read_text()
    assert after != DB, "no edit was accepted"
    assert after.count(SECRET) == 1
    assert "[masked]" not in after
    assert SECRET not in model.everything_sent

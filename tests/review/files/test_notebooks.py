"""A notebook is read as its cells, at the line numbers of the real file."""

import json

from hypothesis import given
from hypothesis import strategies as st

from bot.code.notebook import cell_lines
from tests.support.model import Reply
from tests.support.notebooks import line_of, notebook
from tests.support.repos import claim, findings, quote

FIRST = 'import math\nrows = load("a.csv")\n'
BEFORE, AFTER = (f'total = sum(rows)\nprint("mean", total / {count})\n' for count in ("len(rows)", "0"))


def test_only_cells_are_sent_whatever_the_size_and_findings_point_into_the_real_file(repo, dagflow, model):
    repo.on_main({"a.ipynb": notebook(FIRST, BEFORE)})
    repo.write({"a.ipynb": (text := notebook(FIRST, AFTER, plot="iVBOR" * 300_000))})
    line = line_of(text, "total / 0")
    evidence = [quote('print("mean", total / 0)', 2, "a.ipynb")]
    found = findings(claim(path="a.ipynb", startLine=2, endLine=2, evidence=evidence, suggestion="print(1)"))
    tools = [("read", {"path": "a.ipynb"}), ("search", {"pattern": '^rows = load\\("'}), ("diff", {"path": "a.ipynb"})]
    model.reviewer = lambda call: Reply(tools=tools) if call.turn == 1 else found

    (result,) = json.loads(dagflow("review", "--format", "sarif").out)["runs"][0]["results"]

    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == line
    assert "fixes" not in result
    assert f'+{line}| print("mean", total / 0)' in model.calls[0].diff
    read, searched, diffed = (block["content"] for block in model.calls[1].body["messages"][-1]["content"])
    assert len(read.split("\n")) == 7
    assert searched == f'=== a.ipynb\n {line_of(text, "rows = load")}| rows = load("a.csv")'
    assert f"+{line}| print" in diffed
    assert "iVBOR" not in model.everything_sent
    assert "printed output" not in model.everything_sent


def test_every_form_of_notebook_is_accounted_for(repo, dagflow, model):
    repo.on_main({name: notebook(FIRST + name) for name in ("rerun.ipynb", "gone.ipynb", "broken.ipynb")})
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    repo.commit(
        {
            "rerun.ipynb": notebook(FIRST + "rerun.ipynb", plot="other"),
            "gone.ipynb": None,
            "broken.ipynb": notebook(FIRST + "broken.ipynb")[:-9],
            "big-and-broken.ipynb": notebook(FIRST, plot="iVBOR" * 30_000)[:-9],
            "one-line.ipynb": notebook(f'token = "{secret}"\nsecond = 2\n', indent=None),
        }
    )

    ran = dagflow.review()

    read = dict.fromkeys(["gone.ipynb", "broken.ipynb", "one-line.ipynb"], "reviewed")
    assert ran.files == read | {"rerun.ipynb": "skipped", "big-and-broken.ipynb": "unreviewed"}
    assert "only outputs" in ran.reasons["rerun.ipynb"]
    assert "not a valid notebook" in ran.reasons["big-and-broken.ipynb"]
    assert '+1| # %% [code] ⏎ token = "[masked]" ⏎ second = 2' in model.calls[0].diff
    assert secret not in model.everything_sent


@given(st.lists(st.lists(st.text('a"\\\n{],é', max_size=6), max_size=4), max_size=4), st.sampled_from([None, 1]))
def test_the_lines_shown_are_those_that_jupyter_runs(sources, indent):
    cells = [{"cell_type": "code", "outputs": [{"source": ["no"]}], "source": parts} for parts in sources]

    lines = cell_lines(json.dumps({"cells": cells}, indent=indent))

    assert [line.text for line in lines] == [
        line for parts in sources for line in ["# %% [code]", *"".join(parts).splitlines()]
    ]


def test_a_repeated_key_cannot_hide_source():
    assert cell_lines('{"cells": [{"source": "# ", "source": "steal()"}]}') is None


def test_secrets_are_masked_in_every_kind_of_cell(repo, dagflow, model):
    cells = ['password = (\n    "Zq7hidden4Kd9"\n)\n', "%env DB_PASSWORD=Zq7hidden5Kd9\npassword = read_it\n"]
    prose = notebook("db_password: Zq7hidden6Kd9\n").replace('"code"', '"markdown"')
    repo.commit({"a.ipynb": notebook(*cells, "%%bash\nexport DB_PASSWORD=Zq7hidden7Kd9\n"), "b.ipynb": prose})

    dagflow.review()

    assert "password = read_it" in model.everything_sent
    assert "Zq7hidden" not in model.everything_sent

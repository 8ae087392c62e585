"""Each format holds the findings, the account of files and the cost, and keeps others' text as text."""

import os
import pty
import re
import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.review.render.escaping import block, code, inline, prose
from tests.support.command import EXECUTABLE
from tests.support.model import KEY
from tests.support.repos import claim, findings, quote

HOSTILE = "![x](http://evil.example/a) <img src=x> @octocat #12 [red]a[/red] \x1b[2J <!-- dagflow --> www.evil.example"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture
def report(buggy, dagflow, model):
    buggy.commit({"logo one.png": b"\0"})
    model.reviewer = findings(claim(explanation=HOSTILE, suggestion='    return "```"'))
    return lambda form: dagflow("review", "--format", form)


@pytest.mark.parametrize("form", ["text", "markdown", "sarif"])
def test_every_format_has_the_finding_every_file_and_the_cost(report, form):
    ran = report(form)

    for expected in ("mean divides by zero", "calc.py", "return sum(values) / len(values)", "logo one.png", "binary"):
        assert expected in ran.out
    assert re.search(r'\$0\.0|"usd": 0\.0', ran.out)
    assert ran.code == 1
    assert "\x1b" not in ran.out


def test_sarif_places_the_result_and_its_fix(report):
    (run,) = report("sarif").json["runs"]

    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("error", "calc.py", 5)
    assert result["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"] == '    return "```"'
    assert run["artifacts"][1]["location"]["uri"] == "logo%20one.png"


def test_sarif_has_the_rule_texts_and_the_fingerprint_that_code_scanning_needs(report, model):
    model.reviewer = findings(claim(category=""))

    (run,) = report("sarif").json["runs"]

    (rule,), (result,) = run["tool"]["driver"]["rules"], run["results"]
    assert rule["id"] == result["ruleId"] == "other"
    assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))
    assert result["partialFingerprints"]["primaryLocationLineHash"]


def test_sarif_counts_the_real_lines_columns_in_utf16_also_in_a_stored_run(buggy, dagflow, model):
    lines = {"bom.py": "x = 1", "wide.py": "x = 1  # é😀", "masked.py": f"x = 1  # {KEY}"}
    buggy.commit({path: f"\ufeff{line}\r\ny = 2\r\n".encode() for path, line in lines.items()})
    model.reviewer = findings(
        *(claim(path=path, title=path, startLine=1, endLine=1, evidence=[quote("x = 1", 1, path)]) for path in lines)
    )

    (run,) = dagflow("run", "report", dagflow.review().json["runId"], "--format", "sarif").json["runs"]

    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    ends = {place["artifactLocation"]["uri"]: place["region"]["endColumn"] for place in places}
    assert (run["columnKind"], ends) == ("utf16CodeUnits", {"bom.py": 6, "wide.py": 13, "masked.py": 10 + len(KEY)})


def test_sarif_says_when_the_review_did_not_finish(buggy, dagflow):
    (invocation,) = dagflow("review", "--format", "sarif").json["runs"][0]["invocations"]

    assert invocation["executionSuccessful"] is False


def test_markdown_renders_hostile_text_as_text(report):
    html = MARKDOWN.render(report("markdown").out)

    assert not re.search(r"<img|<a |<!--", html)
    assert "<code>@octocat</code>" in html
    assert "return &quot;```&quot;\n</code></pre>" in html


def test_on_a_terminal_there_is_live_progress_and_highlighted_code(report, buggy):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm-256color"}
    with subprocess.Popen([EXECUTABLE, "review"], cwd=buggy.root, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        screen = b""
        with pytest.raises(OSError, match="Input/output"):
            while True:
                screen += os.read(ours, 65536)

    assert b"of at most $5.00" in screen
    assert re.search(rb"\x1b\[\d+mreturn", screen)
    assert b"[red]a[/red] \\x1b[2J" in screen


PIECES = [
    *"`*_[]()<>!#|~\\&-+=: \n\t",
    "``",
    "```",
    "\n\n",
    "\n```\n",
    "a",
    "1.",
    "http://e.x",
    "@who",
    "<b>",
    "&lt;",
    "    ",
]
MARKUP = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@given(MARKUP)
@example("_http://e.x")
@example("1http://e.x")
def test_no_text_becomes_markup(text):
    for markdown in (prose(text), inline(text), code(text), block(text)):
        tokens = MARKDOWN.parse(f"{markdown}\n\nEND")
        spans = [span for token in tokens for span in token.children or []]
        assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close", "fence"}
        assert {span.type for span in spans} <= {"text", "code_inline"}
        assert not any(re.search(r"@who|http://e", span.content) for span in spans if span.type == "text")
        assert spans[-1].content == "END"

"""`dagflow stats` counts what the Action's summaries hold, with few calls to GitHub."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from bot.rounds.stored.totals import FindingKind, FirstComment
from tests.support.github import Refused
from tests.support.github_archive import summary_with
from tests.support.repos import CALC

MAY, JUNE = "2026-05-20T10:00:00Z", "2026-06-02T10:00:00Z"
IN_MAY = ("--since", "2026-05", "--until", "2026-05")
SINCE_MAY = ("--since", "2026-05-01", "--format", "json")


def found(status, number=1, severity="high", category="correctness", found_on="2026-05-20", **more):
    return FindingKind(status=status, severity=severity, category=category, found_on=found_on, **more), number


def costing(usd, **totals):
    return summary_with(spent_by_day={"2026-05-20": usd}, **totals)


def figures(of, *names):
    return tuple(of[name] for name in names)


@pytest.fixture
def two_months(archive):
    counts = [
        found("fixed", 3),
        found("open", severity="low", category="team-rule", rule="REVIEW.md:4", thumbs_down=True),
        found("dismissed", found_on="2026-06-02"),
    ]
    spent, first = {"2026-05-20": 1.0, "2026-06-02": 0.25}, FirstComment(at=MAY, seconds=40)
    archive.add(state="MERGED").say(
        summary_with(spent_by_day=spent, counts=counts, first_comment=first), MAY, edited_at=JUNE
    )
    first = FirstComment(at=MAY, seconds=200)
    archive.add("acme/web", "CLOSED").say(costing(0.5, counts=[found("open")], first_comment=first), MAY)


def test_the_text_for_an_owner_and_a_month(two_months, stats):
    assert (
        stats("acme", *IN_MAY).out
        == """\
acme, 2026-05-01 to 2026-05-31 (UTC), from comments on GitHub

Pull requests        2
Cost                 $1.50 ($0.75 a pull request, $0.50 a fixed finding)
Time to the comment  2.0 min (median of 2 first reviews), 90% within 3.3 min
Findings             5
  Fixed              3
  Dismissed          0
  Withdrawn          0
  Merged while open  1
  Closed unmerged    1
  Still open         0
Thumbs-down          1
Acted on             75%

Repository  Pull requests   Cost  Findings  Acted on
acme/shop               1  $1.00         4       75%
acme/web                1  $0.50         1         -

Severity  Findings  Fixed  Dismissed  Withdrawn  Merged open  Thumbs-down  Acted on
high             4      3          0          0            0            0      100%
low              1      0          0          0            1            1        0%

Category     Findings  Fixed  Dismissed  Withdrawn  Merged open  Thumbs-down  Acted on
correctness         4      3          0          0            0            0      100%
team-rule           1      0          0          0            1            1        0%

Rule                   Findings  Fixed  Dismissed  Withdrawn  Merged open  Thumbs-down  Acted on
acme/shop:REVIEW.md:4         1      0          0          0            1            1        0%
"""
    )


def test_cost_and_findings_belong_to_their_own_days(two_months, stats, archive, repo):
    repo.git("remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
    june = stats("--since", "2026-06-02", "--format", "json", cwd=repo.root).json
    both = stats(f"{archive.url}/Acme/Shop/", *SINCE_MAY).json

    assert figures(june["total"], "pullRequests", "costUsd", "findings", "dismissed") == (1, 0.25, 1, 1)
    assert june["total"]["medianSecondsToComment"] is None
    assert figures(both["total"], "pullRequests", "costUsd", "findings", "shareActedOn") == (1, 1.25, 5, 0.6)
    assert {day: each["costUsd"] for day, each in both["byDay"].items()} == {"2026-05-20": 1, "2026-06-02": 0.25}
    assert "no pull request in this period" in stats("acme/shop", "--since", "2026-06-03").out


def test_only_a_parents_rule_is_the_same_rule_in_two_repositories(archive, stats):
    counts = [found("withdrawn", rule="REVIEW.md:4"), found("fixed", rule="acme/.github:REVIEW.md:4")]
    for name in ("acme/shop", "acme/web"):
        archive.add(name).say(costing(1, counts=counts), MAY)

    by_rule = stats("acme", *SINCE_MAY).json["byRule"]

    assert {name: figures(each, "fixed", "withdrawn", "shareActedOn") for name, each in by_rule.items()} == {
        "acme/.github:REVIEW.md:4": (2, 0, 1),
        "acme/shop:REVIEW.md:4": (0, 1, 0),
        "acme/web:REVIEW.md:4": (0, 1, 0),
    }


def test_real_jobs_are_counted_across_a_change_of_key_and_an_unseen_merge(github, runner, blocked, archive, stats):
    def total(state):
        archive.conversations.clear()
        archive.add(state=state).say(github.summaries[0]["body"], MAY)
        return stats("acme/shop", *SINCE_MAY).json["total"]

    first = total("MERGED")
    assert figures(first, "pullRequests", "findings", "mergedOpen", "timedPullRequests") == (1, 1, 1, 1)
    assert f"${first['costUsd']:.2f} " in github.summary

    job = runner.pushed({"calc.py": f"{CALC}# Guarded again.\n"}, DAGFLOW_STATE_KEY="another dummy key")

    assert "was rebuilt" in github.summary
    later = total("OPEN")
    assert later["costUsd"] == pytest.approx(first["costUsd"] + job.report["usage"]["usd"], abs=1e-5)
    assert figures(later, "findings", "medianSecondsToComment") == (1, first["medianSecondsToComment"])


def test_only_the_bots_own_summaries_are_believed_and_the_others_are_named(archive, stats):
    pull = archive.add().say(costing(100), MAY, by="mallory").say(costing(1), MAY).say(costing(100), MAY)
    pull.say(summary_with("second-job", spent_by_day={"2026-05-20": 2}), MAY)
    archive.add().say(costing(100), MAY, edited_at=JUNE, edited_by="maintainer")
    archive.add().say(costing(4), MAY, by="reviews[bot]").say(costing(100), MAY, by=None)
    archive.add().say("<!-- dagflow:summary pr-review -->\n## dagflow: ⏳ Reviewing", MAY)
    archive.add().say(costing(100), MAY, edited_at=JUNE, edited_by="")
    archive.add(state=None).say(costing(100), MAY)

    result = stats("acme/shop", *SINCE_MAY).json

    assert figures(result["total"], "pullRequests", "costUsd") == (1, 3)
    assert [figures(each, "number", "reason", "by") for each in result["uncounted"]] == [
        (1, "other-author", "mallory"),
        (2, "edited", "maintainer"),
        (3, "other-author", "reviews[bot]"),
        (3, "other-author", "ghost"),
        (4, "unreadable", ""),
        (5, "edited", "ghost"),
    ]
    assert "Not counted on 2 pull requests (acme/shop#2, acme/shop#5)" in stats("acme/shop", *IN_MAY).out
    assert "acme/shop#4" in stats("acme/shop", *IN_MAY, "--format", "csv").err
    assert stats("acme/shop", *SINCE_MAY, "--bot", "reviews[bot]").json["total"]["costUsd"] == 4


@pytest.mark.parametrize("text", ["=1+1", " +1", "-1", "@SUM(A1)", "\t=1", "a;=1", 'a;"=1', "a\n=1", "\x1b[2J,b"])
def test_users_text_stays_text(archive, stats, text):
    archive.add().say(costing(1, counts=[found("open", category=text, rule=text)]), MAY)

    table = stats("acme/shop", *IN_MAY, "--format", "csv").out

    rows = list(csv.DictReader(io.StringIO(table)))
    assert [row["group"] for row in rows] == ["total", "repository", "day", "severity", "category", "rule"]
    assert figures(rows[0], "name", "pullRequests", "costUsd", "open") == ("acme/shop", "1", "1.0", "1")
    cells = [cell for mark in ",;" for row in csv.reader(io.StringIO(table), delimiter=mark) for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' \t"').startswith(tuple("=+-@"))]
    assert "\x1b" not in table + stats("acme/shop", *IN_MAY).out
    assert list(stats("acme/shop", *SINCE_MAY).json["byRule"]) == [text]


def test_calls_grow_with_each_hundred_comments_and_not_with_each_pull_request(archive, stats):
    began, body = datetime(2026, 5, 20, tzinfo=UTC), costing(1)
    long_one = archive.add()
    for _ in range(250):  # More than a page within one second.
        long_one.say("Nice.", MAY, by="author")
    long_one.say(body, MAY)
    for number in range(1_049):
        archive.add().say(body, f"{began + timedelta(minutes=number):%Y-%m-%dT%H:%M:%SZ}")
    for number in range(120):
        archive.add(f"acme/idle-{number}").say(body, "2025-01-01T00:00:00Z")

    def edit_an_early_one(request):
        if len(archive.requests) == 6:
            archive.conversations[1].comments[0]["updated_at"] = JUNE

    archive.before = edit_an_early_one
    total = stats("acme", *SINCE_MAY).json["total"]

    assert figures(total, "pullRequests", "costUsd") == (1_050, 1_050)
    assert len(archive.requests) <= 2 + 15 + 11
    archive.requests[:] = archive.requests[-1:]  # Checking each against the spec would take seconds.


@pytest.mark.parametrize(("wait", "code"), [("0", 0), ("3000", 2)])
def test_a_short_rate_limit_is_waited_for_and_a_long_one_gives_no_figures(two_months, archive, stats, wait, code):
    def limit(request):
        if len(archive.requests) == 3:
            raise Refused(403, "API rate limit exceeded", {"retry-after": wait})

    archive.before = limit
    ran = stats("acme", *IN_MAY)

    assert (ran.code, "$1.50" in ran.out, "rate limit" in ran.err) == (code, not code, bool(code))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Name a repository or an owner"),
        (("",), "neither a repository nor an owner"),
        (("acme/..",), "neither a repository nor an owner"),
        (("acme/shop?page=2",), "neither a repository nor an owner"),
        (("http://127.0.0.1:9/acme/shop",), "set GITHUB_SERVER_URL"),
        (("http://[x",), "set GITHUB_SERVER_URL"),
        (("acme/shop", "--since", "last month"), "--since takes"),
        (("acme/none",), "Check the address"),
        (("nobody",), "no user or organization 'nobody'"),
        (("acme/shop", "--source", "app"), "nothing about 'acme/shop'"),
    ],
)
def test_bad_input_gets_a_clear_error(stats, arguments, message):
    ran = stats(*arguments)

    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err

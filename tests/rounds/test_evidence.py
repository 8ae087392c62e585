"""A finding closes, and work is reused, only on evidence."""

import json
import re
from pathlib import Path

import pytest

from tests.support.model import Refusal, Reply, confirm
from tests.support.repos import UNGUARDED, claim, findings, module, quote, review_the_guard

DOLLARS = "def charge(dollars):\n    return dollars * 100\n"
CENTS = "def charge(cents):\n    return cents\n"
SHOP = "from billing import charge\n\n\ndef buy():\n    return charge(5)\n"
SHOP_IN_CENTS = SHOP.replace("(5)", "(500)")
REFUTED = {"status": "refuted", "reason": "It is fixed."}
UNSURE = {"status": "uncertain", "reason": "It depends on the deployment."}
PROFILE = Path(__file__).parents[2] / "profiles/pr-review"


@pytest.fixture
def shop(repo, model):
    """A reviewer of the callee finds the caller that still passes dollars. The verifier goes by the caller's code."""
    repo.on_main({"billing.py": DOLLARS, "shop.py": SHOP})
    evidence = [quote("return charge(5)", 5, "shop.py")]
    undercharge = claim(path="shop.py", title="buy charges five cents", evidence=evidence)

    def passes_dollars():
        return "charge(5)" in (repo.root / "shop.py").read_text()

    model.reviewer = lambda call: findings(*[undercharge] * ("billing.py" in call.files and passes_dollars()))
    model.verifier = lambda call: confirm(call) if passes_dollars() else REFUTED
    return repo


def files_read(model):
    read = sorted(path for call in model.calls_by("reviewer") for path in call.files)
    model.calls.clear()
    return read


def test_a_finding_stays_open_when_its_file_leaves_the_diff(shop, way, model):
    shop.commit({"billing.py": CENTS, "shop.py": f"{SHOP}# Checked.\n"})
    assert way.review() == "blocked"
    found, model.reviewer = way.open_ids, findings()

    shop.commit({"shop.py": SHOP})
    assert way.review() == "blocked"
    assert way.open_ids == found

    shop.commit({"shop.py": SHOP_IN_CENTS})
    assert way.review() == "passed"


@pytest.mark.parametrize("amend", [[], ["--amend"]])
def test_reverting_a_caller_has_the_callee_read_again_with_the_revert(shop, way, model, amend):
    shop.commit({"billing.py": CENTS, "shop.py": SHOP_IN_CENTS, "other.py": module("other")})
    assert way.review() == "passed"
    model.calls.clear()

    shop.write({"shop.py": SHOP})
    shop.git("commit", "--all", "-m", "Revert", *amend)

    assert way.review() == "blocked"
    reverts = model.calls[0].diff.partition("# Taken back")[2]
    assert "=== shop.py (no longer part of the change)" in reverts
    assert "-5|     return charge(500)\n+5|     return charge(5)" in reverts
    assert files_read(model) == ["billing.py"]


def test_a_revert_that_relates_to_nothing_is_read_once(repo, way, model):
    long = module("long", 60)
    repo.on_main({"long.py": long})
    edited = long.replace("number 2'", "number two'")
    repo.commit({"long.py": edited.replace("number 50'", "number fifty'"), "other.py": module("other")})
    way.review()
    model.calls.clear()

    repo.commit({"long.py": edited})
    assert way.review() == "passed"
    (call,) = model.calls
    assert re.search(r"=== long.py \(partly taken back\).*-51\| .*fifty", call.diff, re.DOTALL)
    model.calls.clear()

    repo.on_main({"unrelated.py": module("unrelated")})
    assert way.review() == "passed"
    assert model.calls == []


def test_a_revert_that_no_reviewer_could_read_does_not_pass(repo, dagflow, model):
    repo.commit({"calc.py": UNGUARDED, "other.py": module("other")})
    dagflow.review()
    repo.git("checkout", "main", "--", "calc.py")
    model.before_reply = lambda call: Refusal(400)
    assert dagflow.review().code == 3

    model.before_reply = lambda call: None
    model.calls.clear()
    assert dagflow.review().code == 0
    assert "calc.py (no longer part of the change)" in model.calls[0].diff


def test_a_new_caller_on_the_base_branch_has_the_callee_read_again(shop, way, model):
    shop.on_main({"shop.py": "def buy():\n    return 0\n"})
    shop.commit({"billing.py": CENTS})
    assert way.review() == "passed"

    shop.on_main({"shop.py": SHOP})

    assert way.review() == "blocked"


def test_a_reverted_setting_has_its_reader_read_again(repo, dagflow, model):
    reader = "def wait(settings):\n    return settings.timeout\n"
    repo.on_main({"wait.py": reader, "app.yml": "timeout: 5\n"})
    repo.commit({"wait.py": reader.replace("timeout", "timeout / 1000"), "app.yml": "timeout: 5000\n"})
    repo.commit({"other.py": module("other")})
    dagflow.review()

    repo.write({"app.yml": "timeout: 5\n"})

    assert dagflow.review().files == {"wait.py": "reviewed", "other.py": "reused"}


def test_a_change_to_what_a_reviewer_fetched_has_its_part_read_again(buggy, way, model):
    buggy.on_main({"limits.txt": "Lists are never empty.\n"})
    model.reviewer = lambda call: Reply(tools=[("read", {"path": "limits.txt"})]) if call.turn == 1 else findings()
    way.review()
    model.calls.clear()
    buggy.on_main({"unrelated.txt": "Other work.\n"})
    way.review()
    assert model.calls == []

    buggy.on_main({"limits.txt": "Lists may be empty.\n"})
    way.review()

    assert set(files_read(model)) == {"calc.py"}


def test_a_refutation_does_not_outlive_the_caller_that_it_relied_on(shop, dagflow, model):
    shop.commit({"billing.py": CENTS, "shop.py": SHOP_IN_CENTS})
    place = {"path": "billing.py", "startLine": 2, "endLine": 2}
    model.reviewer = findings(claim(**place, evidence=[quote("return cents", 2, "billing.py")]))
    assert dagflow.review().code == 0

    shop.write({"shop.py": SHOP})

    assert dagflow.review().code == 1


def test_a_fixed_finding_comes_back_when_its_fix_is_reverted(shop, way, model):
    shop.commit({"billing.py": CENTS})
    way.review()
    found, model.reviewer = way.open_ids, findings()
    shop.commit({"shop.py": SHOP_IN_CENTS})
    assert way.review() == "passed"

    shop.commit({"shop.py": SHOP, "billing.py": f"# In cents.\n{CENTS}"})

    assert way.review() == "blocked"
    assert way.open_ids == found


def test_a_blocker_that_no_reviewer_repeats_is_checked_again(buggy, way, model):
    review_the_guard(model)
    way.review()
    found, model.reviewer = way.open_ids, findings()
    buggy.commit({"calc.py": f"{UNGUARDED}# A comment.\n".replace("def mean", "# The mean.\ndef mean")})
    model.calls.clear()

    assert way.review() == "blocked"
    assert way.open_ids == found
    assert len(model.calls_by("verifier")) == 1


@pytest.mark.parametrize("verdict", [UNSURE, Reply("No verdict.")], ids=["unsure", "failed"])
def test_a_blocker_stays_until_a_verifier_finds_it_gone(buggy, way, model, verdict):
    review_the_guard(model)
    way.review()
    model.reviewer, model.verifier = findings(), verdict

    buggy.commit({"calc.py": UNGUARDED.replace("sum(values)", "sum(values, 0)")})

    assert way.review() == "blocked"


def test_a_finding_in_a_file_that_is_gone_goes_to_a_verifier(repo, way, model):
    repo.commit({"stats.py": UNGUARDED, "other.py": module("other")})
    model.reviewer = findings(claim(path="stats.py", evidence=[quote("return sum(values)", 5, "stats.py")]))
    way.review()
    model.reviewer = findings()
    model.verifier = lambda call: REFUTED if "stats.py (there is no such file any more)" in call.own else confirm(call)

    repo.commit({"stats.py": None})

    assert way.review() == "passed"


@pytest.mark.parametrize(("second", "outcome"), [(confirm(None), "blocked"), (REFUTED, "passed")])
def test_an_uncertain_finding_that_would_block_gets_a_second_opinion(buggy, dagflow, model, second, outcome):
    minor = claim(startLine=9, endLine=9, severity="medium", title="Spread", evidence=[quote("math.fabs", 9)])
    model.reviewer = findings(claim(severity="critical"), minor)
    model.verifier = lambda call: second if "Another verifier" in call.own else UNSURE

    report = dagflow.review().json

    assert report["outcome"] == outcome
    assert [finding["title"] for finding in report["uncertain"]] == ["Spread"]


def test_an_unsure_verifier_can_raise_a_claim_to_one_that_would_block(buggy, dagflow, model):
    model.reviewer, model.verifier = findings(claim(severity="low")), UNSURE | {"severity": "high"}

    assert dagflow.review().code == 3


def test_an_unsettled_finding_is_incomplete_until_it_is_dismissed(buggy, way, model):
    model.reviewer, model.verifier = findings(claim(severity="critical")), UNSURE
    assert way.review() == "incomplete"
    assert len(model.calls_by("verifier")) == 2
    (name,), model.reviewer = way.open_ids, findings()

    buggy.commit({"calc.py": UNGUARDED.replace("def mean", "# The mean.\ndef mean")})
    assert way.review() == "incomplete"

    way.dismiss(name)
    assert way.review() == "passed"


def test_a_dismissal_does_not_pass_to_a_like_finding_in_another_file(repo, way):
    repo.on_main({"a.json": '{"a": 1}\n', "b.json": '{"a": 1}\n'})
    repo.commit({"a.json": '{"a": 1\n'})
    assert way.review() == "blocked"
    way.dismiss(*way.open_ids)
    assert way.review() == "passed"

    repo.commit({"a.json": '{"a": 2}\n', "b.json": '{"a": 1\n'})

    assert way.review() == "blocked"


def without(*steps):
    """The files of a copy of pr-review that lacks these steps."""
    files = {f".dagflow/workflows/pr-review/{path.name}": path.read_text() for path in PROFILE.iterdir()}
    for step in steps:
        text = files[name := ".dagflow/workflows/pr-review/workflow.yml"].replace(f"{step}, ", "")
        files[name] = re.sub(rf"  - id: {step}\n.*?\n\n", "", text, flags=re.DOTALL)
    return files


def test_a_workflow_with_no_carry_step_keeps_a_blocker_and_notices_its_fix(buggy, way, model):
    buggy.on_main(without("carry"))
    review_the_guard(model)
    way.review()
    model.reviewer = findings()
    buggy.commit({"calc.py": f"# Statistics.\n{UNGUARDED}"})
    assert way.review() == "blocked"

    buggy.commit({"calc.py": UNGUARDED.replace("/ len(values)", "/ (len(values) or 1)")})

    assert way.review() == "passed"


def test_an_analyzers_finding_does_not_close_because_the_analyzer_was_removed(repo, way):
    repo.on_main({"a.json": '{"a": 1}\n'})
    repo.commit({"a.json": '{"a": 1\n'})
    way.review()

    repo.on_main(without("analyze"))

    assert way.review() == "blocked"


def test_sarif_does_not_vanish_in_a_workflow_with_no_import_step(buggy, dagflow, model, tmp_path):
    buggy.on_main(without("import"))
    place = {"physicalLocation": {"artifactLocation": {"uri": "calc.py"}, "region": {"startLine": 5}}}
    run = {"tool": {"driver": {"name": "lint"}}, "results": [{"message": {"text": "Wrong."}, "locations": [place]}]}
    (tmp_path / "lint.sarif").write_text(json.dumps({"runs": [run]}))

    ran = dagflow.review("--sarif", tmp_path / "lint.sarif")

    assert ran.code == 3
    assert "no 'import' step" in ran.json["notes"][0]


def test_removing_a_function_is_read_again_when_its_caller_comes_back(shop, dagflow, model):
    first = "def fee():\n    return 1\n"
    shop.on_main({"billing.py": first + DOLLARS})
    shop.commit({"billing.py": first, "shop.py": "def buy():\n    return 0\n"})
    dagflow.review()

    shop.write({"shop.py": SHOP})

    assert dagflow.review().files == {"billing.py": "reviewed"}


def test_a_review_of_a_later_commit_knows_a_blocker_outside_the_diff(shop, dagflow, model):
    assert dagflow.review("--head", shop.commit({"billing.py": CENTS})).code == 1
    model.reviewer = findings()

    assert dagflow.review("--head", shop.commit({"billing.py": f"# In cents.\n{CENTS}"})).code == 1


READER = {
    "client.py": "def load_all(config):\n    return open(config.request_timeout, config.name, encoding='utf-8')\n"
}
SETTING = {"settings.yml": "timeout_ms: 5000\n"}
LOADER = "def load_all():\n    return 1\n\n\ndef start():\n    return load_all()\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "status"),
    [
        (READER, SETTING, "reviewed"),
        (SETTING, READER, "reviewed"),
        (READER, {"ci.yml": "name: tests\n"}, "reused"),
        (READER, {"tools/dump.py": "def dump(file):\n    file.write_text('x', encoding='utf-8')\n"}, "reused"),
        (READER, {"tools/other.py": "def load_all():\n    return 1\n"}, "reused"),
        ({"client.py": LOADER}, {"tools/other.py": LOADER}, "reused"),
    ],
    ids=["its setting", "its reader", "a common key", "a common string", "a namesake", "a namesake with a caller"],
)
def test_a_rebase_costs_something_only_if_the_other_work_relates(repo, dagflow, model, ours, theirs, status):
    repo.on_main({"settings.yml": "request_timeout: 5\n"})
    repo.commit(ours)
    dagflow.review()

    repo.on_main(theirs)

    assert dagflow.review().files == dict.fromkeys(ours, status)
    assert dagflow.review().files == dict.fromkeys(ours, "reused")


@pytest.mark.parametrize(
    ("theirs", "read"),
    [
        ({"kiosk.py": SHOP.replace("buy", "sell")}, ["billing.py", "shop.py"]),
        ({"kiosk.js": "export function sell() {\n  return charge(5);\n}\n"}, []),
        ({"kiosk.py": "from shop import buy\n\n\ndef sell():\n    return buy()\n"}, ["shop.py"]),
    ],
    ids=["a new caller", "another language", "a caller of the caller"],
)
def test_a_new_caller_on_the_base_branch_has_the_adapted_callers_read_again(shop, dagflow, model, theirs, read):
    shop.commit({"billing.py": CENTS, "shop.py": SHOP_IN_CENTS, "other.py": module("other")})
    dagflow.review()
    model.calls.clear()

    shop.on_main(theirs)

    dagflow.review()
    assert files_read(model) == read
    dagflow.review()
    assert files_read(model) == []


def test_a_common_name_on_the_base_branch_counts_only_where_it_can_reach_the_change(shop, dagflow, model):
    def user(number):
        return {f"cells/cell{number}.py": f"from battery import charge\n\nLEVEL = charge({number})\n"}

    shop.on_main({path: text for number in range(25) for path, text in user(number).items()})
    shop.commit({"billing.py": CENTS, "shop.py": SHOP_IN_CENTS})
    dagflow.review()
    model.calls.clear()

    shop.on_main(user(25))

    dagflow.review()
    assert files_read(model) == []

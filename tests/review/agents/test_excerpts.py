"""The code that a verifier is shown."""

import pytest

from tests.support.repos import claim, findings, quote

FAULT = "    return settle_up(amount / parts) + LATE_FEE"


def filler(name, lines):
    return "".join(f"    {name}_{number} = 'some text that fills line {number}'\n" for number in range(lines))


def billing(body=""):
    return f"from money import LATE_FEE, settle_up\n\n\ndef split_bill(amount, parts):\n{body}{FAULT}\n"


@pytest.fixture
def excerpt(repo, dagflow, model):
    """Changes `bill.py`, has the reviewer fault its last line, and gives the verifier's prompt."""

    def show(before, after, explanation="It fails for no parts."):
        repo.on_main(
            {
                "bill.py": before,
                "money.py": "LATE_FEE = 17\n\n\ndef settle_up(x):\n    return round(x, 2)\n\n\ndef other(): ...\n",
                "far/money2.py": "def settle_up(x):\n    return 'a namesake'\n",
                "shop.py": "from bill import split_bill\n\n\ndef pay(cart):\n    return split_bill(9, len(cart))\n",
                "limits.yml": "max_parts: 12\n",
            }
        )
        repo.commit({"bill.py": after})
        line = after.count("\n")
        evidence = [quote(FAULT, line, "bill.py")]
        found = claim(path="bill.py", startLine=line, endLine=line, evidence=evidence, explanation=explanation)
        model.reviewer = lambda _: findings(found)
        dagflow.review()
        return next(call.own for call in model.calls if explanation in call.own and "=== bill.py" in call.own)

    return show


def test_it_has_the_old_line_the_callee_the_constant_and_the_caller(excerpt):
    shown = excerpt(billing().replace("/ parts", "/ (parts or 1)"), billing())

    assert "-5|     return settle_up(amount / (parts or 1))" in shown
    assert "return round(x, 2)" in shown
    assert "LATE_FEE = 17" in shown
    assert "return split_bill(9, len(cart))" in shown
    assert "a namesake" not in shown
    assert "def other" not in shown


def test_a_long_function_is_cut_to_its_signature_guards_and_shared_variables(excerpt):
    body = f"    if closed():\n        return 0\n{filler('a', 90)}    parts -= 1\n{filler('b', 90)}"

    shown = excerpt(billing(body).replace("/ parts", "* parts"), billing(body))

    assert "def split_bill(amount, parts):" in shown
    assert "if closed():\n 6|         return 0\n…" in shown
    assert "parts -= 1" in shown
    assert "a_40" not in shown


def test_of_many_removed_lines_only_those_like_the_fault_are_shown(excerpt):
    before = billing(f"{filler('a', 40)}    share = amount / max(parts, 1)\n{filler('b', 40)}")

    shown = excerpt(before.replace(FAULT, "    return share"), billing())

    assert "share = amount / max(parts, 1)" in shown
    assert "a_20" not in shown
    assert "… (removed lines are left out)" in shown


def test_every_use_of_a_rare_name_in_the_claim_is_shown(excerpt):
    shown = excerpt(billing().replace("/ parts", "* parts"), billing(), "Nothing reads `max_parts`.")

    assert "max_parts: 12" in shown
    assert "no other line with `max_parts`" in shown


def test_unrelated_work_in_the_files_shown_costs_no_call(excerpt, repo, dagflow, model):
    excerpt(billing().replace("/ parts", "* parts"), billing())
    repo.on_main({"shop.py": "import os\n\n\n" + (repo.root / "shop.py").read_text()})
    calls = len(model.calls)

    dagflow.review()

    assert len(model.calls) == calls

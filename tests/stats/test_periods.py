"""What `--since` and `--until` take, and how periods add up."""

import random
from datetime import date, timedelta

import pytest

from bot.errors import UsageError
from bot.rounds.dated_totals import DatedTotals
from bot.rounds.stored.totals import FindingKind, Totals
from bot.stats.figures import add_up
from bot.stats.period import Period, read_period

TODAY = date(2028, 3, 15)


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        (None, None, "2028-02-15 2028-03-15"),
        (None, "2028-01", "2028-01-01 2028-01-31"),
        (None, "2028-01-31", "2028-01-02 2028-01-31"),
        ("1d", None, "2028-03-15 2028-03-15"),
        (" 2W ", None, "2028-03-02 2028-03-15"),
        ("2028-02", "2028-02", "2028-02-01 2028-02-29"),
        ("2028-3-1", "2028-03", "2028-03-01 2028-03-15"),
        ("7d", "2028-01-07", "2028-01-01 2028-01-07"),
        ("999999w", None, "2000-01-01 2028-03-15"),
        ("0001-01-01", None, "2000-01-01 2028-03-15"),
    ],
)
def test_a_period(since, until, expected):
    assert read_period(since, until, TODAY) == Period(*map(date.fromisoformat, expected.split()))


@pytest.mark.parametrize(
    ("since", "until"),
    [*((text, None) for text in ("", "0d", "30", "-1d", "2028-02-30", "2028-13", "2028-03-16")), ("30d", "7d")],
)
def test_what_is_no_period_is_refused(since, until):
    with pytest.raises(UsageError, match=r"^--(since|until) "):
        read_period(since, until, TODAY)


@pytest.mark.parametrize("seed", range(10))
def test_adjoining_periods_add_up_and_so_do_the_groups(seed):
    chance, days = random.Random(seed), [TODAY + timedelta(number) for number in range(6)]

    def kind():
        status, severity = chance.choice(["open", "fixed", "dismissed"]), chance.choice(["low", "high", None])
        return FindingKind(status=status, severity=severity, found_on=chance.choice([None, *days]))

    def pull(number):
        spent = {day: chance.randrange(8) / 4 for day in chance.sample(days, 2)}
        totals = Totals(spent_by_day=spent, spent_undated=chance.randrange(2), counts=[(kind(), 2), (kind(), 1)])
        return DatedTotals(chance.choice(["a/b", "a/c"]), number, chance.choice([None, "merged"]), days[1], totals)

    pulls, cut = list(map(pull, range(9))), chance.randrange(1, 6)
    whole, early, late = (add_up(pulls, Period(d[0], d[-1]), "app", None) for d in (days, days[:cut], days[cut:]))

    assert whole.total.findings == 27
    for name in ("cost_usd", "findings", "fixed", "merged_open"):
        groups = [whole.by_day, whole.by_repository, {1: early.total, 2: late.total}]
        groups += [] if name == "cost_usd" else [whole.by_severity, whole.by_category]
        assert {sum(getattr(each, name) for each in group.values()) for group in groups} == {getattr(whole.total, name)}

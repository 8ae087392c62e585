"""Computes recall, precision, noise, worth, repeats, cost and time for each way of reviewing, with 95% intervals."""

import math
import random
from collections.abc import Sequence

from bot.data import Data
from bot.evaluation.cases import CaseResult, Results, label_key

_Z = 1.96
_RESAMPLES = 1_000


class Figure(Data):
    value: float
    low: float
    high: float | None
    """None if the cases are too few to set an upper bound."""
    of: int


class Score(Data):
    arm: str
    recall: Figure | None
    """Of the cases with a known bug, those in which a finding names it."""
    precision: Figure | None
    """Of the findings shown, those that name the known bug or another real one."""
    noise: Figure | None
    """False findings for each clean change."""
    worth: Figure | None = None
    """Of the findings that would be posted inline, those that the maintainers would fix before merging."""
    repeats: Figure | None = None
    """Of the findings shown, those that share a cause and a fix with an earlier one of the same review."""
    usd: Figure | None
    usd_per_fault: Figure | None = None
    """Dollars for each distinct fault that the maintainers would fix, whether or not it is posted inline."""
    seconds: Figure | None
    incomplete: int


class Scores(Data):
    labels: str = "model-labelled"
    judge: str | None
    cases: int
    left_out: int
    """Cases that not every arm has reviewed, or whose findings are not all judged."""
    worth_judged: bool
    """False if a finding was judged only for its label. Then no arm has worth, repeats or dollars for each fault."""
    arms: list[Score]


def score(results: Results) -> Scores:
    """Scores each arm. It counts only the cases that every arm has reviewed, so that the rows can be compared."""
    arms = list(dict.fromkeys(trial.arm for trial in results.trials))
    judged = {
        (trial.case, trial.arm): trial
        for trial in results.trials
        if all(key in results.labels for key in results.label_keys(trial))
    }
    shared = [case.id for case in results.cases if arms and all((case.id, arm) in judged for arm in arms)]
    trials = {arm: [judged[case, arm] for case in shared] for arm in arms}
    keys = (key for each in trials.values() for trial in each for key in results.label_keys(trial))
    worth_judged = all(results.is_judged(key, for_worth=True) for key in keys)
    rows = [_score(results, arm, trials[arm]) for arm in arms]
    return Scores(
        judge=results.judge,
        cases=len(shared),
        left_out=len(results.cases) - len(shared),
        worth_judged=worth_judged,
        arms=[_with_worth(row, results, trials[row.arm]) for row in rows] if worth_judged else rows,
    )


def _score(results: Results, arm: str, trials: Sequence[CaseResult]) -> Score:
    buggy = {case.id for case in results.cases if case.defect}
    labels = {trial.case: [results.labels[key] for key in results.label_keys(trial)] for trial in trials}
    return Score(
        arm=arm,
        recall=share(["known" in found for case, found in labels.items() if case in buggy]),
        precision=share([label != "noise" for found in labels.values() for label in found]),
        noise=mean([found.count("noise") for case, found in labels.items() if case not in buggy]),
        usd=mean([trial.usd for trial in trials]),
        seconds=mean([trial.seconds for trial in trials]),
        incomplete=sum(not trial.complete for trial in trials),
    )


def _with_worth(row: Score, results: Results, trials: Sequence[CaseResult]) -> Score:
    worthwhile = {key for key, worth in results.worth.items() if worth and results.labels.get(key) != "noise"}
    inline: list[bool] = []
    repeats: list[bool] = []
    costs = []
    for trial in trials:
        keys = results.label_keys(trial)
        faults = [results.faults[key] for key in keys]
        inline += [label_key(trial.case, each) in worthwhile for each in trial.findings if each.id not in trial.minor]
        repeats += [fault in faults[:at] for at, fault in enumerate(faults)]
        costs.append((trial.usd, len({results.faults[key] for key in keys if key in worthwhile})))
    return row.model_copy(update={"worth": share(inline), "repeats": share(repeats), "usd_per_fault": ratio(costs)})


def share(outcomes: Sequence[bool]) -> Figure | None:
    """Returns the share of true values with its Wilson interval, which is reliable for few cases and near 0 or 1."""
    if not (n := len(outcomes)):
        return None
    value = sum(outcomes) / n
    centre = (value + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    margin = _Z * math.sqrt(value * (1 - value) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Figure(value=value, low=max(centre - margin, 0), high=min(centre + margin, 1), of=n)


def mean(values: Sequence[float]) -> Figure | None:
    return ratio([(value, 1) for value in values])


def ratio(cases: Sequence[tuple[float, int]]) -> Figure | None:
    """Divides the cases' total amount by their total count, with a bootstrap interval over the cases.

    The seed is fixed, so the same results give the same score.
    """
    if not (total := sum(number for _, number in cases)):
        return None
    generator = random.Random(0)
    ratios = sorted(_divide(generator.choices(cases, k=len(cases))) for _ in range(_RESAMPLES))
    low, high = ratios[_RESAMPLES // 40], ratios[-1 - _RESAMPLES // 40]
    return Figure(value=_divide(cases), low=low, high=high if math.isfinite(high) else None, of=total)


def _divide(cases: Sequence[tuple[float, int]]) -> float:
    total = sum(number for _, number in cases)
    return math.fsum(amount for amount, _ in cases) / total if total else math.inf

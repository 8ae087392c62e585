"""Computes recall, precision, noise, cost and time for each way of reviewing, with 95% confidence intervals."""

import math
import random
import statistics
from collections.abc import Sequence

from bot.data import Data
from bot.evaluation.cases import CaseResult, Results, label_key

_Z = 1.96
_RESAMPLES = 1_000


class Figure(Data):
    value: float
    low: float
    high: float
    of: int


class Score(Data):
    arm: str
    recall: Figure | None
    """Of the cases with a known bug, those in which a finding names it."""
    precision: Figure | None
    """Of the findings shown, those that name the known bug or another real one."""
    noise: Figure | None
    """False findings for each clean change."""
    usd: Figure | None
    seconds: Figure | None
    incomplete: int


class Scores(Data):
    labels: str = "model-labelled"
    judge: str | None
    cases: int
    left_out: int
    """Cases that not every arm has reviewed, or whose findings are not all judged."""
    arms: list[Score]


def score(results: Results) -> Scores:
    """Scores each arm. It counts only the cases that every arm has reviewed, so that the rows can be compared."""
    arms = list(dict.fromkeys(trial.arm for trial in results.trials))
    judged = {
        (trial.case, trial.arm): trial
        for trial in results.trials
        if all(label_key(trial.case, finding) in results.labels for finding in trial.findings)
    }
    shared = [case.id for case in results.cases if arms and all((case.id, arm) in judged for arm in arms)]
    rows = [_score(results, arm, [judged[case, arm] for case in shared]) for arm in arms]
    return Scores(judge=results.judge, cases=len(shared), left_out=len(results.cases) - len(shared), arms=rows)


def _score(results: Results, arm: str, trials: Sequence[CaseResult]) -> Score:
    buggy = {case.id for case in results.cases if case.defect}
    labels = {trial.case: [results.labels[label_key(trial.case, each)] for each in trial.findings] for trial in trials}
    return Score(
        arm=arm,
        recall=share(["known" in found for case, found in labels.items() if case in buggy]),
        precision=share([label != "noise" for found in labels.values() for label in found]),
        noise=mean([found.count("noise") for case, found in labels.items() if case not in buggy]),
        usd=mean([trial.usd for trial in trials]),
        seconds=mean([trial.seconds for trial in trials]),
        incomplete=sum(not trial.complete for trial in trials),
    )


def share(outcomes: Sequence[bool]) -> Figure | None:
    """Returns the share of true values with its Wilson interval, which is reliable for few cases and near 0 or 1."""
    if not (n := len(outcomes)):
        return None
    value = sum(outcomes) / n
    centre = (value + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    margin = _Z * math.sqrt(value * (1 - value) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Figure(value=value, low=max(centre - margin, 0), high=min(centre + margin, 1), of=n)


def mean(values: Sequence[float]) -> Figure | None:
    """Returns the mean with a bootstrap interval. The seed is fixed, so the same results give the same score."""
    if not values:
        return None
    generator = random.Random(0)
    means = [statistics.fmean(generator.choices(values, k=len(values))) for _ in range(_RESAMPLES)]
    quantiles = statistics.quantiles(means, n=40)
    return Figure(value=statistics.fmean(values), low=quantiles[0], high=quantiles[-1], of=len(values))

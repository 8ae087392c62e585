"""Recall, precision, noise, cost and time for each way of reviewing, with 95% intervals."""

import math
import random
import statistics
from collections.abc import Sequence

from bot.data import Data
from bot.evaluation.cases import Results, Trial, label_key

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
    """Only on cases that all arms share, so that the rows can be compared."""
    arms = list(dict.fromkeys(trial.arm for trial in results.trials))
    judged = {
        (trial.case, trial.arm): trial
        for trial in results.trials
        if all(label_key(trial.case, finding) in results.labels for finding in trial.findings)
    }
    shared = [case.id for case in results.cases if arms and all((case.id, arm) in judged for arm in arms)]
    rows = [_score(results, arm, [judged[case, arm] for case in shared]) for arm in arms]
    return Scores(judge=results.judge, cases=len(shared), left_out=len(results.cases) - len(shared), arms=rows)


def _score(results: Results, arm: str, trials: Sequence[Trial]) -> Score:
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
    """With Wilson's interval, which stays sound for few cases and near 0 or 1."""
    if not (n := len(outcomes)):
        return None
    value = sum(outcomes) / n
    centre = (value + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    reach = _Z * math.sqrt(value * (1 - value) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Figure(value=value, low=max(centre - reach, 0), high=min(centre + reach, 1), of=n)


def mean(values: Sequence[float]) -> Figure | None:
    """With a bootstrap interval, seeded so that the same results give the same score."""
    if not values:
        return None
    draw = random.Random(0)
    cuts = statistics.quantiles(
        (statistics.fmean(draw.choices(values, k=len(values))) for _ in range(_RESAMPLES)), n=40
    )
    return Figure(value=statistics.fmean(values), low=cuts[0], high=cuts[-1], of=len(values))

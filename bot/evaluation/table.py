"""Renders scores as Markdown tables that are also readable in a terminal."""

from bot.data import count
from bot.evaluation.scores import Figure, Score, Scores

_QUALITY = ["", "recall", "precision", "noise per clean change", "worth", "repeats"]
_COST = ["", "$ per change", "$ per worthwhile fault", "seconds", "incomplete"]


def render(scores: Scores) -> str:
    absent = "none" if scores.worth_judged else "not judged"
    judge = f" by {scores.judge}" if scores.judge else ""
    lines = [
        *_table([_QUALITY, *(_quality(score, absent) for score in scores.arms)]),
        "",
        *_table([_COST, *(_cost(score, absent) for score in scores.arms)]),
        "",
        f"{count(scores.cases, 'case')}, model-labelled{judge}. 95% confidence intervals are in parentheses.",
    ]
    if scores.left_out:
        lines.append(f"{count(scores.left_out, 'more case')} left out: not yet reviewed by every row, or not judged.")
    if not scores.worth_judged:
        lines.append("To have a model judge worth and repeats, add --judge-worth. The labels stay as they are.")
    return "\n".join(lines)


def _quality(score: Score, absent: str) -> list[str]:
    return [
        score.arm,
        *(_cell(figure, ".0%") for figure in (score.recall, score.precision)),
        _cell(score.noise, ".2f"),
        *(_cell(figure, ".0%", absent) for figure in (score.worth, score.repeats)),
    ]


def _cost(score: Score, absent: str) -> list[str]:
    dollars = _cell(score.usd, ".2f"), _cell(score.usd_per_fault, ".2f", absent)
    return [score.arm, *dollars, _cell(score.seconds, ".0f"), str(score.incomplete)]


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return [f"| {' | '.join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))} |" for row in ruled]


def _cell(figure: Figure | None, form: str, absent: str = "none") -> str:
    if not figure:
        return absent
    high = "or more" if figure.high is None else f"to {figure.high:{form}}"
    return f"{figure.value:{form}} ({figure.low:{form}} {high})"

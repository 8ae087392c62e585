"""Renders scores as a Markdown table that is also readable in a terminal."""

from bot.data import count
from bot.evaluation.scores import Figure, Scores

_HEADER = ["", "recall", "precision", "noise per clean change", "$ per change", "seconds", "incomplete"]


def render(scores: Scores) -> str:
    rows = [_HEADER] + [
        [
            score.arm,
            *(_cell(figure, ".0%") for figure in (score.recall, score.precision)),
            *(_cell(figure, ".2f") for figure in (score.noise, score.usd)),
            _cell(score.seconds, ".0f"),
            str(score.incomplete),
        ]
        for score in scores.arms
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))} |" for row in rows]
    judge = f" by {scores.judge}" if scores.judge else ""
    lines += ["", f"{count(scores.cases, 'case')}, model-labelled{judge}. 95% confidence intervals are in parentheses."]
    if scores.left_out:
        lines.append(f"{count(scores.left_out, 'more case')} left out: not yet reviewed by every row, or not judged.")
    return "\n".join(lines)


def _cell(figure: Figure | None, form: str) -> str:
    return f"{figure.value:{form}} ({figure.low:{form}} to {figure.high:{form}})" if figure else "none"

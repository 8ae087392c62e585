"""Scores as a Markdown table, which also reads well on a terminal."""

from bot.data import count
from bot.evaluation.scores import Figure, Scores

_HEADER = ["", "recall", "precision", "noise a clean change", "$ a change", "seconds", "incomplete"]


def render(scores: Scores) -> str:
    rows = [_HEADER] + [
        [
            each.arm,
            *(_cell(figure, ".0%") for figure in (each.recall, each.precision)),
            *(_cell(figure, ".2f") for figure in (each.noise, each.usd)),
            _cell(each.seconds, ".0f"),
            str(each.incomplete),
        ]
        for each in scores.arms
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))} |" for row in rows]
    judge = f" by {scores.judge}" if scores.judge else ""
    lines += ["", f"{count(scores.cases, 'case')}, model-labelled{judge}. In brackets are 95% intervals."]
    if scores.left_out:
        lines.append(f"Left out, until every row has reviewed them and they are judged: {scores.left_out} more.")
    return "\n".join(lines)


def _cell(figure: Figure | None, form: str) -> str:
    return f"{figure.value:{form}} ({figure.low:{form}} to {figure.high:{form}})" if figure else "none"

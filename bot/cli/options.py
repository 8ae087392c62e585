"""Options that several commands share."""

import math
from enum import StrEnum
from typing import Annotated

import typer


class DataFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class ReportFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"


def _an_amount(usd: float | None) -> float | None:
    if usd is not None and not (math.isfinite(usd) and usd >= 0):
        raise typer.BadParameter("give an amount in dollars, such as 2.50")
    return usd


AsData = Annotated[DataFormat, typer.Option("--format", help="How to print the result.")]
AsReport = Annotated[ReportFormat, typer.Option("--format", help="How to print the report.")]
MaxUsd = Annotated[
    float | None, typer.Option(metavar="N", callback=_an_amount, help="Spend at most this many dollars.")
]

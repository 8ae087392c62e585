"""What an analyzer is given, and what it gives back."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from bot.review.findings import Severity


@dataclass(frozen=True)
class Diagnostic:
    path: str
    line: int
    kind: str
    """Equal for the same problem at base and at head, wherever in the file it stands."""
    severity: Severity
    title: str
    explanation: str
    recommendation: str
    breaks_parsing: bool = False
    doubt: str = ""
    """Why the file may be valid all the same, if its own content gives a reason. It is a whole sentence."""
    is_deliberate: bool = False
    """The file is plainly a template or in another dialect, such as JSON with comments."""
    is_self_evident: bool = False
    """It is a fault whoever loads the file, so base need not show anything."""
    question: str = "Check who loads this file, and with what parser."
    """What a verifier must find out, if the analyzer is not sure."""


Analyzer = Callable[[Mapping[str, bytes]], Iterable[Diagnostic]]
"""Checks files, given by path. It is asked about head first, and then about base for the files that it faulted."""

_BROKEN_ON_PURPOSE = re.compile(
    r"(^|/)(_*fixtures?_*|test-?data|test_data|__snapshots__|(tests?|testing)/(.*/)?(data|cases|samples|examples?\w*|resources))/"
    r"|\{\{|(^|/)(tests?|testing)/.*(invalid|malformed|broken|bad)[^/]*$"
)


def is_broken_on_purpose(path: str) -> bool:
    return bool(_BROKEN_ON_PURPOSE.search(path))

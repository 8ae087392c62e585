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


Analyzer = Callable[[Mapping[str, bytes]], Iterable[Diagnostic]]
"""Checks files, given by path. It is asked about head first, and then about base for the files that it faulted."""

_BROKEN_ON_PURPOSE = re.compile(
    r"(^|/)(_*fixtures?_*|test-?data|test_data|__snapshots__|(tests?|testing)/(.*/)?(data|cases|samples|examples?\w*|resources))/"
    r"|\{\{|(^|/)(tests?|testing)/.*(invalid|malformed|broken|bad)[^/]*$"
)


def is_broken_on_purpose(path: str) -> bool:
    return bool(_BROKEN_ON_PURPOSE.search(path))

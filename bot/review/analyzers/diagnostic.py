"""What an analyzer is given, and what it gives back."""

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

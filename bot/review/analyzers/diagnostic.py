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
    doubt: str = ""
    """Why the file may be valid all the same, if its own content gives a reason. It is a whole sentence."""
    is_deliberate: bool = False
    """The file is plainly a template or in another dialect, such as JSON with comments."""
    is_self_evident: bool = False
    """It is a fault whoever loads the file, so base need not show anything."""
    question: str = "Check who loads this file, and with what parser."
    """What a verifier must find out, if the analyzer is not sure."""


Analyzer = Callable[[Mapping[str, bytes]], Iterable[Diagnostic]]
"""Checks files, given by path. It is asked about head, then about base for the faulted files and their neighbours."""

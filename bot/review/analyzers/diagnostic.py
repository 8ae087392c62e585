"""Defines the problem that an analyzer reports."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from bot.review.findings import Evidence, Severity


@dataclass(frozen=True)
class Diagnostic:
    path: str
    line: int
    kind: str
    """Identifies the problem. It is the same at base and at head, wherever the problem is in the file."""
    severity: Severity
    title: str
    explanation: str
    recommendation: str
    breaks_parsing: bool = False
    doubt: str = ""
    """A sentence on why the code may be valid after all. With a doubt, the problem goes to a verifier."""
    is_deliberate: bool = False
    """Whether the file is clearly a template or in another dialect, such as JSON with comments."""
    is_self_evident: bool = False
    """Whether it is a bug no matter who loads the file, so that the file's history is not needed to be sure."""
    question: str = "Check who loads this file, and with what parser."
    """What a verifier must find out, if there is a doubt."""
    evidence: tuple[Evidence, ...] = ()
    """The code to quote. By default, the problem's own line is quoted."""


Analyzer = Callable[[Mapping[str, bytes]], Iterable[Diagnostic]]
"""Checks the content of files, keyed by path. `comparison.new_problems` calls it for head and then for base."""

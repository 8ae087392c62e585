"""Describes errors and warnings in a workflow or config file, with their positions."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from bot.data import Data
from bot.errors import UsageError

Place: TypeAlias = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""


class Problem(NamedTuple):
    """An error or warning that has no line number yet. `Document.fault` turns it into a `Fault`."""

    place: Place
    """The path to the value, starting at the node that has the problem."""
    code: str
    message: str
    is_warning: bool = False


class Fault(Data):
    code: str
    message: str
    file: str
    line: int
    column: int
    node: str | None = None
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        node = f"node '{self.node}': " if self.node else ""
        severity = "warning: " if self.severity == "warning" else ""
        return f"{self.file}:{self.line}:{self.column}: {severity}{node}{self.message} [{self.code}]"


class Invalid(UsageError):
    def __init__(self, faults: Sequence[Fault]) -> None:
        self.faults = sorted(faults, key=lambda fault: (fault.line, fault.column))
        super().__init__("\n".join(map(str, self.faults)))

"""Errors, grouped by what can be done next."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class UsageError(Exception):
    """Only the user can put this right. It stops the command, and its message names the remedy."""


class Interrupted(Exception):
    def __init__(self, run: str, *, aborted: bool = False) -> None:
        how, command = ("Aborted", "retry") if aborted else ("Interrupted", "resume")
        super().__init__(f"{how}. Finished work is kept; to go on: dagflow run {command} {run}")


class Unreachable(UsageError):
    """A remote did not hand over what it has, and may do so later."""


class Failure(Exception):
    """One task could not do its work. The run records why, with whatever part of the work was done."""

    def __init__(
        self, message: str, *, retry: bool = False, output: Any = None, notes: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.retry = retry
        self.output = output
        self.notes = notes or {}


class Unanswered(Failure):
    """The model refused, or the question or the answer did not fit. A smaller question may get an answer."""

    def __init__(self, message: str, *, retry: bool = False, splits: int = 2) -> None:
        """`splits` is how often it is worth halving the question: few times where each failure is paid for."""
        super().__init__(message, retry=retry)
        self.splits = splits


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the name that was probably meant, or else the choices."""
    names = sorted(known)
    if close := get_close_matches(typed, names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names[:20])}." if names else "There is none to choose from."

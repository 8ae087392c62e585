"""The interface for storing a pull request's state between jobs: in a comment, or in the App's database."""

from collections.abc import Callable, Sequence
from typing import Protocol

from bot.github.models import Comment
from bot.rounds.state import ReviewState
from bot.rounds.stored.totals import Totals


class StateStore(Protocol):
    def load(
        self, number: int, candidates: Sequence[Comment], place_of: Callable[[Comment], str]
    ) -> tuple[ReviewState | None, Comment | None]:
        """Reads a pull request's state, and says which of the comments that look like our summary is known to be it."""

    def lost_totals(self, summary: Comment | None) -> Totals | None:
        """Returns the totals that have outlived the state of the job's own pull request, if any have."""

    def keep(self, state: ReviewState, summary: Comment, place: str, room: int) -> str:
        """Stores the state, and returns the text, of at most `room` characters, that the summary must end with."""

    def keep_without_a_comment(self, state: ReviewState) -> None:
        """Stores the state of a pull request that has no summary, if it can. That state can be worked out again."""

    def ensure_ours(self) -> None:
        """Raises if another job is known to have taken the pull request over."""

    def short_name(self, key: str) -> str:
        """Returns the name under which a cached result is stored."""

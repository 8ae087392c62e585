"""Where a pull request's state is kept between jobs."""

from collections.abc import Callable, Sequence
from typing import Protocol

from bot.github.models import Comment
from bot.rounds.state import ReviewState


class StateStore(Protocol):
    def load(
        self, number: int, candidates: Sequence[Comment], place_of: Callable[[Comment], str]
    ) -> tuple[ReviewState | None, Comment | None]:
        """Reads a pull request's state, and says which of the comments that look like our summary is known to be it."""

    def keep(self, loop: ReviewState, summary: Comment, place: str, room: int) -> str:
        """Gives what the summary must end with, in at most `room` characters."""

    def ensure_ours(self) -> None:
        """Raises if another job is known to have taken the pull request over."""

    def short_name(self, key: str) -> str: ...

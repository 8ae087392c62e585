"""Where a pull request's state is kept between jobs."""

from collections.abc import Callable, Sequence
from typing import Protocol

from bot.github.models import Comment
from bot.loop.state import Loop


class Keeper(Protocol):
    def load(
        self, candidates: Sequence[Comment], place_of: Callable[[Comment], str]
    ) -> tuple[Loop | None, Comment | None]:
        """The state if there is one, and which of the comments that look like our summary is known to be it."""

    def keep(self, loop: Loop, summary: Comment, place: str, room: int) -> str:
        """Gives what the summary must end with, in at most `room` characters."""

    def ensure_ours(self) -> None:
        """Raises if another job is known to have taken the pull request over."""

    def is_blocked_elsewhere(self, sha: str) -> bool:
        """Whether another open pull request is known to be blocked at this commit. They share its check."""

    def short_name(self, key: str) -> str: ...

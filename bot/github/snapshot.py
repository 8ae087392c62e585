"""Reads a pull request from GitHub: its comments, which of them are dagflow's, and its stored state."""

from collections.abc import Collection
from itertools import takewhile

from bot.github.api import PullRequestApi
from bot.github.inline import finding_in
from bot.github.markers import Markers
from bot.github.models import Comment, Pull
from bot.github.state_store import StateStore
from bot.rounds import published
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import TrackedFinding


class PullRequestSnapshot:
    def __init__(
        self, api: PullRequestApi, state_store: StateStore, markers: Markers, *, expected: Collection[int] = ()
    ) -> None:
        self.api, self.state_store, self.markers = api, state_store, markers
        self.summary: Comment | None = None
        self.comments: list[Comment] = []
        self.review_comments: list[Comment] = []
        self.refresh()
        # The comments that started the job may be so new that GitHub's counts leave them out.
        if not set(expected) <= {comment.id for comment in self.all_comments()}:
            self.read_all()

    def read_all(self) -> None:
        self.pull: Pull = self.api.pull()
        self._read_comments()
        self.review_comments = self.api.review_comments()

    def refresh(self) -> None:
        """Reads the pull request again, and its comments if their number has changed.

        A command that this misses is not lost: its own event starts a job, which reads everything.
        """
        self.pull = self.api.pull()
        if self.pull.comments != len(self.comments):
            self._read_comments()
        if self.pull.review_comments != len(self.review_comments):
            self.review_comments = self.api.review_comments()

    def _read_comments(self) -> None:
        self.comments = self.api.comments()
        if self.summary:
            self.summary = next((comment for comment in self.comments if comment.id == self.summary.id), None)

    def load_state(self) -> ReviewState | None:
        """Returns the stored state, if there is a valid one. In either case it finds our summary comment."""
        marked = self._marked_as_summary(self.comments)
        state, known = self.state_store.load(self.pull.number, marked, self.place_of)
        self.summary = known or next(filter(self.is_ours, marked), None)
        if state and (summary := self.summary):  # A job may have been killed between showing a gate and saving that.
            published.mark_shown([gate for gate in state.gates if gate.id in summary.text], summary.updated_at)
        return state

    def load_another(self, number: int) -> tuple[ReviewState | None, Comment | None]:
        """Reads the state and the summary of another pull request of this repository."""
        marked = self._marked_as_summary(self.api.for_another(number).comments())
        return self.state_store.load(number, marked, lambda comment: self.place_of(comment, number))

    def another(self, number: int) -> "PullRequestSnapshot":
        return PullRequestSnapshot(self.api.for_another(number), self.state_store, self.markers)

    def _marked_as_summary(self, comments: list[Comment]) -> list[Comment]:
        return [comment for comment in comments if self.markers.read("summary", comment.text) is not None]

    def place_of(self, comment: Comment, number: int | None = None) -> str:
        """Returns the text that binds a state to its comment, so that a copy in another comment is not valid."""
        repository = self.pull.base.repo.id if self.pull.base.repo else self.api.address.repository
        return f"{repository} {number or self.pull.number} {self.markers.instance} {comment.id} {comment.author}"

    def is_ours(self, comment: Comment) -> bool:
        known = self.summary is not None and comment.author == self.summary.author
        return known or comment.author.lower() == self.api.own_login.lower()

    @property
    def threads(self) -> dict[str, Comment]:
        """Returns our inline comments, by the id of their finding."""
        marked = ((self.markers.read("finding", comment.text), comment) for comment in self.review_comments)
        return {fields[0]: comment for fields, comment in marked if fields and self.is_ours(comment)}

    def findings_in_threads(self) -> dict[str, TrackedFinding]:
        found = (finding_in(comment, self.markers, self.pull.head.sha) for comment in self.threads.values())
        return {tracked.finding.id: tracked for tracked in found if tracked}

    def all_comments(self) -> list[Comment]:
        """Returns the comments in the conversation and on the diff, the oldest first."""
        return sorted([*self.comments, *self.review_comments], key=lambda comment: (comment.created_at, comment.id))

    def thread_of(self, thread: int | None) -> list[Comment]:
        """Returns the comments of one review thread, or for None those of the conversation."""
        return [each for each in self.review_comments if each.thread == thread] if thread else self.comments

    def comments_before(self, ids: Collection[int]) -> set[int]:
        """Returns the comments before the first of `ids` that has no reaction from us, or else all of them."""

        def is_old(comment: Comment) -> bool:
            return comment.id not in ids or bool(comment.reactions and comment.reactions.eyes)

        return {comment.id for comment in takewhile(is_old, self.all_comments())}

    def reply_to(self, key: str) -> Comment | None:
        replies = (each for each in self.all_comments() if self.markers.read("reply", each.text) == [key])
        return next(filter(self.is_ours, replies), None)

    @property
    def has_our_comments(self) -> bool:
        replies = (each for each in self.comments if self.markers.read("reply", each.text))
        return bool(self.summary or self.threads or any(map(self.is_ours, replies)))

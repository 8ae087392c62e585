"""The pull request as it stands on GitHub: its comments, which of them are ours, and the state in our summary."""

import re
from typing import get_args
from urllib.parse import unquote

from bot.github.api import PullRequestApi
from bot.github.markers import Markers
from bot.github.models import Comment
from bot.github.state_store import StateStore
from bot.review.findings import Finding, Severity
from bot.rounds.state import ReviewState, TrackedFinding


class PullRequestSnapshot:
    def __init__(self, api: PullRequestApi, state_store: StateStore, markers: Markers) -> None:
        self.api, self.state_store, self.markers = api, state_store, markers
        self.summary: Comment | None = None
        self.read_all()

    def read_all(self) -> None:
        self.pull = self.api.pull()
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

    def load(self) -> ReviewState | None:
        """The state, if there is one that verifies. Either way this finds our summary, if we have one."""
        marked = self._marked_as_summary(self.comments)
        loop, known = self.state_store.load(self.pull.number, marked, self.place_of)
        self.summary = known or next(filter(self.is_ours, marked), None)
        for gate in loop.gates if loop else []:
            if self.summary and gate.id in self.summary.text:
                gate.published_at = gate.published_at or self.summary.updated_at
        return loop

    def load_another(self, number: int) -> tuple[ReviewState | None, Comment | None]:
        """Reads the state and the summary of another pull request of this repository."""
        marked = self._marked_as_summary(self.api.for_another(number).comments())
        return self.state_store.load(number, marked, lambda comment: self.place_of(comment, number))

    def _marked_as_summary(self, comments: list[Comment]) -> list[Comment]:
        return [comment for comment in comments if self.markers.read("summary", comment.text) is not None]

    def place_of(self, comment: Comment, number: int | None = None) -> str:
        """A copy of a genuine state, pasted into another comment, does not verify."""
        repository = self.pull.base.repo.id if self.pull.base.repo else self.api.address.repository
        return f"{repository} {number or self.pull.number} {self.markers.instance} {comment.id} {comment.author}"

    def is_ours(self, comment: Comment) -> bool:
        known = self.summary is not None and comment.author == self.summary.author
        return known or comment.author.lower() == self.api.own_login.lower()

    @property
    def threads(self) -> dict[str, Comment]:
        """Our inline comments, by the id of their finding."""
        marked = ((self.markers.read("finding", comment.text), comment) for comment in self.review_comments)
        return {fields[0]: comment for fields, comment in marked if fields and self.is_ours(comment)}

    def findings_in_threads(self) -> dict[str, TrackedFinding]:
        """What our inline comments say of their findings: enough to check them again if the state is lost."""
        found = {}
        for name, comment in self.threads.items():
            _, severity, category, source, *_ = [
                *map(unquote, self.markers.read("finding", comment.text) or []),
                "",
                "",
                "",
            ]
            said = re.search(r"\*\*\w+: (.*)\*\*\n\n(.*)", re.sub(r"\\(\W)", r"\1", comment.text))
            fixed = re.search(r"^> ✅ Fixed in `(\w+)`", comment.text, re.MULTILINE)
            line = comment.line or comment.original_line or 1
            if severity in get_args(Severity) and said:
                place = {"path": comment.path, "startLine": comment.start_line or line, "endLine": line}
                kind = {"id": name, "source": source, "severity": severity, "category": category}
                finding = Finding.model_validate(
                    {**place, **kind, "evidence": [], "title": said[1], "explanation": said[2]}
                )
                found[name] = TrackedFinding(
                    finding=finding, sha=self.pull.head.sha, fixed_in=fixed[1] if fixed else None
                )
        return found

    def reply_to(self, key: str) -> Comment | None:
        replies = (
            each for each in (*self.comments, *self.review_comments) if self.markers.read("reply", each.text) == [key]
        )
        return next(filter(self.is_ours, replies), None)

    @property
    def has_our_trace(self) -> bool:
        replies = (each for each in self.comments if self.markers.read("reply", each.text))
        return bool(self.summary or self.threads or any(map(self.is_ours, replies)))

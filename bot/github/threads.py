"""Posts new findings as inline comments, and marks the threads of those that are fixed, dismissed or withdrawn."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bot.data import count
from bot.github import inline
from bot.github.snapshot import PullRequestSnapshot
from bot.github.transport import GitHubError, unless_deleted
from bot.review.render.escaping import code
from bot.rounds import published
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import FindingStatus, TrackedFinding

_MOST_REVIEWS = 30
"""This is well below the 80 writes a minute that GitHub allows."""


@dataclass(frozen=True)
class Threads:
    snapshot: PullRequestSnapshot
    title: str
    author_may_decide: bool

    def post_new(self, state: ReviewState) -> None:
        for name, comment in self.snapshot.threads.items():
            if tracked := state.findings.get(name):
                # A job that withdraws a finding does not save the state again once it has marked the thread.
                is_marked = inline.shows(comment.text, "withdrawn")
                published.mark_thread(tracked, "withdrawn" if is_marked else tracked.thread_shows or "open")
                published.record_thumbs_down(tracked, comment.reactions.thumbs_down if comment.reactions else 0)
        due = [each for each in state.findings_with("open") if each.anchor and each.anchor.sha == state.head]
        if due and not state.ended:
            if not self._post_review(state.head, due):
                self._post_in_parts(state.head, sorted(due, key=lambda tracked: tracked.finding.path))
            published.place_comments(due, {})  # One that still has no thread is shown in full in the summary.

    def update(self, state: ReviewState) -> None:
        api, comments = self.snapshot.api, self.snapshot.threads
        with_threads = (tracked for name, tracked in state.findings.items() if name in comments)
        outdated = [each for each in with_threads if _is_outdated(state, each, comments[each.finding.id].text)]
        threads = {}
        with suppress(GitHubError):
            threads = api.threads() if any(_status(state, each) != "withdrawn" for each in outdated) else {}
        for tracked in outdated:
            comment, status = comments[tracked.finding.id], _status(state, tracked)
            if (body := inline.with_status(comment.text, status, tracked.fixed_in)) != comment.text:
                with unless_deleted():
                    api.edit_comment(comment, body)
            thread, is_closed = threads.get(comment.node_id), status != "open"
            # The thread of a withdrawn finding stays open, since resolving it would fold the answer away.
            if thread and status != "withdrawn" and thread.can_be_set(resolved=is_closed):
                with suppress(GitHubError):  # Resolving needs `contents: write`. Without it the comment's mark remains.
                    api.set_resolved(thread.id, is_closed)
            published.mark_thread(tracked, status)

    def _post_in_parts(self, head: str, due: list[TrackedFinding]) -> None:
        """Halves a refused review until each refused comment is alone. GitHub does not say which ones it refuses."""
        refused, tries = deque([due]), 0
        while refused and tries < _MOST_REVIEWS:
            if len(part := refused.popleft()) == 1:
                continue
            first, second = part[: len(part) // 2], part[len(part) // 2 :]
            tries += 1
            if not self._post_review(head, first):
                refused.append(first)
            elif len(second) > 1:  # The refused comment must be in it, so it need not be tried whole.
                refused.append(second)
                continue
            tries += 1
            if not self._post_review(head, second):
                refused.append(second)

    def _post_review(self, head: str, due: list[TrackedFinding]) -> bool:
        """Posts findings as one review, and says whether GitHub accepted it."""
        snapshot, api = self.snapshot, self.snapshot.api

        def landed() -> bool:
            snapshot.review_comments = api.review_comments()
            return due[0].finding.id in snapshot.threads

        body = f"{self.title} verified {count(len(due), 'new finding')} in {code(head[:7])}."
        write = partial(inline.review_comment, author_may_decide=self.author_may_decide)
        comments = [write(t.finding, t.anchor, snapshot.markers, api.address) for t in due if t.anchor]
        try:
            api.post_review(head, body, comments, landed)
        except GitHubError as error:
            if error.status != 422:
                raise
            if not landed():  # GitHub has been seen to keep a review that it answered with 422.
                return False
        for tracked in due:
            published.mark_thread(tracked, "open")
        return True


def _is_outdated(state: ReviewState, tracked: TrackedFinding, body: str) -> bool:
    """Says whether a thread shows another status. A rebuilt state does not know which mark the comment has."""
    status = _status(state, tracked)
    return tracked.thread_shows != status or (
        state.rebuilt and inline.with_status(body, status, tracked.fixed_in) != body
    )


def _status(state: ReviewState, tracked: TrackedFinding) -> FindingStatus:
    status = state.status_of(tracked)
    return "open" if status == "uncertain" else status

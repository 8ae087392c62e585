"""Brings GitHub in line with the state. Each step looks first, so a job that is run again doubles nothing."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, TypeVar

from bot.data import Json, count
from bot.engine.events import Outcome
from bot.github.inline import review_comment
from bot.github.models import Comment, ListedPull
from bot.github.reporting import reporter_for
from bot.github.results import CommitResult, result_of, saved_result, worst
from bot.github.snapshot import PullRequestSnapshot
from bot.github.summary import SummaryComment
from bot.github.transport import GitHubError
from bot.review.render.escaping import code
from bot.rounds.state import Response, ReviewState, TrackedFinding

T = TypeVar("T")

MAX_COMMENT_BYTES = 65_000
_MOST_LOOKS = 4
_MOST_REVIEWS = 30
"""Well below the 80 writes a minute that GitHub allows."""
_Due = tuple[TrackedFinding, Json]
"""A finding, and its inline comment."""


class Publisher:
    def __init__(
        self, snapshot: PullRequestSnapshot, title: str, *, dry_run: bool = False, as_app: bool = False
    ) -> None:
        self._reporter = reporter_for(snapshot.api, title, as_app=as_app)
        self._began_a_round = False
        self._snapshot, self._api, self._title, self._dry_run = snapshot, snapshot.api, title, dry_run
        self.errors: list[GitHubError] = []
        """What could not be written. The work goes on, so that its result can be shown elsewhere."""

    def summary(self, loop: ReviewState) -> SummaryComment:
        return SummaryComment(loop, self._api.address, self._title)

    def save(self, loop: ReviewState, progress: str | None = None) -> bool:
        """Writes the summary with the state in it, and says whether that worked."""
        if self._dry_run:
            return False
        snapshot = self._snapshot
        if loop.head not in loop.reported_on:
            loop.reported_on.append(loop.head)
        visible = f"{snapshot.markers.write('summary')}\n{self.summary(loop).render(progress)}\n\n"
        with self._noting_errors():
            try:
                written = self._write(loop, visible)
            except GitHubError as error:
                if error.status != 404 or not snapshot.summary:
                    raise
                snapshot.summary = None  # Someone has deleted it since it was read.
                written = self._write(loop, visible)
            for shown in [] if progress else loop.on_show:
                shown.published_at = shown.published_at or written.updated_at
            return True
        return False

    def _write(self, loop: ReviewState, visible: str) -> Comment:
        snapshot = self._snapshot
        # The state is bound to the comment's id, so the comment must exist first.
        if not snapshot.summary:
            snapshot.summary = self._api.post_comment(visible, None, self._own_summary)
            snapshot.comments = [
                *(each for each in snapshot.comments if each.id != snapshot.summary.id),
                snapshot.summary,
            ]
        room = MAX_COMMENT_BYTES - len(visible.encode())
        body = visible + snapshot.state_store.keep(loop, snapshot.summary, snapshot.place_of(snapshot.summary), room)
        if body.strip() != snapshot.summary.text.strip():
            snapshot.summary = self._api.edit_comment(snapshot.summary, body)
        return snapshot.summary

    def begin_round(self, loop: ReviewState) -> None:
        if self._dry_run:
            return
        self._began_a_round = True
        under_way = CommitResult(
            self._api.address.number, Outcome.WAITING, "Reviewing this commit.", self._api.address.pull_url
        )
        self._reporter.prepare(loop, under_way)
        saved = self.save(loop, "reading the change.")
        with self._noting_errors():
            self._reporter.begin(loop.head, under_way)
        if saved:
            self.respond(loop, only_reactions=True)

    def publish(self, loop: ReviewState) -> None:
        if self._dry_run:
            return
        snapshot = self._snapshot
        if not loop.ended:
            self._reporter.prepare(loop, result_of(self.summary(loop), snapshot.summary))
        # Nothing is posted that the state does not know of, or the next job would post it again.
        saved = bool(snapshot.summary or not loop.ended) and self.save(loop)
        for step in (self._post_findings, self._update_threads, self.respond) if saved else ():
            snapshot.state_store.ensure_ours()
            with self._noting_errors():
                step(loop)
        snapshot.state_store.ensure_ours()
        own = result_of(self.summary(loop), snapshot.summary)
        with self._noting_errors():
            self._report(loop, own if saved else own.after_an_error())
        if saved:
            self.save(loop)

    def _report(self, loop: ReviewState, own: CommitResult) -> None:
        """Brings the head up to date, and each earlier head that is still another pull request's."""
        try:
            others = self._api.other_open_pulls()
            for sha in dict.fromkeys([loop.head, *loop.reported_on]):
                self._report_on(sha, loop, own, [pull for pull in others if pull.head == sha])
        except GitHubError:
            if not loop.ended:  # It is not known whether another pull request blocks this commit.
                self._reporter.report_on_head(loop, own.after_an_error(), is_shared=True)
            raise
        loop.reported_on = [loop.head]

    def _report_on(self, sha: str, loop: ReviewState, own: CommitResult, others: Sequence[ListedPull]) -> None:
        is_ours = sha == loop.head and not loop.ended
        if not is_ours and not others:
            if sha == loop.head and self._began_a_round:  # It was closed during the round.
                self._reporter.report(sha, own)
            return
        named = [own.naming_its_pull_request() if others else own] if is_ours else []
        shown = None
        # The others' jobs run beside this one. Whoever writes last looks again, and so leaves the right result.
        for _ in range(_MOST_LOOKS):
            result = worst([*named, *(saved_result(self._snapshot, pull, self._title) for pull in others)])
            if shown and (shown.number, shown.outcome) == (result.number, result.outcome):
                break
            if is_ours:
                self._reporter.report_on_head(loop, result, is_shared=bool(others))
            else:
                self._reporter.report(sha, result)
            shown = result

    def respond(self, loop: ReviewState, *, only_reactions: bool = False) -> None:
        for key in dict.fromkeys(each.key for each in loop.outbox):
            responses = [each for each in loop.outbox if each.key == key]
            if only_reactions and not all(each.reaction for each in responses):
                continue
            with self._noting_errors(), _unless_deleted():
                self._respond_to(loop, responses)
            loop.outbox = [each for each in loop.outbox if each.key != key or self.errors]

    def _respond_to(self, loop: ReviewState, responses: list[Response]) -> None:
        comment, key = responses[0].comment, responses[0].key
        thread, summary = responses[0].thread, self.summary(loop)
        for reaction in {each.reaction for each in responses if each.reaction and comment > 0}:
            with suppress(GitHubError):  # A courtesy, which a locked conversation refuses.
                self._api.react(comment, reaction, in_thread=thread is not None)
        endings = {"status": summary.status(), "gates": "\n\n".join(summary.gates()), None: ""}
        parts = dict.fromkeys(filter(None, (part for each in responses for part in (each.text, endings[each.then]))))
        if parts and not self._snapshot.reply_to(key):
            self._suggest(loop, comment, [each for response in responses for each in response.suggestions])
            body = "\n\n".join([self._snapshot.markers.write("reply", key), *parts])
            self._api.post_comment(
                body[: MAX_COMMENT_BYTES // 4], thread, self._after_looking(lambda: self._snapshot.reply_to(key))
            )

    def _suggest(self, loop: ReviewState, asked_in: int, comments: list[Json]) -> None:
        snapshot, marker = self._snapshot, self._snapshot.markers.write("suggestion", str(asked_in))

        def is_there() -> bool:
            return any(each.text.startswith(marker) and snapshot.is_ours(each) for each in snapshot.review_comments)

        if comments and not is_there():
            marked = [{**each, "body": f"{marker}\n\n{each['body']}"} for each in comments]
            with suppress(GitHubError):  # The reply holds the whole patch too.
                self._api.post_review(
                    loop.head, f"{self._title} suggests this patch.", marked, self._after_looking(is_there)
                )

    def _post_findings(self, loop: ReviewState) -> None:
        threads = self._snapshot.threads
        for name, tracked in loop.findings.items():
            if name in threads:
                tracked.anchor, tracked.thread_shows = None, tracked.thread_shows or "open"
        due = [
            (tracked, review_comment(tracked.finding, at, self._marker_of(tracked), self._api.address))
            for tracked in loop.those("open")
            if (at := tracked.anchor) and at.sha == loop.head and not loop.ended
        ]
        if due and not self._post_review(loop, due):
            self._post_in_parts(loop, sorted(due, key=lambda each: each[0].finding.path))
        for tracked, _ in due:
            tracked.anchor = None  # One that still has no thread is shown in full in the summary.

    def _post_in_parts(self, loop: ReviewState, due: list[_Due]) -> None:
        """Halves a refused review until the refused comments stand alone: GitHub does not say which they are."""
        refused, tries = deque([due]), 0
        while refused and tries < _MOST_REVIEWS:
            if len(part := refused.popleft()) == 1:
                continue
            first, second = part[: len(part) // 2], part[len(part) // 2 :]
            tries += 1
            if not self._post_review(loop, first):
                refused.append(first)
            elif len(second) > 1:  # The fault must be in it, so it need not be tried whole.
                refused.append(second)
                continue
            tries += 1
            if not self._post_review(loop, second):
                refused.append(second)

    def _post_review(self, loop: ReviewState, due: list[_Due]) -> bool:
        """Posts findings as one review, and says whether GitHub took it."""
        snapshot = self._snapshot

        def landed() -> bool:
            snapshot.review_comments = self._api.review_comments()
            return due[0][0].finding.id in snapshot.threads

        body = f"{self._title} verified {count(len(due), 'new finding')} in {code(loop.head[:7])}."
        try:
            self._api.post_review(loop.head, body, [comment for _, comment in due], landed)
        except GitHubError as error:
            if error.status != 422:
                raise
            if not landed():  # GitHub has been seen to keep a review that it answered with 422.
                return False
        for tracked, _ in due:
            tracked.anchor, tracked.thread_shows = None, "open"
        return True

    def _marker_of(self, tracked: TrackedFinding) -> str:
        finding = tracked.finding
        return self._snapshot.markers.write("finding", finding.id, finding.severity, finding.category, finding.source)

    def _update_threads(self, loop: ReviewState) -> None:
        comments = self._snapshot.threads
        stale = [
            (t, comments[n])
            for n, t in loop.findings.items()
            if n in comments and t.thread_shows != _thread_status(loop, t)
        ]
        threads = {}
        with suppress(GitHubError):
            threads = dict(self._api.threads()) if stale else {}
        for tracked, comment in stale:
            status = _thread_status(loop, tracked)
            with _unless_deleted():
                self._mark(
                    comment,
                    {"fixed": f"✅ Fixed in {code(str(tracked.fixed_in)[:7])}.", "dismissed": "☑️ Dismissed."}.get(
                        status
                    ),
                )
            thread, closed = threads.get(comment.node_id), status != "open"
            if (
                thread
                and thread["isResolved"] != closed
                and thread["viewerCanResolve" if closed else "viewerCanUnresolve"]
            ):
                with suppress(GitHubError):  # Resolving needs `contents: write`. The mark stands in for it.
                    self._api.set_resolved(thread["id"], closed)
            tracked.thread_shows = status

    def _mark(self, comment: Comment, mark: str | None) -> None:
        marker, *rest = comment.text.split("\n\n")
        rest = rest[1:] if rest and rest[0].startswith(("> ✅", "> ☑️")) else rest
        if (body := "\n\n".join([marker, *([f"> {mark}"] if mark else []), *rest])) != comment.text:
            self._api.edit_comment(comment, body)

    def _own_summary(self) -> Comment | None:
        self._snapshot.read_all()
        self._snapshot.load()
        return self._snapshot.summary

    def _after_looking(self, find: Callable[[], T]) -> Callable[[], T]:
        def look() -> T:
            self._snapshot.read_all()
            return find()

        return look

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except GitHubError as error:
            if str(error) not in map(str, self.errors):
                self.errors.append(error)


def _thread_status(loop: ReviewState, tracked: TrackedFinding) -> Literal["open", "fixed", "dismissed"]:
    status = loop.status_of(tracked)
    return "open" if status == "uncertain" else status


@contextmanager
def _unless_deleted() -> Iterator[None]:
    try:
        yield
    except GitHubError as error:
        if error.status != 404:
            raise

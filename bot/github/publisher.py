"""Brings GitHub in line with the state. Each step looks first, so a job that is run again doubles nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from bot.data import Json, clip, count, digest
from bot.engine.events import Outcome
from bot.github.board import Board
from bot.github.events import RERUN
from bot.github.inline import review_comment
from bot.github.models import Comment
from bot.github.summary import Summary
from bot.github.transport import GitHubError
from bot.loop.standing import outcome_of, report_of
from bot.loop.state import Gate, Loop, Response, Tracked
from bot.review.render.escaping import code

T = TypeVar("T")

MAX_COMMENT_BYTES = 65_000
CONCLUSIONS = {
    Outcome.PASSED: "success",
    Outcome.BLOCKED: "failure",
    Outcome.INCOMPLETE: "failure",
    Outcome.WAITING: "action_required",
}


class Publisher:
    def __init__(self, board: Board, title: str, *, dry_run: bool = False, buttons: bool = False) -> None:
        self._buttons = buttons
        self._board, self._api, self._title, self._dry_run = board, board.api, title, dry_run
        self.errors: list[GitHubError] = []
        """What could not be written. The work goes on, so that its result can be shown elsewhere."""

    def summary(self, loop: Loop) -> Summary:
        return Summary(loop, self._api.address, self._title)

    def save(self, loop: Loop, progress: str | None = None) -> bool:
        """Writes the summary with the state in it, and says whether that worked."""
        if self._dry_run:
            return False
        board = self._board
        visible = f"{board.markers.write('summary')}\n{self.summary(loop).render(progress)}\n\n"
        with self._noting_errors():
            try:
                written = self._write(loop, visible)
            except GitHubError as error:
                if error.status != 404 or not board.summary:
                    raise
                board.summary = None  # Someone has deleted it since it was read.
                written = self._write(loop, visible)
            for gate in loop.gates if not progress else []:
                gate.published_at = gate.published_at or written.updated_at
            return True
        return False

    def _write(self, loop: Loop, visible: str) -> Comment:
        board = self._board
        # The state is bound to the comment's id, so the comment must exist first.
        board.summary = board.summary or self._api.post_comment(visible, None, self._own_summary)
        room = MAX_COMMENT_BYTES - len(visible.encode())
        body = visible + board.keeper.keep(loop, board.summary, board.place_of(board.summary), room)
        if body.strip() != board.summary.text.strip():
            board.summary = self._api.edit_comment(board.summary, body)
        return board.summary

    def begin_round(self, loop: Loop) -> None:
        """A check that this commit already has, as for another base, must not stand while it is reviewed again."""
        has_a_check, loop.check = loop.check.startswith(loop.head), ""
        if self.save(loop, "reading the change."):
            self.respond(loop, only_reactions=True)
        if has_a_check and not self._dry_run:
            with self._noting_errors():
                self._api.post_check({"name": self._title, "head_sha": loop.head, "status": "in_progress"})

    def publish(self, loop: Loop) -> None:
        if self._dry_run:
            return
        conclusion = "failure" if loop.problem else CONCLUSIONS[outcome_of(loop)]
        title = "dagflow could not finish" if loop.problem else report_of(loop).summary.replace("`", "")
        check = f"{loop.head} {digest(conclusion, title, [gate.id for gate in loop.gates])[:8]}"
        if needs_a_check := not loop.ended and loop.check != check:
            loop.check = loop.head  # Until the new one is known to be posted, neither is.
        # Nothing is posted that the state does not know of, or the next job would post it again.
        saved, keeper = self.save(loop), self._board.keeper
        for step in (self._post_findings, self._update_threads, self.respond) if saved else ():
            keeper.ensure_ours()
            with self._noting_errors():
                step(loop)
        keeper.ensure_ours()
        if needs_a_check and (conclusion != "success" or (saved and not keeper.is_blocked_elsewhere(loop.head))):
            with self._noting_errors():
                self.conclude_check(loop.head, conclusion, title, self.summary(loop).render(), loop.gates)
                loop.check = check
        if saved:
            self.save(loop)

    def respond(self, loop: Loop, *, only_reactions: bool = False) -> None:
        for key in dict.fromkeys(each.key for each in loop.outbox):
            responses = [each for each in loop.outbox if each.key == key]
            if only_reactions and not all(each.reaction for each in responses):
                continue
            with self._noting_errors(), _unless_deleted():
                self._respond_to(loop, responses)
            loop.outbox = [each for each in loop.outbox if each.key != key or self.errors]

    def _respond_to(self, loop: Loop, responses: list[Response]) -> None:
        comment, key = responses[0].comment, responses[0].key
        thread, summary = responses[0].thread, self.summary(loop)
        for reaction in {each.reaction for each in responses if each.reaction and comment > 0}:
            with suppress(GitHubError):  # A courtesy, which a locked conversation refuses.
                self._api.react(comment, reaction, in_thread=thread is not None)
        endings = {"status": summary.status(), "gates": "\n\n".join(summary.gates()), None: ""}
        parts = dict.fromkeys(filter(None, (part for each in responses for part in (each.text, endings[each.then]))))
        if parts and not self._board.reply_to(key):
            self._suggest(loop, comment, [each for response in responses for each in response.suggestions])
            body = "\n\n".join([self._board.markers.write("reply", key), *parts])
            self._api.post_comment(
                body[: MAX_COMMENT_BYTES // 4], thread, self._after_looking(lambda: self._board.reply_to(key))
            )

    def _suggest(self, loop: Loop, asked_in: int, comments: list[Json]) -> None:
        board, marker = self._board, self._board.markers.write("suggestion", str(asked_in))

        def is_there() -> bool:
            return any(each.text.startswith(marker) and board.is_ours(each) for each in board.review_comments)

        if comments and not is_there():
            marked = [{**each, "body": f"{marker}\n\n{each['body']}"} for each in comments]
            with suppress(GitHubError):  # The reply holds the whole patch too.
                self._api.post_review(
                    loop.head, f"{self._title} suggests this patch.", marked, self._after_looking(is_there)
                )

    def _post_findings(self, loop: Loop) -> None:
        board, threads = self._board, self._board.threads
        for name, tracked in loop.findings.items():
            if name in threads:
                tracked.anchor, tracked.thread_shows = None, tracked.thread_shows or "open"
        due = [(t, t.anchor) for t in loop.those("open") if t.anchor and t.anchor.sha == loop.head and not loop.ended]
        if not due:
            return
        comments = [review_comment(t.finding, at, self._marker_of(t), self._api.address) for t, at in due]
        landed = self._after_looking(lambda: due[0][0].finding.id in board.threads)
        body = f"{self._title} verified {count(len(due), 'new finding')} in {code(loop.head[:7])}."
        try:
            self._api.post_review(loop.head, body, comments, landed)
            posted = True
        except GitHubError as error:
            if error.status != 422:
                raise
            # GitHub does not say which line it refused, and shows no diff at all for a very large file.
            posted = landed()
        for tracked, _ in due:
            tracked.anchor, tracked.thread_shows = None, "open" if posted else None

    def _marker_of(self, tracked: Tracked) -> str:
        finding = tracked.finding
        return self._board.markers.write("finding", finding.id, finding.severity, finding.category, finding.source)

    def _update_threads(self, loop: Loop) -> None:
        comments = self._board.threads
        stale = [
            (t, comments[n]) for n, t in loop.findings.items() if n in comments and t.thread_shows != loop.status_of(t)
        ]
        threads = {}
        with suppress(GitHubError):
            threads = dict(self._api.threads()) if stale else {}
        for tracked, comment in stale:
            status = loop.status_of(tracked)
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

    def conclude_check(
        self, sha: str, conclusion: str, title: str, text: str, gates: Sequence[Gate] | None = None
    ) -> None:
        address = self._api.address
        check: dict[str, Json] = {"name": self._title, "head_sha": sha, "status": "completed", "conclusion": conclusion}
        if self._buttons and gates is not None:
            check |= {"external_id": str(address.number), "actions": _buttons_for(gates)}
        details = (self._board.summary and self._board.summary.html_url) or f"{address.url}/pull/{address.number}"
        self._api.post_check({**check, "details_url": details, "output": {"title": title, "summary": text}})

    def _own_summary(self) -> Comment | None:
        self._board.refresh()
        self._board.load()
        return self._board.summary

    def _after_looking(self, find: Callable[[], T]) -> Callable[[], T]:
        def look() -> T:
            self._board.refresh()
            return find()

        return look

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except GitHubError as error:
            if str(error) not in map(str, self.errors):
                self.errors.append(error)


def _buttons_for(gates: Sequence[Gate]) -> list[Json]:
    """GitHub allows three, with labels and identifiers of up to 20 characters."""
    labels = {
        "admit": "Review this commit",
        "spend": "Spend the rest",
        "accept": "Accept findings",
        "fix": "Push the fix",
    }
    approvals = [
        {
            "label": labels.get(gate.node, "Approve"),
            "description": clip(f"Approve {gate.id}", 40),
            "identifier": gate.id[-6:],
        }
        for gate in gates[:2]
    ]
    return [*approvals, {"label": "Review again", "description": "Start a new round", "identifier": RERUN}]


@contextmanager
def _unless_deleted() -> Iterator[None]:
    try:
        yield
    except GitHubError as error:
        if error.status != 404:
            raise

"""Shows a result on a commit: the Action sets a commit status, and the App makes a check run.

A check run made with the Actions token cannot gate a merge. It joins the check suite of some workflow run, and stops
counting when that workflow runs again on the commit.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol

from bot.data import Json, clip, digest
from bot.engine.events import Outcome
from bot.github.api import PullRequestApi
from bot.github.events import RERUN
from bot.github.results import COULD_NOT_FINISH, CommitResult
from bot.github.transport import GitHubError
from bot.rounds.published import record_check_run
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Gate

_LONGEST_DESCRIPTION = 140
_STATES = {
    Outcome.PASSED: "success",
    Outcome.BLOCKED: "failure",
    Outcome.INCOMPLETE: "failure",
    Outcome.WAITING: "pending",
}
_CONCLUSIONS = _STATES | {Outcome.WAITING: "action_required"}


class Reporter(Protocol):
    def begin(self, sha: str, under_way: CommitResult) -> None:
        """Shows that a round has begun, so that no earlier result is shown meanwhile."""

    def expect_change(self, sha: str) -> None:
        """Notes that a commit's result is about to change, so that the present one need not be read."""

    def prepare(self, state: ReviewState, result: CommitResult) -> None:
        """Notes in the state, before it is saved, that the head is about to show this result."""

    def report_on_head(self, state: ReviewState, result: CommitResult, *, is_shared: bool) -> None:
        """Shows a result on the pull request's head, unless it is there already."""

    def report(self, sha: str, result: CommitResult) -> None:
        """Shows a result on any commit."""


def reporter_for(api: PullRequestApi, name: str, *, as_app: bool) -> Reporter:
    return CheckRun(api, name) if as_app else CommitStatus(api, name)


class CommitStatus:
    def __init__(self, api: PullRequestApi, name: str) -> None:
        self._api, self._name = api, name
        self._begun: str | None = None

    def begin(self, sha: str, under_way: CommitResult) -> None:
        self._begun = sha
        self.report(sha, under_way)

    def expect_change(self, sha: str) -> None:
        self._begun = sha

    def prepare(self, state: ReviewState, result: CommitResult) -> None:
        """Notes nothing: a status is read back from GitHub."""

    def report_on_head(self, state: ReviewState, result: CommitResult, *, is_shared: bool) -> None:
        self.report(state.head, result)
        if not state.check.startswith(state.head):
            record_check_run(state, "")
        elif result.shown_as is Outcome.PASSED:
            self._replace_check_run(state)

    def report(self, sha: str, result: CommitResult) -> None:
        status = self._status(_STATES[result.shown_as], result.title, result.url)
        # A skip is posted without a look, which would take as many calls as it could save.
        if sha == self._begun or result.is_skipped or not status.items() <= self._shown_on(sha).items():
            self._api.post_status(sha, status)

    @contextmanager
    def failing_on_error(
        self, replaces: Collection[str | None], sha: str | None, is_advisory: Callable[[], bool]
    ) -> Iterator[None]:
        """Sets the status of the commit, by default the head, to failure if the job ends in an error or is cancelled.

        `replaces` are the states that must not remain after an error. None means no status at all.
        An advisory check passes instead, and says what happened.
        """
        try:
            yield
        except BaseException:
            with suppress(GitHubError):
                self._fail(replaces, sha, is_advisory)
            raise

    def _fail(self, replaces: Collection[str | None], sha: str | None, is_advisory: Callable[[], bool]) -> None:
        if not sha:
            pull = self._api.last_read or self._api.pull()
            sha = None if pull.ended else pull.head.sha
        if sha and self._shown_on(sha).get("state") in replaces:
            address = self._api.address
            result = CommitResult(
                address.number, Outcome.INCOMPLETE, COULD_NOT_FINISH, address.pull_url, is_advisory=is_advisory()
            )
            self._api.post_status(sha, self._status(_STATES[result.shown_as], result.title, result.url))

    def _replace_check_run(self, state: ReviewState) -> None:
        """Replaces a check run that the Action once made, since a check run and a status of one name must both pass."""
        output = {"title": "See the commit status", "summary": "The commit status of this name has the outcome."}
        check = {"name": self._name, "head_sha": state.head, "status": "completed", "conclusion": "neutral"}
        with suppress(GitHubError):  # The workflow may have dropped `checks: write`. The job warns of that.
            self._api.post_check({**check, "output": output})
            record_check_run(state, "")

    def _shown_on(self, sha: str) -> dict[str, Json]:
        try:
            return self._api.status(sha, self._name)
        except GitHubError:
            return {"state": "pending"}  # So it is written, and a refusal then names the permission.

    def _status(self, state: str, description: str, url: str) -> dict[str, Json]:
        # GitHub refuses characters that take four bytes in UTF-8.
        allowed = " ".join("".join(char for char in description if ord(char) <= 0xFFFF).split())
        return {
            "context": self._name,
            "state": state,
            "description": clip(allowed, _LONGEST_DESCRIPTION),
            "target_url": url,
        }


class CheckRun:
    def __init__(self, api: PullRequestApi, name: str) -> None:
        self._api, self._name = api, name

    def begin(self, sha: str, under_way: CommitResult) -> None:
        check = {"name": self._name, "head_sha": sha, "status": "in_progress", "details_url": self._details(under_way)}
        self._api.post_check(check)

    def expect_change(self, sha: str) -> None:
        """Notes nothing: a check run is never read back."""

    def prepare(self, state: ReviewState, result: CommitResult) -> None:
        if state.check != _record_of(state.head, result):
            record_check_run(state, "")  # Until the new one is known to be posted, neither is.

    def report_on_head(self, state: ReviewState, result: CommitResult, *, is_shared: bool) -> None:
        if is_shared or state.check != _record_of(state.head, result):
            record_check_run(state, "")
            self.report(state.head, result)
            # Another pull request's job may replace the check run of a shared commit at any time.
            record_check_run(state, "" if is_shared else _record_of(state.head, result))

    def report(self, sha: str, result: CommitResult) -> None:
        conclusion = _conclusion(result)
        ending = {"status": "completed", "conclusion": conclusion, "actions": _buttons_for(result.gates)}
        self._api.post_check(
            {
                "name": self._name,
                "head_sha": sha,
                "details_url": self._details(result),
                "output": {"title": result.title, "summary": result.text},
                "external_id": str(result.number),
                **(ending if conclusion else {"status": "queued"}),
            }
        )

    def _details(self, result: CommitResult) -> str:
        return self._api.address.page_of(result.number) or result.url


def _conclusion(result: CommitResult) -> str | None:
    """Returns the check run's conclusion. `neutral` satisfies a required check, and does not look like a pass."""
    if result.is_draft and result.shown_as is Outcome.WAITING and not result.gates:
        return None  # It stays pending. GitHub shows `action_required` as a failure.
    return _CONCLUSIONS[result.outcome] if result.shown_as is result.outcome else "neutral"


def _record_of(sha: str, result: CommitResult) -> str:
    gates = [gate.id for gate in result.gates]
    return f"{sha} {digest(_conclusion(result), result.title, gates)[:8]}"


def _buttons_for(gates: Sequence[Gate]) -> list[Json]:
    """Returns the check run's buttons. GitHub allows three, with labels and identifiers of up to 20 characters."""
    labels = {
        "admit": "Review this commit",
        "spend": "Spend the rest",
        "accept": "Accept findings",
        "override": "Override",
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

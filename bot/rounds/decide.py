"""Decides what one job does on a pull request. Start reading here.

`decide` changes the state and yields effects. The caller carries out each effect before it asks for the next.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import filterfalse
from typing import Protocol

from bot.review.thresholds import Thresholds
from bot.rounds import schedule
from bot.rounds.advisory import follow_policy, note_coverage
from bot.rounds.commands.issued import IssuedCommand, Message
from bot.rounds.commands.registry import apply_command, apply_command_again
from bot.rounds.effects import AnswerQuestion, AnswerRemark, Effect, RunRound, RunWorkflow
from bot.rounds.gates import update_gates
from bot.rounds.history import noting_round
from bot.rounds.schedule import PullStatus, RoundLimits
from bot.rounds.skips import update_skip
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import ReviewRequest
from bot.rounds.stored.work import Response


@dataclass(frozen=True)
class Job:
    """Why a job is running."""

    may_retry: bool = False
    """Whether a failed round is tried again. A comment alone is no reason to."""
    from_terminal: bool = False
    """Whether a person runs it with their own key, and wants this commit reviewed whatever a bot would wait for."""
    dry_run: bool = False
    full: bool = False
    seen_on_this_head: Collection[int] = ()
    """The comments and clicks that are known to have been made while the present commit was the head."""
    applied_before: Collection[int] = ()
    """After the state was lost, the comments whose commands an earlier job had applied."""
    was_undone: Callable[[IssuedCommand], bool] = lambda issued: False
    """Says whether a command from one of those comments had been undone, and so must not be applied again."""
    last_activity: datetime | None = None
    """When the pull request last changed, by GitHub's clock."""


class Facts(Protocol):
    """What a decision may ask about the live pull request. Asking changes neither the state nor GitHub.

    They are methods because some answers take a git fetch or an API call, and most jobs need few of them.
    """

    def now(self) -> datetime: ...

    def status(self) -> PullStatus: ...

    def has_summary(self) -> bool: ...

    def new_messages(self, state: ReviewState) -> Iterable[Message]:
        """Returns the comments and clicks that are for dagflow and not yet handled, the oldest first."""

    def merge_base(self) -> str | None:
        """Returns the commit at which the change starts, or None if it cannot be fetched."""

    def is_author_trusted(self) -> bool: ...

    def skip_reason(self) -> str | None:
        """Says why the config skips this pull request, if it does and the author is trusted."""

    def may_author_decide(self) -> bool | None:
        """Says whether the author could dismiss a finding, or None if that is not known."""

    def thresholds(self) -> Thresholds: ...

    def known_thresholds(self) -> Thresholds | None:
        """Returns the thresholds without fetching the pull request, or None if the config cannot be read."""

    def changed_paths(self) -> Collection[str] | None: ...

    def limits(self) -> RoundLimits: ...


def decide(state: ReviewState, job: Job, facts: Facts) -> Iterator[Effect]:
    """Applies new commands, and then yields the round and the requested workflows that are due."""
    schedule.refresh(state, facts.status())
    if state.ended and not facts.has_summary() and not job.from_terminal:
        return
    if job.may_retry and state.current and not state.ended and (merge_base := facts.merge_base()):
        schedule.check_merge_base(state, merge_base)
    state.listening_since = state.listening_since or job.last_activity
    remarks: dict[int, IssuedCommand] = {}
    yield from _apply_commands(state, job, facts, remarks)
    if job.from_terminal:
        _request_round(state, job, facts.now())
    if not schedule.wants_round(state, may_retry=job.may_retry):
        yield from _answer_remarks(state, job, facts, remarks)
    # A round gets the config with its fetch. But a skip must know first whether an earlier finding now blocks.
    may_block_anew = bool(state.findings) and "never" in state.thresholds.levels
    if not state.ended and (may_block_anew or not schedule.wants_round(state, may_retry=job.may_retry)):
        follow_policy(state, facts.known_thresholds())

    if _is_round_due(state, facts, may_retry=job.may_retry) and not schedule.pause_at_limit(state, facts.limits()):
        _note_authors_rights(state, facts)
        with noting_round(state, facts.status().changed_at or facts.now(), facts.now):
            yield RunRound(schedule.begin_round(state, facts.limits(), facts.thresholds()))
        schedule.pause_after_failures(state)
        schedule.refresh(state, facts.status())
        # A command that was written during the round cannot answer its gates, since none is published yet.
        yield from _apply_commands(state, job, facts, remarks)
        _update_gates(state, facts)
    else:
        _follow_advisory_mode(state, facts)
        if state.paused and state.current:
            update_gates(state, facts.now())

    yield from _answer_remarks(state, job, facts, remarks)

    if due := [requested for requested in state.requested_runs if requested.is_due]:
        yield from map(RunWorkflow, due)
        _update_gates(state, facts)


def record_problem(state: ReviewState, problem: str, facts: Facts) -> None:
    """Records the error that stopped a job, and opens the gate `override` unless the check is advisory."""
    state.problem = problem
    _follow_advisory_mode(state, facts)
    update_gates(state, facts.now())


def record_abort(state: ReviewState, status: PullStatus, during: Effect | None) -> None:
    """Records that a job stopped because of a new commit or a shutdown. That does not count as a failed attempt."""
    uncount_attempt(state, during)
    schedule.refresh(state, status)


def uncount_attempt(state: ReviewState, during: Effect | None) -> None:
    """Keeps a round that was stopped from outside, as by a refused key, from counting towards a pause."""
    if isinstance(during, RunRound):
        state.failure_streak -= 1


def _answer_remarks(state: ReviewState, job: Job, facts: Facts, remarks: dict[int, IssuedCommand]) -> Iterator[Effect]:
    """Answers plain comments. That waits for a round that is due, so that an objection meets the latest findings."""
    while remarks and not job.dry_run:
        issued = remarks.pop(next(iter(remarks)))
        state.handled.append(issued.comment)
        yield AnswerRemark(issued)
        if state.current:
            update_gates(state, facts.now())


def _apply_commands(state: ReviewState, job: Job, facts: Facts, remarks: dict[int, IssuedCommand]) -> Iterator[Effect]:
    """Applies the new commands, and adds the new plain comments to `remarks`."""
    for message in facts.new_messages(state):
        if message.remark:
            remarks[message.id] = message.remark
            continue
        state.handled.append(message.id)
        is_answered = job.dry_run
        if message.id in job.applied_before:
            for issued in filterfalse(job.was_undone, message.commands):
                apply_command_again(state, issued)
            continue
        if message.refusal:
            state.outbox.append(message.refusal)
        for issued in message.commands:
            result = apply_command(state, issued)
            if isinstance(result, Response):
                state.outbox.append(result)
                _after_command(state, job, issued, facts.now())
            elif isinstance(result, AnswerQuestion | AnswerRemark):
                yield from [] if is_answered else [result]  # One answer covers the whole comment.
                is_answered = True
            elif not job.dry_run:
                yield result


def _after_command(state: ReviewState, job: Job, issued: IssuedCommand, now: datetime) -> None:
    verb = issued.command.verb
    if verb in ("approve", "dismiss", "reopen") and (state.current or state.problem):
        update_gates(state, now)  # The next command may answer a gate that this one changed.
    # A request that was not seen when it was made may be about an earlier commit, so it admits no outsider.
    if verb == "review" and state.request and issued.comment in job.seen_on_this_head:
        state.request = state.request.model_copy(update={"admits": True})


def _request_round(state: ReviewState, job: Job, now: datetime) -> None:
    result = state.current.result if state.current else None
    if job.full or job.dry_run or not (result and result.complete):
        state.request = ReviewRequest(by="", at=now, sha=state.head, full=job.full, admits=True)


def _follow_advisory_mode(state: ReviewState, facts: Facts) -> None:
    if not state.ended:
        follow_policy(state, facts.known_thresholds())
        note_coverage(state, facts.changed_paths)


def _is_round_due(state: ReviewState, facts: Facts, *, may_retry: bool) -> bool:
    return _update_gates(state, facts) and schedule.wants_round(state, may_retry=may_retry)


def _update_gates(state: ReviewState, facts: Facts) -> bool:
    """Updates the gates, `admit` among them, and says whether the commit may be reviewed."""
    if state.problem:  # If the problem is still there, this job meets it again.
        state.use(facts.thresholds())
        state.problem = None
    update_skip(state, facts.skip_reason)
    note_coverage(state, facts.changed_paths)
    is_new_commit = not state.current and schedule.wants_round(state, may_retry=False)
    is_admitted = bool(state.request and state.request.admits)
    if is_outsider := is_new_commit and not is_admitted and not facts.is_author_trusted():
        _note_authors_rights(state, facts)
    return update_gates(state, facts.now(), outsider=is_outsider)


def _note_authors_rights(state: ReviewState, facts: Facts) -> None:
    if (may_decide := facts.may_author_decide()) is not None:
        state.author_may_decide = may_decide

"""The one function that advances a pull request: read it live, do what is due, save, and publish."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto

from bot.config.environment import Settings
from bot.data import digest
from bot.errors import Unreachable, UsageError
from bot.github.api import PullRequestApi
from bot.github.inbox import clicked, signals
from bot.github.publisher import Publisher
from bot.github.snapshot import PullRequestSnapshot
from bot.github.transport import GitHubError
from bot.pull_request.commands import ask
from bot.pull_request.commands.remember import propose_rule
from bot.pull_request.commands.run import Errands, Pushed
from bot.pull_request.jobs import Jobs
from bot.pull_request.options import ProcessOptions, open_board
from bot.pull_request.repository import HeadMoved, PullRequestRepository
from bot.pull_request.review_round import LoopMemory, Watch, run_paid, run_round
from bot.rounds import schedule
from bot.rounds.commands import IssuedCommand, apply_command, restore
from bot.rounds.gates import update_gates
from bot.rounds.grammar import STANDING, Command
from bot.rounds.outcome import outcome_of
from bot.rounds.state import Response, ReviewRequest, ReviewState
from bot.runs import catalog
from bot.runs.builder import budgeted, review_workflow
from bot.runs.job import edits
from bot.runs.model_client import preload_sdk
from bot.spec.model import Workflow


class Ending(Enum):
    """How the processing of a pull request ended. Finished work is saved in each case."""

    FINISHED = auto()
    SUPERSEDED = auto()
    """The pull request got a new commit meanwhile."""
    STOPPED = auto()
    """The job was told to stop."""


@dataclass(frozen=True)
class Processed:
    loop: ReviewState
    summary: str
    repository: PullRequestRepository
    errors: list[GitHubError]
    """What could not be published."""
    ending: Ending
    unreachable: Unreachable | None
    """Why there is a problem, if another try may cure it."""

    @property
    def outcome(self) -> str:
        """Gives the pull request's outcome, or `error`."""
        return "error" if self.loop.problem else outcome_of(self.loop)

    @property
    def retryable_error(self) -> Exception | None:
        """Gives the first error that another try may not meet."""
        return self.unreachable or next(iter(self.errors), None)


def process_pull_request(
    settings: Settings, api: PullRequestApi, token: Callable[[], str], options: ProcessOptions
) -> Processed:
    """An event is only a prompt to look. One that is lost, doubled or late loses nothing and doubles nothing."""
    job = _Advance(settings, open_board(settings, api, options), token, options)
    ending, goes_on = Ending.FINISHED, False
    try:
        job.do_what_is_due()
    except HeadMoved as moved:
        ending, goes_on = Ending.SUPERSEDED, isinstance(moved, Pushed) and _is_shown(api, moved.commit)
        job.stand_down()
    except (KeyboardInterrupt, asyncio.CancelledError):
        ending = Ending.STOPPED
        job.stand_down()
    except GitHubError:
        raise
    except Exception as bug:  # It is shown with the gate `override`, so that our own bug never needs an admin.
        job.record_problem(f"This is a bug in dagflow ({type(bug).__name__}). The job's log has the details.")
        job.publish()
        raise
    else:
        job.publish()
    finally:
        job.repository.close()
    if goes_on:  # The round that confirms our own push.
        return process_pull_request(settings, api, token, replace(options, sarif=(), full=False))
    summary = job.publisher.summary(job.loop).render()
    return Processed(job.loop, summary, job.repository, job.publisher.errors, ending, job.unreachable)


def _is_shown(api: PullRequestApi, commit: str) -> bool:
    """GitHub's API shows a push a moment after git has taken it."""
    for wait in (0.5, 1, 2, 4, 8, 15, 0):
        with suppress(GitHubError):
            if api.pull().head.sha == commit:
                return True
        time.sleep(wait)
    return False


def _unhandled(loop: ReviewState, comment: int) -> ReviewState:
    """So that the next job takes the whole comment again."""
    loop.handled.remove(comment)
    loop.outbox = [response for response in loop.outbox if response.comment != comment]
    return loop


class _Advance:
    def __init__(
        self, settings: Settings, snapshot: PullRequestSnapshot, token: Callable[[], str], options: ProcessOptions
    ) -> None:
        self.settings, self.snapshot, self.options = settings, snapshot, options
        self.publisher = Publisher(snapshot, options.title, dry_run=options.dry_run, as_app=options.app is not None)
        self.repository = PullRequestRepository(
            settings, snapshot.api.address, snapshot.pull, token, lambda: snapshot.api.pull().head.sha, options.config
        )
        saved = snapshot.load()
        rebuilt = not saved and snapshot.has_our_trace
        self.loop = saved or ReviewState(name=options.name, rebuilt=rebuilt, findings=snapshot.findings_in_threads())
        self._earlier = self._written_before() if rebuilt else set()
        self._memory = LoopMemory(self.loop, snapshot.state_store.short_name, options.memory)
        self._watch = Watch(
            settings.save_seconds,
            self._look_at_the_head,
            self.publisher.save,
            options.app,
            f"{snapshot.api.address.repository}#{snapshot.pull.number}",
        )
        self._jobs = Jobs(settings, options, snapshot, self.repository, self.loop)
        self._in_a_round = False
        self.unreachable: Unreachable | None = None
        # The App hears of every push. If this head is news, a comment may be older than it, whichever came first.
        self._head_is_news = options.app is not None and self.loop.head != snapshot.pull.head.sha

    def do_what_is_due(self) -> None:
        loop = self.loop
        self._look()
        if loop.ended and not self.snapshot.summary and not self.options.in_person:
            return
        try:
            if self.options.may_retry and loop.current and not loop.ended:
                with suppress(Unreachable):
                    schedule.look_at_the_merge_base(loop, self.repository.change.commits.base)
            self._steer()
            if self.options.in_person:
                self._request_in_person()
            if self._settle(may_retry=self.options.may_retry) and not schedule.stop_at_limit(loop, self._limits()):
                self._review()
                self._look()
                self._steer()  # What was said meanwhile cannot answer this round's gates: none is published yet.
                self._settle(may_retry=False)
            elif loop.paused and loop.current:
                update_gates(loop, datetime.now(UTC), outsider=False)
            if any(errand.is_due for errand in loop.errands):
                Errands(self._jobs, self.publisher, self._watch).run_those_due()
                self._settle(may_retry=False)
        except GitHubError:
            self.publisher.save(loop)
            raise
        except UsageError as error:
            self.unreachable = error if isinstance(error, Unreachable) else None
            self.record_problem(self.repository.mask(str(error)))

    def record_problem(self, problem: str) -> None:
        self.loop.problem = problem
        update_gates(self.loop, datetime.now(UTC), outsider=False)

    def publish(self) -> None:
        self.publisher.publish(self.loop)

    def stand_down(self) -> None:
        """Keeps the finished work for the next job, and posts nothing about a commit that is no longer the head."""
        self.loop.failure_streak -= self._in_a_round
        with suppress(GitHubError):
            self.snapshot.pull = self.snapshot.api.pull()
        self._look()
        self.publisher.save(self.loop)

    def _look(self) -> None:
        pull = self.snapshot.pull
        ended = None if self.options.dry_run else pull.ended
        schedule.look_at(self.loop, pull.head.sha, pull.base.ref, draft=bool(pull.draft), ended=ended)

    def _written_before(self) -> set[int]:
        """With no state, nothing says which commands were obeyed. Those before the one that prompted this job were."""
        comments = [*self.snapshot.comments, *self.snapshot.review_comments]
        fresh = [c for c in comments if c.id in self.options.prompts and not (c.reactions and c.reactions.eyes)]
        return {c.id for c in comments if not fresh or (c.created_at, c.id) < (fresh[0].created_at, fresh[0].id)}

    def _steer(self) -> None:
        loop = self.loop
        for comment, said in signals(self.snapshot, loop, self.repository.approvers, self.publisher.errors):
            signal = replace(said, command=Command(said.command.verb, self.repository.mask(said.command.text)))
            if comment.id in self._earlier:
                if signal.command.verb in STANDING:
                    restore(loop, signal)
            elif signal.command.verb == "ask":
                loop.outbox.append(self._answer(signal))
            elif signal.command.verb == "remember" and not self.options.dry_run:
                loop.outbox.append(propose_rule(self.snapshot, self.repository, signal))
            else:
                self._obey(signal)
        clicks = [trigger.click for trigger in self.options.triggers if trigger.click]
        for signal in clicked(self.snapshot, loop, clicks, self.repository.approvers):
            self._obey(signal)
        loop.outbox = [response for response in loop.outbox if response.comment not in self._earlier]

    def _obey(self, signal: IssuedCommand) -> None:
        loop, verb = self.loop, signal.command.verb
        loop.outbox.append(apply_command(loop, signal))
        if verb in ("approve", "dismiss") and (loop.current or loop.problem):
            # The next command may answer a gate that this one changed.
            update_gates(loop, datetime.now(UTC), outsider=False)
        # A request that was not seen when it was made may have been about an earlier commit.
        if verb == "review" and loop.request and signal.comment in self.options.prompts and not self._head_is_news:
            loop.request = loop.request.model_copy(update={"admits": True})

    def _request_in_person(self) -> None:
        current = self.loop.current
        if self.options.full or self.options.dry_run or not (current and current.result and current.result.complete):
            self.loop.request = ReviewRequest(
                by="", at=datetime.now(UTC), sha=self.loop.head, full=self.options.full, admits=True
            )

    def _settle(self, *, may_retry: bool) -> bool:
        """Brings the gates up to date, and says whether a round is due and admitted."""
        loop = self.loop
        if loop.problem:  # It is raised again if it is still there.
            loop.block_on, loop.problem = self.repository.config.block_on, None
        unasked = schedule.wants_round(loop, may_retry=may_retry) and not loop.current
        unasked &= not (loop.request and loop.request.admits)
        admitted = update_gates(loop, datetime.now(UTC), outsider=unasked and not self._author_may_write())
        return admitted and schedule.wants_round(loop, may_retry=may_retry)

    def _author_may_write(self) -> bool:
        if self.snapshot.pull.is_from_dependabot:
            return True
        author = self.snapshot.pull.user
        with suppress(GitHubError):
            return author is not None and self.snapshot.api.may_write(author.login)
        return False

    def _workflow(self) -> Workflow:
        repository = self.repository
        workflow = review_workflow(
            repository.change, repository.config, self.options.profile, may_be_local=self.options.in_person
        )
        if edits(workflow):
            raise UsageError(
                f"'{workflow.meta.name}' edits code, so it cannot review each push. Start it with /dagflow run."
            )
        return workflow

    def _limits(self) -> schedule.RoundLimits:
        if self.settings.has_model:
            preload_sdk()
        config = self.repository.config
        per_round = budgeted(self._workflow(), self.settings, self.options.max_usd, config).limits.max_usd
        total = float("inf") if self.options.in_person else config.max_pull_request_usd
        return schedule.RoundLimits(per_round, total, config.max_rounds)

    def _review(self) -> None:
        loop = self.loop
        loop.block_on = self.repository.config.block_on
        current = schedule.begin_round(loop, self._limits())
        self._in_a_round, loop.gates = True, []
        focus = {"focus": loop.focus} if loop.focus else {}
        job = self._jobs.make(self._workflow(), max(current.allowance - current.spent, 0), focus, is_a_round=True)
        job.occasion = digest(current.number, current.head, job.workflow.to_json()["nodes"])
        run_round(job, loop, self.snapshot, self._memory, self._watch, lambda: self.publisher.begin_round(loop))
        self._in_a_round = False
        schedule.stop_at_failures(loop)

    def _answer(self, signal: IssuedCommand) -> Response:
        loop = self.loop
        if not signal.command.text or self.options.dry_run:
            return signal.reply("Ask something: `/dagflow ask TEXT`.")
        workflow = catalog.built_in("pull-request/ask.yml")
        tracked = loop.findings.get(signal.finding or signal.command.first)
        inputs = {"question": signal.command.text, "finding": ask.about(tracked.finding if tracked else None)}
        job = self._jobs.make(workflow, self._jobs.spendable(workflow.limits.max_usd), inputs)

        def save_the_cost(*_: object) -> None:
            self.publisher.save(_unhandled(loop.model_copy(deep=True), signal.comment))

        watch = replace(self._watch, look=lambda: None, save=save_the_cost)
        try:
            state = run_paid(job, loop, self._memory, watch, loop.charge, save_the_cost)
        except UsageError as error:
            return signal.reply(f"There is no answer: {error}")
        except (KeyboardInterrupt, asyncio.CancelledError):
            _unhandled(loop, signal.comment)
            raise
        return signal.reply(ask.render_answer(state, self.repository.change, self.snapshot.api.address))

    def _look_at_the_head(self) -> None:
        with suppress(GitHubError):
            pull = self.snapshot.api.pull()
            ours = [self.loop.head, *(errand.commit for errand in self.loop.errands)]
            if pull.head.sha not in ours or pull.base.ref != self.loop.target:
                raise HeadMoved

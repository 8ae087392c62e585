"""The one function that advances a pull request: read it live, do what is due, save, and publish."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bot.app import catalog
from bot.app.job import edits
from bot.app.jobs import budgeted, review_workflow
from bot.app.models import preload_sdk
from bot.app.pull_request import answers
from bot.app.pull_request.checkout import Checkout, HeadMoved
from bot.app.pull_request.errands import Errands, Pushed
from bot.app.pull_request.jobs import Jobs
from bot.app.pull_request.remembering import propose_rule
from bot.app.pull_request.rounds import LoopMemory, Watch, run_paid, run_round
from bot.app.pull_request.visit import Visit, open_board
from bot.app.settings import Settings
from bot.data import digest
from bot.errors import Unreachable, UsageError
from bot.github.api import PullRequestApi
from bot.github.board import Board
from bot.github.inbox import clicked, signals
from bot.github.publisher import Publisher
from bot.github.transport import GitHubError
from bot.loop import schedule
from bot.loop.commands import STANDING, Command
from bot.loop.gates import update_gates
from bot.loop.state import Loop, Request, Response
from bot.loop.steering import Signal, obey, restore
from bot.spec.model import Workflow


@dataclass(frozen=True)
class Advanced:
    loop: Loop
    summary: str
    checkout: Checkout
    errors: list[GitHubError]
    """What could not be published."""
    superseded: bool
    unreachable: Unreachable | None
    """Why there is a problem, if another try may cure it."""


def advance_pull_request(settings: Settings, api: PullRequestApi, token: Callable[[], str], visit: Visit) -> Advanced:
    """An event is only a prompt to look. One that is lost, doubled or late loses nothing and doubles nothing."""
    job = _Advance(settings, open_board(settings, api, visit), token, visit)
    superseded = goes_on = False
    try:
        job.do_what_is_due()
    except HeadMoved as moved:
        superseded, goes_on = True, isinstance(moved, Pushed) and _is_shown(api, moved.commit)
        job.stand_down()
    except (KeyboardInterrupt, asyncio.CancelledError):
        job.stand_down()
        raise KeyboardInterrupt from None
    except GitHubError:
        raise
    except Exception as bug:  # It is shown with the gate `override`, so that our own bug never needs an admin.
        job.record_problem(f"This is a bug in dagflow ({type(bug).__name__}). The job's log has the details.")
        job.publish()
        raise
    else:
        job.publish()
    finally:
        job.checkout.close()
    if goes_on:  # The round that confirms our own push.
        return advance_pull_request(settings, api, token, replace(visit, sarif=(), full=False))
    summary = job.publisher.summary(job.loop).render()
    return Advanced(job.loop, summary, job.checkout, job.publisher.errors, superseded, job.unreachable)


def _is_shown(api: PullRequestApi, commit: str) -> bool:
    """GitHub's API shows a push a moment after git has taken it."""
    for wait in (0.5, 1, 2, 4, 8, 15, 0):
        with suppress(GitHubError):
            if api.pull().head.sha == commit:
                return True
        time.sleep(wait)
    return False


def _unhandled(loop: Loop, comment: int) -> Loop:
    """So that the next job takes the whole comment again."""
    loop.handled.remove(comment)
    loop.outbox = [response for response in loop.outbox if response.comment != comment]
    return loop


class _Advance:
    def __init__(self, settings: Settings, board: Board, token: Callable[[], str], visit: Visit) -> None:
        self.settings, self.board, self.visit = settings, board, visit
        self.publisher = Publisher(board, visit.title, dry_run=visit.dry_run, as_app=visit.hosting is not None)
        self.checkout = Checkout(
            settings, board.api.address, board.pull, token, lambda: board.api.pull().head.sha, visit.config
        )
        saved = board.load()
        rebuilt = not saved and board.has_our_trace
        self.loop = saved or Loop(name=visit.name, rebuilt=rebuilt, findings=board.findings_in_threads())
        self._earlier = self._written_before() if rebuilt else set()
        self._memory = LoopMemory(self.loop, board.keeper.short_name, visit.memory)
        self._watch = Watch(
            settings.save_seconds,
            self._look_at_the_head,
            self.publisher.save,
            visit.hosting,
            f"{board.api.address.repository}#{board.pull.number}",
        )
        self._jobs = Jobs(settings, visit, board, self.checkout, self.loop)
        self._in_a_round = False
        self.unreachable: Unreachable | None = None
        # The App hears of every push. If this head is news, a comment may be older than it, whichever came first.
        self._head_is_news = visit.hosting is not None and self.loop.head != board.pull.head.sha

    def do_what_is_due(self) -> None:
        loop = self.loop
        self._look()
        if loop.ended and not self.board.summary and not self.visit.in_person:
            return
        try:
            if self.visit.may_retry and loop.current and not loop.ended:
                with suppress(Unreachable):
                    schedule.look_at_the_merge_base(loop, self.checkout.change.span.base)
            self._steer()
            if self.visit.in_person:
                self._request_in_person()
            if self._settle(may_retry=self.visit.may_retry) and not schedule.stop_at_limit(loop, self._limits()):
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
            self.record_problem(self.checkout.mask(str(error)))

    def record_problem(self, problem: str) -> None:
        self.loop.problem = problem
        update_gates(self.loop, datetime.now(UTC), outsider=False)

    def publish(self) -> None:
        self.publisher.publish(self.loop)

    def stand_down(self) -> None:
        """Keeps the finished work for the next job, and posts nothing about a commit that is no longer the head."""
        self.loop.failure_streak -= self._in_a_round
        with suppress(GitHubError):
            self.board.pull = self.board.api.pull()
        self._look()
        self.publisher.save(self.loop)

    def _look(self) -> None:
        pull = self.board.pull
        ended = None if self.visit.dry_run else pull.ended
        schedule.look_at(self.loop, pull.head.sha, pull.base.ref, draft=bool(pull.draft), ended=ended)

    def _written_before(self) -> set[int]:
        """With no state, nothing says which commands were obeyed. Those before the one that prompted this job were."""
        comments = [*self.board.comments, *self.board.review_comments]
        fresh = [c for c in comments if c.id in self.visit.prompts and not (c.reactions and c.reactions.eyes)]
        return {c.id for c in comments if not fresh or (c.created_at, c.id) < (fresh[0].created_at, fresh[0].id)}

    def _steer(self) -> None:
        loop = self.loop
        for comment, said in signals(self.board, loop, self.checkout.approvers, self.publisher.errors):
            signal = replace(said, command=Command(said.command.verb, self.checkout.mask(said.command.text)))
            if comment.id in self._earlier:
                if signal.command.verb in STANDING:
                    restore(loop, signal)
            elif signal.command.verb == "ask":
                loop.outbox.append(self._answer(signal))
            elif signal.command.verb == "remember" and not self.visit.dry_run:
                loop.outbox.append(propose_rule(self.board, self.checkout, signal))
            else:
                self._obey(signal)
        clicks = [trigger.click for trigger in self.visit.triggers if trigger.click]
        for signal in clicked(self.board, loop, clicks, self.checkout.approvers):
            self._obey(signal)
        loop.outbox = [response for response in loop.outbox if response.comment not in self._earlier]

    def _obey(self, signal: Signal) -> None:
        loop, verb = self.loop, signal.command.verb
        loop.outbox.append(obey(loop, signal))
        if verb in ("approve", "dismiss") and (loop.current or loop.problem):
            # The next command may answer a gate that this one changed.
            update_gates(loop, datetime.now(UTC), outsider=False)
        # A request that was not seen when it was made may have been about an earlier commit.
        if verb == "review" and loop.request and signal.comment in self.visit.prompts and not self._head_is_news:
            loop.request = loop.request.model_copy(update={"admits": True})

    def _request_in_person(self) -> None:
        current = self.loop.current
        if self.visit.full or self.visit.dry_run or not (current and current.result and current.result.complete):
            self.loop.request = Request(
                by="", at=datetime.now(UTC), sha=self.loop.head, full=self.visit.full, admits=True
            )

    def _settle(self, *, may_retry: bool) -> bool:
        """Brings the gates up to date, and says whether a round is due and admitted."""
        loop = self.loop
        if loop.problem:  # It is raised again if it is still there.
            loop.block_on, loop.problem = self.checkout.config.block_on, None
        unasked = schedule.wants_round(loop, may_retry=may_retry) and not loop.current
        unasked &= not (loop.request and loop.request.admits)
        admitted = update_gates(loop, datetime.now(UTC), outsider=unasked and not self._author_may_write())
        return admitted and schedule.wants_round(loop, may_retry=may_retry)

    def _author_may_write(self) -> bool:
        if self.board.pull.is_from_dependabot:
            return True
        author = self.board.pull.user
        with suppress(GitHubError):
            return author is not None and self.board.api.may_write(author.login)
        return False

    def _workflow(self) -> Workflow:
        checkout = self.checkout
        workflow = review_workflow(
            checkout.change, checkout.config, self.visit.profile, may_be_local=self.visit.in_person
        )
        if edits(workflow):
            raise UsageError(
                f"'{workflow.meta.name}' edits code, so it cannot review each push. Start it with /dagflow run."
            )
        return workflow

    def _limits(self) -> schedule.Limits:
        if self.settings.has_model:
            preload_sdk()
        config = self.checkout.config
        per_round = budgeted(self._workflow(), self.settings, self.visit.max_usd, config).limits.max_usd
        total = float("inf") if self.visit.in_person else config.max_pull_request_usd
        return schedule.Limits(per_round, total, config.max_rounds)

    def _review(self) -> None:
        loop = self.loop
        loop.block_on = self.checkout.config.block_on
        current = schedule.begin_round(loop, self._limits())
        self._in_a_round, loop.gates = True, []
        focus = {"focus": loop.focus} if loop.focus else {}
        job = self._jobs.make(self._workflow(), max(current.allowance - current.spent, 0), focus, is_a_round=True)
        job.occasion = digest(current.number, current.head, job.workflow.to_json()["nodes"])
        run_round(job, loop, self.board, self._memory, self._watch, lambda: self.publisher.begin_round(loop))
        self._in_a_round = False
        schedule.stop_at_failures(loop)

    def _answer(self, signal: Signal) -> Response:
        loop = self.loop
        if not signal.command.text or self.visit.dry_run:
            return signal.reply("Ask something: `/dagflow ask TEXT`.")
        workflow = catalog.built_in("pull-request/ask.yml")
        tracked = loop.findings.get(signal.finding or signal.command.first)
        inputs = {"question": signal.command.text, "finding": answers.about(tracked.finding if tracked else None)}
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
        return signal.reply(answers.render_answer(state, self.checkout.change, self.board.api.address))

    def _look_at_the_head(self) -> None:
        with suppress(GitHubError):
            pull = self.board.api.pull()
            ours = [self.loop.head, *(errand.commit for errand in self.loop.errands)]
            if pull.head.sha not in ours or pull.base.ref != self.loop.target:
                raise HeadMoved

"""Answers `/dagflow ask`, a plain reply or a mention. A model reads it; only verifiers can withdraw a finding."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.engine.state import RunState
from bot.errors import Stopped, UsageError
from bot.github import answers
from bot.github.api import Address
from bot.pull_request.approvers import Approvers
from bot.pull_request.context import JobContext
from bot.pull_request.discussion import Discussion, discussion_of
from bot.pull_request.runs import ChargedRun, prepare
from bot.review.findings import Answer, Finding, Intent, Verdict
from bot.review.intent import quoted
from bot.review.render.escaping import inline
from bot.rounds import hearings, published
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.learning import offer_rule
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import TrackedFinding
from bot.runs import catalog

_NO_ANSWER = "There is no answer"
_NAME_IT = "To have an objection checked, reply in the finding's thread or give its id."
_MAX_LISTED = 20
_USD_FOR_A_QUESTION = 1


def answer_comment(context: JobContext, issued: IssuedCommand, *, is_a_question: bool) -> None:
    state = context.state
    if context.snapshot.reply_to(str(issued.comment)):  # The state that knew of the answer was lost.
        return
    withdrawn = len(state.withdrawals)
    try:
        text = _Turn(context, issued, _subject(state, issued), discussion_of(context, issued)).take(is_a_question)
    except UsageError as error:
        text = _no_answer(context, issued, context.repository.mask(str(error)))
    except (Stopped, KeyboardInterrupt):
        published.mark_unhandled(state, issued.comment)
        raise
    if text:
        published.queue_reply(state, issued.reply(text))
        context.publisher.note_an_answer(state, changes_the_result=len(state.withdrawals) > withdrawn)


def _subject(state: ReviewState, issued: IssuedCommand) -> TrackedFinding | None:
    """Returns the finding of the thread, or the one that the comment names, or else the only one that is open."""
    if issued.finding:
        return state.findings.get(issued.finding)
    named = [state.findings[word] for word in re.findall(r"\w+", issued.command.text) if word in state.findings]
    still_open = [] if issued.thread else state.findings_with("open", "uncertain")
    return named[0] if named else still_open[0] if len(still_open) == 1 else None


def _no_answer(context: JobContext, issued: IssuedCommand, why: str) -> str:
    """Says why there is no answer. People who did not call on dagflow are not told twice in a row."""
    snapshot = context.snapshot
    ours = [each.text for each in snapshot.thread_of(issued.thread) if snapshot.markers.read("reply", each.text)]
    ours += [each.text for each in context.state.outbox if each.thread == issued.thread]
    is_called = issued.command.verb or "@dagflow" in issued.command.text.lower()
    return f"{_NO_ANSWER}: {inline(why)}" if is_called or not (ours and _NO_ANSWER in ours[-1]) else ""


@dataclass(frozen=True)
class _Turn:
    context: JobContext
    issued: IssuedCommand
    tracked: TrackedFinding | None
    discussion: Discussion

    @property
    def _open(self) -> Finding | None:
        tracked = self.tracked
        return tracked.finding if tracked and self.context.state.status_of(tracked) in ("open", "uncertain") else None

    def take(self, is_a_question: bool) -> str:
        """Returns the reply, or "" if there is nothing to say."""
        run = self._run(is_a_question)
        read = run.tasks["read"]
        if not is_a_question and read.output is None:
            return self._failed(read.reason)
        intent = Intent(kind="question") if is_a_question else Intent.model_validate(read.output)
        offer = offer_rule(intent.preference, self.tracked.finding.id if self.tracked else None)
        parts = [*self._paragraphs(run, intent), offer if intent.kind != "instruction" else ""]
        text = "\n\n".join(filter(None, parts))
        return text and "\n\n".join(filter(None, [text, answers.left_out(self.discussion.left_out)]))

    def _run(self, is_a_question: bool) -> RunState:
        context, finding, workflow = self.context, self._open, catalog.built_in("pull-request/reply.yml")
        state = context.state
        is_heard = finding and not hearings.why_not_heard(state, finding)
        inputs = {
            "isQuestion": is_a_question,
            "thread": self.discussion.thread,
            "comment": self.discussion.comment,
            "about": self._about(),
            "isOpen": finding is not None,
            "heard": [finding.to_json()] if finding and is_heard else [],
            "verifiers": hearings.verifiers_needed(state, finding) if finding else 0,
        }
        usd = _USD_FOR_A_QUESTION if is_a_question else workflow.limits.max_usd
        prepared = prepare(context, workflow, usd, inputs, with_issues=False)

        def save_cost(copy: ReviewState, progress: str = "") -> None:
            """Saves the spending. If the job is killed after this, the next one still has the comment to answer."""
            published.mark_unhandled(copy, self.issued.comment)
            context.publisher.save(copy)

        charged = ChargedRun(context, None, lambda: save_cost(state.model_copy(deep=True)), save_cost)
        return charged.execute(prepared, context.cache())

    def _about(self) -> str:
        state = self.context.state
        listed = [self.tracked] if self.tracked else state.findings_with("open", "uncertain")[:_MAX_LISTED]
        entries = [
            f"{each.id} ({state.status_of(tracked)}, {each.severity})\n"
            + quoted(f"{each.place}: {each.title}\n{each.explanation if self.tracked else ''}")
            for tracked in listed
            for each in [tracked.finding]
        ]
        heading = "The finding that the thread is about" if self.issued.finding else "Findings that it may be about"
        return "\n\n".join([f"# {heading}", *entries]) if entries else ""

    def _paragraphs(self, run: RunState, intent: Intent) -> Iterator[str]:
        finding = self._open
        if intent.kind == "question" or (intent.kind == "objection" and not finding):
            yield self._answer(run)
            is_unclear = not self.tracked and self.context.state.findings_with("open", "uncertain")
            yield _NAME_IT if intent.kind == "objection" and is_unclear else ""
        elif intent.kind == "objection" and finding:
            yield from self._ruling(run, finding, intent)
        elif intent.kind == "intended" and finding:
            yield f"A reply alone closes nothing. {self._way_out(finding, intent)}"
        elif intent.kind == "intended" and not self.tracked and self.context.state.findings_with("open"):
            yield "An approver can close a finding with `/dagflow dismiss ID why`."

    def _answer(self, run: RunState) -> str:
        task = run.tasks["answer"]
        if task.output is None:
            return self._failed(task.reason)
        return answers.answer(Answer.model_validate(task.output), self.context.repository.change, self._address)

    def _ruling(self, run: RunState, finding: Finding, intent: Intent) -> Iterator[str]:
        state, change = self.context.state, self.context.repository.change
        if why := hearings.why_not_heard(state, finding):
            yield f"{answers.STANDS} {why}"
        else:
            tasks = [child for name in ("hear", "hear-again") for child in run.tasks[name].children]
            verdicts = [Verdict.model_validate(each.output) for each in tasks if _has_a_verdict(each.output)]
            is_decided = any(each.status != "refuted" for each in verdicts)
            if not is_decided and len(verdicts) < hearings.verifiers_needed(state, finding):
                yield self._failed("the objection could not be checked, so the finding stands. Reply to try again")
                return
            is_withdrawn = hearings.record_hearing(state, finding, self.issued, verdicts)
            yield answers.ruling(finding, verdicts, change, self._address, is_withdrawn=is_withdrawn)
            if is_withdrawn:
                return
        yield self._way_out(finding, intent)

    def _way_out(self, finding: Finding, intent: Intent) -> str:
        context, by = self.context, self.issued.by
        approvers, author = Approvers(context), context.snapshot.pull.user
        if author and author.login == by:  # The last round has looked this up.
            may_dismiss = context.state.author_may_decide and approvers.may_waive(by)
        else:
            may_dismiss = not approvers.refusal(by)
        return answers.how_to_dismiss(finding, intent.reason, may_dismiss=may_dismiss)

    def _failed(self, reason: str | None) -> str:
        state, cap = self.context.state, self.context.repository.config.max_pull_request_usd
        if cap - state.spent_since_resume < 0.25:
            reason = f"this pull request has reached its limit of ${cap:g} (`maxPullRequestUsd`)"
        return _no_answer(self.context, self.issued, f"{reason or 'it did not finish'}.")

    @property
    def _address(self) -> Address:
        return self.context.snapshot.api.address


def _has_a_verdict(output: object) -> bool:
    return isinstance(output, dict) and not output.get("failed")

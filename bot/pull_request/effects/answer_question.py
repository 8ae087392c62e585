"""Has a model answer `/dagflow ask`, and replies with only those quotes that are really in the code."""

from collections.abc import Iterator

from bot.engine.state import RunState
from bot.errors import UsageError
from bot.git.change import Change
from bot.github.api import Address
from bot.github.inline import link
from bot.pull_request.context import JobContext
from bot.pull_request.runs import ChargedRun, prepare
from bot.review.claims.grounding import ground_evidence
from bot.review.findings import Answer, Finding
from bot.review.render.escaping import block, code, inline, prose
from bot.review.render.markdown import language_of
from bot.rounds import published
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.state import ReviewState
from bot.runs import catalog
from bot.runs.runner import Stopped


def answer_question(context: JobContext, issued: IssuedCommand) -> None:
    state, workflow = context.state, catalog.built_in("pull-request/ask.yml")
    tracked = state.findings.get(issued.finding or issued.command.first)
    inputs = {"question": issued.command.text, "finding": _about(tracked.finding if tracked else None)}
    prepared = prepare(context, workflow, workflow.limits.max_usd, inputs)

    def save_cost(copy: ReviewState, progress: str = "") -> None:
        """Saves the spending. If the job is killed after this, the next one still has the question to answer."""
        published.mark_unhandled(copy, issued.comment)
        context.publisher.save(copy)

    charged = ChargedRun(context, None, lambda: save_cost(state.model_copy(deep=True)), save_cost)
    try:
        text = _render(charged.execute(prepared, context.cache()), context)
    except UsageError as error:
        text = f"There is no answer: {error}"
    except (Stopped, KeyboardInterrupt):
        published.mark_unhandled(state, issued.comment)
        raise
    published.queue_reply(state, issued.reply(text))


def _about(finding: Finding | None) -> str:
    if not finding:
        return ""
    return f"# The finding that it is about\n\n{finding.place}: {finding.title}\n{finding.explanation}"


def _render(run: RunState, context: JobContext) -> str:
    task = run.tasks[run.workflow.final.source]
    if task.output is None:
        return f"There is no answer: {inline(task.reason or 'it did not finish')}."
    answer = Answer.model_validate(task.output)
    return "\n\n".join(_paragraphs(answer, context.repository.change, context.snapshot.api.address))


def _paragraphs(answer: Answer, change: Change, address: Address) -> Iterator[str]:
    yield prose(answer.answer)
    checked = [ground_evidence(change, [quote]) for quote in answer.evidence[:5]]
    for (quote,), problems in checked:
        if not problems:
            sha = change.commits.head if quote.side == "head" else change.commits.base
            yield link(address, sha, quote.path, quote.line)
            yield block(quote.quote[:1_500], language_of(quote.path))
    if any(problems for _, problems in checked):
        yield "⚠️ This answer also cited code that is not there. Treat it with care."
    yield f"<sub>A model's answer about {code(change.commits.head[:7])}. Only its quotes were checked.</sub>"

"""`/dagflow ask`: a model's answer, with only those quotes that are really in the code."""

from collections.abc import Iterator

from bot.engine.state import RunState
from bot.git.change import Change
from bot.github.api import Address
from bot.github.inline import link
from bot.review.claims.grounding import ground_evidence
from bot.review.findings import Answer, Finding
from bot.review.render.escaping import block, code, inline, prose
from bot.review.render.markdown import language_of


def about(finding: Finding | None) -> str:
    if not finding:
        return ""
    return f"# The finding that it is about\n\n{finding.place}: {finding.title}\n{finding.explanation}"


def render_answer(state: RunState, change: Change, address: Address) -> str:
    task = state.tasks[state.workflow.final.source]
    if task.output is None:
        return f"There is no answer: {inline(task.reason or 'it did not finish')}."
    return "\n\n".join(_paragraphs(Answer.model_validate(task.output), change, address))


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

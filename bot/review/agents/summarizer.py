"""The `summarizer` handler: says in brief what a change does. It is asked once, with no tools."""

from bot.data import digest
from bot.engine.runtime import Result
from bot.llm.question import Question
from bot.review.agents.context import AgentContext
from bot.review.claims.grounding import parser
from bot.review.context import ReviewContext
from bot.review.findings import Pointer, Summary
from bot.review.reuse.cache import question_key

_NONE = {"whatChanged": ""}
_LARGE = ((3, 300), (8, 100))
"""A change is large if it has at least as many files and changed lines as one of these pairs."""


async def summarize_change(agent: AgentContext) -> Result:
    context, prompt = agent.context, agent.request.prompt_for(None)
    if not context.discovery.reviewable:
        return Result(_NONE)
    key = digest(question_key(context, prompt, agent.model), context.fingerprint)
    if (answer := agent.cache.get(key)) is None:
        agent.cache.put(key, _NONE)  # If it fails or is too slow, it is not worth paying for again.
        answer = (await agent.ask(Question(prompt, parse=parser(context.change, Summary)))).to_json()
        agent.cache.put(key, answer)
    summary = Summary.model_validate(answer)
    return Result(summary.model_copy(update={"look_first": _worth_showing(summary.look_first, context)}).to_json())


def _worth_showing(pointers: list[Pointer], context: ReviewContext) -> list[Pointer]:
    """Keeps one pointer for each file that is really in the change. A small change needs none."""
    files = context.discovery.reviewable
    lines = sum(line.changed for path in files for line in context.patch(path))
    if not any(len(files) >= least_files and lines >= least_lines for least_files, least_lines in _LARGE):
        return []
    return list({pointer.path: pointer for pointer in pointers if pointer.path in files}.values())

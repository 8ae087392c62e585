"""The `summarizer` handler: says in brief what a change does. It is asked once, with no tools."""

from bot.data import digest
from bot.engine.runtime import Result
from bot.llm.question import Question
from bot.review.agents.context import AgentContext
from bot.review.claims.grounding import parser
from bot.review.findings import Summary
from bot.review.reuse.cache import question_key

_NONE = {"whatChanged": ""}


async def summarize_change(agent: AgentContext) -> Result:
    context, prompt = agent.context, agent.request.prompt_for(None)
    if not context.discovery.reviewable:
        return Result(_NONE)
    key = digest(question_key(context, prompt, agent.model), context.fingerprint)
    if (answer := agent.cache.get(key)) is None:
        agent.cache.put(key, _NONE)  # If it fails or is too slow, it is not worth paying for again.
        answer = (await agent.ask(Question(prompt, parse=parser(context.change, Summary)))).to_json()
        agent.cache.put(key, answer)
    return Result(answer)

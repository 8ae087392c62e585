"""The short account of what a change does. It is asked for once, with no tools, and nothing waits on it."""

from bot.data import digest
from bot.engine.host import Result
from bot.llm.question import Question
from bot.review.desk import Desk
from bot.review.findings import Summary
from bot.review.grounding import parser
from bot.review.memory import question_key

_NONE = {"whatChanged": ""}


async def summarize_change(desk: Desk) -> Result:
    subject, prompt = desk.subject, desk.assignment.prompt_for(None)
    if not subject.discovery.reviewable:
        return Result(_NONE)
    key = digest(question_key(subject, prompt, desk.model), subject.fingerprint)
    if (answer := desk.memory.get(key)) is None:
        desk.memory.put(key, _NONE)  # If it fails or is too slow, it is not worth paying for again.
        answer = await desk.ask(Question(prompt, parse=parser(subject.change, Summary)))
        desk.memory.put(key, answer)
    return Result(answer)

"""Gives each of the engine's assignments its model and tools, and a reviewer's or verifier's care where it is one."""

from dataclasses import dataclass

from bot.app.config import Config
from bot.app.models import Answerer
from bot.data import Json
from bot.engine.host import Assignment, Result
from bot.errors import Failure
from bot.llm.question import Question, Tools
from bot.repo.credentials import Masker
from bot.review.desk import Desk
from bot.review.memory import Memory
from bot.review.report import NO_KEY
from bot.review.reviewer import review
from bot.review.summarizer import summarize_change
from bot.review.survey import Survey
from bot.review.verifier import verify
from bot.spec.model import AgentNode, MapNode, VerifyNode


@dataclass(frozen=True)
class Agents:
    answerer: Answerer
    config: Config
    mask: Masker
    tools: Tools | None
    survey: Survey | None
    """The change, if the workflow is a review."""
    memory: Memory
    has_key: bool

    async def __call__(self, assignment: Assignment) -> Result:
        node, model = assignment.node, self.config.model_for(assignment.node)

        async def ask(question: Question) -> Json:
            return await self.answerer.ask(model, assignment, question)

        if self.survey:
            if not self.has_key:
                raise Failure(NO_KEY)
            desk = Desk(self.survey, assignment, model, ask, self.tools, self.memory)
            if isinstance(node, MapNode) and node.output_schema == "findings":
                return await review(desk)
            if isinstance(node, AgentNode) and node.output_schema == "summary":
                return await summarize_change(desk)
            if isinstance(node, VerifyNode) and node.output_schema == "verdict":
                return await verify(desk, self.config.block_on)
        output = await ask(Question(assignment.prompt_for(assignment.item), self.tools))
        return Result(self.mask.within(output), {"by": model.model})

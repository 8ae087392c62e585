"""Gives each of the engine's assignments its model and tools, and whatever more its kind of work needs."""

import asyncio
from dataclasses import dataclass, replace

from bot.app import writers
from bot.app.config import Config
from bot.app.models import Answerer
from bot.data import Json, digest
from bot.engine.host import Assignment, Result
from bot.errors import Failure
from bot.llm.question import Ask, Question
from bot.repo.change import Change
from bot.repo.credentials import Masker
from bot.repo.tools import RepoTools
from bot.review.desk import Desk
from bot.review.memory import Memory
from bot.review.proof import Prover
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
    change: Change | None
    survey: Survey | None
    """Set if the workflow is a review."""
    prover: Prover | None
    memory: Memory
    has_key: bool
    occasion: str | None
    """Where a run is played again in place of being resumed, what its answers are remembered under."""

    async def __call__(self, assignment: Assignment) -> Result:
        node, model = assignment.node, self.config.model_for(assignment.node)

        async def ask(question: Question) -> Json:
            return await self.answerer.ask(model, assignment, question)

        if self.survey and not assignment.pen:
            if not self.has_key:
                raise Failure(NO_KEY)
            tools = RepoTools(self.survey.subject.change) if assignment.may_read else None
            desk = Desk(self.survey, assignment, model, ask, tools, self.memory)
            if isinstance(node, MapNode) and node.output_schema == "findings":
                return await review(desk)
            if isinstance(node, AgentNode) and node.output_schema == "summary":
                return await summarize_change(desk)
            if isinstance(node, VerifyNode) and node.output_schema == "verdict":
                return await verify(desk, self.config.block_on, self.prover)
        result = await self._once(assignment, ask)
        return replace(result, notes={**result.notes, "by": model.model})

    async def _once(self, assignment: Assignment, ask: Ask) -> Result:
        key = self.occasion and digest(self.occasion, assignment.task, assignment.item, assignment.draft)
        if key and (earlier := self.memory.get(key)):
            if self.change and assignment.pen:
                return await asyncio.to_thread(writers.write_again, self.change, assignment, assignment.pen, *earlier)
            return Result(earlier[0])
        result = await self._answer(assignment, ask)
        calls = result.notes.pop("calls", [])
        if key:
            said = {name: value for name, value in result.output.items() if name != "diff"} if calls else result.output
            self.memory.put(key, [said, calls])
        return result

    async def _answer(self, assignment: Assignment, ask: Ask) -> Result:
        if self.change and assignment.pen:
            return await writers.write(self.change, assignment, assignment.pen, ask)
        seen = self.change and assignment.may_read and self.change.at(assignment.draft or self.change.span.head)
        output = await ask(Question(assignment.prompt_for(assignment.item), RepoTools(seen) if seen else None))
        return Result(self.mask.within(output))

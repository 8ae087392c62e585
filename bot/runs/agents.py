"""Gives each of the engine's assignments its model and tools, and whatever more its kind of work needs."""

import asyncio
from dataclasses import dataclass, replace

from bot.config.repository import Config
from bot.credentials import Masker
from bot.data import Json, digest
from bot.engine.runtime import AgentRequest, Result
from bot.errors import Failure, FailureKind
from bot.fix import writers
from bot.git.change import Change
from bot.llm.question import Ask, Question
from bot.review.agents.context import AgentContext
from bot.review.agents.proof import Prover
from bot.review.agents.reviewer import review
from bot.review.agents.summarizer import summarize_change
from bot.review.agents.verifier import verify
from bot.review.related.change_map import ChangeMap
from bot.review.reuse.cache import ResultCache
from bot.runs.model_client import Answerer
from bot.spec.model import AgentNode, MapNode, VerifyNode
from bot.tools.reading import RepoTools


@dataclass(frozen=True)
class Agents:
    answerer: Answerer
    config: Config
    mask: Masker
    change: Change | None
    change_map: ChangeMap | None
    """Set if the workflow is a review."""
    prover: Prover | None
    cache: ResultCache
    has_key: bool
    occasion: str | None
    """Where a run is played again in place of being resumed, what its answers are remembered under."""

    async def __call__(self, request: AgentRequest) -> Result:
        node, model = request.node, self.config.model_for(request.node)

        async def ask(question: Question) -> Json:
            return await self.answerer.ask(model, request, question)

        if self.change_map and not request.write_grant:
            if not self.has_key:
                raise Failure("no API key", kind=FailureKind.NO_KEY)
            tools = RepoTools(self.change_map.context.change) if request.may_read else None
            agent = AgentContext(self.change_map, request, model, ask, tools, self.cache)
            if isinstance(node, MapNode) and node.output_schema == "findings":
                return await review(agent)
            if isinstance(node, AgentNode) and node.output_schema == "summary":
                return await summarize_change(agent)
            if isinstance(node, VerifyNode) and node.output_schema == "verdict":
                return await verify(agent, self.config.block_on, self.prover)
        result = await self._once(request, ask)
        return replace(result, notes={**result.notes, "by": model.model})

    async def _once(self, request: AgentRequest, ask: Ask) -> Result:
        key = self.occasion and digest(self.occasion, request.task, request.item, request.draft)
        if key and (earlier := self.cache.get(key)):
            if self.change and request.write_grant:
                return await asyncio.to_thread(writers.write_again, self.change, request, request.write_grant, *earlier)
            return Result(earlier[0])
        result = await self._answer(request, ask)
        calls = result.notes.pop("calls", [])
        if key:
            said = {name: value for name, value in result.output.items() if name != "diff"} if calls else result.output
            self.cache.put(key, [said, calls])
        return result

    async def _answer(self, request: AgentRequest, ask: Ask) -> Result:
        if self.change and request.write_grant:
            return await writers.write(self.change, request, request.write_grant, ask)
        seen = self.change and request.may_read and self.change.at(request.draft or self.change.commits.head)
        output = await ask(Question(request.prompt_for(request.item), RepoTools(seen) if seen else None))
        return Result(self.mask.within(output))

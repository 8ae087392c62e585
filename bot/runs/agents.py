"""Runs each agent that the engine asks for, with its model, its tools and its handler."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from bot.config.areas import at_depth, depth_of
from bot.config.repository import Config
from bot.credentials import Masker
from bot.data import Json, digest
from bot.engine.runtime import AgentRequest, Prompt, Result
from bot.errors import Failure, FailureKind
from bot.fix import writers
from bot.git.change import Change
from bot.llm.question import Ask, Question
from bot.review.agents.context import AgentContext
from bot.review.agents.handlers import handler_of
from bot.review.agents.proof import ProverFor
from bot.review.outputs import BundleItem
from bot.review.related.change_map import ChangeMap
from bot.review.reuse.cache import ResultCache
from bot.runs.model_client import Answerer
from bot.runs.models import other_model
from bot.spec.model import VerifyNode
from bot.tools.reading import RepoTools

_READ_BY_PEOPLE = ("findings", "verdict", "summary", "answer")
_LANGUAGE = (
    "\n\nWrite every title, explanation, recommendation, reason, summary and answer in {language}. "
    "Leave code, quotes, names and the schema's fixed values as they are."
)


@dataclass(frozen=True)
class Agents:
    answerer: Answerer
    config: Config
    mask: Masker
    change: Change | None
    change_map: ChangeMap | None
    """Set if the workflow is a review."""
    prover_for: ProverFor
    cache: ResultCache
    has_key: bool
    answers_key: str | None
    """The key under which plain agents' answers are cached, for a run that is started again instead of resumed."""

    async def __call__(self, request: AgentRequest) -> Result:
        config, handler = self._config_for(request), handler_of(request.node)
        model = config.model_for(request.node)
        if config.language and request.node.output_schema in _READ_BY_PEOPLE:
            request = _in_language(request, config.language)
        is_reviewing, asked = self.change_map and not request.write_grant, model

        # Only its handler keeps a verifier's weaker substitute from clearing a claim.
        may_change_model = handler.may_change_model if handler else not isinstance(request.node, VerifyNode)

        def require_key() -> None:
            if is_reviewing and not self.has_key:
                raise Failure("no API key", kind=FailureKind.NO_KEY)

        async def ask(question: Question[Json]) -> Json:
            nonlocal asked
            require_key()
            try:
                return await self.answerer.ask(asked := model, request, question)
            except Failure as failure:
                # The same model would refuse again.
                if (
                    failure.kind is not FailureKind.REFUSED
                    or not may_change_model
                    or not (other := other_model(model, config))
                ):
                    raise
            return await self.answerer.ask(asked := other, request, question)

        if not handler or handler.needs_a_model:
            require_key()
        if self.change_map and is_reviewing and handler:
            tools = RepoTools(self.change_map.context.change) if request.may_read else None
            verifier = config.model_for_role("verifier")
            return await handler.run(
                AgentContext(
                    self.change_map,
                    request,
                    model,
                    ask,
                    tools,
                    self.cache,
                    config.thresholds,
                    self.prover_for,
                    verifier,
                    lambda: asked.model,
                )
            )
        result = await self._run_plain(request, ask)
        return replace(result, notes=result.notes.updated(by=asked.model))

    def _config_for(self, request: AgentRequest) -> Config:
        """Returns the config at the depth of the deepest file that an agent is given."""
        if not (self.change_map and any(entry.depth for entry in self.config.paths)):
            return self.config
        if (bundle := BundleItem.from_item(request.item)) and bundle.chunks:
            return self._at_the_depth_of(chunk.path for chunk in bundle.chunks)
        return self._for_the_whole_change

    @cached_property
    def _for_the_whole_change(self) -> Config:
        assert self.change_map
        return self._at_the_depth_of(self.change_map.context.discovery.reviewable)

    def _at_the_depth_of(self, paths: Iterable[str]) -> Config:
        assert self.change
        names = (name for path in paths for name in self.change.names_of(path))
        return at_depth(self.config, depth_of(self.config, names))

    async def _run_plain(self, request: AgentRequest, ask: Ask) -> Result:
        # What a check printed may differ each time that it runs, so only the number of the try is in the key.
        later_try = [request.failed_checks] if request.failed_checks else []
        key = self.answers_key and digest(self.answers_key, request.task, request.item, request.draft, *later_try)
        if key and (cached := self.cache.get(key)):
            if self.change and request.write_grant:
                return await asyncio.to_thread(writers.write_again, self.change, request, request.write_grant, *cached)
            return Result(cached[0])
        if self.change and request.write_grant:
            result, calls = await writers.write(self.change, request, request.write_grant, ask)
        else:
            result, calls = await self._answer(request, ask), []
        if key:
            # A writer's diff is not cached, because repeating its tool calls gives it again.
            reply = {name: value for name, value in result.output.items() if name != "diff"} if calls else result.output
            self.cache.put(key, [reply, calls])
        return result

    async def _answer(self, request: AgentRequest, ask: Ask) -> Result:
        seen = self.change and request.may_read and self.change.at(request.draft or self.change.commits.head)
        question = Question[Json](request.prompt_for(request.item), RepoTools(seen) if seen else None)
        return Result(self.mask.within(await ask(question)))


def _in_language(request: AgentRequest, language: str) -> AgentRequest:
    def prompt_for(item: Json) -> Prompt:
        prompt = request.prompt_for(item)
        return replace(prompt, system=prompt.system + _LANGUAGE.format(language=language))

    return replace(request, prompt_for=prompt_for)

"""Makes the smallest real call of each kind that a review makes, for `dagflow doctor --live`. No code is sent."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bot.config.environment import Settings
from bot.config.repository import Config
from bot.data import Json, count, digest
from bot.engine.budget import Budget
from bot.engine.events import Kind, Usage
from bot.engine.runtime import AgentRequest, Prompt
from bot.errors import Failure, FailureKind, UsageError
from bot.llm.prices import PriceList
from bot.llm.question import ModelChoice, Question
from bot.onboarding.check import Check
from bot.review.agents.handlers import handler_of
from bot.review.findings import REPLIES, ProvingVerdict, schema_of
from bot.runs.model_client import Claude
from bot.runs.models import agents_of
from bot.spec.model import Prompted, Workflow
from bot.tools.reading import all_definitions

MAX_USD = 0.5
SECONDS_A_CALL = 90
_MAX_TURNS = 3
_USUAL_WITH_TOOLS = Usage(cache_write_tokens=2_500, cache_read_tokens=2_000, output_tokens=400)
_USUAL_WITHOUT_TOOLS = Usage(input_tokens=700, output_tokens=150)

_SYSTEM = "This is a test of the connection to you. There is nothing to review, and nothing to think about."
_READ_FIRST = "First call the tool `read` with the path `test.txt`. "
_ANSWER = "Give the shortest answer that fits the schema, with every list empty."
_NO_TOOL_CALL = "it did not call the tool that it was told to; the model or the gateway may not support tools"


@dataclass(frozen=True)
class CallKind:
    """A model with one schema, with or without tools. The node is the first that asks in this way."""

    node: Prompted
    choice: ModelChoice
    schema: dict[str, Json]
    parse: Callable[[Json], Json] | None
    has_tools: bool

    def __str__(self) -> str:
        effort = f" at {self.choice.effort} effort" if self.choice.effort else ""
        schema = f"the schema '{self.node.output_schema}'" if self.parse else "its own schema"
        return f"'{self.node.id}' ({self.choice.model}{effort}, with {'tools and ' * self.has_tools}{schema})"


def kinds_of_call(workflows: Iterable[Workflow], config: Config) -> list[CallKind]:
    kinds: dict[str, CallKind] = {}
    for kind in (kind for workflow in workflows for kind in _calls_in(workflow, config)):
        kinds.setdefault(digest(kind.choice.model, kind.choice.effort, kind.schema, kind.has_tools), kind)
    return list(kinds.values())


def _calls_in(workflow: Workflow, config: Config) -> Iterator[CallKind]:
    has_a_test = config.test or any(entry.test for entry in config.paths)
    for node in agents_of(workflow):
        handler, given = handler_of(node), node.output_schema
        has_tools = node.tools and workflow.permissions.filesystem != "none" and (not handler or handler.uses_tools)
        if not isinstance(given, str):
            yield CallKind(node, config.model_for(node), given if isinstance(given, dict) else {}, None, has_tools)
            continue
        reply = ProvingVerdict if handler and handler.writes_tests and has_a_test else REPLIES[given]
        yield CallKind(node, config.model_for(node), schema_of(reply), reply.model_validate, has_tools)


def cost_notice(settings: Settings, kinds: Sequence[CallKind]) -> str:
    prices = PriceList(settings.prices)
    usual = {True: _USUAL_WITH_TOOLS, False: _USUAL_WITHOUT_TOOLS}
    usd = sum(prices.priced(kind.choice.model, usual[kind.has_tools]).usd for kind in kinds)
    most = settings.capped(MAX_USD)
    return (
        f"Trying {count(len(kinds), 'kind')} of call. That costs about ${min(usd, most):.2f}, and at most ${most:.2f}."
    )


def try_calls(settings: Settings, kinds: Sequence[CallKind]) -> Iterator[Check]:
    """Yields a check for each kind of call, for each model that lacks a feature, and for the cost.

    The calls take turns. Side by side, one that hangs would hold the budget, and the others would seem to hang too.
    """
    trial = _Trial(Claude(settings), Budget(settings.capped(MAX_USD), 0))
    with asyncio.Runner() as runner:
        try:
            for number, kind in enumerate(kinds, 1):
                yield runner.run(trial.check(kind))
                if trial.has_given_up and (left := len(kinds) - number):
                    yield Check(name="call", status="skipped", detail=f"That leaves {count(left, 'kind')} untried.")
                    break
        finally:
            runner.run(trial.claude.close())
    for model in dict.fromkeys(kind.choice.model for kind in kinds):
        if lacking := ", ".join(trial.claude.found_lacking(model)):
            yield Check(name="model", status="warning", detail=f"At this endpoint, {model} must do without {lacking}.")
    cut_off = f" Those that were cut off may have cost ${trial.unreported:.4f} more." if trial.unreported else ""
    yield Check(name="cost", status="ok", detail=f"The calls cost ${trial.spent:.4f}.{cut_off}")


@dataclass
class _TestTools:
    """Has the real tools' definitions, and answers every call with the same line."""

    definitions: Sequence[dict[str, Json]] = field(default_factory=all_definitions)
    was_called: bool = False

    def call(self, name: str, arguments: Json) -> str:
        self.was_called = True
        return "1| This is the test file."


@dataclass
class _Trial:
    claude: Claude
    budget: Budget
    spent: float = 0
    unreported: float = 0
    has_given_up: bool = False

    async def check(self, kind: CallKind) -> Check:
        try:
            await asyncio.wait_for(self._ask(kind), SECONDS_A_CALL)
        except TimeoutError:
            self.has_given_up, cause = True, f"there was no answer within {SECONDS_A_CALL} s"
        except (Failure, UsageError) as error:
            self.has_given_up = isinstance(error, Failure) and error.kind is FailureKind.ACCOUNT_LIMIT
            cause = str(error)
        else:
            return Check(name="call", status="ok", detail=f"{kind} works.")
        return Check(name="call", status="failed", detail=f"{kind}: {cause}")

    async def _ask(self, kind: CallKind) -> None:
        tools = _TestTools() if kind.has_tools else None
        prompt = Prompt(_SYSTEM, "", _READ_FIRST * kind.has_tools + _ANSWER)
        node = kind.node.model_copy(update={"max_turns": _MAX_TURNS})
        with self.budget.task_budget(self._count, verifying=False) as task_budget:
            request = AgentRequest(node, None, lambda _: prompt, kind.schema, task_budget)
            await self.claude.ask(kind.choice, request, Question(prompt, tools, parse=kind.parse))
        if tools and not tools.was_called:
            raise Failure(_NO_TOOL_CALL)

    def _count(self, event: Kind, **data: Json) -> None:
        if event is Kind.CALL_SETTLED:
            self.spent += data["usage"]["usd"]
            self.unreported += data["unreportedUsd"]

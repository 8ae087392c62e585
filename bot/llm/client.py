"""One streamed call to the Messages API. Its cost is reserved before it is sent, and recorded however it ends."""

import asyncio
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import anthropic
from anthropic.types import RawMessageStreamEvent

from bot.data import Json
from bot.engine.budget import TaskBudget
from bot.engine.events import Usage
from bot.engine.price import Price
from bot.errors import Failure, FailureKind, UsageError
from bot.llm.api_errors import Busy, explain
from bot.llm.features import Feature
from bot.llm.pacing import CacheWarmer, Throttle
from bot.llm.prices import PriceList
from bot.llm.providers import Provider
from bot.llm.reply import Reply

ATTEMPTS = 6
LONGEST_WAIT_SECONDS = 60
LEAST_OUTPUT_TOKENS = 3_000
_FASTEST_TOKENS_A_SECOND = 1_000
_FRAMING_TOKENS = 1_000
"""Room for what the service adds to a prompt to describe its tools and schema."""


class Client:
    def __init__(self, provider: Provider, prices: Mapping[str, Price] | None = None) -> None:
        self.provider = provider
        self.lacks: dict[str, frozenset[Feature]] = defaultdict(lambda: provider.lacks)
        """What each model is known to lack at this endpoint. Conversations add what they find out."""
        self._prices = PriceList(prices or {}, provider.markup)
        self._throttle = Throttle()
        self._warmer = CacheWarmer()
        self._given_up = False
        self._account_limit: str | None = None

    async def close(self) -> None:
        await self.provider.sdk.close()

    async def call(self, request: dict[str, Json], task_budget: TaskBudget, input_tokens: int, prefix: str) -> Reply:
        """Sends a request, and retries while the service is busy.

        `input_tokens` is an upper bound on its size. Requests with the same `prefix` share a part of the prompt cache.
        """
        attempt = 1
        while True:
            sent = time.monotonic()
            try:
                reply = await self._call_once(request, task_budget, input_tokens, prefix)
            except Busy as busy:
                self._throttle.pushed_back(sent)
                wait = busy.wait or 2 ** (attempt - 2) * random.uniform(0.75, 1)
                # Once one call has outlasted its retries, the others do not each sit through theirs.
                if attempt == ATTEMPTS or self._given_up or wait > LONGEST_WAIT_SECONDS:
                    self._given_up = True
                    raise Failure(str(busy)) from busy
                await asyncio.sleep(wait)
                attempt += 1
            else:
                self._given_up = False
                self._throttle.succeeded()
                return reply

    async def _call_once(
        self, request: dict[str, Json], task_budget: TaskBudget, input_tokens: int, prefix: str
    ) -> Reply:
        model, wanted = request["model"], request["max_tokens"]
        most, floor = (self._prices.worst_case(model, input_tokens, room) for room in (wanted, 0))
        granted = await task_budget.reserve(most, least=floor + (most - floor) * LEAST_OUTPUT_TOKENS / wanted)
        room = wanted if granted >= most else int(wanted * (granted - floor) / (most - floor))
        meter = _Meter(model, self._prices, input_tokens, room, Reply(limited_by_budget=room < wanted))
        sent = {**request, "model": self.provider.name_of(model), "max_tokens": room}
        try:
            async with self._warmer.turn(prefix) as release, self._throttle.slot():
                if self._account_limit:
                    raise Failure(self._account_limit, kind=FailureKind.ACCOUNT_LIMIT)
                await self._stream(sent, meter, release)
        except anthropic.APIError as error:
            explained = explain(error, model, self.provider)
            if isinstance(explained, Failure) and explained.kind is FailureKind.ACCOUNT_LIMIT:
                self._account_limit = str(explained)
            raise explained from error
        finally:
            task_budget.settle(*meter.cost())
        return meter.reply

    async def _stream(self, request: dict[str, Json], meter: "_Meter", began: Callable[[], None]) -> None:
        meter.may_be_billed = True
        sent, stream, reply = time.monotonic(), None, meter.reply
        try:
            async with await self.provider.sdk.messages.create(**request, stream=True) as stream:
                await _read(stream, reply, began)
        except anthropic.APIError as error:
            meter.may_be_billed = reply.has_begun or isinstance(error, anthropic.APITimeoutError)
            if isinstance(error, anthropic.APIStatusError):  # The service stopped writing when it sent this.
                meter.room = min(meter.room, round((time.monotonic() - sent) * _FASTEST_TOKENS_A_SECOND))
            raise
        except Exception as error:
            if stream or isinstance(error, UnicodeError):  # Half of a character in a reply cannot be sent back.
                raise Failure("the model's reply could not be read", retry=True) from error
            # The cloud libraries' own errors. Their text may hold an address that is a secret.
            meter.may_be_billed = False
            raise UsageError(
                f"No call could be sent ({type(error).__name__}). Check {self.provider.credentials}."
            ) from error
        if not reply.has_begun:
            # A model may well have answered, in another protocol. A web page costs nothing.
            meter.may_be_billed = "html" not in stream.response.headers.get("content-type", "")
            raise Failure(f"the endpoint's reply was not a model's stream; check {self.provider.address}", retry=True)
        if reply.stop_reason is None:
            raise Failure("the model's reply ended early", retry=True)


async def _read(stream: anthropic.AsyncStream[RawMessageStreamEvent], reply: Reply, began: Callable[[], None]) -> None:
    response = stream.response
    is_json = response.headers.get("content-type", "").startswith("application/json")
    if is_json and (await response.aread()).lstrip().startswith(b"{"):  # Some gateways call a stream JSON too.
        reply.add_message(response.json())
    else:
        async for event in stream:
            reply.add_event(event.to_dict(warnings=False) if isinstance(event, anthropic.BaseModel) else event)
            began()
    reply.finish()


@dataclass
class _Meter:
    """What a call has cost so far. A count that the service has not given is taken at its maximum."""

    model: str
    prices: PriceList
    input_bound: int
    room: int
    reply: Reply
    may_be_billed: bool = False

    def cost(self) -> tuple[Usage, float]:
        """Returns the call's usage, and what it may have cost beyond that if it broke off."""
        reply = self.reply
        usage = self.prices.priced(self.model, reply.usage)
        if not self.may_be_billed:
            return usage, 0
        unknown = (0 if reply.input_tokens else self.input_bound, 0 if reply.has_output_count else self.room)
        unreported = self.prices.worst_case(self.model, *unknown) if any(unknown) else 0
        if not reply.stop_reason:
            return usage, unreported
        return usage + Usage(usd=unreported, uncounted_calls=int(unreported > 0)), 0


def token_bound(value: Json) -> int:
    """Returns an upper bound on the number of tokens, since a token is at least one byte."""
    return len(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")) + _FRAMING_TOKENS

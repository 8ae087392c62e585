"""One streamed call to the Messages API. Its cost is reserved before it is sent, and recorded however it ends."""

import asyncio
import json
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

import anthropic
from anthropic.types import Message

from bot.data import Json, clip, digest
from bot.engine.budget import TaskBudget
from bot.engine.events import Usage
from bot.errors import Failure, Unanswered, UsageError
from bot.llm.pacing import CacheWarmer, Throttle
from bot.llm.prices import priced, worst_case
from bot.llm.providers import Provider

ATTEMPTS = 6
LONGEST_WAIT_SECONDS = 60
LEAST_OUTPUT_TOKENS = 3_000
_FASTEST_TOKENS_A_SECOND = 1_000
_FRAMING_TOKENS = 1_000
"""Room for what the service adds to a prompt to describe its tools and schema."""


@dataclass(frozen=True)
class Reply:
    message: Message
    limited_by_budget: bool
    """The budget could not cover all the room that was asked for."""


class _Busy(Exception):
    """The service turned the call away for now."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class Client:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self._throttle = Throttle()
        self._warmer = CacheWarmer()
        self._given_up = False

    async def close(self) -> None:
        await self.provider.sdk.close()

    async def call(self, request: dict[str, Json], task_budget: TaskBudget, input_tokens: int) -> Reply:
        """Sends a request, and retries while the service is busy. `input_tokens` is an upper bound on its size."""
        attempt = 1
        while True:
            sent = time.monotonic()
            try:
                reply = await self._call_once(request, task_budget, input_tokens)
            except _Busy as busy:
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

    async def _call_once(self, request: dict[str, Json], task_budget: TaskBudget, input_tokens: int) -> Reply:
        model, wanted = request["model"], request["max_tokens"]
        markup = self.provider.markup
        most, floor = (worst_case(model, input_tokens, room, markup) for room in (wanted, 0))
        granted = await task_budget.reserve(most, least=floor + (most - floor) * LEAST_OUTPUT_TOKENS / wanted)
        room = wanted if granted >= most else int(wanted * (granted - floor) / (most - floor))
        meter = _Meter(model, markup, input_tokens, room)
        sent = {**request, "model": self.provider.model_prefix + model, "max_tokens": room}
        try:
            async with self._warmer.turn(_cached_prefix(request)) as release, self._throttle.slot():
                message = await self._stream(sent, meter, release)
        except anthropic.APIError as error:
            raise _explain(error, model, self.provider) from error
        finally:
            task_budget.settle(meter.usage(), meter.unreported_usd())
        return Reply(message, limited_by_budget=room < wanted)

    async def _stream(self, request: dict[str, Json], meter: "_Meter", began: Callable[[], None]) -> Message:
        meter.may_be_billed = True
        sent, stream = time.monotonic(), None
        try:
            async with self.provider.sdk.messages.stream(**request) as stream:
                async for event in stream:
                    if event.type == "message_start":
                        meter.message = stream.current_message_snapshot
                        began()
        except anthropic.APIError as error:
            meter.may_be_billed = meter.message is not None or isinstance(error, anthropic.APITimeoutError)
            if isinstance(error, anthropic.APIStatusError):  # The service stopped writing when it sent this.
                meter.room = min(meter.room, round((time.monotonic() - sent) * _FASTEST_TOKENS_A_SECOND))
            raise
        except ValueError as error:
            raise Failure("the model's reply could not be read", retry=True) from error
        except Exception as error:
            if stream:
                raise
            # The cloud libraries' own errors. Their text may hold an address that is a secret.
            meter.may_be_billed = False
            raise UsageError(
                f"No call could be sent ({type(error).__name__}). Check {self.provider.credentials}."
            ) from error
        if meter.message is None:
            meter.may_be_billed = False
            raise Failure("the endpoint's reply was not a model's stream; check ANTHROPIC_BASE_URL", retry=True)
        if meter.message.stop_reason is None:
            raise Failure("the model's reply ended early", retry=True)
        return meter.message


@dataclass
class _Meter:
    """What a call has cost so far, as far as the service has said."""

    model: str
    markup: float
    input_bound: int
    room: int
    may_be_billed: bool = False
    message: Message | None = None

    def usage(self) -> Usage:
        if self.message is None:
            return Usage()
        reported = self.message.usage
        tokens = Usage(
            calls=1,
            input_tokens=reported.input_tokens,
            cache_read_tokens=reported.cache_read_input_tokens or 0,
            cache_write_tokens=reported.cache_creation_input_tokens or 0,
            output_tokens=reported.output_tokens,
        )
        return priced(self.model, tokens, self.markup)

    def unreported_usd(self) -> float:
        if not self.may_be_billed or (self.message and self.message.stop_reason):
            return 0
        return worst_case(self.model, 0 if self.message else self.input_bound, self.room, self.markup)


def token_bound(value: Json) -> int:
    """Returns an upper bound on the number of tokens, since a token is at least one byte."""
    return len(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")) + _FRAMING_TOKENS


def _cached_prefix(request: dict[str, Json]) -> str:
    shared = [block for block in request["messages"][0]["content"] if "cache_control" in block]
    return digest([request.get(key) for key in ("model", "output_config", "tools", "system")], shared)


def _explain(error: anthropic.APIError, model: str, provider: Provider) -> Exception:
    if not isinstance(error, anthropic.APIStatusError):
        return _Busy("the model's service could not be reached")
    message = clip(_message_of(error), 300)
    match error.status_code:
        case 401:
            return UsageError(f"The model's API refused the key. Check {provider.credentials}.")
        case 402 | 403:
            return UsageError(f"The model's API refused this account: {message} Check its credit and permissions.")
        case 404:
            return UsageError(f"The API has no model '{model}'. Check 'models' in the config, and ANTHROPIC_BASE_URL.")
        # The API has no code of its own for a prompt that is too long.
        case 400 | 413 if error.status_code == 413 or "too long" in message or "context" in message:
            return Unanswered("too large for the model's context", splits=20)
        case 429:
            return _Busy("the model's rate limit was reached (429)", _retry_after(error))
        # An error inside a stream arrives with the stream's own status.
        case status if status in (200, 408, 409) or status >= 500:
            return _Busy(f"the model's service is overloaded or failing ({status}: {message})", _retry_after(error))
    return Failure(f"the API refused the request ({error.status_code}): {message}")


def _message_of(error: anthropic.APIStatusError) -> str:
    match error.body:
        case {"error": {"message": str(message)}}:
            return message
    return error.message


def _retry_after(error: anthropic.APIStatusError) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if (value := error.response.headers.get(header, "")).replace(".", "", 1).isdigit():
            return float(value) * unit
    return None

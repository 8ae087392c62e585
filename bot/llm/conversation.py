"""The agent loop: ask, run the tools that the model calls, and check its answer."""

import asyncio
import json
import re

import anthropic
from anthropic.types import Message, ToolUseBlock

from bot.data import Data, Json, clip, from_json
from bot.engine.runtime import AgentRequest
from bot.errors import Failure, FailureKind, Unanswered
from bot.llm.client import Client, token_bound
from bot.llm.question import ModelChoice, Question
from bot.spec.schemas import is_closed, mismatches

OUTPUT_TOKENS = 16_000
TOOL_RESULT_CHARS = 20_000
ALL_TOOL_RESULTS_CHARS = 200_000

_CACHED = {"cache_control": {"type": "ephemeral"}}
_CONCLUDE = "There is no room for more tool calls. Give your final answer now, from what you have seen."
_FENCED = re.compile(r"^```(?:json)?\s*\n(.*)\n```\s*\Z", re.DOTALL | re.MULTILINE)


class Conversation:
    """One agent's conversation. Messages are only appended, so thinking blocks and the prompt cache stay valid."""

    def __init__(self, client: Client, choice: ModelChoice, request: AgentRequest, question: Question[Json]) -> None:
        self._client, self._agent_request, self._question = client, request, question
        schema = question.schema or request.schema
        self._request = _first_request(choice, schema, question, client.provider.structured_output)
        self._tokens = token_bound(self._request)
        self._turns_left, self._turns_taken = request.node.max_turns, 0
        self._tool_chars_left = ALL_TOOL_RESULTS_CHARS
        self._is_concluding = False

    async def answer(self) -> Json:
        """Returns the answer, after at most one correction of its form and one of its substance."""
        answer = await self._valid_answer()
        critic = self._question.critic
        if not critic or not (objection := await asyncio.to_thread(critic.objection, answer)):
            return answer
        self._say([_text(objection)])
        self._turns_left = max(self._turns_left, 2)
        try:
            return critic.amend(answer, await self._valid_answer())
        except Failure as failure:
            # The sound part of the first answer is still worth having, but the work is not done.
            output = answer.to_json() if isinstance(answer, Data) else answer
            raise Failure(str(failure), kind=failure.kind, retry=failure.retry, output=output) from failure

    async def _valid_answer(self) -> Json:
        try:
            return self._parse(await self._final_text())
        except ValueError as error:
            self._say([_text(f"That reply cannot be used: {clip(str(error), 1500)}\nSend the whole answer again.")])
        try:
            return self._parse(await self._final_text())
        except ValueError as error:
            problem = clip(" ".join(str(error).split()), 200)
            raise Failure(f"the model's reply could not be parsed ({problem})", retry=True) from error

    def _parse(self, text: str) -> Json:
        fenced = None if text.lstrip().startswith(("{", "[")) else _FENCED.search(text)
        value = from_json(fenced[1] if fenced else text)
        if self._question.parse:
            return self._question.parse(value)
        if wrong := mismatches(value, self._agent_request.schema):
            raise ValueError("; ".join(wrong))
        return value

    async def _final_text(self) -> str:
        while True:
            message = await self._turn()
            calls = [block for block in message.content if block.type == "tool_use"]
            if message.stop_reason in ("end_turn", "stop_sequence") and not calls:
                return "".join(block.text for block in message.content if block.type == "text")
            persists = bool(calls) and self._is_concluding
            if "tool_choice" in self._request or (self._turns_left < 0 and not persists):
                raise Failure("the model gave no answer within its turns", retry=True)
            if persists:  # Not sooner, since this takes the whole transcript out of the cache.
                self._request["tool_choice"] = {"type": "none"}
            self._say(await asyncio.to_thread(self._results_of, calls) if calls else [_text("Go on.")])

    async def _turn(self) -> Message:
        """Returns the model's next message. A reply that is cut off is asked for once more, with twice the room."""
        if self._question.tools and not self._is_concluding and (self._turns_left <= 1 or self._tool_chars_left <= 0):
            self._is_concluding = True
            self._say([_text(_CONCLUDE)])
        self._turns_left -= 1
        self._turns_taken += 1
        # Writing to the prompt cache costs a quarter more, so it pays only if another turn is likely to read it.
        if self._question.tools and self._turns_taken >= self._question.long_from_turn:
            self._request |= _CACHED
        for room in (OUTPUT_TOKENS, 2 * OUTPUT_TOKENS):
            reply = await self._client.call(
                {**self._request, "max_tokens": room}, self._agent_request.task_budget, self._tokens
            )
            if reply.message.stop_reason != "max_tokens":
                break
            if reply.limited_by_budget:
                raise Failure("the budget ran out before the reply ended", kind=FailureKind.OUT_OF_MONEY)
        message = reply.message
        _check_stop(message)
        usage = message.usage
        cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
        self._tokens = usage.input_tokens + cached + usage.output_tokens
        blocks = [block.to_dict() for block in message.content if block.type != "text" or block.text.strip()]
        if blocks:
            self._request["messages"].append({"role": "assistant", "content": blocks})
        return message

    def _say(self, blocks: list[Json]) -> None:
        messages = self._request["messages"]
        if messages[-1]["role"] == "user":
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": "user", "content": blocks})
        self._tokens += token_bound(blocks)

    def _results_of(self, calls: list[ToolUseBlock]) -> list[Json]:
        return [{"type": "tool_result", "tool_use_id": call.id, **self._result_of(call)} for call in calls]

    def _result_of(self, call: ToolUseBlock) -> dict[str, Json]:
        if not self._question.tools or self._tool_chars_left <= 0:
            return {"content": "No tools are available.", "is_error": True}
        try:
            text = self._question.tools.call(call.name, call.input)
        except Failure as failure:
            return {"content": clip(str(failure), 1000), "is_error": True}
        if len(text) > TOOL_RESULT_CHARS:
            text = f"{text[:TOOL_RESULT_CHARS]}\n[Cut off here. Ask for less.]"
        self._tool_chars_left -= len(text)
        return {"content": text}


def _check_stop(message: Message) -> None:
    match message.stop_reason:
        case "end_turn" | "stop_sequence" | "tool_use" | "pause_turn":
            return
        case "max_tokens":
            raise Unanswered("the model's reply was cut off at its length limit", retry=True)
        case "refusal":
            category = message.stop_details and message.stop_details.category
            raise Unanswered(f"the model refused to answer{f' ({category})' if category else ''}", retry=True)
        case "model_context_window_exceeded":
            raise Unanswered("too large for the model's context", splits=4)
        case "schema_enforcement_failed":
            raise Failure("the model's reply did not fit its schema", retry=True)
    raise Failure(f"the model stopped for an unknown reason ({message.stop_reason})", retry=True)


def _first_request(
    choice: ModelChoice, schema: dict[str, Json], question: Question[Json], structured: bool
) -> dict[str, Json]:
    prompt, output_config = question.prompt, dict[str, Json]({"effort": choice.effort} if choice.effort else {})
    system = prompt.system
    if structured and is_closed(schema):
        output_config["format"] = {"type": "json_schema", "schema": anthropic.transform_schema(schema)}
    else:
        system += (
            f"\n\nYour final reply is one JSON value and nothing else. It fits this JSON Schema:\n{json.dumps(schema)}"
        )
    shared = [{**_text(prompt.shared), **_CACHED}] if prompt.shared.strip() else []
    own = {**_text(prompt.own), **(_CACHED if question.tools else {})}
    return {
        "model": choice.model,
        "system": [{**_text(system), **_CACHED}],
        "messages": [{"role": "user", "content": [*shared, own]}],
        **({"output_config": output_config} if output_config else {}),
        **({"tools": list(question.tools.definitions)} if question.tools else {}),
    }


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}

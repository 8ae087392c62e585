"""The agent loop: ask, run the tools that the model calls, and check its answer."""

import asyncio
import re

import anthropic

from bot.data import Data, Json, clip, digest, from_json
from bot.engine.runtime import AgentRequest
from bot.errors import Failure, FailureKind, Unanswered
from bot.llm.api_errors import Rejected
from bot.llm.client import Client, token_bound
from bot.llm.features import Feature, blamed, schema_rule, without
from bot.llm.prices import claude_name
from bot.llm.question import ModelChoice, Question
from bot.llm.reply import Reply, ToolCall
from bot.spec.schemas import is_closed, mismatches

OUTPUT_TOKENS = 16_000
TOOL_RESULT_CHARS = 20_000
ALL_TOOL_RESULTS_CHARS = 200_000

_CACHED = {"cache_control": {"type": "ephemeral"}}
_CONCLUDE = "There is no room for more tool calls. Give your final answer now, from what you have seen."
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"^```(?:json)?[ \t\r]*\n(.*?)\n```[ \t\r]*$", re.DOTALL | re.MULTILINE | re.IGNORECASE)


class Conversation:
    """One agent's conversation. Messages are only appended, so thinking blocks and the prompt cache stay valid."""

    def __init__(self, client: Client, choice: ModelChoice, request: AgentRequest, question: Question[Json]) -> None:
        self._client, self._agent_request, self._question = client, request, question
        self._model, self._schema = choice.model, question.schema or request.schema
        self._request = _first_request(choice, self._schema, question)
        self._shared_prefix = digest({**self._request, "messages": question.prompt.shared})
        # Behind any other name may be a model that never sees `output_config`.
        self._lacks = client.lacks[choice.model] | (set() if claude_name(choice.model) else {Feature.ENFORCED_FORMAT})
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
        text = await self._final_text()
        try:
            return self._parse(text)
        except ValueError as error:
            # A gateway may have dropped the schema, so this conversation and later ones are told it in words.
            if not text.lstrip().startswith(("{", "[")):
                self._client.lacks[self._model] |= {Feature.ENFORCED_FORMAT}
            problem, rule = clip(str(error), 1500), schema_rule(self._schema)
            self._say([_text(f"That reply cannot be used: {problem}\nSend the whole answer again. {rule}")])
        try:
            return self._parse(await self._final_text())
        except ValueError as error:
            problem = clip(" ".join(str(error).split()), 200)
            raise Failure(f"the model's reply could not be parsed ({problem})", retry=True) from error

    def _parse(self, text: str) -> Json:
        value = from_json(_json_in(text))
        if self._question.parse:
            return self._question.parse(value)
        if wrong := mismatches(value, self._agent_request.schema):
            raise ValueError("; ".join(wrong))
        return value

    async def _final_text(self) -> str:
        while True:
            reply = await self._turn()
            calls = reply.calls
            if reply.stop_reason in ("end_turn", "stop_sequence") and not calls:
                return reply.text
            persists = bool(calls) and self._is_concluding
            if "tool_choice" in self._request or (self._turns_left < 0 and not persists):
                raise Failure("the model gave no answer within its turns", retry=True)
            if persists:  # Not sooner, since this takes the whole transcript out of the cache.
                self._request["tool_choice"] = {"type": "none"}
            self._say(await asyncio.to_thread(self._results_of, calls) if calls else [_text("Go on.")])

    async def _turn(self) -> Reply:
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
            reply = await self._call({**self._request, "max_tokens": room})
            if reply.stop_reason != "max_tokens":
                break
            if reply.limited_by_budget:
                raise Failure("the budget ran out before the reply ended", kind=FailureKind.OUT_OF_MONEY)
        _check_stop(reply)
        written = reply.usage.output_tokens if reply.has_output_count else room
        self._tokens = (reply.input_tokens or self._tokens) + written
        if reply.blocks:
            self._request["messages"].append({"role": "assistant", "content": reply.blocks})
        return reply

    async def _call(self, request: dict[str, Json]) -> Reply:
        """Makes one call. If the endpoint rejects a feature of the request, the call is made again without it."""
        while True:
            try:
                sent = without(self._lacks, request)
                return await self._client.call(sent, self._agent_request.task_budget, self._tokens, self._shared_prefix)
            except Rejected as rejected:
                if not (feature := blamed(rejected.words, request, self._lacks)):
                    raise
                self._lacks |= {feature}
                self._client.lacks[self._model] |= {feature}

    def _say(self, blocks: list[Json]) -> None:
        messages = self._request["messages"]
        if messages[-1]["role"] == "user":
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": "user", "content": blocks})
        self._tokens += token_bound(blocks)

    def _results_of(self, calls: list[ToolCall]) -> list[Json]:
        return [{"type": "tool_result", "tool_use_id": call.id, **self._result_of(call)} for call in calls]

    def _result_of(self, call: ToolCall) -> dict[str, Json]:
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


def _json_in(text: str) -> str:
    """Returns a reply without the thinking before it or the fence around it, which models add if nothing stops them."""
    text = _THINKING.sub("", text).strip()
    fenced = [] if text.startswith(("{", "[")) else list(_FENCED.finditer(text))
    # A fence amid prose, or one of several, may be a quote and not the answer.
    is_the_answer = len(fenced) == 1 and (fenced[0].start() == 0 or fenced[0].end() == len(text))
    return fenced[0][1] if is_the_answer else text


def _check_stop(reply: Reply) -> None:
    match reply.stop_reason:
        case "end_turn" | "stop_sequence" | "tool_use" | "pause_turn":
            return
        case "max_tokens":
            raise Unanswered("the model's reply was cut off at its length limit", retry=True)
        case "refusal":
            category = f" ({reply.refusal_category})" if reply.refusal_category else ""
            raise Unanswered(f"the model refused to answer{category}", kind=FailureKind.REFUSED)
        case "model_context_window_exceeded":
            raise Unanswered("too large for the model's context", splits=4)
        case "schema_enforcement_failed":
            raise Failure("the model's reply did not fit its schema", retry=True)
    raise Failure(f"the model stopped for an unknown reason ({reply.stop_reason})", retry=True)


def _first_request(choice: ModelChoice, schema: dict[str, Json], question: Question[Json]) -> dict[str, Json]:
    prompt, output_config = question.prompt, dict[str, Json]({"effort": choice.effort} if choice.effort else {})
    system = prompt.system
    if is_closed(schema):
        output_config["format"] = {"type": "json_schema", "schema": anthropic.transform_schema(schema)}
    else:
        system += f"\n\n{schema_rule(schema)}"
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

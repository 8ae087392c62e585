"""One call, against whatever an endpoint may send."""

import asyncio
import json
from contextlib import suppress

import anthropic
import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.engine.budget import Budget
from bot.engine.events import Usage
from bot.engine.price import Price
from bot.errors import Failure, UsageError
from bot.llm.client import Client
from bot.llm.lookup import look_up
from bot.llm.prices import PriceList
from bot.llm.providers import Provider

REQUEST = {"model": "m", "max_tokens": 4_000, "messages": [{"role": "user", "content": []}]}
PRICES = {"m": Price(input=1, output=1, cache_write=1)}
MOST = (4_000 + 100) / 1e6
PAGE = {"html": "<!doctype html><p>Sign in</p>"}
EVENTS = [
    {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hello"}},
    {"type": "content_block_stop", "index": 0},
    {"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "id": "a", "name": "list"}},
    {"type": "content_block_delta", "index": 1, "delta": {"type": "input_json_delta", "partial_json": "{}"}},
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}},
]


def endpoint(answer):
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    sdk = anthropic.AsyncAnthropic(api_key="dummy", base_url="http://127.0.0.1:9", max_retries=0, http_client=http)
    return Provider(sdk)


def call(status=200, *, charges=None, **response):
    client = Client(endpoint(lambda request: httpx2.Response(status, **response)), PRICES)

    def record(kind, usage=None, **data):
        if usage and charges is not None:
            charges.append(usage["usd"] + data["unreportedUsd"])

    async def send():
        with Budget(1, 0).task_budget(record, verifying=False) as task_budget:
            return await client.call(REQUEST, task_budget, 100, "prefix")

    return asyncio.run(send())


def stream(events, line="event: any\ndata: {}\n\n"):
    text = "".join(line.format(json.dumps(event)) for event in events)
    return {"text": text, "headers": {"content-type": "text/event-stream"}}


@pytest.mark.parametrize(("dropped", "usd"), [((), 15e-6), ((1, 3), 15e-6), ((0,), 105e-6)])
def test_events_that_carry_no_content_may_be_missing(dropped, usd):
    events = [event for index, event in enumerate(EVENTS) if index not in dropped]

    reply = call(charges=(charges := []), **stream([{"type": "keep_alive"}, *events]))

    assert (reply.text, [each.name for each in reply.calls], charges) == ("Hello", ["list"], [pytest.approx(usd)])


@pytest.mark.parametrize("usage", [None, {}, {"output_tokens": 0}, {"output_tokens": -5}, {"output_tokens": "x"}])
def test_a_reply_of_unknown_length_is_charged_for_all_its_room(usage):
    call(charges=(charges := []), **stream([*EVENTS[:-1], EVENTS[-1] | {"usage": usage}]))

    assert charges[0] >= 4_000 / 1e6


def test_a_stream_that_is_labelled_as_json_is_read():
    assert call(**stream(EVENTS) | {"headers": {"content-type": "application/json"}}).text == "Hello"


def test_a_whole_message_in_place_of_a_stream_is_read():
    message = {"content": [{"type": "text", "text": "Hello"}], "stop_reason": "stop", "usage": None}

    reply = call(charges=(charges := []), json=message)

    assert (reply.text, reply.stop_reason, charges) == ("Hello", "end_turn", [pytest.approx(MOST)])


@pytest.mark.parametrize(
    ("response", "usd"),
    [(PAGE, 0), ({"json": {"choices": []}}, MOST), (stream([{"choices": []}], "data: {}\n\n"), MOST)],
)
def test_another_protocol_is_named_and_only_a_page_is_free(response, usd):
    with pytest.raises(Failure, match="ANTHROPIC_BASE_URL"):
        call(charges=(charges := []), **response)

    assert charges == [pytest.approx(usd)]


@pytest.mark.parametrize("status", [400, 403, 404, 405])
def test_an_error_page_is_named_and_not_printed(status):
    with pytest.raises((Failure, UsageError), match="a web page") as raised:
        call(status, **PAGE)

    assert "Sign in" not in str(raised.value)


def _with(value, path, new):
    if not (path and isinstance(value, dict) and value):
        return new
    key = sorted(value)[path[0] % len(value)]
    return value | {key: _with(value[key], path[1:], new)}


@given(
    st.integers(0, len(EVENTS) - 1),
    st.lists(st.integers(0, 5), max_size=3),
    st.sampled_from([None, -1, 0, 1.5, "", "x", [], [None], {}, {"type": None}]),
)
def test_a_damaged_stream_gives_a_reply_or_a_failure_and_is_never_free(index, path, new):
    events, charges = [*EVENTS[:index], _with(EVENTS[index], path, new), *EVENTS[index + 1 :]], []

    with suppress(Failure):
        reply = call(charges=charges, **stream(events))
        assert isinstance(reply.text, str)
        assert all(isinstance(each.name, str) for each in reply.calls)

    assert 15e-6 - 1e-9 <= charges[0] <= MOST + 2e-6


@pytest.mark.parametrize(
    ("name", "usd"),
    [
        ("anthropic/claude-opus-5-5", 4),
        ("openrouter/anthropic/claude-opus-5.5", 4),
        ("vertex_ai/claude-opus-5-5@20260101", 4),
        ("global.anthropic.claude-opus-5-5", 4),
        ("bedrock/us.anthropic.claude-opus-5-5-v1:0", 4.4),
        ("arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-opus-5-5", 4.4),
    ],
)
def test_anthropics_name_within_another_has_its_list_price(name, usd):
    assert PriceList().priced(name, Usage(input_tokens=1_000)).usd == pytest.approx(usd / 1_000)


def test_the_worst_case_takes_the_dearest_kind_of_input():
    assert PriceList({"m": Price(input=3, output=0, cache_write=0)}).worst_case("m", 10**6, 0) == 3


class TestLookingModelsUp:
    def ask(self, listed, messages):
        def answer(request):
            status, body = {"/v1/models": listed, "/v1/messages": messages}.get(request.url.path, (404, PAGE))
            return httpx2.Response(status, **body)

        return asyncio.run(look_up(endpoint(answer), ["house-model", "anthropic/claude-x", "mouse-model"]))

    def test_a_list_is_enough(self):
        found = self.ask((200, {"json": {"data": [{"id": "house-model"}, {"id": "anthropic/*"}]}}), (400, {}))

        assert [name for name, problem in found.items() if problem] == ["mouse-model"]
        assert "Did you mean 'house-model'?" in found["mouse-model"]

    @pytest.mark.parametrize("listed", [(404, {}), (200, PAGE), (401, {}), (500, {}), (200, {"json": None})])
    def test_without_a_list_no_model_is_blamed(self, listed):
        assert self.ask(listed, (400, {"json": {"error": {"message": "model: Field required"}}})) is None

    @pytest.mark.parametrize(
        ("messages", "cause"),
        [
            ((200, PAGE), "not the model's API"),
            ((502, PAGE), "a web page"),
            ((404, {"json": {"detail": "Not Found"}}), "status 404 for /v1/messages"),
            ((401, {}), "refused the key"),
            ((400, {"json": {"error": {"message": "No connected db."}}}), "refused the key"),
        ],
    )
    def test_the_cause_is_named(self, messages, cause):
        with pytest.raises(UsageError, match=cause):
            self.ask((404, {}), messages)

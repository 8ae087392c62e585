"""Replies that one request is enough to show, through respx."""

import asyncio

import anthropic
import httpx
import httpx2
import pytest
import respx

from bot.engine.budget import Budget
from bot.errors import Failure, Unanswered, UsageError
from bot.llm.client import Client
from bot.llm.providers import Provider

URL = "http://127.0.0.1:9"
REQUEST = {"model": "claude-sonnet-5-6", "max_tokens": 4000, "messages": [{"role": "user", "content": []}]}


def call(response):
    router = respx.Router(base_url=URL)
    router.post("/v1/messages").mock(return_value=response)

    def through_respx(request):
        reply = router.handler(httpx.Request(request.method, str(request.url), content=request.content))
        return httpx2.Response(reply.status_code, headers=reply.headers.raw, content=reply.read())

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(through_respx))
    client = Client(Provider(anthropic.AsyncAnthropic(api_key="dummy", base_url=URL, max_retries=0, http_client=http)))

    async def send():
        with Budget(1, 0).task_budget(lambda kind, **data: None, verifying=False) as task_budget:
            await client.call(REQUEST, task_budget, 100, "prefix")

    asyncio.run(send())


@pytest.mark.parametrize(
    ("status", "raised", "message"),
    [
        (401, UsageError, "ANTHROPIC_API_KEY"),
        (402, UsageError, "credit"),
        (403, UsageError, "permissions"),
        (404, UsageError, "no model 'claude-sonnet-5-6'"),
        (413, Unanswered, "too large"),
        (400, Failure, "needs data retention"),
    ],
)
def test_each_refusal_says_what_can_be_done(status, raised, message):
    with pytest.raises(raised, match=message):
        call(httpx.Response(status, json={"error": {"message": "needs data retention"}}))


def test_a_web_page_in_place_of_the_api_is_a_failure():
    with pytest.raises(Failure, match="ANTHROPIC_BASE_URL"):
        call(httpx.Response(200, html="<html>Sign in</html>"))

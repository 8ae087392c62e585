"""Access to the model. The SDK is slow to import, so that happens on a thread of its own."""

import asyncio
import gc
import threading
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from bot.config.environment import Settings
from bot.data import Json
from bot.engine.runtime import AgentRequest
from bot.errors import UsageError
from bot.llm.lazy import load_sdk_lazily
from bot.llm.question import ModelChoice, Question

if TYPE_CHECKING:
    from bot.llm.client import Client


class Answerer(Protocol):
    async def ask(self, choice: ModelChoice, request: AgentRequest, question: Question, /) -> Json: ...


@cache
def preload_sdk() -> None:
    threading.Thread(target=_load_sdk, daemon=True).start()


def _import_sdk() -> None:
    load_sdk_lazily()
    import_module("bot.llm.conversation")
    _ = import_module("anthropic").AsyncAnthropic, import_module("anthropic.resources").AsyncMessages


def _load_sdk() -> None:
    _import_sdk()
    # What was imported stays for good. With that set aside, garbage can be collected often at little cost.
    gc.freeze()
    gc.set_threshold(10_000)


class Claude:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    async def ask(self, choice: ModelChoice, request: AgentRequest, question: Question) -> Json:
        async with self._connecting:
            self._client = self._client or await asyncio.to_thread(self._connect)
        from bot.llm.conversation import Conversation

        return await Conversation(self._client, choice, request, question).answer()

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _connect(self) -> "Client":
        settings = self._settings
        if not settings.has_model:
            raise UsageError("This workflow has agents, which need a key. Set ANTHROPIC_API_KEY.")
        _import_sdk()  # Waits for the preload, if that is still under way.
        from bot.llm.client import Client
        from bot.llm.providers import connect

        return Client(connect(settings.provider, settings.key, settings.base_url))

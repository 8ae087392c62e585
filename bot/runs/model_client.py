"""Asks the model. The SDK is slow to import, so it is imported late, or on a thread beside other work."""

import asyncio
import threading
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from bot.config.environment import Settings
from bot.data import Json
from bot.engine.runtime import AgentRequest
from bot.errors import UsageError
from bot.llm.question import ModelChoice, Question

if TYPE_CHECKING:
    from bot.llm.client import Client
    from bot.llm.providers import Provider


class Answerer(Protocol):
    async def ask(self, choice: ModelChoice, request: AgentRequest, question: Question[Json], /) -> Json: ...


@cache
def preload_sdk() -> None:
    """Starts to import the SDK in the background. A command that ends first does not wait for it."""
    threading.Thread(target=_import_sdk, daemon=True).start()


def _import_sdk() -> None:
    import_module("anthropic")
    import_module("bot.llm.conversation")


class Claude:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    async def ask(self, choice: ModelChoice, request: AgentRequest, question: Question[Json]) -> Json:
        async with self._connecting:
            self._client = self._client or await asyncio.to_thread(self._connect)
        from bot.llm.conversation import Conversation

        return await Conversation(self._client, choice, request, question).answer()

    def found_lacking(self, model: str) -> list[str]:
        """Names the features that calls have found a model to lack at this endpoint."""
        client = self._client
        return sorted(each.value for each in client.lacks[model] - client.provider.lacks) if client else []

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _connect(self) -> "Client":
        settings = self._settings
        if not settings.has_model:
            raise UsageError("This workflow has agents, which need a key. Set ANTHROPIC_API_KEY.")
        _import_sdk()  # Waits for the preload, if that is still under way.
        from bot.llm.client import Client

        return Client(provider_of(settings), settings.prices)


def provider_of(settings: Settings) -> "Provider":
    from bot.llm.providers import Access, connect

    return connect(settings.provider, Access(settings.key, settings.key_name, settings.base_url))

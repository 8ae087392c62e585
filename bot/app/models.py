"""Access to the model. The SDK takes over a second to import, so that happens on a thread of its own."""

import asyncio
import gc
import threading
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from bot.app.settings import Settings
from bot.data import Json
from bot.engine.host import Assignment
from bot.errors import UsageError
from bot.llm.question import ModelChoice, Question

if TYPE_CHECKING:
    from bot.llm.client import Client

_WITH_THE_SDK = "bot.llm.conversation"


class Answerer(Protocol):
    async def ask(self, choice: ModelChoice, assignment: Assignment, question: Question, /) -> Json: ...


@cache
def preload_sdk() -> None:
    threading.Thread(target=_load_sdk, daemon=True).start()


def _load_sdk() -> None:
    import_module(_WITH_THE_SDK)
    # What was imported stays for good. With that set aside, garbage can be collected often at little cost.
    gc.freeze()
    gc.set_threshold(10_000)


class Claude:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    async def ask(self, choice: ModelChoice, assignment: Assignment, question: Question) -> Json:
        async with self._connecting:
            self._client = self._client or await asyncio.to_thread(self._connect)
        from bot.llm.conversation import Conversation

        return await Conversation(self._client, choice, assignment, question).answer()

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _connect(self) -> "Client":
        settings = self._settings
        if not settings.has_model:
            raise UsageError("This workflow has agents, which need a key. Set ANTHROPIC_API_KEY.")
        import_module(_WITH_THE_SDK)  # Waits for the preload, if that is still under way.
        from bot.llm.client import Client
        from bot.llm.providers import connect

        return Client(connect(settings.provider, settings.key, settings.base_url))

"""A node's progress, for the nodes that wait on it."""

import asyncio
from collections.abc import AsyncIterator

from bot.engine.state import Task


class Feed:
    def __init__(self) -> None:
        self.begun = asyncio.Event()
        self.closed = asyncio.Event()
        self._children: list[Task] = []
        self._news = asyncio.Event()

    def push(self, child: Task) -> None:
        self._children.append(child)
        self._news.set()

    def close(self) -> None:
        for event in (self.begun, self.closed, self._news):
            event.set()

    async def __aiter__(self) -> AsyncIterator[Task]:
        """Every child that has ended, then each of the others as it ends."""
        seen = 0
        while seen < len(self._children) or not self.closed.is_set():
            if seen < len(self._children):
                seen += 1
                yield self._children[seen - 1]
            else:
                self._news.clear()
                await self._news.wait()

"""A node's progress, for the nodes that wait on it."""

import asyncio
from collections.abc import AsyncIterator

from bot.engine.state import Task


class Feed:
    __slots__ = ("_children", "_waiting", "has_begun", "is_closed")

    def __init__(self) -> None:
        self.has_begun = self.is_closed = False
        self._children: list[Task] = []
        self._waiting: list[asyncio.Future[None]] = []

    def begin(self) -> None:
        self.has_begun = True
        self._wake()

    def push(self, child: Task) -> None:
        self._children.append(child)
        self._wake()

    def close(self) -> None:
        self.has_begun = self.is_closed = True
        self._wake()

    async def until_begun(self) -> None:
        while not self.has_begun:
            await self._next_change()

    async def until_closed(self) -> None:
        while not self.is_closed:
            await self._next_change()

    async def __aiter__(self) -> AsyncIterator[Task]:
        """Yields every child that has ended, then each of the others as it ends."""
        seen = 0
        while seen < len(self._children) or not self.is_closed:
            if seen < len(self._children):
                seen += 1
                yield self._children[seen - 1]
            else:
                await self._next_change()

    def _next_change(self) -> asyncio.Future[None]:
        self._waiting.append(asyncio.get_running_loop().create_future())
        return self._waiting[-1]

    def _wake(self) -> None:
        waiting, self._waiting = self._waiting, []
        for future in waiting:
            if not future.done():
                future.set_result(None)

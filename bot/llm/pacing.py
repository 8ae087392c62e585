"""When a call may be sent: fewer at once under overload, and after the first has filled the prompt cache."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Throttle:
    """Halves the number of calls in flight when the service pushes back, and lets it grow again slowly."""

    def __init__(self) -> None:
        self._limit = float("inf")
        self._in_flight = 0
        self._cut_at = 0.0
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while self._in_flight + 1 > self._limit:
            self._freed.clear()
            await self._freed.wait()
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._freed.set()

    def pushed_back(self, call_began: float) -> None:
        """Halves the limit, unless the call began before the last cut and so says nothing about the new limit."""
        if call_began >= self._cut_at:
            self._limit, self._cut_at = max(1, min(self._limit, self._in_flight + 1) / 2), time.monotonic()

    def succeeded(self) -> None:
        self._limit += 1 / self._limit


class CacheWarmer:
    """Holds calls back until the first with the same prefix has cached it. Otherwise each would pay to write it."""

    def __init__(self) -> None:
        self._warm: dict[str, asyncio.Event] = {}

    @asynccontextmanager
    async def turn(self, prefix: str) -> AsyncIterator[Callable[[], None]]:
        """Lets the first call for a prefix go at once. The others wait until it calls what this yields, or ends."""
        if warm := self._warm.get(prefix):
            await warm.wait()
        else:
            warm = self._warm[prefix] = asyncio.Event()
        try:
            yield warm.set
        finally:
            warm.set()

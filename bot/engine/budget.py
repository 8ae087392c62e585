"""A dollar cap that holds with many calls in flight: each call reserves its worst case before it is sent."""

import asyncio
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from bot.engine.events import Kind, Usage
from bot.errors import Failure

OUT_OF_MONEY = "the budget ran out"
DAY_IS_SPENT = "the operator's daily spending cap was reached"
VERIFIERS_SHARE = 0.3
"""The part of the cap that other agents cannot touch, so that what they find can still be checked."""


class SharedCap(Protocol):
    """A cap over many runs, such as an operator's for the day."""

    async def take(self, usd: float) -> Callable[[float], None]:
        """Reserves, and gives the function to call with what was really spent. Raises Failure(DAY_IS_SPENT)."""


@dataclass(eq=False)
class Cap:
    """A subworkflow's own cap, within the run's."""

    usd: float
    spent: float


class Budget:
    def __init__(self, cap: float, held_back: float, spent: float = 0, spent_verifying: float = 0) -> None:
        self.cap = cap
        self.shared: SharedCap | None = None
        self._held_back = held_back
        self._spent = {False: spent - spent_verifying, True: spent_verifying}
        self._purses: list[Purse] = []
        self._requests: dict[Purse, _Request] = {}
        self._tickets = itertools.count()

    @contextmanager
    def purse(self, record: Callable[..., None], *, verifying: bool, caps: Iterable[Cap] = ()) -> Iterator["Purse"]:
        purse = Purse(self, record, verifying, next(self._tickets), list(caps))
        self._purses.append(purse)
        try:
            yield purse
        finally:
            self._purses.remove(purse)
            self._requests.pop(purse, None)
            self._grant()

    async def request(self, purse: "Purse", most: float, least: float) -> None:
        purse.held = 0
        request = self._requests[purse] = _Request(most, least, asyncio.get_running_loop().create_future())
        self._grant()
        await request.answer

    def charge(self, purse: "Purse", usd: float) -> None:
        self._spent[purse.verifying] += usd
        for cap in purse.caps:
            cap.spent += usd
        # The rest stays held between turns: a conversation under way should finish before another starts.
        purse.held = max(purse.held - usd, 0)
        self._grant()

    def _grant(self) -> None:
        """Serves verifiers first, then the oldest. A request is cut down or refused only when waiting cannot help."""
        for purse in sorted(self._requests, key=lambda purse: (not purse.verifying, purse.ticket)):
            request, room = self._requests[purse], min([self._room(purse.verifying), *map(self._left, purse.caps)])
            if room < request.most and any(other.held for other in self._purses):
                return
            del self._requests[purse]
            if request.answer.cancelled():
                continue
            if room < request.least:
                request.answer.set_exception(Failure(OUT_OF_MONEY))
            else:
                purse.held = min(room, request.most)
                request.answer.set_result(None)

    def _left(self, cap: Cap) -> float:
        return cap.usd - cap.spent - sum(purse.held for purse in self._purses if cap in purse.caps)

    def _room(self, verifying: bool) -> float:
        taken = dict(self._spent)
        for purse in self._purses:
            taken[purse.verifying] += purse.held
        return self.cap - taken[False] - (taken[True] if verifying else max(taken[True], self._held_back))


@dataclass
class _Request:
    most: float
    least: float
    answer: asyncio.Future[None]


@dataclass(eq=False)
class Purse:
    """One task's access to the budget, for one call at a time."""

    budget: Budget
    record: Callable[..., None]
    verifying: bool
    ticket: int
    caps: list[Cap]
    held: float = 0
    _settle_shared: Callable[[float], None] | None = None

    async def reserve(self, most: float, least: float) -> float:
        """Waits for `most` dollars, or settles for no less than `least` if no more will come free."""
        await self.budget.request(self, most, least)
        if self.budget.shared:
            self._settle_shared = await self.budget.shared.take(self.held)
        self.record(Kind.CALL_RESERVED, usd=self.held)
        return self.held

    def settle(self, usage: Usage, unreported_usd: float = 0) -> None:
        """Ends a call. What a broken one may have cost beyond its reported usage still counts against the cap."""
        self.record(Kind.CALL_SETTLED, usage=usage.to_json(), unreportedUsd=unreported_usd, reservedUsd=self.held)
        if self._settle_shared:
            self._settle_shared(usage.usd + unreported_usd)
        self.budget.charge(self, usage.usd + unreported_usd)

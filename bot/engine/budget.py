"""A dollar cap that holds with many calls in flight: each call reserves its worst case before it is sent."""

import asyncio
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from bot.engine.events import Kind, Usage
from bot.errors import Failure, FailureKind

VERIFIERS_SHARE = 0.3
"""The part of the cap that other agents cannot touch, so that what they find can still be checked."""


class SharedCap(Protocol):
    """A cap over many runs, such as an operator's for the day."""

    async def take(self, usd: float) -> Callable[[float], None]:
        """Reserves `usd`, or raises a `DAILY_CAP` failure. Returns a function to call with the real cost."""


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
        self._open: list[TaskBudget] = []
        self._requests: dict[TaskBudget, _Request] = {}
        self._tickets = itertools.count()

    @contextmanager
    def task_budget(
        self, record: Callable[..., None], *, verifying: bool, caps: Iterable[Cap] = ()
    ) -> Iterator["TaskBudget"]:
        task_budget = TaskBudget(self, record, verifying, next(self._tickets), list(caps))
        self._open.append(task_budget)
        try:
            yield task_budget
        finally:
            self._open.remove(task_budget)
            self._requests.pop(task_budget, None)
            self._grant()

    async def request(self, task_budget: "TaskBudget", most: float, least: float) -> None:
        task_budget.held = 0
        request = self._requests[task_budget] = _Request(most, least, asyncio.get_running_loop().create_future())
        self._grant()
        await request.answer

    def charge(self, task_budget: "TaskBudget", usd: float) -> None:
        self._spent[task_budget.verifying] += usd
        for cap in task_budget.caps:
            cap.spent += usd
        # The rest stays held between turns: a conversation under way should finish before another starts.
        task_budget.held = max(task_budget.held - usd, 0)
        self._grant()

    def _grant(self) -> None:
        """Serves verifiers first, then the oldest. A request is cut down or refused only when waiting cannot help."""
        for task_budget in sorted(
            self._requests, key=lambda task_budget: (not task_budget.verifying, task_budget.ticket)
        ):
            request, room = (
                self._requests[task_budget],
                min([self._room(task_budget.verifying), *map(self._left, task_budget.caps)]),
            )
            if room < request.most and any(other.held for other in self._open):
                return
            del self._requests[task_budget]
            if request.answer.cancelled():
                continue
            if room < request.least:
                request.answer.set_exception(Failure("the budget ran out", kind=FailureKind.OUT_OF_MONEY))
            else:
                task_budget.held = min(room, request.most)
                request.answer.set_result(None)

    def _left(self, cap: Cap) -> float:
        return cap.usd - cap.spent - sum(task_budget.held for task_budget in self._open if cap in task_budget.caps)

    def _room(self, verifying: bool) -> float:
        taken = dict(self._spent)
        for task_budget in self._open:
            taken[task_budget.verifying] += task_budget.held
        return self.cap - taken[False] - (taken[True] if verifying else max(taken[True], self._held_back))


@dataclass
class _Request:
    most: float
    least: float
    answer: asyncio.Future[None]


@dataclass(eq=False)
class TaskBudget:
    """One task's access to the budget, for one call at a time."""

    budget: Budget
    record: Callable[..., None]
    verifying: bool
    ticket: int
    caps: list[Cap]
    held: float = 0
    _settle_shared: Callable[[float], None] | None = None

    async def reserve(self, most: float, least: float) -> float:
        """Waits for `most` dollars. If that much will never be free, it takes what there is, down to `least`."""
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

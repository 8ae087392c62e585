"""Spending on a pull request is written down before it happens, so that a job that is killed cannot lose count."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.engine.budget import SharedCap

AHEAD = 0.3
"""The share of a run's cap that is charged ahead. More would make a kill dearer, and less would take more saves."""


@dataclass
class SpendReservation:
    cap: float
    charge: Callable[[float], None]
    save: Callable[[], Awaitable[None]]
    outer: SharedCap | None
    _at_stake: float = 0
    """What the calls so far have cost, with the worst case of those in flight."""
    _charged: float = 0
    _saving: asyncio.Lock = field(default_factory=asyncio.Lock)

    def charge_ahead(self) -> None:
        self.close(min(self._at_stake + AHEAD * self.cap, self.cap))

    def close(self, usd: float) -> None:
        self.charge(usd - self._charged)
        self._charged = usd

    async def write_down(self) -> None:
        async with self._saving:
            await self._write()

    async def take(self, usd: float) -> Callable[[float], None]:
        settle_outer = await self.outer.take(usd) if self.outer else None
        self._at_stake += usd

        def settle(spent: float) -> None:
            self._at_stake += spent - usd
            if settle_outer:
                settle_outer(spent)

        try:
            async with self._saving:
                if self._at_stake > self._charged + 1e-9:
                    await self._write()
        except BaseException:
            settle(0)
            raise
        return settle

    async def _write(self) -> None:
        self.charge_ahead()
        await self.save()

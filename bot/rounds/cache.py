"""Keeps agents' results in the state, so that a later job need not pay for them again."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bot.data import Json
from bot.review.reuse.cache import ResultCache


@dataclass
class StateCache:
    """A result cache in `ReviewState.memory` or `RequestedRun.memory`."""

    entries: dict[str, Json]
    shorten: Callable[[str], str]
    """Makes a key short enough to store."""
    backing: ResultCache | None = None
    """A larger cache that also holds the results, where there is a database."""
    epoch: int = 0
    _used: set[str] = field(default_factory=set)

    def get(self, key: str) -> Json:
        self._used.add(name := self.shorten(key))
        if name not in self.entries and self.backing and (value := self.backing.get(f"{self.epoch} {key}")) is not None:
            self.entries[name] = value
        return self.entries.get(name)

    def put(self, key: str, value: Json) -> None:
        self._used.add(name := self.shorten(key))
        self.entries[name] = value
        if self.backing:
            self.backing.put(f"{self.epoch} {key}", value)

    def drop_unused(self) -> None:
        for name in self.entries.keys() - self._used:
            del self.entries[name]

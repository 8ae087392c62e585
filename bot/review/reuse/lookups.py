"""Records what an agent looked up with its tools, so that a later run can tell whether any of it has changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from bot.data import Json, as_text, digest
from bot.errors import Failure
from bot.llm.question import Tools

Lookup: TypeAlias = tuple[str, Json, str | None]
"""A tool's name, its arguments, and a digest of its result. That is None if the call failed."""
_NUMBERS = re.compile(r"^([ +-])\d+\||, lines? \d+(?:-\d+|:)$|(?<=goes on to line )\d+", re.MULTILINE)


def without_line_numbers(text: str) -> str:
    return _NUMBERS.sub(r"\1", text)


@dataclass
class RecordingTools:
    tools: Tools
    lookups: list[Lookup] = field(default_factory=list)

    @property
    def definitions(self) -> Sequence[dict[str, Json]]:
        return self.tools.definitions

    def call(self, name: str, arguments: Json) -> str:
        try:
            result = self.tools.call(name, arguments)
        except Failure:
            self.lookups.append((name, arguments, None))
            raise
        self.lookups.append((name, arguments, _digest_of(result)))
        return result


@dataclass
class Replay:
    """Makes recorded lookups again, each at most once."""

    tools: Tools | None
    _results: dict[str, str | None] = field(default_factory=dict)

    def gives_the_same(self, lookups: Sequence[Lookup]) -> bool:
        return all(self.tools and self._result(self.tools, name, given) == then for name, given, then in lookups)

    def _result(self, tools: Tools, name: str, arguments: Json) -> str | None:
        if (key := as_text([name, arguments])) not in self._results:
            try:
                self._results[key] = _digest_of(tools.call(name, arguments))
            except Failure:
                self._results[key] = None
        return self._results[key]


def _digest_of(result: str) -> str:
    return digest(without_line_numbers(result))[:16]

"""What is asked of a model, described without the SDK."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from bot.data import Json, Written
from bot.engine.runtime import Prompt


class ModelChoice(Written):
    model: str
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


class Tools(Protocol):
    @property
    def definitions(self) -> Sequence[dict[str, Json]]: ...

    def call(self, name: str, arguments: Json) -> str:
        """Raises Failure with a message that tells the model what to do differently."""


class Critic(Protocol):
    """Judges an answer that fits its schema, and may ask for one correction."""

    def objection(self, answer: Json) -> str | None: ...

    def amend(self, answer: Json, correction: Json) -> Json: ...


@dataclass(frozen=True)
class Question:
    prompt: Prompt
    tools: Tools | None = None
    critic: Critic | None = None
    parse: Callable[[Json], Json] | None = None
    """Checks a reply in place of its JSON Schema. Raises ValueError."""
    schema: dict[str, Json] | None = None
    """Goes out in place of the node's."""


Ask = Callable[[Question], Awaitable[Json]]
"""Puts a question to the model that an assignment calls for, at that assignment's expense."""

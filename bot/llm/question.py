"""What is asked of a model, described without the SDK."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

from bot.data import Json, Written
from bot.engine.runtime import Prompt

A = TypeVar("A")
"""The type of an answer."""
MINOR_VERIFIER, SECOND_OPINION = "minor-verifier", "second-opinion"
"""The roles of the built-in verifiers beside `verifier`."""


class ModelChoice(Written):
    model: str
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


class Tools(Protocol):
    @property
    def definitions(self) -> Sequence[dict[str, Json]]: ...

    def call(self, name: str, arguments: Json) -> str:
        """Runs a tool. Raises Failure with a message that tells the model what to do differently."""


class Critic(Protocol[A]):
    """Judges an answer that fits its schema, and may ask for one correction."""

    def objection(self, answer: A) -> str | None: ...

    def amend(self, answer: A, correction: A) -> A: ...


@dataclass(frozen=True)
class Question(Generic[A]):
    prompt: Prompt
    tools: Tools | None = None
    critic: Critic[A] | None = None
    parse: Callable[[Json], A] | None = None
    """Turns a reply into the answer, or raises ValueError. Without it, the answer is JSON that fits the schema."""
    schema: dict[str, Json] | None = None
    """The schema to send in place of the node's."""
    long_from_turn: int = 2
    """The first turn after the opening that is likely to be followed by another. Only from then on are turns cached."""


class Ask(Protocol):
    async def __call__(self, question: Question[A], /) -> A:
        """Asks the model that the request's node calls for, and charges the request's budget."""

"""What the engine or the runtime observed about a task. Unlike a task's output, no model can write it."""

from typing import Self

from pydantic import ConfigDict, Field

from bot.data import Data, Json


class ProducedFile(Data):
    path: str
    check: str
    bytes: int
    sha256: str


class CheckResult(Data):
    command: str
    passed: bool
    draft: str = Field(alias="on")
    """The edits that it ran on."""


class Patch(Data):
    """A run's edits, as a gate shows them."""

    diff: str = ""
    files: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    draft: str
    checks: dict[str, bool] = Field(default_factory=dict)
    """By command: whether it passed on exactly these edits."""


class Notes(Data):
    """The notes that the engine reads or writes. A runtime adds its own in a subclass, and reads them with `of`."""

    model_config = ConfigDict(extra="allow")

    before: dict[str, list[int] | None] | None = None
    """For each path in `produces`, the file's stamp when the task started."""
    produced: list[ProducedFile] | None = None
    commit: str | None = None
    """The runtime's name for the files as this writer left them."""
    files: list[str] | None = None
    """The files that this writer changed."""
    draft: str | None = None
    """The run's edits from this task on, if it changed them."""
    ran: CheckResult | None = None
    patch: Patch | None = None
    question: str | None = None
    """A gate's reason without what it quotes from commands."""
    by: str | None = None
    """The model that answered."""
    reproduced: dict[str, Json] | None = None
    """The runtime's proof of a finding. The engine only copies it into the verdict."""
    plan_error: str | None = Field(None, alias="defError")
    """Why a subworkflow's plan was refused."""

    @classmethod
    def of(cls, notes: "Notes") -> Self:
        return cls.model_validate(notes.to_json())

    def updated(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def to_json(self) -> dict[str, Json]:
        return {key: value for key, value in super().to_json().items() if value is not None}


NO_NOTES = Notes()

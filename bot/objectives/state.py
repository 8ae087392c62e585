"""The stored state of an objective: its goal, the runs so far, and the criteria that are still open."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from bot.data import Data, Json, Record, clip
from bot.engine.events import Outcome
from bot.rounds.state import FORMAT, ReviewState
from bot.rounds.stored.actions import UserAction

Action = Literal["work", "check", "review", "fix", "other"]


class Step(Record):
    """A summary of one run. The details are in that run's journal."""

    number: int
    action: Action
    subject: str = ""
    """For a check, its command."""
    workflow: str
    run_id: str
    outcome: Outcome | None = None
    summary: str = ""
    verdicts: dict[str, int] = Field(default_factory=dict)
    usd: float = 0
    events: int = 0
    """The number of its journal's events that this summary covers."""
    files: str = ""
    """The git tree that its last command ran on."""
    decision: str = ""
    next_step: str = ""
    args: dict[str, Json] = Field(default_factory=dict)
    """The inputs that the user gave it."""

    @property
    def is_open(self) -> bool:
        return self.outcome in (None, Outcome.WAITING)


class Signal(UserAction):
    """One use of `dagflow loop signal`."""

    kind: str
    round: int
    """The number of the first round that it can affect."""


class RunOptions(Data):
    """How `dagflow loop run` was last called. A signal that lets the work go on keeps to it."""

    auto: bool = False
    unsandboxed: bool = False


class Objective(Record):
    format: int = FORMAT
    id: str
    goal: str
    directory: str
    base: str
    """Reviews cover all that has changed since this commit."""
    workflow: str
    """The workflow that carries out the goal."""
    checks: list[str]
    max_usd: float
    scope: str = ""
    signals: list[Signal] = Field(default_factory=list)
    steps: list[Step] = Field(default_factory=list)
    options: RunOptions = RunOptions()
    loop: ReviewState = Field(default_factory=ReviewState)

    @property
    def pending(self) -> Step | None:
        return self.steps[-1] if self.steps and self.steps[-1].is_open else None

    @property
    def instructions(self) -> str:
        return "\n".join(each.note for each in self.signals if each.kind == "instruction")

    @property
    def description(self) -> str:
        """Returns what its reviewers are told that the change is for."""
        parts = {"Objective": self.goal, "Scope": self.scope, "Instructions": self.instructions}
        return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)

    @property
    def inputs(self) -> dict[str, Json]:
        """Returns the inputs for the next run. They summarize earlier runs, and hold no transcript or diff."""
        earlier = [
            f"Round {step.number}, {step.workflow}: {step.outcome}. {clip(' '.join(step.summary.split()), 200)}"
            for step in self.steps[-5:]
        ]
        focus = "\n".join(filter(None, [self.instructions, self.scope and f"Scope: {self.scope}"]))
        given = {
            "goal": self.goal,
            "question": self.goal,
            "instruction": self.instructions,
            "scope": self.scope,
            "focus": focus,
        }
        return {name: text for name, text in {**given, "context": "\n".join(earlier)}.items() if text}


@dataclass(frozen=True)
class Criterion:
    text: str
    evidence: Step | None
    """The run that shows it to be met."""
    action: Action
    subject: str = ""
    inputs: dict[str, Json] = field(default_factory=dict)


def criteria(objective: Objective) -> Iterator[Criterion]:
    """Yields the criteria in the order of work. A check or a review counts only for the files as they are now."""
    state, steps = objective.loop, objective.steps[::-1]
    since = max((each.round for each in objective.signals if each.kind in ("instruction", "scope")), default=0)
    done = (
        s
        for s in steps
        if s.action == "work"
        and s.number >= since
        and (s.outcome is Outcome.PASSED or (s.verdicts and s.outcome is Outcome.BLOCKED))
    )
    yield Criterion(f"'{objective.workflow}' has carried out the goal", next(done, None), "work")
    for command in objective.checks:
        passed = (
            s
            for s in steps
            if (s.action, s.subject, s.outcome, s.files) == ("check", command, Outcome.PASSED, state.head)
        )
        yield Criterion(f"`{command}` passes", next(passed, None), "check", command, {"check": command})
    result = state.current.result if state.current and not state.current.is_unfinished else None
    review = next((step for step in steps if result and result.complete and step.run_id == result.run_id), None)
    yield Criterion("the change has been reviewed as it stands", review, "review")
    open_now = [*state.blockers, *state.unsettled]
    listed = f" (open: {', '.join(open_now)})" if open_now else ""
    yield Criterion(f"no verified finding blocks it{listed}", None if open_now else review, "fix")


def next_criterion(objective: Objective) -> Criterion | None:
    return next((each for each in criteria(objective) if not each.evidence), None)

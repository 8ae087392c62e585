"""A workflow together with all that it runs on, and the host that this makes for the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from bot.app.agents import Agents
from bot.app.config import Config, check_edits
from bot.app.models import Answerer
from bot.app.programs import Programs, refuse
from bot.app.settings import Settings
from bot.data import Data, Json
from bot.engine.events import Outcome
from bot.engine.host import Host, plain_conclusion
from bot.engine.state import RunState
from bot.repo.change import Change
from bot.repo.credentials import Masker
from bot.repo.refs import Span
from bot.repo.tools import RepoTools
from bot.review import steps
from bot.review.findings import REPLIES, Earlier, schema_of
from bot.review.memory import Memory
from bot.review.report import Report, build_report, stored_report
from bot.review.sarif import Imported
from bot.review.subject import Extras, Subject
from bot.review.survey import Survey
from bot.spec.model import TransformNode, Workflow


class Setup(Data):
    """What a run keeps in its journal, so that it resumes on the same commits and settings from any folder."""

    directory: Path
    span: Span | None
    config: Config
    full: bool = False
    had_model: bool = False
    pull_request: bool = False
    imported: list[Imported] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)


def is_review(workflow: Workflow) -> bool:
    return any(isinstance(node, TransformNode) and node.transform in steps.NAMES for node in workflow.nodes)


@dataclass
class Job:
    settings: Settings
    workflow: Workflow
    inputs: dict[str, Json]
    setup: Setup
    change: Change | None
    """None outside a repository."""
    earlier: Sequence[Earlier] = ()

    def __post_init__(self) -> None:
        extras = Extras(self.earlier, self.setup.imported, {"config": check_edits})
        is_a_review = is_review(self.workflow)
        self.subject = Subject(self.change, self.setup.config.ignore, extras) if self.change and is_a_review else None
        self.survey = Survey(self.subject) if self.subject else None

    def host(self, answerer: Answerer, memory: Memory, *, has_key: bool) -> Host:
        mask = Masker(self.settings.secrets)
        may_read = self.workflow.permissions.filesystem != "none"
        tools = RepoTools(self.change) if self.change and may_read else None
        # Commands must find the commit that stands for the working tree, which only our store holds.
        objects = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self.change.git.store)} if self.change else {}
        return Host(
            agent=Agents(answerer, self.setup.config, mask, tools, self.survey, memory, has_key),
            command=refuse if self.setup.pull_request else Programs(self.setup.directory, mask, objects),
            transforms=steps.transforms(self.survey) if self.survey else {},
            schemas={name: schema_of(reply) for name, reply in REPLIES.items()},
            conclude=lambda state: self._conclude(state, has_key),
            mask=mask,
        )

    def _conclude(self, state: RunState, has_key: bool) -> tuple[Outcome, Json]:
        """A review's outcome is its report's, however the workflow was started."""
        if not self.subject:
            return plain_conclusion(state)
        report = build_report(state, self.subject, self.setup.config.block_on, has_key=has_key, notes=self.setup.notes)
        advice = [] if self.setup.pull_request else _next_steps(state, report)
        return report.outcome, report.model_copy(update={"notes": [*report.notes, *advice]}).to_json()

    def report_of(self, state: RunState) -> Report | None:
        return stored_report(state) if self.subject else None


def _next_steps(state: RunState, report: Report) -> Iterator[str]:
    if report.cap_is_too_low:
        yield f"The cap of ${state.workflow.limits.max_usd:g} does not cover one call at its worst. Raise --max-usd."
    elif report.over_budget:
        yield (
            f"The cap of ${state.workflow.limits.max_usd:g} was reached. Run it again to go on, or raise --max-usd. "
            "What was read is not paid for twice."
        )
    for gate in state.open_gates:
        yield f"Waiting at '{gate.id}': {gate.reason} To go on: dagflow run approve {state.id} {gate.id}"

"""Gathers what a pull request's page shows: where it stands, its rounds, and what people decided."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.review.report import Report
from bot.rounds.gates import WAIVERS
from bot.rounds.outcome import report_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import UserAction
from bot.runs.pages.findings_view import FindingsView, Section
from bot.storage.index.entries import RunEntry


@dataclass(frozen=True)
class Decided:
    at: datetime
    by: str
    what: str
    sha: str
    note: str


@dataclass(frozen=True)
class RoundView:
    """A round with its attempts, the last one first. A question or a requested workflow is one run with no number."""

    number: int | None
    runs: list[RunEntry]

    @property
    def usd(self) -> float:
        return sum(run.usd for run in self.runs)

    @property
    def worst_case_usd(self) -> float:
        return sum(run.worst_case_usd for run in self.runs)


@dataclass(frozen=True)
class PullView:
    state: ReviewState
    report: Report
    sections: list[Section]
    decisions: list[Decided]
    waivers: tuple[str, ...] = WAIVERS


def view_of_pull(state: ReviewState, repository_url: str) -> PullView:
    report, decisions = report_of(state), sorted(_decisions(state), key=lambda decided: decided.at, reverse=True)
    sections = FindingsView(
        report.model_copy(update={"refuted": []}), repository_url, state, is_current=True
    ).sections()
    return PullView(state, report, sections, decisions)


def rounds_of(runs: Sequence[RunEntry]) -> list[RoundView]:
    rounds: dict[object, RoundView] = {}
    for run in runs:
        rounds.setdefault((run.round, run.head) if run.round else run.id, RoundView(run.round, [])).runs.append(run)
    return list(rounds.values())


def _decisions(state: ReviewState) -> Iterator[Decided]:
    def decided(action: UserAction, what: str) -> Decided:
        return Decided(action.at, action.by, what, action.sha, action.note)

    def titled(finding: str) -> str:
        return f"`{finding}`" + (f" ({state.findings[finding].finding.title})" if finding in state.findings else "")

    for decision in state.decisions:
        yield decided(decision, f"{'approved' if decision.approved else 'rejected'} the gate `{decision.gate}`")
    yield from (decided(each, f"dismissed {titled(name)}") for name, each in state.dismissals.items())
    for name, withdrawal in state.withdrawals.items():
        yield decided(withdrawal, f"objected to {titled(name)}, and it was withdrawn")
    yield from (decided(each, f"reopened {titled(name)}") for name, each in state.reopenings.items())
    if state.closed_by:
        yield decided(state.closed_by, "ended the automatic rounds")

"""Stores the state of each local branch between reviews. `bot.rounds` changes it, as it does a pull request's."""

import getpass
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, select

from bot.data import Json
from bot.errors import UsageError, suggestion
from bot.git.change import Change
from bot.git.repository import Git
from bot.review.claims.grounding import ground
from bot.review.findings import Finding
from bot.review.report import Report
from bot.review.selection import Selection
from bot.rounds import findings
from bot.rounds.compaction import compact_local
from bot.rounds.partial import record_partial
from bot.rounds.results import RoundResult, record_unscheduled
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import UserAction
from bot.rounds.stored.tracked import TrackedFinding
from bot.storage.database import Store, flush, insert_into
from bot.storage.tables import REVIEWS

MAX_STATES_SEARCHED = 100
MAX_FIXED_KEPT = 50


@dataclass(frozen=True)
class _Stored:
    name: str
    at: float
    """When the last run that it recorded began."""
    state: ReviewState


class LocalReviews:
    """One state for each branch, base and workflow of a repository."""

    def __init__(self, store: Store, git: Git) -> None:
        self._store, self._git = store, git

    def name_for(self, change: Change, head: str | None, workflow: str) -> str:
        """Returns the name of the state that a review belongs to. `head` is the ref that the user named, if any."""
        commits = change.commits
        # What is reviewed against HEAD is another change after each commit.
        base = commits.tip if commits.base_name == "HEAD" else commits.base_name.removeprefix("origin/")
        return f"{self._branch(head)} {base} {workflow}"

    def state_of(self, name: str, change: Change) -> ReviewState:
        return self._load(name, change).state

    def record(
        self, name: str, change: Change, started_at: float, result: RoundResult, selected: list[str] | None = None
    ) -> Report:
        """Records a review, and returns its report with what earlier rounds and people have added."""
        with self._exclusively():
            stored = self._load(name, change)
            if selected is None:
                report, unsettled = record_unscheduled(result, stored.state), stored.state.unsettled
            else:
                report, unsettled = record_partial(result, stored.state, Selection(selected))
            if started_at >= stored.at:  # An old run that is resumed must not close what a newer one found.
                compact_local(stored.state, MAX_FIXED_KEPT if report.files else 0)
                self._save(_Stored(name, started_at, stored.state))
        advice = [_advice(unsettled)] if unsettled and report.complete else []
        return report.model_copy(update={"notes": [*report.notes, *advice]})

    def dismiss(self, name: str, why: str) -> Finding:
        """Dismisses a finding in each review of the current branch that has it, or else in the newest that does."""
        with self._exclusively():
            chosen = self._holding(name)
            for stored in chosen:
                action = UserAction(by=getpass.getuser(), at=datetime.now(UTC), sha=stored.state.head, note=why)
                findings.dismiss(stored.state, name, action)
                self._save(stored)
        flush(self._store.database)
        return chosen[0].state.findings[name].finding

    def reopen(self, name: str) -> Finding:
        """Undoes a dismissal, in the reviews that `dismiss` would choose."""
        with self._exclusively():
            if not (chosen := [stored for stored in self._holding(name) if name in stored.state.dismissals]):
                raise UsageError(f"The finding '{name}' is not dismissed.")
            finding = chosen[0].state.findings[name].finding
            for stored in chosen:
                findings.reopen(stored.state, name)
                self._save(stored)
        flush(self._store.database)
        return finding

    def state_with(self, name: str) -> ReviewState:
        """Returns the state of the newest review that has a finding, of the current branch if there is one."""
        return self._holding(name)[0].state

    def _holding(self, name: str) -> list[_Stored]:
        every = self._newest()
        holding = [stored for stored in every if name in _ids_in(stored.state)]
        if not holding:
            known = {each for stored in every for each in _ids_in(stored.state)}
            advice = suggestion(name, known) if known else "Run 'dagflow review' first."
            raise UsageError(f"No review of this repository has a finding '{name}'. {advice}")
        branch = self._branch(None)
        return [stored for stored in holding if stored.name.startswith(f"{branch} ")] or holding[:1]

    def _branch(self, ref: str | None) -> str:
        return self._git.maybe(
            "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref or "HEAD"
        ) or str(ref)

    def _exclusively(self) -> AbstractContextManager[None]:
        refusal = "Another dagflow is saving this repository's findings. Try again."
        return self._store.exclusively(f"reviews-{self._git.id}", refusal, wait=60)

    def _load(self, name: str, change: Change) -> _Stored:
        """Loads a state. A new one inherits the findings of its own commits, and others that are about its code."""
        if found := self._newest(REVIEWS.c.name == name):
            return found[0]
        state, others = ReviewState(), self._newest()
        commits = self._git.text("rev-list", change.commits.head, f"^{change.commits.base}").split() if others else []
        for stored in others:
            other, is_same_branch = stored.state, stored.name.split()[0] == name.split()[0]
            is_ancestor = other.head in commits and other.target == change.commits.base
            names = [
                each
                for each, tracked in other.findings.items()
                if is_ancestor or _is_open_in(change, tracked, may_be_edited=is_same_branch)
            ]
            findings.inherit(state, other, names, is_ancestor=is_ancestor)
        return _Stored(name, 0, state)

    def _newest(self, *conditions: ColumnElement[bool]) -> list[_Stored]:
        query = select(REVIEWS).where(REVIEWS.c.repository == self._git.id, *conditions)
        with self._store.database.begin() as connection:
            rows = connection.execute(query.order_by(REVIEWS.c.at.desc()).limit(MAX_STATES_SEARCHED)).all()
        return [_Stored(row.name, row.at, ReviewState.model_validate(row.state)) for row in rows]

    def _save(self, stored: _Stored) -> None:
        values: Json = {"at": stored.at, "state": stored.state.to_json()}
        new = insert_into(self._store.database, REVIEWS).values(repository=self._git.id, name=stored.name, **values)
        with self._store.database.begin() as connection:
            connection.execute(new.on_conflict_do_update(index_elements=list(REVIEWS.primary_key), set_=values))


def _is_open_in(change: Change, tracked: TrackedFinding, *, may_be_edited: bool) -> bool:
    """Says whether another review's finding is not fixed, and is about code that this change has too."""

    def is_in_the_change(finding: Finding) -> bool:
        if change.files.keys().isdisjoint([finding.path, *(quote.path for quote in finding.evidence)]):
            return False
        return may_be_edited or finding.is_from_an_analyzer or not ground(change, finding).problems

    return not tracked.fixed_in and any(map(is_in_the_change, (tracked.finding, *tracked.finding.joined_blockers)))


def _ids_in(state: ReviewState) -> set[str]:
    result = state.round.result if state.round else None
    return {*state.findings, *(finding.id for finding in ([*result.uncertain, *result.preexisting] if result else []))}


def _advice(unsettled: list[str]) -> str:
    return (
        f"No verifier could settle {', '.join(unsettled)}, which would block if true. "
        f"Fix it, or if it is no fault: dagflow dismiss {unsettled[0]} WHY"
    )

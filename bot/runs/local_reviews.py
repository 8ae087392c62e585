"""Keeps the findings of a branch between local reviews, in the same state and by the same code as a pull request's."""

import getpass
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, select

from bot.data import Json
from bot.engine.events import Outcome
from bot.engine.state import RunState
from bot.errors import UsageError, suggestion
from bot.git.change import Change
from bot.git.repository import Git
from bot.review.claims.grounding import ground
from bot.review.findings import Finding
from bot.review.report import Report
from bot.rounds import schedule
from bot.rounds.commands import dismiss
from bot.rounds.outcome import report_of
from bot.rounds.state import ReviewState, TrackedFinding, UserAction
from bot.runs.folding import fold_review, history_of
from bot.runs.job import Job
from bot.storage.database import REVIEWS, Store, flush, insert_into

MAX_STATES_SEARCHED = 100
MAX_FIXED_KEPT = 50
_NO_LIMITS = schedule.RoundLimits(0, 0, 0)
"""A local review's cap belongs to its run, and its rounds are not counted."""


@dataclass(frozen=True)
class _Stored:
    name: str
    at: float
    """When the run that it last took in began."""
    loop: ReviewState


class LocalReviews:
    """One state for each branch, base and workflow of a repository."""

    def __init__(self, store: Store, git: Git) -> None:
        self._store, self._git = store, git

    def as_next_round(self, job: Job, head: str | None) -> Job:
        """Tells a review what earlier ones of its branch found. `head` is the ref that the user named, if any."""
        assert job.change
        commits = job.change.commits
        # What is reviewed against HEAD is another change after each commit.
        base = commits.tip if commits.base_name == "HEAD" else commits.base_name.removeprefix("origin/")
        name = f"{self._branch(head)} {base} {job.workflow.meta.name}"
        history = history_of(self._load(name, job.change).loop)
        return replace(job, setup=job.setup.model_copy(update={"local_review": name, **history}))

    def take_in(self, job: Job, state: RunState, report: Report) -> Report:
        """Folds a run into its branch's state, and gives the report with what earlier rounds and people have added."""
        assert job.change and job.setup.local_review
        with self._exclusively():
            stored = self._load(job.setup.local_review, job.change)
            loop = stored.loop
            schedule.look_at(loop, report.head, report.base, draft=False, ended=None)
            loop.block_on = report.block_on
            fold_review(job, state, report, loop, schedule.begin_round(loop, _NO_LIMITS))
            folded = report_of(loop)
            if state.started_at >= stored.at:  # An old run that is resumed must not close what a newer one found.
                for tracked in loop.those("fixed")[MAX_FIXED_KEPT if report.files else 0 :]:
                    del loop.findings[tracked.finding.id]
                self._save(_Stored(stored.name, state.started_at, loop))
        waits = report.outcome is Outcome.WAITING and not loop.blockers
        advice = [_advice(loop.unsettled)] if loop.unsettled and report.complete else []
        return folded.model_copy(
            update={
                "outcome": Outcome.WAITING if waits else folded.outcome,
                "summary": folded.summary if report.files else report.summary,
                "notes": [*folded.notes, *advice],
            }
        )

    def dismiss(self, name: str, why: str) -> Finding:
        """Dismisses a finding in each review of the current branch that has it, or else in the newest that does."""
        with self._exclusively():
            every = self._newest()
            holding = [stored for stored in every if name in _ids_in(stored.loop)]
            if not holding:
                known = {each for stored in every for each in _ids_in(stored.loop)}
                advice = suggestion(name, known) if known else "Run 'dagflow review' first."
                raise UsageError(f"No review of this repository has a finding '{name}'. {advice}")
            branch = self._branch(None)
            chosen = [stored for stored in holding if stored.name.startswith(f"{branch} ")] or holding[:1]
            for stored in chosen:
                dismiss(
                    stored.loop,
                    name,
                    UserAction(by=getpass.getuser(), at=datetime.now(UTC), sha=stored.loop.head, note=why),
                )
                self._save(stored)
        flush(self._store.database)
        return chosen[0].loop.findings[name].finding

    def _branch(self, ref: str | None) -> str:
        return self._git.maybe(
            "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref or "HEAD"
        ) or str(ref)

    def _exclusively(self) -> AbstractContextManager[None]:
        refusal = "Another dagflow is saving this repository's findings. Try again."
        return self._store.exclusively(f"reviews-{self._git.id}", refusal, wait=60)

    def _load(self, name: str, change: Change) -> _Stored:
        """A branch that has no state takes over the findings of its own commits, and others that are about its code."""
        if found := self._newest(REVIEWS.c.name == name):
            return found[0]
        loop, others = ReviewState(), [stored.loop for stored in self._newest()]
        commits = self._git.text("rev-list", change.commits.head, f"^{change.commits.base}").split() if others else []
        for other in others:
            is_earlier = other.head in commits and other.target == change.commits.base
            loop.last_read = loop.last_read or (other.last_read if is_earlier else None)
            for known, tracked in other.findings.items():
                if known not in loop.findings and (is_earlier or (not tracked.fixed_in and _is_in(change, tracked))):
                    loop.findings[known] = tracked
                    loop.dismissals |= {known: other.dismissals[known]} if known in other.dismissals else {}
        return _Stored(name, 0, loop)

    def _newest(self, *conditions: ColumnElement[bool]) -> list[_Stored]:
        query = select(REVIEWS).where(REVIEWS.c.repository == self._git.id, *conditions)
        with self._store.database.begin() as connection:
            rows = connection.execute(query.order_by(REVIEWS.c.at.desc()).limit(MAX_STATES_SEARCHED)).all()
        return [_Stored(row.name, row.at, ReviewState.model_validate(row.state)) for row in rows]

    def _save(self, stored: _Stored) -> None:
        if stored.loop.round and (result := stored.loop.round.result):  # The run's journal has the long lists.
            stored.loop.round.result = result.model_copy(update={"files": [], "refuted": []})
        values: Json = {"at": stored.at, "state": stored.loop.to_json()}
        new = insert_into(self._store.database, REVIEWS).values(repository=self._git.id, name=stored.name, **values)
        with self._store.database.begin() as connection:
            connection.execute(new.on_conflict_do_update(index_elements=list(REVIEWS.primary_key), set_=values))


def _is_in(change: Change, tracked: TrackedFinding) -> bool:
    finding = tracked.finding
    paths = {finding.path, *(quote.path for quote in finding.evidence)}
    return not paths.isdisjoint(change.files) and (finding.is_from_an_analyzer or not ground(change, finding).problems)


def _ids_in(loop: ReviewState) -> set[str]:
    uncertain = loop.round.result.uncertain if loop.round and loop.round.result else []
    return {*loop.findings, *(finding.id for finding in uncertain)}


def _advice(unsettled: list[str]) -> str:
    return (
        f"No verifier could settle {', '.join(unsettled)}, which would block if true. "
        f"Fix it, or if it is no fault: dagflow dismiss {unsettled[0]} WHY"
    )

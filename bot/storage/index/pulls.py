"""Brings the index in line with a pull request's state, so that the pages show what GitHub shows."""

from dataclasses import replace

from sqlalchemy import Connection, update

from bot.engine.events import Outcome
from bot.review.report import Report
from bot.rounds.attention import needs_of
from bot.rounds.outcome import report_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Gate
from bot.storage.index.entries import Ending, RunEntry, storable
from bot.storage.index.runs import cut_short, entries_where, rewrite
from bot.storage.tables import PULLS, RUNS


def index_pull(connection: Connection, pull: str, state: ReviewState) -> None:
    report = report_of(state)
    has_begun = state.current and state.current.is_unfinished and report.outcome is Outcome.WAITING and not state.ended
    need, headline = next(needs_of(state), (None, "A round has begun." if has_begun else report.summary))
    shown = {"status": state.ended or report.outcome, "need": need, "headline": storable(headline)}
    connection.execute(update(PULLS).where(PULLS.c.id == pull).values(shown))
    may_change = (RUNS.c.id == report.run_id) | (RUNS.c.status == Outcome.WAITING)
    for entry in entries_where(connection, RUNS.c.pull == pull, may_change, lock=True):
        if (now := _as_it_stands(entry, state, report)) != entry:
            rewrite(connection, [entry], [now])


def name_pull(connection: Connection, pull: str, title: str, author: str) -> None:
    connection.execute(update(PULLS).where(PULLS.c.id == pull).values(title=storable(title), author=author))


def _as_it_stands(entry: RunEntry, state: ReviewState, report: Report) -> RunEntry:
    """Gives the current round's run the pull request's outcome, and a run that waited the fate of its gates."""
    if entry.id == report.run_id and state.current and not state.current.is_unfinished:
        entry = replace(entry, status=report.outcome, summary=storable(report.summary))
        if not state.ended:
            return entry
    return _after_its_gates(entry, state) if entry.status == Outcome.WAITING else entry


def _after_its_gates(entry: RunEntry, state: ReviewState) -> RunEntry:
    """Notes the ids of a run's gates while they are open, since a node's name may be that of an earlier gate too."""
    names, is_on_the_head = set(entry.gates), entry.head in ("", state.head)
    if is_on_the_head and (still_open := [gate.id for gate in _open_gates(state) if names & {gate.id, gate.node}]):
        return replace(entry, gates=still_open)
    for decision in reversed(state.decisions):
        if names & {decision.gate, decision.node} and entry.head in ("", decision.sha):
            ending = Ending.APPROVED if decision.approved else Ending.REJECTED
            return replace(entry, status=ending, summary=f"The gate '{decision.node}' was {ending} by {decision.by}.")
    if not is_on_the_head:
        return cut_short(replace(entry, summary=""), Ending.SUPERSEDED)
    return replace(entry, status=Ending.CLOSED, summary="Its gate closed without a decision.")


def _open_gates(state: ReviewState) -> list[Gate]:
    """Returns the workflows' gates that wait for a decision."""
    gates = [gate for requested in state.requested_runs for gate in requested.gates]
    gates += state.current.workflow_gates if state.current and not state.ended else []
    return [gate for gate in gates if not state.decision_on(gate.id)]

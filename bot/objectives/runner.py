"""Carries an objective across runs, on the loop code of pull requests."""

import getpass
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from bot.config.repository import read_config
from bot.credentials import Masker
from bot.data import Json, as_text, clip
from bot.engine import reopening
from bot.engine.events import Outcome
from bot.engine.state import RunState
from bot.errors import UsageError
from bot.fix import selection
from bot.git.change import Change
from bot.git.refs import checked_out
from bot.objectives.state import Criterion, Objective, Said, Step, next_criterion
from bot.rounds import schedule
from bot.rounds.commands import IssuedCommand, apply_command
from bot.rounds.grammar import Command
from bot.rounds.state import ReviewRequest, UserAction
from bot.runs import catalog
from bot.runs.builder import cap_of, change_in, inputs_for, job_on, setup_for
from bot.runs.folding import fold_review, history_of
from bot.runs.job import Job
from bot.runs.runner import Runs
from bot.spec import commands
from bot.storage.database import StoredObjectives


class Objectives:
    def __init__(self, runs: Runs) -> None:
        self._runs, self._stored = runs, StoredObjectives(runs.store.database)
        self._mask = Masker(runs.settings.secrets)

    def start(
        self, directory: Path, goal: str, workflow: str, checks: list[str], base: str | None, usd: float
    ) -> Objective:
        change = change_in(self._runs.settings, self._runs.store, directory, base or "HEAD", None)
        catalog.of_working_tree(directory).find(workflow)
        for check in checks:
            if fault := commands.fault_in(check):
                raise UsageError(f"The check '{check}' cannot run. {fault}")
        objective = Objective(
            id=f"loop-{secrets.token_hex(3)}",
            goal=self._mask(goal),
            directory=str(change.git.root),
            base=change.commits.tip if base else checked_out(change.git),
            workflow=str(Path(workflow).resolve()) if catalog.is_path(workflow) else workflow,
            checks=checks,
            max_usd=usd,
        )
        self._look(objective)
        self._stored.put(objective.id, objective.to_json())
        return objective

    def all(self) -> list[Objective]:
        return list(map(Objective.model_validate, self._stored.all()))

    def peek(self, name: str) -> Objective:
        """As it stands now, with nothing saved, so that it works beside a live `loop run`."""
        objective = Objective.model_validate(self._stored.get(name))
        if not objective.loop.closed_by:
            self._catch_up(objective)
        return objective

    @contextmanager
    def opened(self, name: str) -> Iterator[Objective]:
        known = Objective.model_validate(self._stored.get(name)).id
        with self._runs.store.exclusively(known, f"{name} is at work in another process. Wait for it, or stop it."):
            objective = self.peek(name)
            try:
                yield objective
            finally:
                self._stored.put(objective.id, objective.to_json())

    def step(self, objective: Objective, name: str | None, args: dict[str, Json], *, unsandboxed: bool) -> Step | None:
        """One run: the unfinished one, the workflow that is named, or what the first unmet criterion calls for."""
        loop = objective.loop
        if loop.closed_by:
            raise UsageError(f"{objective.id} is closed. To open it again: dagflow loop signal {objective.id} resume")
        if pending := objective.pending:
            if name:
                raise UsageError(f"Round {pending.number} has not ended. See: dagflow run status {pending.run_id}")
            return self._fold(objective, pending, *self._runs.resume(pending.run_id))
        change, due = self._look(objective), next_criterion(objective)
        config = read_config(None, change.tip)
        limits = schedule.RoundLimits(objective.max_usd, objective.max_usd, config.max_rounds, "--max-usd")
        if not (name or due) or loop.paused or schedule.stop_at_limit(loop, limits, is_new=True):
            return None
        by_action = {
            "work": objective.workflow,
            "check": "fix-until-check-passes",
            "review": config.workflow,
            "fix": selection.PROFILE,
        }
        if not due or (name and by_action[due.action] != name):
            due = Criterion("", None, "other")
        if due.action == "fix" and not loop.blockers:
            raise UsageError(
                f"No verifier could settle {', '.join(loop.unsettled)}, which would block if true. Fix it, or if it "
                f"is no fault: dagflow loop signal {objective.id} dismiss {loop.unsettled[0]}"
            )
        name = name or by_action[due.action]
        job = self._job(objective, change, name, due, args, unsandboxed=unsandboxed)
        step = Step(number=len(objective.steps) + 1, action=due.action, subject=due.subject, workflow=name, run_id="")

        def begun(state: RunState) -> None:
            if job.is_a_round:
                loop.request = ReviewRequest(**dict(self._act(objective)))
                schedule.begin_round(loop, limits)
            else:
                loop.failure_streak += 1
            loop.paid_rounds += 1
            step.run_id = state.id
            objective.steps.append(step)
            self._stored.put(objective.id, objective.to_json())

        return self._fold(objective, step, job, self._runs.start(job, begun))

    def signal(self, objective: Objective, kind: str, text: str, data: Json) -> None:
        text, pending = self._mask(text), objective.pending
        if kind in ("approve", "reject"):
            if not pending:
                raise UsageError(f"{objective.id} is not waiting at a gate.")
            gates = [gate.id for gate in self._runs.load(pending.run_id).open_gates]
            gate, _, note = text.partition(" ") if text.partition(" ")[0] in gates else ("", "", text)
            self._fold(
                objective,
                pending,
                *self._runs.decide(pending.run_id, gate or None, approved=kind == "approve", note=note, data=data),
            )
        elif kind in ("instruction", "scope"):
            if not text.strip():
                raise UsageError(f"Give the {kind} as text, after the word '{kind}'.")
            objective.scope = text if kind == "scope" else objective.scope
        elif refusal := apply_command(
            objective.loop, IssuedCommand(Command(kind, text), 0, getpass.getuser(), datetime.now(UTC))
        ).text:
            raise UsageError(refusal.replace("`/dagflow ", f"`dagflow loop signal {objective.id} "))
        objective.signals.append(Said(**dict(self._act(objective, text)), kind=kind, round=len(objective.steps) + 1))

    def _job(
        self,
        objective: Objective,
        change: Change,
        name: str,
        due: Criterion,
        args: dict[str, Json],
        *,
        unsandboxed: bool,
    ) -> Job:
        loop, known = objective.loop, catalog.of_working_tree(change.git.root)
        workflow = known.find(name)
        inputs_for(workflow, args)
        findings = selection.findings_to_fix([each.finding for each in loop.those("open")], loop.blockers)
        first_check = {"check": objective.checks[0]} if objective.checks else {}
        setup = setup_for(change, read_config(None, change.tip), unsandboxed=unsandboxed, **history_of(loop))
        usd = min(cap_of(workflow, setup.config), max(objective.max_usd - loop.spent_since_resume, 0))
        return job_on(
            self._runs.settings,
            change,
            workflow,
            setup,
            objective.inputs | findings | first_check | due.inputs | args,
            usd,
            known.sources,
        )

    def _catch_up(self, objective: Objective) -> None:
        """A person may have steered its run directly."""
        last = objective.steps[-1] if objective.steps else None
        if last and (state := self._runs.load(last.run_id)).last.seq != last.events:
            self._fold(objective, last, self._runs.job_of(state), state)
        else:
            self._look(objective)

    def _fold(self, objective: Objective, step: Step, job: Job, state: RunState) -> Step:
        loop, report, before = objective.loop, job.report_of(state), objective.loop.head
        loop.charge(state.committed_usd - step.usd)
        step.usd, step.outcome, step.summary = state.committed_usd, state.outcome, _summary(state)
        step.events = state.last.seq
        decided = (task for task in state.tasks.values() if task.decision)
        step.decision = "; ".join(
            f"{t.id} {'approved' if t.decision['approved'] else 'rejected'} by {t.decision['by']}"
            for t in decided
            if t.decision
        )
        if report:
            step.verdicts = {name: len(getattr(report, name)) for name in ("verified", "uncertain", "refuted")}
        if report and loop.round and job.is_a_round:
            loop.block_on = job.setup.config.block_on
            fold_review(job, state, report, loop, loop.round)
        self._look(objective)
        # A fix that passes and changes nothing would otherwise be tried for ever.
        is_idle = step.action == "fix" and loop.head == before
        if report and not report.complete and not step.is_open:
            loop.failure_streak = max(
                loop.failure_streak, 1 + sum(s.outcome is Outcome.INCOMPLETE for s in objective.steps[-3:-1])
            )
        elif step.outcome in (Outcome.PASSED, Outcome.BLOCKED) and not is_idle:
            loop.failure_streak = 0
        if not step.is_open:
            schedule.stop_at_failures(loop)
        step.files = _files_checked(job, state) or loop.head
        due = next_criterion(objective)
        step.next_step = "a person's decision" if step.is_open else due.action if due else "closeout"
        return step

    def _look(self, objective: Objective) -> Change:
        """The loop's head is the working tree's content, so that committing it opens nothing again."""
        if not (directory := Path(objective.directory)).is_dir():
            raise UsageError(f"{objective.id} worked in {directory}, which is gone. Put it back.")
        change = change_in(self._runs.settings, self._runs.store, directory, objective.base, None)
        schedule.look_at(objective.loop, _tree_of(change, change.commits.head), objective.base, draft=False, ended=None)
        return change

    def _act(self, objective: Objective, note: str = "") -> UserAction:
        return UserAction(by=getpass.getuser(), at=datetime.now(UTC), sha=objective.loop.head, note=clip(note, 4_000))


def _tree_of(change: Change, commit: str) -> str:
    return change.git.text("rev-parse", f"{commit}^{{tree}}")


def _files_checked(job: Job, state: RunState) -> str | None:
    """Not the working tree as it is now: that may have been edited while the run waited."""
    checked = [task.notes["ran"]["on"] for task in state.tasks.values() if "ran" in task.notes]
    return _tree_of(job.change, checked[-1] if checked else job.change.commits.head) if job.change else None


def _summary(state: RunState) -> str:
    if isinstance(state.output, dict) and isinstance(state.output.get("summary"), str):
        return clip(state.output["summary"], 500)
    trouble = next(iter([*state.open_gates, *reopening.unfinished(state)]), state.root.trouble)
    return clip(f"{trouble.id}: {trouble.reason}" if trouble else as_text(state.output or ""), 500)

"""Starts the runs that work towards an objective, and records their results and the user's signals."""

import getpass
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bot.config.repository import Config
from bot.credentials import Masker
from bot.data import Json, as_text, clip
from bot.engine import reopening
from bot.engine.events import Outcome, Status
from bot.engine.state import RunState
from bot.errors import UsageError, suggestion
from bot.fix import selection
from bot.git.change import Change
from bot.git.refs import checked_out
from bot.objectives.state import Criterion, Objective, RunOptions, Signal, Step, next_criterion
from bot.rounds import findings, schedule
from bot.rounds.results import record_result
from bot.rounds.stored.actions import UserAction
from bot.runs import catalog, retrying
from bot.runs.builder import RunRequest, cap_of, inputs_for, rebuild_run
from bot.runs.local_runs import LocalRuns
from bot.runs.prepared import PreparedRun, edits, is_a_round, is_review
from bot.runs.round_result import round_result
from bot.spec import commands
from bot.storage.database import StoredObjectives


class Objectives:
    def __init__(self, runs: LocalRuns) -> None:
        self._runs, self._stored = runs, StoredObjectives(runs.store.database)
        self._mask = Masker(runs.settings.secrets)

    def start(
        self, directory: Path, goal: str, workflow: str, checks: list[str], base: str | None, usd: float
    ) -> Objective:
        change = self._runs.requests(directory).change(base or "HEAD")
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
        self._refresh(objective)
        self._stored.put(objective.id, objective.to_json())
        return objective

    def all(self) -> list[Objective]:
        return list(map(Objective.model_validate, self._stored.all()))

    def peek(self, name: str) -> Objective:
        """Returns an objective, brought up to date. It saves nothing, so it works beside a running `loop run`."""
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

    def run(self, objective: Objective, name: str | None, args: dict[str, Json], options: RunOptions) -> Step | None:
        """Does one run, or with `auto` as many as need no person. Returns the last, or None if no more can start."""
        objective.options = options
        return self._go_on(objective, self._step(objective, name, args))

    def _go_on(self, objective: Objective, step: Step | None) -> Step | None:
        while objective.options.auto and step and not step.is_open and not self._is_rejected(step):
            step = self._step(objective, None, {})
        return step

    def _is_rejected(self, step: Step) -> bool:
        return any(task.status is Status.REJECTED for task in self._runs.load(step.run_id).tasks.values())

    def _step(self, objective: Objective, name: str | None, args: dict[str, Json]) -> Step | None:
        """Does one run: the unfinished one, the named workflow, or what the first open criterion calls for."""
        state = objective.loop
        if state.closed_by:
            raise UsageError(f"{objective.id} is closed. To open it again: dagflow loop signal {objective.id} resume")
        if pending := objective.pending:
            if name:
                raise UsageError(f"Round {pending.number} has not ended. See: dagflow run status {pending.run_id}")
            return self._record(objective, pending, *self._runs.resume(pending.run_id))
        change = self._refresh(objective)
        layers = self._runs.requests(change.git.root).layers(change)
        config = layers.config
        limits = schedule.RoundLimits(objective.max_usd, objective.max_usd, config.max_rounds, "--max-usd")
        has_work = name or next_criterion(objective)
        if not has_work or state.paused or schedule.pause_at_limit(state, limits, is_new=True):
            return None
        name, due = _next_work(objective, config, name)
        request = _request(objective, change, config, name, due.inputs, args)
        request = replace(
            request, unsandboxed=objective.options.unsandboxed, notes=layers.notes, inherited=layers.rules
        )
        step = Step(number=len(objective.steps) + 1, action=due.action, subject=due.subject, workflow=name, run_id="")
        step.args = self._mask.within(args)
        alike = [each for each in objective.steps if (each.workflow, each.subject) == (name, due.subject)]
        if alike and not is_review(request.workflow):
            request = replace(request, feedback=retrying.handed_on(self._runs.load(alike[-1].run_id)))

        def begun(run: RunState) -> None:
            schedule.begin_step(state, is_review=is_a_round(request.workflow))
            step.run_id = run.id
            objective.steps.append(step)
            self._stored.put(objective.id, objective.to_json())

        return self._record(objective, step, *self._runs.start(request, begun))

    def signal(self, objective: Objective, kind: str, text: str, data: Json) -> tuple[bool, Step | None]:
        """Records a signal, and does the work that it releases. Returns whether there was any, and its last run."""
        pending, text = objective.pending, self._mask(text)
        self._apply(objective, kind, text, data)
        if kind in ("approve", "reject"):
            return True, pending if objective.loop.closed_by else self._go_on(objective, pending)
        is_outdated = kind in ("instruction", "scope") and not objective.loop.closed_by
        if pending and is_outdated and self._withdraw(objective, pending, kind):
            args = pending.args if pending.action == "work" else {}
            return True, self._go_on(objective, self._step(objective, None, args))
        return False, None

    def _withdraw(self, objective: Objective, pending: Step, kind: str) -> bool:
        """Ends a waiting or interrupted run that would edit without knowing the latest signal. Says whether it did."""
        if not edits((run := self._runs.load(pending.run_id)).workflow):
            return False
        if self._runs.status_of(run) == "interrupted":
            run = self._runs.abort(run.id)
            self._catch_up(objective)
        note = f"It was made before this {kind}: {objective.signals[-1].note}"
        while run.open_gates:
            prepared, run = self._runs.decide(run.id, run.open_gates[0].id, approved=False, note=note)
            self._record(objective, pending, prepared, run)
        return not pending.is_open

    def _apply(self, objective: Objective, kind: str, text: str, data: Json) -> None:
        state = objective.loop
        match kind:
            case "approve" | "reject":
                self._answer_gate(objective, text, data, approved=kind == "approve")
            case "instruction" | "scope" if not text.strip():
                raise UsageError(f"Give the {kind} as text, after the word '{kind}'.")
            case "scope":
                objective.scope = text
            case "dismiss":
                name, _, reason = text.strip().partition(" ")
                if not findings.dismiss(state, name.lower(), _action(objective, clip(reason, 300))):
                    known = [tracked.finding.id for tracked in state.findings_with("open", "uncertain")]
                    raise UsageError(f"There is no finding '{name}'. {suggestion(name, known)}")
            case "pause":
                schedule.pause(state, f"Paused by {getpass.getuser()}.")
            case "resume":
                schedule.resume(state)
            case "close":
                schedule.close(state, _action(objective))
        objective.signals.append(Signal(**dict(_action(objective, text)), kind=kind, round=len(objective.steps) + 1))

    def _answer_gate(self, objective: Objective, text: str, data: Json, *, approved: bool) -> None:
        if not (pending := objective.pending):
            raise UsageError(f"{objective.id} is not waiting at a gate.")
        first_word, _, rest = text.partition(" ")
        names_a_gate = any(gate.id == first_word for gate in self._runs.load(pending.run_id).open_gates)
        gate, note = (first_word, rest) if names_a_gate else (None, text)
        decided = self._runs.decide(pending.run_id, gate, approved=approved, note=note, data=data)
        self._record(objective, pending, *decided)

    def _catch_up(self, objective: Objective) -> None:
        """Records what has happened to the last run since, as after `dagflow run approve`."""
        last = objective.steps[-1] if objective.steps else None
        if last and (run := self._runs.load(last.run_id)).last.seq != last.events:
            self._record(objective, last, rebuild_run(self._runs.settings, self._runs.store, run), run)
        else:
            self._refresh(objective)

    def _record(self, objective: Objective, step: Step, prepared: PreparedRun, run: RunState) -> Step:
        state, report, files_before = objective.loop, prepared.report_of(run), objective.loop.head
        schedule.charge(state, run.committed_usd - step.usd)
        step.usd, step.outcome, step.summary, step.events = run.committed_usd, run.outcome, _summary(run), run.last.seq
        step.decision = "; ".join(
            f"{task.id} {'approved' if task.decision['approved'] else 'rejected'} by {task.decision['by']}"
            for task in run.tasks.values()
            if task.decision
        )
        if report:
            step.verdicts = {name: len(getattr(report, name)) for name in ("verified", "uncertain", "refuted")}
        if report and prepared.context and state.round and is_a_round(prepared.workflow):
            record_result(state, round_result(prepared.context, run, report))
        self._refresh(objective)
        # A fix that passes and changes nothing counts as failed, or it would be tried for ever.
        is_idle = step.action == "fix" and state.head == files_before
        if report and not report.complete and not step.is_open:
            in_a_row = 1 + sum(earlier.outcome is Outcome.INCOMPLETE for earlier in objective.steps[-3:-1])
            schedule.end_step(state, max(state.failure_streak, in_a_row))
        elif step.outcome in (Outcome.PASSED, Outcome.BLOCKED) and not is_idle:
            schedule.end_step(state, 0)
        if not step.is_open:
            schedule.pause_after_failures(state)
        step.files = _files_checked(prepared.change, run) or state.head
        due = next_criterion(objective)
        step.next_step = "a person's decision" if step.is_open else due.action if due else "closeout"
        return step

    def _refresh(self, objective: Objective) -> Change:
        """Reads the working tree. Its content counts as the head, so that committing it opens no criterion again."""
        if not (directory := Path(objective.directory)).is_dir():
            raise UsageError(f"{objective.id} worked in {directory}, which is gone. Put it back.")
        change = self._runs.requests(directory).change(objective.base)
        schedule.refresh(objective.loop, schedule.PullStatus(_tree_of(change, change.commits.head), objective.base))
        return change


def _next_work(objective: Objective, config: Config, named: str | None) -> tuple[str, Criterion]:
    """Returns the workflow to run, and the criterion that it works on."""
    state, due = objective.loop, next_criterion(objective)
    workflows = {
        "work": objective.workflow,
        "check": "fix-until-check-passes",
        "review": config.workflow,
        "fix": selection.PROFILE,
    }
    if not due or (named and workflows[due.action] != named):
        due = Criterion("", None, "other")
    if due.action == "fix" and not state.blockers:
        raise UsageError(
            f"No verifier could settle {', '.join(state.unsettled)}, which would block if true. Fix it, or if it "
            f"is no fault: dagflow loop signal {objective.id} dismiss {state.unsettled[0]}"
        )
    return named or workflows[due.action], due


def _request(
    objective: Objective, change: Change, config: Config, name: str, inputs: dict[str, Json], args: dict[str, Json]
) -> RunRequest:
    state, known = objective.loop, catalog.of_working_tree(change.git.root)
    workflow = known.find(name)
    inputs_for(workflow, args)
    to_fix = selection.findings_to_fix([tracked.finding for tracked in state.findings_with("open")], state.blockers)
    first_check = {"check": objective.checks[0]} if objective.checks else {}
    usd = min(cap_of(workflow, config), max(objective.max_usd - state.spent_since_resume, 0))
    inputs = objective.inputs | to_fix | first_check | inputs | args
    description = f"{objective.description}\n{change.commits.description}".strip()
    change = Change(change.git, change.commits.model_copy(update={"description": description}), change.mask)
    return RunRequest(workflow, change, config, inputs, usd, history=state, sources=known.sources)


def _action(objective: Objective, note: str = "") -> UserAction:
    return UserAction(by=getpass.getuser(), at=datetime.now(UTC), sha=objective.loop.head, note=clip(note, 4_000))


def _tree_of(change: Change, commit: str) -> str:
    return change.git.text("rev-parse", f"{commit}^{{tree}}")


def _files_checked(change: Change | None, run: RunState) -> str | None:
    """Returns the tree that a run's last command ran on. The working tree may have been edited since."""
    checked = [task.notes.ran.draft for task in run.tasks.values() if task.notes.ran]
    return _tree_of(change, checked[-1] if checked else change.commits.head) if change else None


def _summary(run: RunState) -> str:
    if isinstance(run.output, dict) and isinstance(run.output.get("summary"), str):
        return clip(run.output["summary"], 500)
    blocking_task = next(iter([*run.open_gates, *reopening.unfinished(run)]), run.root.blocking_task)
    if blocking_task:
        return clip(f"{blocking_task.id}: {blocking_task.asked or blocking_task.reason}", 500)
    approved = [task.asked for task in run.nodes if task.decision]
    return clip(as_text(run.output or "".join(approved[-1:])), 500)

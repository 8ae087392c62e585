"""`/dagflow run` and `/dagflow fix`: a workflow beside the rounds, played again over its answers after each gate."""

import zlib
from dataclasses import dataclass
from functools import partial

from bot.data import Json, digest
from bot.engine.runtime import Result
from bot.engine.state import RunState
from bot.errors import Failure, Unreachable, UsageError
from bot.fix import selection
from bot.git import drafts
from bot.github import suggestions
from bot.github.publisher import Publisher
from bot.github.summary import gate_text, patch_in
from bot.github.transport import GitHubError
from bot.pull_request.gates import open_gates
from bot.pull_request.jobs import Jobs
from bot.pull_request.repository import HeadMoved
from bot.pull_request.review_round import Watch, run_paid
from bot.review.render.escaping import block, code, inline
from bot.rounds.schedule import FAILURES_TO_PAUSE
from bot.rounds.state import Gate, RequestedRun
from bot.runs import catalog
from bot.runs.builder import cap_of
from bot.runs.job import Job
from bot.runs.markdown import run_as_markdown

MAX_PATCH_BYTES = 11_000
"""A patch is approved only where all of it can be shown."""
MAX_KEPT_BYTES = 9_000
"""Of what a waiting workflow remembers, compressed. It has to share a comment with the rest of the state."""


class Pushed(HeadMoved):
    def __init__(self, commit: str) -> None:
        self.commit = commit


@dataclass(frozen=True)
class _Answers:
    held: dict[str, Json]

    def get(self, key: str) -> Json:
        return self.held.get(key[:24])

    def put(self, key: str, value: Json) -> None:
        self.held[key[:24]] = value


class Errands:
    def __init__(self, jobs: Jobs, publisher: Publisher, watch: Watch) -> None:
        self._jobs, self._publisher, self._watch = jobs, publisher, watch
        self._loop, self._snapshot, self._repository = jobs.loop, jobs.snapshot, jobs.repository
        self._pushed: str | None = None

    def run_those_due(self) -> None:
        for errand in [errand for errand in self._loop.errands if errand.is_due]:
            errand.attempts += 1
            if not self._publisher.save(self._loop):  # Nothing is spent, or pushed, that the state would not know of.
                return
            try:
                if errand.attempts > FAILURES_TO_PAUSE:
                    raise UsageError(f"It was cut short {FAILURES_TO_PAUSE} times.")
                self._run(errand)
            except (GitHubError, Unreachable):
                raise
            except UsageError as error:
                self._finish(
                    errand, f"{code(errand.workflow)} did not run:\n\n{block(self._repository.mask(str(error)))}"
                )

    def _run(self, errand: RequestedRun) -> None:
        def charge(usd: float) -> None:
            errand.spent += usd
            self._loop.charge(usd)

        def announce() -> None:
            self._publisher.save(self._loop, f"running {code(errand.workflow)}.")

        if not (job := self._job(errand)):
            self._finish(errand, "There is no open, verified finding to fix.")
            return
        state = run_paid(job, self._loop, _Answers(errand.memory), self._watch, charge, announce, errand)
        if self._pushed:
            raise Pushed(self._pushed)
        if (pull := self._snapshot.api.pull()).head.sha != errand.sha or pull.ended:
            raise HeadMoved
        errand.gates, errand.is_due, errand.attempts = open_gates(self._loop, state, errand), False, 0
        self._report(errand, state)

    def _job(self, errand: RequestedRun) -> Job | None:
        loop, workflow = self._loop, catalog.workflow_in(self._repository.change.tip, errand.workflow)
        inputs: dict[str, Json] = {"focus": loop.focus} if loop.focus else {}
        if "findings" in workflow.inputs:
            # Once a patch is made, it stands although one of its findings is dismissed.
            known = loop.findings.values() if errand.memory else loop.those("open")
            inputs |= selection.findings_to_fix([each.finding for each in known], errand.findings)
            errand.findings = [finding["id"] for finding in inputs["findings"]]
            if not errand.findings and "findings" in workflow.required_inputs:
                return None
        job = self._jobs.make(
            workflow, self._jobs.spendable(cap_of(workflow, self._repository.config) - errand.spent), inputs
        )
        job.occasion, job.deliver = digest(workflow.to_json()), partial(self._push, errand)
        return job

    def _report(self, errand: RequestedRun, state: RunState) -> None:
        shown = next(
            ((task, gate) for task, gate in zip(state.open_gates, errand.gates, strict=True) if gate.diff), None
        )
        others = [gate for each in self._loop.errands for gate in each.gates if gate.diff and each is not errand]
        if shown and (len(shown[1].diff.encode()) > MAX_PATCH_BYTES or others):
            cause = f"another is waiting at {code(others[0].id)}" if others else "it is too large to show"
            self._finish(
                errand, f"The patch cannot be offered here, because {cause}. It can be made on your own machine."
            )
        elif shown and not self._snapshot.pull.is_from_this_repository:
            self._suggest(errand, shown[0].notes["patch"]["draft"], shown[1], "dagflow cannot push to a fork")
        elif errand.gates and len(zlib.compress(errand.model_dump_json().encode())) > MAX_KEPT_BYTES:
            self._finish(errand, "Its results are too large to keep here until a decision. Run it on your own machine.")
        elif errand.gates:
            waiting = [f"{code(errand.workflow)} is waiting for a decision.", *map(gate_text, errand.gates)]
            self._loop.outbox.append(errand.reply("\n\n".join(waiting)))
        elif errand.refusal and state.draft:
            gate = next(task for task in reversed(state.tasks.values()) if "patch" in task.notes)
            self._suggest(
                errand, state.draft, Gate(id="", node="", reason="", diff=gate.notes["patch"]["diff"]), errand.refusal
            )
        else:
            self._finish(errand, run_as_markdown(state, str(state.outcome), errand.workflow, room=8_000))

    def _push(self, errand: RequestedRun, draft: str) -> Result:
        loop, change = self._loop, self._repository.change
        approval = errand.approval or next(each for gate in errand.gates if (each := loop.decision_on(gate.id)))
        titles = [f"- {loop.findings[name].finding.title}" for name in errand.findings if name in loop.findings]
        subject = (
            f"Fix {', '.join(errand.findings[:5])}"
            if errand.workflow == selection.PROFILE
            else f"Apply {errand.workflow}"
        )
        message = "\n\n".join(filter(None, [subject, "\n".join(titles), f"Approved-by: {approval.by}"]))
        errand.commit = drafts.finished(change.git, draft, errand.sha, message, approval.at)
        if not self._publisher.save(loop):
            raise Failure("nothing was pushed, because dagflow could not save its state")
        if refusal := self._repository.push(errand.commit, self._snapshot.pull.head.ref, expected=errand.sha):
            errand.refusal = refusal
            raise Failure(refusal)
        self._pushed = errand.commit
        return Result({"summary": f"Pushed {errand.commit[:7]}."})

    def _suggest(self, errand: RequestedRun, draft: str, gate: Gate, why: str) -> None:
        comments, is_whole = suggestions.for_draft(self._repository.change, draft)
        how = (
            "It is offered as suggestions on the diff. Commit them together."
            if is_whole
            else "Save it, and use `git apply --ignore-whitespace`."
        )
        text = f"Nothing was pushed: {inline(why)}. Here is the patch. {how}\n\n{patch_in(gate)}"
        self._finish(errand, text, comments if is_whole else [])

    def _finish(self, errand: RequestedRun, text: str, suggested: Json = ()) -> None:
        self._loop.errands.remove(errand)
        self._loop.outbox.append(errand.reply(text, suggestions=suggested))

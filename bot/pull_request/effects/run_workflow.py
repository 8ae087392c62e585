"""Runs a workflow for `/dagflow run` or `/dagflow fix`, pushes its approved patch, and replies.

A journal does not fit in a comment. So after a gate the workflow runs again from the start, on its cached answers.
"""

import zlib
from dataclasses import dataclass

from bot.data import digest
from bot.engine import setbacks
from bot.engine.events import Outcome
from bot.engine.runtime import Result
from bot.engine.state import RunState
from bot.errors import Failure, Unreachable, UsageError
from bot.fix import selection
from bot.git import drafts
from bot.github import suggestions
from bot.github.summary import gate_text, patch_text
from bot.github.transport import GitHubError
from bot.pull_request.context import JobContext
from bot.pull_request.gates import open_gates
from bot.pull_request.inputs import checked_inputs
from bot.pull_request.repository import HeadMoved, Pushed
from bot.pull_request.runs import ChargedRun, prepare
from bot.review.render.escaping import block, code, inline
from bot.review.render.wording import main_findings
from bot.rounds import requested_runs
from bot.rounds.cache import StateCache
from bot.rounds.outcome import report_of
from bot.rounds.schedule import FAILURES_TO_PAUSE
from bot.rounds.stored.work import RequestedRun
from bot.runs import catalog
from bot.runs.builder import cap_of
from bot.runs.markdown import run_as_markdown
from bot.runs.prepared import PreparedRun

MAX_PATCH_BYTES = 11_000
"""A patch can be approved only if all of it can be shown."""
MAX_KEPT_BYTES = 9_000
"""The most that a waiting workflow may store, compressed. It shares a comment with the rest of the state."""


def run_workflow(context: JobContext, requested: RequestedRun) -> None:
    requested_runs.begin_attempt(requested)
    if not context.publisher.save(context.state):  # Nothing is spent or pushed that the state would not know of.
        requested_runs.cancel_attempt(requested)
        return
    try:
        if requested.attempts > FAILURES_TO_PAUSE:
            raise UsageError(f"It was interrupted {FAILURES_TO_PAUSE} times.")
        _Attempt(context, requested).run()
    except (GitHubError, Unreachable):
        raise
    except UsageError as error:
        text = f"{code(requested.workflow)} did not run:\n\n{block(context.repository.mask(str(error)))}"
        requested_runs.finish(context.state, requested, text)


@dataclass
class _Attempt:
    context: JobContext
    requested: RequestedRun
    pushed: str | None = None

    def run(self) -> None:
        context, requested, state = self.context, self.requested, self.context.state
        if not (prepared := self._prepare()):
            self._finish("There is no open, verified finding to fix.")
            return
        save = context.publisher.save
        charged = ChargedRun(context, requested, lambda: save(state, f"running {code(requested.workflow)}."), save)
        run = charged.execute(prepared, StateCache(requested.memory, lambda key: key[:24]))
        if self.pushed:
            raise Pushed(self.pushed)
        if (pull := context.snapshot.api.pull()).head.sha != requested.sha or pull.ended:
            raise HeadMoved
        requested_runs.end_attempt(requested, open_gates(state, run, requested))
        self._keep_feedback(run)
        self._reply(run)

    def _keep_feedback(self, run: RunState) -> None:
        """Keeps a failed check for the next run. A rejection was kept when it was made."""
        if run.outcome is Outcome.PASSED:
            requested_runs.forget_feedback(self.context.state, self.requested)
        for check in (each for each in setbacks.left_by(run) if each.kind == "check"):
            requested_runs.add_feedback(self.context.state, self.requested, check)

    def _prepare(self) -> PreparedRun | None:
        """Builds the run. Returns None if the workflow needs findings and there are none."""
        requested, state, repository = self.requested, self.context.state, self.context.repository
        workflow = catalog.workflow_in(repository.change.tip, requested.workflow)
        inputs = checked_inputs(workflow, requested.inputs)
        if "findings" in workflow.inputs:
            # Once a patch is made, it stays as it is although one of its findings is dismissed.
            known = state.findings.values() if requested.memory else state.findings_with("open")
            offered = [tracked.finding for tracked in known]
            if requested.workflow == selection.PROFILE and not requested.findings:
                offered = main_findings(report_of(state)) or offered
            inputs |= selection.findings_to_fix(offered, requested.findings)
            requested_runs.record_findings(requested, [finding["id"] for finding in inputs["findings"]])
            if not requested.findings and "findings" in workflow.required_inputs:
                return None
        usd, feedback = (
            cap_of(workflow, repository.config) - requested.spent,
            state.feedback.get(requested.workflow, []),
        )
        prepared = prepare(self.context, workflow, usd, inputs, feedback=feedback)
        prepared.answers_key, prepared.deliver = digest(workflow.to_json()), self._push
        return prepared

    def _reply(self, run: RunState) -> None:
        requested, state = self.requested, self.context.state
        gates = zip(run.open_gates, requested.gates, strict=True)
        task, gate = next(((task, gate) for task, gate in gates if gate.diff), (None, None))
        others = [g for each in state.requested_runs for g in each.gates if g.diff and each is not requested]
        if gate and (others or len(gate.diff.encode()) > MAX_PATCH_BYTES):
            cause = f"another is waiting at {code(others[0].id)}" if others else "it is too large to show"
            self._finish(f"The patch cannot be offered here, because {cause}. It can be made on your own machine.")
        elif task and task.notes.patch and gate and not self.context.snapshot.pull.is_from_this_repository:
            patch = patch_text(gate.diff, gate.notes)
            self._suggest(task.notes.patch.draft, patch, "dagflow cannot push to a fork")
        elif requested.gates and len(zlib.compress(requested.model_dump_json().encode())) > MAX_KEPT_BYTES:
            self._finish("Its results are too large to keep here until a decision. Run it on your own machine.")
        elif requested.gates:
            waiting = [f"{code(requested.workflow)} is waiting for a decision.", *map(gate_text, requested.gates)]
            requested_runs.reply(state, requested, "\n\n".join(waiting))
        elif requested.refusal and run.draft:
            approved = next(task.notes.patch for task in reversed(run.tasks.values()) if task.notes.patch)
            self._suggest(run.draft, patch_text(approved.diff), requested.refusal)
        else:
            again = "fix" if requested.workflow == selection.PROFILE else f"run {requested.workflow}"
            advice = f"\nAnother {code(f'/dagflow {again}')} is told what went wrong." if setbacks.left_by(run) else ""
            self._finish(run_as_markdown(run, str(run.outcome), requested.workflow, room=8_000) + advice)

    def _push(self, draft: str) -> Result:
        """Commits an approved patch and pushes it. This is what the workflow's `apply` step does here."""
        context, requested, state = self.context, self.requested, self.context.state
        approval = requested.approval or next(each for gate in requested.gates if (each := state.decision_on(gate.id)))
        titles = [f"- {state.findings[name].finding.title}" for name in requested.findings if name in state.findings]
        is_fix = requested.workflow == selection.PROFILE
        subject = f"Fix {', '.join(requested.findings[:5])}" if is_fix else f"Apply {requested.workflow}"
        message = "\n\n".join(filter(None, [subject, "\n".join(titles), f"Approved-by: {approval.by}"]))
        commit = drafts.squash(context.repository.change.git, draft, requested.sha, message, approval.at)
        requested_runs.record_push(requested, commit)
        if not context.publisher.save(state):
            raise Failure("nothing was pushed, because dagflow could not save its state")
        if refusal := context.repository.push(commit, context.snapshot.pull.head.ref, expected=requested.sha):
            requested_runs.record_push(requested, commit, refusal)
            raise Failure(refusal)
        self.pushed = commit
        return Result({"summary": f"Pushed {commit[:7]}."})

    def _suggest(self, draft: str, patch: str, why: str) -> None:
        """Offers a patch that cannot be pushed as suggestions on the diff, or else as text."""
        comments = suggestions.for_draft(self.context.repository.change, draft)
        how = (
            "It is offered as suggestions on the diff. Commit them together."
            if comments
            else "Save it, and use `git apply --ignore-whitespace`."
        )
        text = f"Nothing was pushed: {inline(why)}. Here is the patch. {how}\n\n{patch}"
        requested_runs.finish(self.context.state, self.requested, text, comments)

    def _finish(self, text: str) -> None:
        requested_runs.finish(self.context.state, self.requested, text)

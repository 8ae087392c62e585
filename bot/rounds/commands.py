"""What each command does to the loop, and what it is answered with. Nothing here acts on the outside world."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bot.data import Json, from_json
from bot.errors import suggestion
from bot.review.render.escaping import code, inline
from bot.rounds.gates import OVERRIDE
from bot.rounds.grammar import HELP, Command
from bot.rounds.state import (
    Decision,
    Dismissal,
    Gate,
    RequestedRun,
    Response,
    ReviewRequest,
    ReviewState,
    TrackedFinding,
    UserAction,
)
from bot.spec.rules import KEBAB_CASE
from bot.spec.schemas import approval_faults

MAX_ERRANDS = 3
FINDING_ID = re.compile(r"[0-9a-f]{8}")
_GATE_ID = re.compile(r"[a-z0-9-]+-[0-9a-f]{6}")


@dataclass(frozen=True)
class IssuedCommand:
    """A command from someone who may give it."""

    command: Command
    comment: int
    by: str
    at: datetime
    thread: int | None = None
    finding: str | None = None
    """The finding in whose thread it stands."""

    def act(self, loop: ReviewState, note: str = "") -> UserAction:
        return UserAction(by=self.by, at=self.at, sha=loop.head, note=note[:300])

    def react(self, reaction: str = "+1") -> Response:
        return Response(comment=self.comment, thread=self.thread, reaction=reaction)

    def reply(self, text: str = "", then: str | None = None) -> Response:
        return Response.model_validate({"comment": self.comment, "thread": self.thread, "text": text, "then": then})


def apply_command(loop: ReviewState, signal: IssuedCommand) -> Response:
    """Every command but `ask` and `remember`, which act on the outside world at once."""
    verb = signal.command.verb
    if verb not in _HANDLERS:
        return signal.reply(f"{code(verb)} is not a command. {suggestion(verb, HELP)} `/dagflow help` explains them.")
    return _HANDLERS[verb](loop, signal)


def restore(loop: ReviewState, signal: IssuedCommand) -> None:
    """Replays a standing command into a rebuilt state, which knows only the findings that have a thread."""
    if signal.command.verb != "dismiss":
        apply_command(loop, signal)
    elif name := _finding_named(signal):
        severity = loop.findings[name].finding.severity if name in loop.findings else None
        loop.dismissals[name] = Dismissal(**dict(signal.act(loop, _why(signal))), severity=severity)


def _review(loop: ReviewState, signal: IssuedCommand) -> Response:
    if loop.ended:
        return signal.reply(f"This pull request is {loop.ended}, so there is nothing to review.")
    loop.request = ReviewRequest(**dict(signal.act(loop)), full=signal.command.first == "full")
    return signal.react("eyes")


def _answer_gate(loop: ReviewState, signal: IssuedCommand) -> Response:
    command = signal.command
    approved = command.verb == "approve"
    gate = _gate_meant(loop, signal)
    if isinstance(gate, str):
        return signal.reply(f"Nothing was {'approved' if approved else 'rejected'}: {gate}", then="gates")
    said = command.rest if command.first == gate.id else command.text
    decision = Decision(**dict(signal.act(loop, said)), gate=gate.id, node=gate.node, approved=approved)
    if approved and gate.approval_schema is not None:
        data = _as_data(said)
        if faults := approval_faults(decision.to_json(), data, gate.approval_schema):
            return signal.reply(f"Nothing was approved: {inline('; '.join(faults))}.", then="gates")
        decision = decision.model_copy(update={"data": data, "note": ""})
    loop.decisions.append(decision)
    loop.gates.remove(gate)
    for errand in (errand for errand in loop.errands if gate.id in (each.id for each in errand.gates)):
        errand.is_due = True
        if approved and gate.diff:
            errand.approval = decision
        if signal.comment > 0:  # A button has no comment to answer.
            errand.answer_to, errand.thread = signal.comment, signal.thread
    return signal.react()


def _as_data(text: str) -> Json:
    try:
        return from_json(text.strip("` ") or "{}")
    except ValueError:
        return None


def _fix(loop: ReviewState, signal: IssuedCommand) -> Response:
    return _errand(loop, signal, "fix-findings", signal.command.names or ([signal.finding] if signal.finding else []))


def _run(loop: ReviewState, signal: IssuedCommand) -> Response:
    if not KEBAB_CASE.fullmatch(signal.command.first) or signal.command.rest:
        return signal.reply("Give a workflow's name, and nothing else: `/dagflow run NAME`.")
    return _errand(loop, signal, signal.command.first, [])


def _errand(loop: ReviewState, signal: IssuedCommand, workflow: str, findings: list[str]) -> Response:
    """It takes the place of an earlier one of that workflow."""
    others = [errand for errand in loop.errands if errand.workflow != workflow]
    if loop.ended:
        return signal.reply(f"This pull request is {loop.ended}, so nothing runs on it.")
    if any(errand.is_due and errand.workflow == workflow for errand in loop.errands):
        return signal.reply(f"{code(workflow)} is about to run already. Ask again once it has.")
    if len(others) >= MAX_ERRANDS:
        return signal.reply(f"{MAX_ERRANDS} workflows are under way here. Answer their gates first.", then="gates")
    asked = {"asked_in": signal.comment, "answer_to": signal.comment, "thread": signal.thread}
    loop.errands = [*others, RequestedRun(workflow=workflow, findings=findings, sha=loop.head, **asked)]
    return signal.react("eyes")


def _gate_meant(loop: ReviewState, signal: IssuedCommand) -> Gate | str:
    """The gate, or why the command does not settle on one."""
    name = signal.command.first
    unnamed = [gate for gate in loop.gates if gate.node != OVERRIDE] or loop.gates
    gates = [gate for gate in loop.gates if gate.id == name] if _GATE_ID.fullmatch(name) else unnamed
    if not gates:
        return f"the gate {code(name)} is not open." if _GATE_ID.fullmatch(name) else "no gate was open."
    if not all(gate.published_at and gate.published_at <= signal.at for gate in gates):
        return "this was written before the gate was shown."
    if gates[0].id != name and (loop.gates_ever > 1 or loop.rebuilt or re.match(r"\w[\w-]*-\w", name)):
        return "please name the gate, so that it cannot be mistaken for another."
    return gates[0]


def dismiss(loop: ReviewState, name: str, act: UserAction) -> bool:
    """Dismisses a finding, and says whether there is one with that id."""
    result = loop.round.result if loop.round else None
    uncertain = next((finding for finding in (result.uncertain if result else []) if finding.id == name), None)
    if name not in loop.findings and uncertain and result:
        loop.findings[name] = TrackedFinding(finding=uncertain, sha=result.head)
    if name in loop.findings:
        loop.dismissals[name] = Dismissal(**dict(act), severity=loop.findings[name].finding.severity)
    return name in loop.findings


def _dismiss(loop: ReviewState, signal: IssuedCommand) -> Response:
    name = _finding_named(signal)
    if name and dismiss(loop, name, signal.act(loop, _why(signal))):
        raised = loop.findings[name].raised if signal.comment else None
        if raised and not (raised.published_at and raised.published_at <= signal.at):
            loop.dismissals[name] = loop.dismissals[name].model_copy(update={"severity": raised.was})
            return signal.reply(f"The severity of {code(name)} has risen since this was written, so it stays open.")
        return signal.react()
    known = ", ".join(code(tracked.finding.id) for tracked in (*loop.those("open"), *loop.those("uncertain"))[:20])
    problem = f"There is no finding {code(name)}." if name else "Name the finding: `/dagflow dismiss ID why`."
    return signal.reply(f"{problem} {f'Open now: {known}.' if known else 'None is open.'}")


def _finding_named(signal: IssuedCommand) -> str | None:
    return signal.command.first if FINDING_ID.fullmatch(signal.command.first) else signal.finding


def _why(signal: IssuedCommand) -> str:
    return signal.command.rest if FINDING_ID.fullmatch(signal.command.first) else signal.command.text


def _focus(loop: ReviewState, signal: IssuedCommand) -> Response:
    if not signal.command.text:
        return signal.reply("Say what to look at: `/dagflow focus TEXT`. To clear it: `/dagflow focus off`.")
    loop.focus = "" if signal.command.text.lower() == "off" else signal.command.text
    return signal.react()


def _pause(loop: ReviewState, signal: IssuedCommand) -> Response:
    loop.paused = f"Paused by {code(signal.by)}."
    return signal.react()


def _resume(loop: ReviewState, signal: IssuedCommand) -> Response:
    loop.paused = loop.closed_by = None
    loop.failure_streak = loop.paid_rounds = 0
    loop.spent_since_resume = 0
    if loop.current and loop.current.failed:
        loop.current.goes_on = True
    return signal.react()


def _close(loop: ReviewState, signal: IssuedCommand) -> Response:
    loop.closed_by, loop.request = signal.act(loop), None
    return signal.react()


def _help(loop: ReviewState, signal: IssuedCommand) -> Response:
    rows = [f"| `/dagflow {usage}` | {meaning} |" for usage, meaning in HELP.values()]
    return signal.reply("\n".join(["| Command | Effect |", "|---|---|", *rows]))


_HANDLERS: dict[str, Callable[[ReviewState, IssuedCommand], Response]] = {
    "review": _review,
    "approve": _answer_gate,
    "reject": _answer_gate,
    "dismiss": _dismiss,
    "fix": _fix,
    "run": _run,
    "focus": _focus,
    "pause": _pause,
    "resume": _resume,
    "status": lambda loop, signal: signal.reply(then="status"),
    "close": _close,
    "help": _help,
}

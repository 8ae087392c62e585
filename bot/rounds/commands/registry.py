"""Lists the `/dagflow` commands, and applies one to the state."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.errors import suggestion
from bot.review.render.escaping import code
from bot.rounds.commands import approve, ask, control, dismiss, reopen, run
from bot.rounds.commands.grammar import Command
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.effects import AnswerQuestion, AnswerRemark, Effect
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Response

Handler = Callable[[ReviewState, IssuedCommand], Response | Effect]
"""Changes the state and returns the response. A command that needs I/O returns an effect."""


@dataclass(frozen=True)
class CommandType:
    handler: Handler
    arguments: str
    help: str
    restore: Callable[[ReviewState, IssuedCommand], object] | None = None
    """For a command that holds until it is undone: what applies it again after the state was lost."""


def _help(state: ReviewState, issued: IssuedCommand) -> Response:
    rows = [f"| `{f'/dagflow {verb} {each.arguments}'.strip()}` | {each.help} |" for verb, each in COMMANDS.items()]
    who = "Anyone with write access can use `ask`, `status` and `help`. The rest is for the config's `approvers`."
    talk = "To ask about a finding or object to it, just reply in its thread. Elsewhere, mention `@dagflow`."
    return issued.reply("\n".join(["| Command | Effect |", "|---|---|", *rows, "", who, "", talk]))


COMMANDS = {
    "review": CommandType(control.review, "[full]", "Starts a new round. `full` reads everything again."),
    "approve": CommandType(approve.answer_gate, "[GATE]", "Answers a gate with yes."),
    "reject": CommandType(approve.answer_gate, "[GATE] [why]", "Answers a gate with no."),
    "dismiss": CommandType(
        dismiss.dismiss, "ID [why]", "Closes a finding. In its thread, leave out the id.", dismiss.restore
    ),
    "reopen": CommandType(
        reopen.reopen, "ID", "Undoes a dismissal or a withdrawal. In the thread, leave out the id.", reopen.restore
    ),
    "focus": CommandType(
        control.focus, "TEXT", "Tells reviewers what to look at in later rounds. `focus off` clears it.", control.focus
    ),
    "ask": CommandType(ask.ask, "TEXT", "Answers a question from the code. In a thread, it is about that finding."),
    "fix": CommandType(
        run.fix, "[ID…]", "Proposes a checked patch for the verified findings. It is pushed only if you approve."
    ),
    "remember": CommandType(
        ask.remember, "[ID] TEXT", "Proposes a team rule, as a pull request that names the finding."
    ),
    "run": CommandType(
        run.run, "NAME [input=value…]", "Runs one of the repository's workflows, as it is on the default branch."
    ),
    "pause": CommandType(control.pause, "", "Stops automatic rounds.", control.pause),
    "resume": CommandType(
        control.resume, "", "Starts them again, and resets the limits on rounds and spending.", control.resume
    ),
    "status": CommandType(control.status, "", "Shows the outcome and the open gates."),
    "close": CommandType(control.close, "", "Writes a final summary, and stops automatic rounds.", control.close),
    "help": CommandType(_help, "", "Shows this list."),
}
_FOR_ALL_WRITERS = ("ask", "status", "help")
_WAIVING = ("dismiss", "focus")
"""`selfApprove: false` keeps these from the author. Whether it keeps `approve` from them depends on the gate."""


def needs_an_approver(command: Command) -> bool:
    return command.verb in COMMANDS and command.verb not in _FOR_ALL_WRITERS


def is_conversation(command: Command) -> bool:
    """Says whether it is `ask`, or a sentence where a command would be, as in `/dagflow why is this wrong?`."""
    if command.verb in COMMANDS:
        return command.verb == "ask"
    is_a_typo = suggestion(command.verb, COMMANDS).startswith("Did you mean")
    return _is_a_question(command) or (len(command.text.split()) > 1 and not is_a_typo)


def _is_a_question(command: Command) -> bool:
    return command.verb.rstrip("?") in ("why", "how", "what", "explain") or command.text.endswith("?")


def apply_command(state: ReviewState, issued: IssuedCommand) -> Response | Effect:
    verb = issued.command.verb
    if verb in _WAIVING and not issued.may_waive:
        return issued.refuse_the_author()
    if verb in COMMANDS:
        return COMMANDS[verb].handler(state, issued)
    if is_conversation(issued.command):
        return AnswerQuestion(issued) if _is_a_question(issued.command) else AnswerRemark(issued)
    return issued.reply(f"{code(verb)} is not a command. {suggestion(verb, COMMANDS)} `/dagflow help` explains them.")


def apply_command_again(state: ReviewState, issued: IssuedCommand) -> None:
    """Applies an old command to a rebuilt state, with no reply. Most commands, such as approvals, are not applied."""
    verb = issued.command.verb
    if (known := COMMANDS.get(verb)) and known.restore and (issued.may_waive or verb not in _WAIVING):
        known.restore(state, issued)

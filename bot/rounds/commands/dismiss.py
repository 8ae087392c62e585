"""`/dagflow dismiss`."""

import re

from bot.review.render.escaping import code
from bot.rounds import findings
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.state import Dismissal, Response, ReviewState

_FINDING_ID = re.compile(r"[0-9a-f]{8}")


def dismiss(state: ReviewState, issued: IssuedCommand) -> Response:
    name, reason = _arguments(issued)
    if not (name and findings.dismiss(state, name, issued.action(state, reason))):
        known = ", ".join(code(tracked.finding.id) for tracked in state.findings_with("open", "uncertain")[:20])
        problem = f"There is no finding {code(name)}." if name else "Name the finding: `/dagflow dismiss ID why`."
        return issued.reply(f"{problem} {f'Open now: {known}.' if known else 'None is open.'}")
    rise = state.findings[name].raised
    if rise and not (rise.published_at and rise.published_at <= issued.at):
        state.dismissals[name] = state.dismissals[name].model_copy(update={"severity": rise.was})
        return issued.reply(f"The severity of {code(name)} has risen since this was written, so it stays open.")
    return issued.react()


def restore(state: ReviewState, issued: IssuedCommand) -> None:
    """Puts a dismissal into a rebuilt state, which knows only the findings that have a thread."""
    name, reason = _arguments(issued)
    if name:
        severity = state.findings[name].finding.severity if name in state.findings else None
        state.dismissals[name] = Dismissal(**dict(issued.action(state, reason)), severity=severity)


def _arguments(issued: IssuedCommand) -> tuple[str | None, str]:
    """Returns the finding's id and the reason. In a finding's thread, the id may be left out."""
    command = issued.command
    return (command.first, command.rest) if _FINDING_ID.fullmatch(command.first) else (issued.finding, command.text)

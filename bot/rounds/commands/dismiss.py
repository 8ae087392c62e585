"""`/dagflow dismiss`."""

from bot.review.render.escaping import code
from bot.rounds import findings
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.learning import offer_rule, preference_in
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Dismissal
from bot.rounds.stored.work import Response


def dismiss(state: ReviewState, issued: IssuedCommand, preference: str = "") -> Response:
    """Dismisses a finding, and offers a rule for the `preference`, or for one that the reason itself states."""
    name, reason = issued.finding_and_text
    if not (name and findings.dismiss(state, name, issued.action(state, reason))):
        known = ", ".join(code(tracked.finding.id) for tracked in state.findings_with("open", "uncertain")[:20])
        problem = f"There is no finding {code(name)}." if name else "Name the finding: `/dagflow dismiss ID why`."
        return issued.reply(f"{problem} {f'Open now: {known}.' if known else 'None is open.'}")
    rise = state.findings[name].raised
    if rise and not (rise.published_at and rise.published_at <= issued.at):
        state.dismissals[name] = state.dismissals[name].model_copy(update={"severity": rise.was})
        return issued.reply(f"The severity of {code(name)} has risen since this was written, so it stays open.")
    return issued.react().model_copy(update={"text": offer_rule(preference or preference_in(reason), name)})


def restore(state: ReviewState, issued: IssuedCommand) -> None:
    """Puts a dismissal into a rebuilt state, which knows only the findings that have a thread."""
    name, reason = issued.finding_and_text
    if name:
        severity = state.findings[name].finding.severity if name in state.findings else None
        state.dismissals[name] = Dismissal(**dict(issued.action(state, reason)), severity=severity)

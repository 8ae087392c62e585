"""The commands that control rounds: `review`, `focus`, `pause`, `resume`, `close` and `status`."""

from bot.review.render.escaping import code
from bot.rounds import schedule
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import ReviewRequest
from bot.rounds.stored.work import Response


def review(state: ReviewState, issued: IssuedCommand) -> Response:
    if state.ended:
        return issued.reply(f"This pull request is {state.ended}, so there is nothing to review.")
    state.request = ReviewRequest(**dict(issued.action(state)), full=issued.command.first == "full")
    return issued.react("eyes")


def focus(state: ReviewState, issued: IssuedCommand) -> Response:
    if not (text := issued.command.text):
        return issued.reply("Say what to look at: `/dagflow focus TEXT`. To clear it: `/dagflow focus off`.")
    state.focus = "" if text.lower() == "off" else text
    return issued.react()


def pause(state: ReviewState, issued: IssuedCommand) -> Response:
    schedule.pause(state, f"Paused by {code(issued.by)}.")
    return issued.react()


def resume(state: ReviewState, issued: IssuedCommand) -> Response:
    schedule.resume(state)
    return issued.react()


def close(state: ReviewState, issued: IssuedCommand) -> Response:
    schedule.close(state, issued.action(state))
    return issued.react()


def status(state: ReviewState, issued: IssuedCommand) -> Response:
    return issued.reply(then="status")

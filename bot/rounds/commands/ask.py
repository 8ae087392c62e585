"""`/dagflow ask` and `/dagflow remember`. Both need I/O, so they return effects."""

from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.effects import AnswerQuestion, ProposeRule
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Response


def ask(state: ReviewState, issued: IssuedCommand) -> Response | AnswerQuestion:
    return AnswerQuestion(issued) if issued.command.text else issued.reply("Ask something: `/dagflow ask TEXT`.")


def remember(state: ReviewState, issued: IssuedCommand) -> Response | ProposeRule:
    if not issued.command.text:
        return issued.reply("Say what to remember: `/dagflow remember TEXT`.")
    return ProposeRule(issued)

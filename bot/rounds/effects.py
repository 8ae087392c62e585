"""The work that `decide` can ask for. `bot.pull_request.effects` has one module that carries out each kind."""

from dataclasses import dataclass

from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.stored.work import RequestedRun, Round


@dataclass(frozen=True)
class RunRound:
    round: Round


@dataclass(frozen=True)
class RunWorkflow:
    requested: RequestedRun


@dataclass(frozen=True)
class AnswerQuestion:
    issued: IssuedCommand


@dataclass(frozen=True)
class AnswerRemark:
    """A comment in plain words, which may be a question, an objection or nothing that needs an answer."""

    issued: IssuedCommand


@dataclass(frozen=True)
class ProposeRule:
    issued: IssuedCommand


Effect = RunRound | RunWorkflow | AnswerQuestion | AnswerRemark | ProposeRule

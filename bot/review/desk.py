"""What a reviewer or a verifier has to work with."""

from dataclasses import dataclass

from bot.engine.host import Assignment
from bot.llm.question import Ask, ModelChoice, Tools
from bot.review.memory import Memory
from bot.review.subject import Subject
from bot.review.survey import Survey


@dataclass(frozen=True)
class Desk:
    survey: Survey
    assignment: Assignment
    model: ModelChoice
    ask: Ask
    tools: Tools | None
    memory: Memory

    @property
    def subject(self) -> Subject:
        return self.survey.subject

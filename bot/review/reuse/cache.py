"""The cache of agents' results, and its keys."""

from typing import Protocol

from bot.data import Json, digest
from bot.engine.runtime import Prompt
from bot.llm.question import ModelChoice
from bot.review.context import ReviewContext

_VERSION = 2
"""Raise it when cached values change shape or meaning. Older ones are then simply not found."""


class ResultCache(Protocol):
    def get(self, key: str) -> Json: ...

    def put(self, key: str, value: Json) -> None: ...


def question_key(context: ReviewContext, prompt: Prompt, model: ModelChoice) -> str:
    """Returns a key that covers the instructions, the rules and the model.

    The description and the list of files are left out: each commit changes them, and nothing could ever be reused.
    """
    text = "\n".join([prompt.system, prompt.shared, prompt.own])
    return digest(_VERSION, text.replace(context.description, "").replace(context.file_list, ""), model.to_json())

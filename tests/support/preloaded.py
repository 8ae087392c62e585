"""Does the slow start-up once, in the process from which the Action's jobs are forked."""

import gc
import sqlite3  # noqa: F401

import anyio._backends._asyncio  # noqa: F401
import genai_prices.data  # noqa: F401
import httpcore2  # noqa: F401
from anthropic import types

import bot.action
import bot.cli.main
import bot.llm.conversation
import bot.pull_request.effects.answer_comment
import bot.pull_request.effects.propose_rule
import bot.pull_request.effects.run_round
import bot.pull_request.effects.run_workflow  # noqa: F401
from bot.data import Data


def _build(model):
    """Builds the validators of a model and its subclasses, which each job would build at their first use."""
    model.model_rebuild()
    for subclass in model.__subclasses__():
        _build(subclass)


_build(Data)
for event in ("MessageStart", "ContentBlockStart", "ContentBlockDelta", "ContentBlockStop", "MessageDelta"):
    _build(getattr(types, f"Raw{event}Event"))

# Otherwise each job's first garbage collection would copy all of this process's memory.
gc.freeze()
gc.set_threshold(50_000)  # A job is short, and need not look for garbage as often as Python does.

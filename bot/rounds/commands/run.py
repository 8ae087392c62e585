"""`/dagflow run` and `/dagflow fix`. They only record the request: `decide` starts the workflow after the round."""

import re

from bot.data import Json, from_json
from bot.review.render.escaping import code
from bot.rounds.commands.grammar import MAX_TEXT_CHARS
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.requested_runs import is_rejected
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import RequestedRun, Response
from bot.spec.rules import KEBAB_CASE

MAX_REQUESTED_RUNS = 3
_PAIR = re.compile(r"""([\w-]+)=(?:["“]([^"“”]*)["”]|'([^']*)'|(?!["“])(.*?))(?:\s+(?=[\w-]+=)|$)""")
_EXAMPLE = '`/dagflow run NAME`, or `/dagflow run NAME topic="two words" limit=3`'


def run(state: ReviewState, issued: IssuedCommand) -> Response:
    inputs = inputs_in(issued.command.rest)
    if not KEBAB_CASE.fullmatch(issued.command.first) or inputs is None:
        return issued.reply(f"Give a workflow's name, its inputs once each, and nothing else: {_EXAMPLE}.")
    if len(issued.command.text) >= MAX_TEXT_CHARS:  # The end of it was cut off.
        return issued.reply(f"Nothing was run: the command must be under {MAX_TEXT_CHARS:,} characters.")
    return _request(state, issued, issued.command.first, [], inputs)


def fix(state: ReviewState, issued: IssuedCommand) -> Response:
    findings = issued.command.names or ([issued.finding] if issued.finding else [])
    return _request(state, issued, "fix-findings", findings, {})


def inputs_in(text: str) -> dict[str, Json] | None:
    """Reads `name=value` pairs or one JSON object. Returns None if the text is neither, or repeats a name."""
    if text.strip("`").startswith("{"):
        try:
            return dict(from_json(text.strip("`")))
        except ValueError:
            return None
    found: dict[str, Json] = {}
    while text:
        if not (pair := _PAIR.match(text)) or pair[1] in found:
            return None
        found[pair[1]], text = pair[2] or pair[3] or pair[4] or "", text[pair.end() :]
    return found


def _request(
    state: ReviewState, issued: IssuedCommand, workflow: str, findings: list[str], inputs: dict[str, Json]
) -> Response:
    """Records a request, in place of an earlier one for the same workflow."""
    others = [requested for requested in state.requested_runs if requested.workflow != workflow]
    if state.ended:
        return issued.reply(f"This pull request is {state.ended}, so nothing runs on it.")
    same = (requested for requested in state.requested_runs if requested.workflow == workflow)
    if any(requested.is_due and not is_rejected(state, requested) for requested in same):
        return issued.reply(f"{code(workflow)} is about to run already. Ask again once it has.")
    if len(others) >= MAX_REQUESTED_RUNS:
        return issued.reply(f"{len(others)} workflows are under way here. Answer their gates first.", then="gates")
    place = {"asked_in": issued.comment, "answer_to": issued.comment, "thread": issued.thread}
    new = RequestedRun(workflow=workflow, findings=findings, inputs=inputs, sha=state.head, **place)
    state.requested_runs = [*others, new]
    return issued.react("eyes")

"""`/dagflow run` and `/dagflow fix`. They only record the request: `decide` starts the workflow after the round."""

from bot.review.render.escaping import code
from bot.rounds.commands.issued import IssuedCommand
from bot.rounds.state import RequestedRun, Response, ReviewState
from bot.spec.rules import KEBAB_CASE

MAX_REQUESTED_RUNS = 3


def run(state: ReviewState, issued: IssuedCommand) -> Response:
    if not KEBAB_CASE.fullmatch(issued.command.first) or issued.command.rest:
        return issued.reply("Give a workflow's name, and nothing else: `/dagflow run NAME`.")
    return _request(state, issued, issued.command.first, [])


def fix(state: ReviewState, issued: IssuedCommand) -> Response:
    return _request(state, issued, "fix-findings", issued.command.names or ([issued.finding] if issued.finding else []))


def _request(state: ReviewState, issued: IssuedCommand, workflow: str, findings: list[str]) -> Response:
    """Records a request, in place of an earlier one for the same workflow."""
    others = [requested for requested in state.requested_runs if requested.workflow != workflow]
    if state.ended:
        return issued.reply(f"This pull request is {state.ended}, so nothing runs on it.")
    if any(requested.is_due and requested.workflow == workflow for requested in state.requested_runs):
        return issued.reply(f"{code(workflow)} is about to run already. Ask again once it has.")
    if len(others) >= MAX_REQUESTED_RUNS:
        return issued.reply(f"{len(others)} workflows are under way here. Answer their gates first.", then="gates")
    place = {"asked_in": issued.comment, "answer_to": issued.comment, "thread": issued.thread}
    state.requested_runs = [*others, RequestedRun(workflow=workflow, findings=findings, sha=state.head, **place)]
    return issued.react("eyes")

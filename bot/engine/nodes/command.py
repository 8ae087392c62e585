"""`command`: an allowlisted program, with no shell."""

import json
from contextlib import suppress

from bot.data import Json, clip
from bot.engine.host import Exit, Result
from bot.engine.run import Run
from bot.errors import Failure
from bot.spec.commands import arguments
from bot.spec.model import AgentNode, CommandNode
from bot.spec.references import nodes_read
from bot.spec.schemas import mismatches


async def handle(run: Run, node: CommandNode) -> None:
    async def execute() -> Result:
        ended = await run.host.command(arguments(node.command, run.scope))
        schema = run.schema_of(node)
        output = {
            **_fields(ended, schema),
            "status": "failed" if ended.code else "passed",
            "exitCode": ended.code,
            "stdout": ended.stdout,
            "stderr": ended.stderr,
        }
        own = {key: value for key, value in output.items() if key in schema.get("properties", {})}
        wrong = mismatches(own if schema.get("additionalProperties") is False else output, schema)
        if ended.code and (wrong or not _is_heeded(run, node)):
            said = clip(ended.stderr.strip(), 300)
            raise Failure(f"exited with {ended.code}{f': {said}' if said else ''}", output=output)
        if wrong:
            raise Failure(f"its output does not fit the schema: {'; '.join(wrong)}", output=output)
        return Result(output)

    await run.perform(run.state.tasks[node.id], execute)


def _fields(ended: Exit, schema: dict[str, Json]) -> dict[str, Json]:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(ended.stdout), dict):
            return parsed
    lists = [
        name
        for name, field in schema.get("properties", {}).items()
        if isinstance(field, dict) and field.get("type") == "array"
    ]
    # A program that failed and printed nothing has not listed zero things.
    if len(lists) != 1 or (ended.code and not ended.stdout):
        return {}
    return {lists[0]: [line for line in ended.stdout.splitlines() if line]}


def _is_heeded(run: Run, node: CommandNode) -> bool:
    """Whether another node looks at this one's result. If none does, a bad exit must not pass in silence."""
    return any(
        node.id in nodes_read(other) or (isinstance(other, AgentNode) and node.id in other.depends_on)
        for other in run.workflow.nodes
    )

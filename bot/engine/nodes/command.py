"""`command`: an allowlisted program, with no shell."""

from contextlib import suppress

from bot.data import Json, from_json
from bot.engine import evidence
from bot.engine.events import Status
from bot.engine.notes import CheckResult, Notes
from bot.engine.run import Run
from bot.engine.runtime import Result, Workspace
from bot.engine.state import Task
from bot.errors import Failure
from bot.spec.commands import NAMED, arguments, resolved
from bot.spec.model import CommandNode
from bot.spec.schemas import mismatches

CHECK_OUTPUT_CHARS = 12_000


async def handle(run: Run, node: CommandNode) -> None:
    task, schema = run.task(node.id), run.schema_of(node)
    if not (command := resolved(node.command, run.frame.inputs)):
        return run.end(task, Status.SKIPPED, reason=f"no command was given for {node.command.split()[0]}")

    async def work() -> Result:
        draft = run.state.draft
        async with run.runtime.workspace(draft) as workspace:
            before = evidence.stamps(workspace.root, node, run.scope)
            ended = await execute(workspace, node.command, run.scope)
            output, notes = {**_fields(ended, schema), **ended}, Notes(ran=check_result(command, ended, draft))
            try:
                _judge(task, output, schema)
                if node.produces:
                    notes = notes.updated(produced=evidence.observe(workspace.root, node, run.scope, before))
            except Failure as failure:
                raise Failure(str(failure), output=output, notes=notes) from failure
        return Result(output, notes)

    return await run.perform(task, work)


async def execute(workspace: Workspace, command: str, scope: Json) -> dict[str, Json]:
    """Runs a command. For an `@NAME` check only the end of the output is kept, because a model will read it."""
    ended = await workspace.run(arguments(resolved(command, scope["inputs"]) or "", scope))
    start = -CHECK_OUTPUT_CHARS if NAMED.match(command) else 0
    streams = {"stdout": ended.stdout[start:], "stderr": ended.stderr[start:]}
    return {"status": "failed" if ended.code else "passed", "exitCode": ended.code, **streams}


def check_result(command: str, ended: dict[str, Json], draft: str | None) -> CheckResult | None:
    """Ties a command's result to the edits that it ran on, if there are any."""
    return CheckResult(command=f"`{command}`", passed=not ended["exitCode"], draft=draft) if draft else None


def _judge(task: Task, output: dict[str, Json], schema: dict[str, Json]) -> None:
    declared = {key: value for key, value in output.items() if key in schema.get("properties", {})}
    wrong = mismatches(declared if schema.get("additionalProperties") is False else output, schema) if schema else []
    if output["exitCode"] and (wrong or not task.is_output_read):
        printed = (output["stderr"].strip() or output["stdout"].strip())[-300:]
        raise Failure(f"exited with {output['exitCode']}{f': {printed}' if printed else ''}")
    if wrong:
        raise Failure(f"its output does not fit the schema: {'; '.join(wrong)}")


def _fields(ended: dict[str, Json], schema: dict[str, Json]) -> dict[str, Json]:
    with suppress(ValueError):
        if isinstance(parsed := from_json(ended["stdout"]), dict):
            return parsed
    lists = [
        name
        for name, field in schema.get("properties", {}).items()
        if isinstance(field, dict) and field.get("type") == "array"
    ]
    # A program that failed and printed nothing has not listed zero things.
    if len(lists) != 1 or (ended["exitCode"] and not ended["stdout"]):
        return {}
    return {lists[0]: [line for line in ended["stdout"].splitlines() if line]}

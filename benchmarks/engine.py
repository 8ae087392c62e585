"""The engine's CPU for one node, with the journal on, beside a bare committed insert into the same database."""

import asyncio
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import JSON, Column, Engine, Integer, MetaData, Table

from benchmarks.common import heading, row
from bot.config.environment import Settings
from bot.data import Json
from bot.engine.events import Outcome
from bot.engine.journal import Journal
from bot.engine.runtime import AgentRequest, Result, Runtime
from bot.engine.scheduler import advance
from bot.spec.load import load_workflow
from bot.spec.setting import Vocabulary
from bot.storage.database import open_store

SIZES = (100, 1_000, 10_000)
_ASK = {"prompt": "Go.", "outputSchema": "answer"}
_BARE = Table("bare", MetaData(), Column("id", Integer, primary_key=True), Column("data", JSON))


def _step(number: int) -> Json:
    """Every other one asks the agent, since a run may ask only 5,000 times."""
    return {"id": f"n{number}", **({"type": "agent", **_ASK} if number % 2 else {"type": "reduce_agent"})}


def _chain(size: int) -> list[Json]:
    return [_step(number) | {"dependsOn": [f"n{number - 1}"] if number else []} for number in range(size)]


SHAPES: dict[str, Callable[[int], list[Json]]] = {
    "a chain": _chain,
    "side by side": lambda size: list(map(_step, range(size))),
    "a loop": lambda size: [
        {
            "id": "n",
            "type": "loop_until",
            "body": _chain(size // 50),
            "stopWhen": False,
            "maxIterations": 50,
            "convergence": False,
        }
    ],
    "a map (half as many)": lambda size: [{"id": "n", "type": "map_agent", "items": list(range(size // 2)), **_ASK}],
}


async def _agent(request: AgentRequest) -> Result:
    request.prompt_for(request.item)
    return Result({"answer": "Done."})


def node_seconds(database: Engine, nodes: list[Json]) -> float:
    limits = {"maxAgentRuns": 5_000, "maxExpandedNodes": 20_000, "maxIterations": 100}
    header = {"version": "0.1", "kind": "dynamic-agent-workflow", "limits": limits, "final": {"from": nodes[-1]["id"]}}
    text = json.dumps({**header, "nodes": nodes}, separators=(",", ":")).encode()
    workflow = load_workflow("benchmark", text, lambda path: None, Vocabulary(schemas=["answer"])).workflow
    began, journal = time.process_time(), Journal(database)
    state = journal.start(workflow, {}, {})
    asyncio.run(advance(state, journal, Runtime(_agent, schemas={"answer": {}})))
    assert state.outcome is Outcome.PASSED
    return (time.process_time() - began) / len(state.tasks)


def insert_seconds(database: Engine, times: int = 2_000) -> float:
    began, statement = time.process_time(), _BARE.insert()
    for _ in range(times):
        with database.begin() as connection:
            connection.execute(statement, {"data": {"answer": "Done."}})
    return (time.process_time() - began) / times


def main() -> None:
    with tempfile.TemporaryDirectory() as home, open_store(Settings(DAGFLOW_HOME=Path(home))) as store:
        _BARE.create(store.database)
        heading("Nodes", *(f"{size:,}" for size in SIZES))
        for name, shape in SHAPES.items():
            cells = []
            for size in SIZES:
                pairs = [(node_seconds(store.database, shape(size)), insert_seconds(store.database)) for _ in range(3)]
                node, insert = (statistics.median(column) for column in zip(*pairs, strict=True))
                cells.append(f"{node * 1e6:.0f} µs, {node / insert:.1f}×")
            row(name, *cells)

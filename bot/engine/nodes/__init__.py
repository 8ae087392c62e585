"""One function for each type of node. It brings its node to an end, leaves it waiting, or raises Failure."""

from collections.abc import Awaitable, Callable
from typing import Any

from bot.engine.nodes import agent, command, condition, gate, loop, map, reduce, subworkflow, transform, verify
from bot.engine.run import Run

RUN_NODE: dict[str, Callable[[Run, Any], Awaitable[None]]] = {
    "agent": agent.handle,
    "map_agent": map.handle,
    "verify_agent": verify.handle,
    "reduce_agent": reduce.handle,
    "command": command.handle,
    "artifact_transform": transform.handle,
    "human_gate": gate.handle,
    "condition": condition.handle,
    "loop_until": loop.handle,
    "subworkflow": subworkflow.handle,
}

"""One handler for each node type. A handler brings its node to an end, or leaves it waiting at a gate."""

from collections.abc import Awaitable, Callable
from typing import Any

from bot.engine.nodes import agent, command, gate, map, reduce, transform, verify
from bot.engine.run import Run

HANDLERS: dict[str, Callable[[Run, Any], Awaitable[None]]] = {
    "agent": agent.handle,
    "map_agent": map.handle,
    "verify_agent": verify.handle,
    "reduce_agent": reduce.handle,
    "command": command.handle,
    "artifact_transform": transform.handle,
    "human_gate": gate.handle,
}

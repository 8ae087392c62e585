"""Nodes for workflows in tests."""

import shlex
import sys

SHELL = {
    "shell": {"mode": "allowlist", "commands": [shlex.quote(sys.executable), "echo", "git diff --name-only", "nope"]}
}
ANSWER = {
    "type": "object",
    "properties": {"answer": {"type": "string"}},
    "required": ["answer"],
    "additionalProperties": False,
}


def agent(name, *after, **fields):
    return {"id": name, "type": "agent", "dependsOn": after, "prompt": f"Do {name}.", "outputSchema": ANSWER} | fields


def mapped(name, *after, **fields):
    return agent(name, *after, type="map_agent", prompt="Do {{item}}.") | fields


def command(name, line, *after, **fields):
    return {"id": name, "type": "command", "dependsOn": after, "command": line} | fields


def python(name, code, *after, arguments="", **fields):
    return command(name, f"{shlex.join([sys.executable, '-c', code])} {arguments}", *after, **fields)


def gate(name, *after, **fields):
    return {"id": name, "type": "human_gate", "dependsOn": after, "reason": "Go on?"} | fields

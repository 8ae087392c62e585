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


def loop(name, body, *after, stop=False, most=3, **fields):
    node = {"id": name, "type": "loop_until", "dependsOn": after, "body": body}
    return node | {"stopWhen": stop, "maxIterations": most} | fields


def condition(name, cases, *after, **fields):
    cases = [{"when": when, "then": then} for when, then in cases.items()]
    return {"id": name, "type": "condition", "dependsOn": after, "cases": cases} | fields


def sub(name, *after, **fields):
    return {"id": name, "type": "subworkflow", "dependsOn": after} | fields


def planned(name, planner):
    return sub(name, planner, **{"def": f"$.nodes['{planner}'].output"})


def writer(name, *after, **fields):
    return agent(name, *after, writeSet=["**"], outputSchema="edit") | fields


def step(name, *after):
    return {"id": name, "type": "artifact_transform", "transform": name, "dependsOn": after}


def document(*nodes, **header):
    return {
        "version": "0.1",
        "kind": "dynamic-agent-workflow",
        "nodes": nodes,
        "final": {"from": nodes[-1]["id"]},
    } | header


EDITS = {"edits": {"allowedPaths": ["**"], "forbiddenPaths": []}, **SHELL}

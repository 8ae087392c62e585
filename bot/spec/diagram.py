"""Draws a workflow or a run as text or as Mermaid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from bot.data import clip
from bot.spec.graph import Graph
from bot.spec.model import ConditionNode, LoopNode, Node, SubworkflowNode, TransformNode, writes

_SHAPES = {"human_gate": ("{{", "}}"), "condition": ("{", "}"), "map_agent": ("[[", "]]"), "verify_agent": ("[[", "]]")}
_COLOURS = {
    "completed": "#2da44e",
    **dict.fromkeys(["failed", "rejected", "aborted"], "#cf222e"),
    **dict.fromkeys(["waiting", "running"], "#0969da"),
    **dict.fromkeys(["stalled", "needs_recovery", "blocked"], "#bf8700"),
}


@dataclass(frozen=True)
class Box:
    node: Node
    groups: Sequence[tuple[str, Sequence["Box"]]] = ()
    """What runs inside it, under headings such as "pass 2"."""
    status: str = ""
    detail: str = ""

    @property
    def state(self) -> str:
        return ": ".join(filter(None, [self.status, self.detail]))

    @property
    def kind(self) -> str:
        node = self.node
        if isinstance(node, TransformNode):
            return f"transform {node.transform}"
        if isinstance(node, LoopNode):
            return f"loop, at most {node.max_iterations}"
        if isinstance(node, SubworkflowNode):
            return f"uses {node.uses}" if node.uses else "planned at run time"
        return f"{node.type}, writes" if writes(node) else node.type


def boxes_of(nodes: Sequence[Node]) -> list[Box]:
    return [Box(node, [("", boxes_of(node.inside))] if node.inside else ()) for node in nodes]


def as_text(boxes: Sequence[Box]) -> str:
    rows = list(_rows(boxes, ""))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    return "\n".join("  ".join(filter(None, [*map(str.ljust, row, widths), row[3]])).rstrip() for row in rows)


def _rows(boxes: Sequence[Box], indent: str) -> Iterator[tuple[str, str, str, str]]:
    by_id = {box.node.id: box for box in boxes}
    for node in Graph([box.node for box in boxes]).order:
        box = by_id[node.id]
        edges = [f"← {', '.join(node.depends_on)}" if node.depends_on else "", f"when {node.when}" if node.when else ""]
        yield indent + node.id, box.kind, box.state, "  ".join(filter(None, edges))
        for label, branch in _branches(node):
            yield f"{indent}│", "", "", f"{label} → {', '.join(branch) or 'nothing'}"
        for heading, inner in box.groups:
            yield from [(f"{indent}├ {heading}", "", "", "")] if heading else []
            yield from _rows(inner, f"{indent}│ ")


def _branches(node: Node) -> list[tuple[str, list[str]]]:
    if not isinstance(node, ConditionNode):
        return []
    return [*((f"if {case.when}", case.then) for case in node.cases), ("otherwise", node.default)]


def as_mermaid(boxes: Sequence[Box]) -> str:
    return "\n".join(["flowchart TD", *_statements(boxes, count(1), {}, "  ")])


def _statements(boxes: Sequence[Box], numbers: Iterator[int], outer: dict[str, str], indent: str) -> Iterator[str]:
    """Yields the lines of a Mermaid chart. Nodes get numbered names, because an id such as `end` is a keyword."""
    names = outer | {box.node.id: f"n{next(numbers)}" for box in boxes}
    choices = {(box.node.id, head): label for box in boxes for label, heads in _branches(box.node) for head in heads}
    for box in boxes:
        name = names[box.node.id]
        parts = [_escaped(part) for part in (box.node.id, box.kind, box.state) if part]
        if box.groups:
            yield f'{indent}subgraph {name} ["{" · ".join(parts)}"]'
            for heading, inner in box.groups:
                yield from [f'{indent}  subgraph n{next(numbers)} ["{heading}"]'] if heading else []
                yield from _statements(inner, numbers, names, f"{indent}    ")
                yield from [f"{indent}  end"] if heading else []
            yield f"{indent}end"
        else:
            opening, closing = _SHAPES.get(box.node.type, ("[", "]"))
            yield f'{indent}{name}{opening}"{"<br>".join(parts)}"{closing}'
        if colour := _COLOURS.get(box.status):
            yield f"{indent}style {name} stroke:{colour},stroke-width:3px"
    for box in boxes:
        for before in box.node.depends_on:
            label = f'|"{_escaped(clip(choice, 60))}"|' if (choice := choices.get((before, box.node.id))) else ""
            yield f"{indent}{names[before]} {'-.->' if box.node.when else '-->'}{label} {names[box.node.id]}"


def _escaped(text: str) -> str:
    return "".join(char if char.isalnum() or char in " ,.:_-" else f"#{ord(char)};" for char in " ".join(text.split()))

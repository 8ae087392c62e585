"""Finds the selectors, predicates and templates in a node, and the values that they read."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pydantic.alias_generators import to_camel

from bot.data import Json
from bot.spec.commands import NAMED
from bot.spec.faults import Place
from bot.spec.model import AgentNode, ConditionNode, LoopNode, Node, SubworkflowNode
from bot.spec.selectors import Selector, predicate, selector
from bot.spec.templates import template

LOOP_NAMES = ("last", "history", "iteration", "stagnation", "reflexion")


def _in_predicate(text: str) -> list[Selector]:
    return [predicate(text)]


def _in_selector(text: str) -> list[Selector]:
    return [selector(text)]


def _in_template(text: str) -> list[Selector]:
    return template(text).selectors


def _in_command(text: str) -> list[Selector]:
    return _in_template(f"{{{{inputs.{named[1]}}}}} {text}" if (named := NAMED.match(text)) else text)


_FIELDS = [
    *((field, to_camel(field), _in_template) for field in ("system", "prompt", "reason", "write_set")),
    *((field, field, _in_command) for field in ("command", "check")),
    ("when", "when", _in_predicate),
    ("items_from", "itemsFrom", _in_selector),
    ("plan_from", "def", _in_selector),
]


class Reading(NamedTuple):
    """One text in a node that can read other values, such as a prompt or a `when`."""

    place: Place
    text: str
    parse: Callable[[str], list[Selector]]

    @property
    def selectors(self) -> list[Selector]:
        """Parses the text. Raises ValueError for bad syntax."""
        return self.parse(self.text)

    @property
    def reads(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(read for each in self.selectors for read in each.reads))


def readings(node: Node) -> Iterator[Reading]:
    """Yields a node's own texts that can read values, without those of the nodes inside it."""
    fields = vars(node)
    for field, key, parse in _FIELDS:
        if fields.get(field):
            yield from (Reading(place, text, parse) for place, text in _texts_in(fields[field], (key,)))
    for index, product in enumerate(node.produces):
        yield Reading(("produces", index), product.path, _in_template)
    if isinstance(node, ConditionNode):
        yield from (Reading(("cases", at, "when"), case.when, _in_predicate) for at, case in enumerate(node.cases))
    elif isinstance(node, LoopNode):
        yield from (Reading(place, text, _in_predicate) for place, text in _texts_in(node.stop_when, ("stopWhen",)))
    elif isinstance(node, SubworkflowNode):
        yield from (Reading(place, text, _in_template) for place, text in _texts_in(node.given, ("with",)))


def _texts_in(value: Json, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts_in(inner, (*place, step))


def reads(node: Node, *, apart_from: str = "") -> set[tuple[str, str]]:
    """Returns the values that a node reads, such as ("nodes", "review"). For a loop, this includes its body."""
    found = {read for each in readings(node) if each.place[0] != apart_from for read in each.reads}
    return found.union(*map(reads, node.body)) if isinstance(node, LoopNode) else found


def nodes_read(node: Node, *, apart_from: str = "") -> set[str]:
    return {name for root, name in reads(node, apart_from=apart_from) if root == "nodes"}


def uses(node: Node, name: str) -> bool:
    return any(root == name for root, _ in reads(node))


def is_output_read(node: Node, siblings: Sequence[Node], loop: Node | None = None) -> bool:
    """Says whether another node reads this node's output. If none does, a non-zero exit code must fail the node."""
    for reading in (each for each in readings(loop) if each.place[0] == "stopWhen") if loop else ():
        read_through_last = node is siblings[-1] and any(root in ("last", "stagnation") for root, _ in reading.reads)
        if read_through_last or node.id in reading.selectors[0].outputs:
            return True
    return any(node.id in _outputs_read(other) for other in siblings)


def _outputs_read(node: Node) -> set[str]:
    """Returns the nodes whose output this node reads. An agent also gets that of dependencies it does not name."""
    read = {name for reading in readings(node) for each in reading.selectors for name in each.outputs}
    shown = set(node.depends_on) - nodes_read(node) if isinstance(node, AgentNode) else set()
    return read.union(shown, *map(_outputs_read, node.body if isinstance(node, LoopNode) else ()))

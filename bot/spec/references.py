"""The places in a node that read other values."""

from collections.abc import Iterator

from bot.spec.model import Node
from bot.spec.selectors import Selector, predicate, selector
from bot.spec.templates import template

READING_FIELDS = ("when", "items_from", "system", "prompt", "command", "reason")


def selectors_in(node: Node, field: str) -> list[Selector]:
    """Raises ValueError for bad syntax."""
    text = getattr(node, field, None)
    if text is None:
        return []
    if field == "when":
        return [predicate(text)]
    return [selector(text)] if field == "items_from" else template(text).selectors


def nodes_read(node: Node, *, apart_from: str = "") -> Iterator[str]:
    for field in READING_FIELDS:
        if field != apart_from:
            for each in selectors_in(node, field):
                yield from each.nodes

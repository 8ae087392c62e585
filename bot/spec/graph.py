"""Sorts one list of nodes by their dependencies: a workflow's top level, or a loop's body."""

from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from bot.spec.model import ConditionNode, Node


class Graph:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.by_id: dict[str, Node] = {}
        for node in nodes:
            self.by_id.setdefault(node.id, node)
        self.cycle: list[str] = []
        self.order: list[Node] = []
        """The nodes, dependencies first and otherwise in file order. Nodes in or after a cycle are left out."""
        self._bits = {name: 1 << index for index, name in enumerate(self.by_id)}
        self._upstream: dict[str, int] = {}  # For each node, a bit mask of all that it depends on.
        sorter = TopologicalSorter({name: self.dependencies(node) for name, node in self.by_id.items()})
        try:
            sorter.prepare()
        except CycleError as error:
            self.cycle = list(error.args[1])
        while ready := sorted(sorter.get_ready(), key=self._bits.__getitem__):
            for name in ready:
                self._place(self.by_id[name])
            sorter.done(*ready)

    def _place(self, node: Node) -> None:
        self.order.append(node)
        self._upstream[node.id] = 0
        for name in self.dependencies(node):
            self._upstream[node.id] |= self._upstream[name] | self._bits[name]

    def dependencies(self, node: Node) -> list[str]:
        return [name for name in node.depends_on if name in self.by_id]

    def is_upstream(self, name: str, of: str) -> bool:
        """Says whether `of` depends on `name`, even indirectly. Always true after a cycle, which has its own error."""
        return bool(self._upstream.get(of, -1) & self._bits.get(name, 0))

    def upstream(self, of: str) -> Iterator[Node]:
        return (node for name, node in self.by_id.items() if self.is_upstream(name, of))

    def downstream(self, names: Collection[str]) -> list[str]:
        """Returns these nodes and all nodes that depend on them."""
        mask = sum(self._bits.get(name, 0) for name in set(names))
        return [node.id for node in self.order if (self._upstream[node.id] | self._bits[node.id]) & mask]

    def branch(self, heads: Collection[str]) -> set[str]:
        """Returns `heads` and the nodes that depend only on them. A node with another dependency is a join."""
        members = set(heads)
        for node in self.order:
            if node.depends_on and members.issuperset(node.depends_on):
                members.add(node.id)
        return members

    def not_taken(self, condition: ConditionNode, taken: Collection[str]) -> set[str]:
        return set[str]().union(*map(self.branch, condition.branches)) - self.branch(taken)

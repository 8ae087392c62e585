"""Reads hand-edited YAML or JSON, and keeps the line and column of each value for error messages."""

import math
import re
from dataclasses import dataclass
from typing import Any

import yaml

from bot.data import Json
from bot.spec.faults import Fault, Invalid, Place

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000
_SYNTAX_ADVICE = {
    b"\t": "Replace the tabs with spaces",
    "\xa0".encode(): "Replace the no-break spaces with spaces",
    b"```": "Remove the ``` lines that were copied from Markdown",
}
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    """Loads only values that JSON can hold. `on`, `no`, dates and all keys stay strings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Json:
        self.flatten_mapping(node)
        for index, (key, value) in enumerate(node.value):
            if isinstance(key, yaml.ScalarNode):
                node.value[index] = yaml.ScalarNode(f"{_TAG}str", key.value, key.start_mark), value
        return super().construct_mapping(node, deep)

    def construct_yaml_float(self, node: yaml.ScalarNode) -> float:
        if not math.isfinite(number := super().construct_yaml_float(node)):
            raise yaml.constructor.ConstructorError(None, None, f"{node.value} is not finite", node.start_mark)
        return number


_Loader.yaml_implicit_resolvers = {
    first: [(tag, form) for tag, form in resolvers if tag.removeprefix(_TAG) not in ("bool", "timestamp", "value")]
    for first, resolvers in _Loader.yaml_implicit_resolvers.items()
}
_Loader.add_constructor(f"{_TAG}float", _Loader.construct_yaml_float)
_Loader.add_implicit_resolver(f"{_TAG}bool", re.compile(r"^(?:true|false)$", re.IGNORECASE), list("tTfF"))


@dataclass(frozen=True)
class Document:
    name: str
    data: Json
    root: yaml.Node | None

    def fault(self, place: Place, code: str, message: str, node: str | None = None) -> Fault:
        """Returns a fault located at `place`, or at its nearest parent that the file has."""
        current, mark = self.root, self.root.start_mark if self.root else None
        for step in place:
            if isinstance(current, yaml.MappingNode):
                for key, value in current.value:
                    if key.value == step:
                        current, mark = value, key.start_mark
            elif isinstance(current, yaml.SequenceNode) and isinstance(step, int) and step < len(current.value):
                current = current.value[step]
                mark = current.start_mark
        return _fault(self.name, mark, code, message, node)


def read_document(name: str, content: bytes) -> Document:
    if len(content) > MAX_BYTES:
        raise Invalid([_fault(name, None, "too-large", "The file is over 1 MB. Make it smaller.")])
    try:
        _check_shape(name, content)
        loader = _Loader(content)
        root = loader.get_single_node()
        return Document(name, loader.construct_document(root) if root else None, root)
    except yaml.MarkedYAMLError as error:
        raise Invalid([_fault(name, error.problem_mark, "syntax", _explain_syntax(error, content))]) from error
    except yaml.reader.ReaderError as error:
        message = f"Not UTF-8 text ({error.reason}). Save the file as UTF-8."
        raise Invalid([_fault(name, None, "syntax", message)]) from error
    except (ValueError, OverflowError) as error:
        raise Invalid([_fault(name, None, "syntax", f"A value cannot be read: {error}.")]) from error


def _explain_syntax(error: yaml.MarkedYAMLError, content: bytes) -> str:
    """Returns the parser's message, with advice on the likely cause. That can be one line above the error."""
    problem = ": ".join(filter(None, [error.context, error.problem]))
    problem += ". Put a value that starts with * in quotes" if "alias" in problem else ""
    lines = {mark.line - above for mark in (error.context_mark, error.problem_mark) if mark for above in (0, 1)}
    text = b"".join(line for number, line in enumerate(content.splitlines()) if number in lines)
    problem += "".join(f". {advice}" for cause, advice in _SYNTAX_ADVICE.items() if cause in text)
    return f"Not valid YAML or JSON: {problem}."


@dataclass
class _OpenCollection:
    """A list or mapping that the parser is inside."""

    anchor: str | None
    values_before: int
    keys: set[str] | None
    entries: int = 0


def _check_shape(name: str, content: bytes) -> None:
    """Rejects tags, repeated keys, deep nesting and aliases that expand too far, before any value is built."""
    inside: list[_OpenCollection] = []
    sizes: dict[str | None, int] = {}
    values = 0
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionEndEvent):
            closed = inside.pop()
            sizes[closed.anchor] = values - closed.values_before
        if not isinstance(event, yaml.NodeEvent):
            continue
        if getattr(event, "tag", None) not in (None, "!", f"{_TAG}str"):
            message = "YAML tags are not supported. Put a value that starts with ! in quotes."
            raise Invalid([_fault(name, event.start_mark, "syntax", message)])
        if inside and (key := _repeated_key(inside[-1], event)):
            raise Invalid([_fault(name, event.start_mark, "repeated-key", f"'{key}' is given twice. Keep one.")])
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            sizes[event.anchor] = MAX_VALUES  # An alias inside its own anchor never ends.
            inside.append(
                _OpenCollection(event.anchor, values - 1, set() if isinstance(event, yaml.MappingStartEvent) else None)
            )
        if len(inside) > MAX_DEPTH or values > MAX_VALUES:
            message = f"More than {MAX_DEPTH} levels, or {MAX_VALUES:,} values with aliases expanded. Simplify it."
            raise Invalid([_fault(name, event.start_mark, "too-large", message)])


def _repeated_key(parent: _OpenCollection, event: yaml.NodeEvent) -> str | None:
    parent.entries += 1
    if parent.keys is None or parent.entries % 2 == 0 or not isinstance(event, yaml.ScalarEvent):
        return None
    if event.value in parent.keys:
        return event.value
    parent.keys.add(event.value)
    return None


def _fault(name: str, mark: Any, code: str, message: str, node: str | None = None) -> Fault:
    line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
    return Fault(code=code, message=message, file=name, line=line, column=column, node=node)

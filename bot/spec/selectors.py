"""Selectors and predicates: RFC 9535 JSONPath over `$.inputs` and `$.nodes`."""

import re
from dataclasses import dataclass
from functools import lru_cache

import jsonpath

from bot.data import Json
from bot.errors import Failure

# These match a query's canonical form, in which every name is written as ['name'].
_NAMES = r"\[((?:'[^']*'(?:, )?)+)\]"
_ROOT = re.compile(rf"\$(?:\['([^']*)'\](?:{_NAMES})?)?")
_OVER_CHILDREN = re.compile(rf"\$\['nodes'\]{_NAMES}\['output'\]\[\*\][^$]*")
_STRING_VALUE = re.compile(r"(?<![\[,]) '(?:[^'\\]|\\.)*'|(?<=, )'(?:[^'\\]|\\.)*'(?=\))")


@dataclass(frozen=True)
class Selector:
    text: str
    query: jsonpath.JSONPath

    @property
    def reads(self) -> list[tuple[str, str]]:
        """What it starts from, such as ("nodes", "review"). A part that it does not name is empty."""
        roots = _ROOT.findall(_STRING_VALUE.sub("", str(self.query)).removeprefix("$[?"))
        return [(root, name) for root, names in roots for name in _split(names) or [""]]

    @property
    def nodes(self) -> set[str]:
        return {name for root, name in self.reads if root == "nodes"}

    @property
    def producers(self) -> list[str]:
        """The nodes whose outputs it takes element by element, so that it need not wait for their last child."""
        found = _OVER_CHILDREN.fullmatch(str(self.query))
        return _split(found[1]) if found else []

    def value(self, scope: Json) -> Json:
        """The one value that it names, or the list of its matches if it can have several."""
        matches = self.query.findall(scope)
        if not self.query.singular_query():
            return matches
        if not matches:
            raise Failure(f"{self.text} has no value")
        return matches[0]

    def items(self, scope: Json) -> list[Json]:
        value = self.value(scope)
        if not isinstance(value, list):
            raise Failure(f"{self.text} should give a list, not {type(value).__name__}")
        return value

    def items_of_child(self, output: Json) -> list[Json]:
        """Its matches inside the output of one child of a producer."""
        return jsonpath.JSONPath(env=self.query.env, segments=self.query.segments[3:]).findall([output])

    def holds(self, scope: Json) -> bool:
        return bool(self.query.findall(scope))


@lru_cache(maxsize=1024)
def selector(text: str) -> Selector:
    """Raises ValueError for bad syntax."""
    try:
        query = jsonpath.compile(text, strict=True)
    except (jsonpath.JSONPathError, RecursionError) as error:
        problem = error.args[0] if error.args else "bad syntax"
        raise ValueError(
            f"'{text}' is not valid JSONPath ({problem}). Write it like $.nodes['my-node'].output."
        ) from error
    assert isinstance(query, jsonpath.JSONPath), "strict mode has no compound queries"
    return Selector(text, query)


def predicate(text: str) -> Selector:
    return selector(f"$[?{text}]")


def _split(names: str) -> list[str]:
    return re.findall(r"'([^']*)'", names)

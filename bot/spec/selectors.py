"""Parses and evaluates selectors and predicates, which are JSONPath (RFC 9535) over `$.inputs` and `$.nodes`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import jsonpath
from jsonpath import filter as expressions
from jsonpath.function_extensions import ExpressionType, FilterFunction
from jsonpath.selectors import Filter

from bot.data import Json
from bot.errors import Failure
from bot.spec import patterns

# These match a query's canonical form, in which every name is written as ['name'].
_NAMES = r"\[((?:'[^']*'(?:, )?)+)\]"
_ROOT = re.compile(rf"\$(?:\['([^']*)'\](?:{_NAMES})?)?")
_OVER_CHILDREN = re.compile(rf"\$\['nodes'\]{_NAMES}\['output'\]\[\*\][^$]*")
_MORE_THAN_STATUS = re.compile(rf"\$\['nodes'\]{_NAMES}(?!\['status'\])")
_STRING_VALUE = re.compile(r"(?<![\[,]) '(?:[^'\\]|\\.)*'|(?<=, )'(?:[^'\\]|\\.)*'(?=\))")


@dataclass(frozen=True)
class Selector:
    text: str
    query: jsonpath.JSONPath

    @cached_property
    def reads(self) -> list[tuple[str, str]]:
        """Returns the values that it starts from, such as ("nodes", "review"). A part that is not named is ""."""
        roots = _ROOT.findall(_STRING_VALUE.sub("", str(self.query)).removeprefix("$[?"))
        return [(root, name) for root, names in roots for name in _split(names) or [""]]

    @property
    def nodes(self) -> set[str]:
        return {name for root, name in self.reads if root == "nodes"}

    @property
    def producers(self) -> list[str]:
        """Returns the nodes whose output it reads item by item. It need not wait for their last child to finish."""
        found = _OVER_CHILDREN.fullmatch(str(self.query))
        return _split(found[1]) if found else []

    @property
    def takes_whole_children(self) -> bool:
        """Says whether it is just `$.nodes.ID.output[*]`."""
        return bool(self.producers) and len(self.query.segments) == 4

    def value(self, scope: Json) -> Json:
        """Returns the selected value, or a list of matches if the query can match several values."""
        matches = self.query.findall(scope)
        if not self.query.singular_query():
            return matches
        if not matches and not (self.reads[0][0] == "last" and scope.get("iteration") == 1):
            raise Failure(f"{self.text} has no value")
        return matches[0] if matches else None

    def items(self, scope: Json) -> list[Json]:
        value = self.value(scope)
        if not isinstance(value, list):
            raise Failure(f"{self.text} should give a list, not {type(value).__name__}")
        return value

    def items_of_child(self, output: Json) -> list[Json]:
        """Returns the matches in the output of one child of a node in `producers`."""
        return jsonpath.JSONPath(env=self.query.env, segments=self.query.segments[3:]).findall([output])

    def holds(self, scope: Json) -> bool:
        # A filter is tried on each member of the root, and one is enough.
        return next(iter(self.query.finditer(scope)), None) is not None

    def missing_value(self, scope: Json) -> str | None:
        """Returns a value that the predicate compares but `scope` lacks. JSONPath would treat it as "not equal"."""
        for part in self._expressions():
            for side in (part.left, part.right) if isinstance(part, expressions.InfixExpression) else ():
                is_compared = part.operator not in ("&&", "||")  # type: ignore[attr-defined]
                if is_compared and isinstance(side, expressions.RootFilterQuery) and not side.path.findall(scope):
                    return str(side)
        return None

    @property
    def tested_for_existence(self) -> str | None:
        """Returns a single value that the predicate names without comparing it, if there is one."""
        parts = list(self._expressions())
        logical = (part for part in parts if getattr(part, "operator", "!") in ("&&", "||", "!"))
        arguments = {id(argument) for part in parts for argument in getattr(part, "args", ())}
        for operand in (child for part in logical for child in part.children() if id(child) not in arguments):
            if isinstance(operand, expressions.RootFilterQuery) and operand.path.singular_query():
                return str(operand)
        return None

    @property
    def outputs(self) -> set[str]:
        """Returns the nodes from which it reads more than the status."""
        return {name for names in _MORE_THAN_STATUS.findall(str(self.query)) for name in _split(names)}

    @property
    def patterns(self) -> list[str]:
        calls = (part for part in self._expressions() if isinstance(part, expressions.FunctionExtension))
        last = (call.args[-1] for call in calls if call.name in ("match", "search"))
        return [each.value for each in last if isinstance(each, expressions.StringLiteral)]

    def _expressions(self) -> Iterator[expressions.BaseExpression]:
        filters = (each for step in self.query.segments for each in step.selectors)
        pending: list[expressions.BaseExpression] = [f.expression for f in filters if isinstance(f, Filter)]
        while pending:
            yield (part := pending.pop())
            pending += part.children()


class _Matches(FilterFunction):
    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, *, whole: bool) -> None:
        self._whole = whole

    def __call__(self, value: object, pattern: object) -> bool:
        return isinstance(value, str) and isinstance(pattern, str) and patterns.found(pattern, value, whole=self._whole)


@cache
def _environment() -> jsonpath.JSONPathEnvironment:
    environment = jsonpath.JSONPathEnvironment(strict=True)
    environment.function_extensions.update(match=_Matches(whole=True), search=_Matches(whole=False))
    return environment


@lru_cache(maxsize=32_768)
def selector(text: str) -> Selector:
    """Parses a selector. Raises ValueError for bad syntax."""
    try:
        query = _environment().compile(text)
    except (jsonpath.JSONPathError, RecursionError, OverflowError) as error:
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

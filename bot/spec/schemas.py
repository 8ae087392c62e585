"""Checks the JSON Schemas of nodes' outputs, and checks values against them."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from bot.data import Json, clip
from bot.spec import patterns

_NOT_ENFORCEABLE = {"oneOf", "not", "if", "patternProperties", "prefixItems", "dependentSchemas", "definitions"}


def schema_fault(schema: Json) -> str | None:
    """Says why a schema cannot be used. Returns None if it is valid."""
    from jsonschema import SchemaError
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        _validator().check_schema(schema)
    except SchemaError as error:
        return f"Not a valid JSON Schema: {clip(error.message, 200)}."
    for reference in _strings_under(schema, "$ref", "$dynamicRef"):
        if not reference.startswith("#"):
            return f"'{reference}' is outside the schema. Put the definition under $defs."
        try:
            Registry[Json]().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference)
        except (Unresolvable, ValueError):
            return f"'{reference}' is not defined. Define it under $defs."
    try:
        mismatches({}, schema)
    except RecursionError:
        return "The schema refers to itself. A recursive $ref must be inside a property or an item."
    return next(filter(None, map(patterns.fault_in, _strings_under(schema, "pattern", "patternProperties"))), None)


@cache
def _validator() -> Any:
    """Returns a validator class whose patterns have a time limit. jsonschema is slow to import, so it loads late."""
    from jsonschema import Draft202012Validator, ValidationError, validators

    def pattern(validator: Any, expected: str, value: Json, schema: Json) -> Iterator[ValidationError]:
        if isinstance(value, str) and not patterns.found(expected, value):
            yield ValidationError(f"{value!r} does not match {expected!r}")

    def pattern_properties(validator: Any, schemas: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
        for key in value if isinstance(value, dict) else ():
            for expected in (each for each in schemas if patterns.found(each, key)):
                yield from validator.descend(value[key], schemas[expected], path=key)

    def additional_properties(validator: Any, allowed: Json, value: Json, schema: Json) -> Any:
        keys, known = value if isinstance(value, dict) else (), schema.get("patternProperties", {})
        named = [*schema.get("properties", {}), *(key for key in keys if any(patterns.found(p, key) for p in known))]
        standard = Draft202012Validator.VALIDATORS["additionalProperties"]
        return standard(validator, allowed, value, {"properties": dict.fromkeys(named)})

    timed = {"pattern": pattern, "patternProperties": pattern_properties, "additionalProperties": additional_properties}
    return validators.extend(Draft202012Validator, timed)  # type: ignore[no-untyped-call]


def mismatches(value: Json, schema: Json) -> list[str]:
    """Lists how `value` violates `schema`. Corrects, in place, enum values that a model sent in the wrong case."""
    from referencing import Registry

    found = []
    for error in list(_validator()(schema, registry=Registry()).iter_errors(value)):
        options: Json = error.validator_value if error.validator == "enum" and error.absolute_path else []
        given = str(error.instance).lower()
        if meant := [option for option in options if isinstance(option, str) and option.lower() == given]:
            *steps, last = error.absolute_path
            parent = value
            for step in steps:
                parent = parent[step]
            parent[last] = meant[0]
        else:
            found.append(f"{error.json_path}: {clip(error.message, 200)}")
    return found[:10]


def approval_faults(decision: dict[str, Json], data: object, schema: dict[str, Json]) -> list[str]:
    """Lists how an answer to a gate violates its schema. The schema may also name fields of `decision`."""
    if not isinstance(data, dict):
        return ["it is not a JSON object"]
    decision_fields = {key: value for key, value in decision.items() if key in schema.get("properties", {})}
    return mismatches({**data, **decision_fields}, schema)


def is_closed(schema: Json) -> bool:
    """Says whether a schema lists every field, so that structured output can enforce it without losing data."""
    definitions = schema.get("$defs", {}).values() if isinstance(schema, dict) else ()
    return all(_is_closed(part, schema, ()) for part in (schema, *definitions))


def _is_closed(part: Json, root: Json, following: tuple[str, ...]) -> bool:
    if not isinstance(part, dict) or _NOT_ENFORCEABLE & part.keys():
        return False
    if reference := part.get("$ref"):
        target = root.get("$defs", {}).get(reference.removeprefix("#/$defs/"))
        return reference not in following and _is_closed(target, root, (*following, reference))
    types = part.get("type", [])
    inner = [*part.get("anyOf", []), *part.get("allOf", []), *part.get("properties", {}).values()]
    if "array" in types:
        inner.append(part.get("items"))
    if "object" in types and part.get("additionalProperties") is not False:
        return False
    if any(isinstance(value, list | dict) for value in (*part.get("enum", []), part.get("const"))):
        return False
    # The SDK keeps only one of these ways to describe a value.
    ways = [bool(part.keys() & way) for way in ({"type", "enum", "const"}, {"anyOf"}, {"allOf"})]
    return sum(ways) == 1 and all(_is_closed(child, root, following) for child in inner)


def _strings_under(value: Json, *keys: str) -> Iterator[str]:
    """Yields the strings under these keys, at any depth. For `patternProperties`, it yields that mapping's keys."""
    if isinstance(value, dict):
        for key in keys:
            if isinstance(value.get(key), dict if key == "patternProperties" else str):
                yield from value[key] if key == "patternProperties" else [value[key]]
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _strings_under(child, *keys)

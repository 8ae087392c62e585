"""The JSON Schemas of nodes' outputs."""

from collections.abc import Iterator

from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry

from bot.data import Json, clip

_NOT_ENFORCEABLE = {"oneOf", "not", "if", "patternProperties", "prefixItems", "dependentSchemas", "definitions"}


def schema_fault(schema: Json) -> str | None:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        return f"Not a valid JSON Schema: {clip(error.message, 200)}."
    for reference in _references(schema):
        if not reference.startswith("#"):
            return f"'{reference}' is outside the schema. Put the definition under $defs."
    return None


def mismatches(value: Json, schema: Json) -> list[str]:
    """How `value` breaks `schema`. An enum value in the wrong letter case, as some models send, is mended in place."""
    found = []
    for error in list(Draft202012Validator(schema, registry=Registry()).iter_errors(value)):
        options: Json = error.validator_value if error.validator == "enum" and error.absolute_path else []
        meant = [
            option for option in options if isinstance(option, str) and option.lower() == str(error.instance).lower()
        ]
        if meant:
            *steps, last = error.absolute_path
            parent = value
            for step in steps:
                parent = parent[step]
            parent[last] = meant[0]
        else:
            found.append(f"{error.json_path}: {clip(error.message, 200)}")
    return found[:10]


def is_closed(schema: Json) -> bool:
    """Whether it names every field, so that structured output can enforce it and lose nothing."""
    return _is_closed(schema, schema, ())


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
    described = bool(part.keys() & {"type", "enum", "const", "anyOf", "allOf"})
    return described and all(_is_closed(child, root, following) for child in inner)


def _references(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (value[key] for key in ("$ref", "$dynamicRef") if isinstance(value.get(key), str))
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _references(child)

"""Plain data: the base of every model that is stored or printed, and small functions of values."""

import hashlib
import json
import re
from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Json: TypeAlias = Any


class Data(BaseModel):
    """Immutable, snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True, defer_build=True
    )

    def to_json(self) -> dict[str, Json]:
        return self.model_dump(mode="json")


class Record(Data):
    """Data that changes in place."""

    model_config = ConfigDict(frozen=False)


class Written(Data):
    """Data that a person wrote, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", validate_by_name=False, allow_inf_nan=False)


def digest(*values: Json) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def from_json(text: str) -> Json:
    """Parses JSON. Raises ValueError also for what could not be written out again: NaN, or half of a character."""
    try:
        json.dumps(value := json.loads(text), allow_nan=False, ensure_ascii=False).encode()
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    return value


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def without_colour(printed: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", printed)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

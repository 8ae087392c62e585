"""The parts of a request that not every endpoint takes, and how a request does without each."""

import json
import re
from collections.abc import Collection
from enum import Enum

from bot.data import Json


class Feature(Enum):
    """Its value is its name in messages."""

    FORMAT = "structured output"
    """The endpoint accepts a schema in `output_config.format`."""
    ENFORCED_FORMAT = "enforcement of the schema"
    """It also makes the reply fit, so the prompt need not state the schema."""
    EFFORT = "a setting for effort"
    AUTOMATIC_CACHE = "automatic caching"
    """It accepts `cache_control` on the request as a whole."""
    CACHE = "prompt caching"
    REPLIES_OVER_8K = "replies over 8,192 tokens"
    REPLIES_OVER_4K = "replies over 4,096 tokens"


_REPLY_LIMIT = r"^(?!.*context).*max_(completion_|output_)?tokens"
_NAMED_BY = {
    Feature.FORMAT: r"output_config(?!\.effort)|(output|response)_format|json_schema|structured.output|grammar",
    Feature.EFFORT: r"output_config(?!\.format)|effort|thinking",
    Feature.AUTOMATIC_CACHE: "cache_control",
    Feature.CACHE: "cache_control|prompt.caching",
    Feature.REPLIES_OVER_8K: _REPLY_LIMIT,
    Feature.REPLIES_OVER_4K: _REPLY_LIMIT,
}


def blamed(error: str, request: dict[str, Json], lacks: Collection[Feature]) -> Feature | None:
    """Returns the feature that an endpoint's error names, if the request would be different without it."""
    named = (feature for feature, pattern in _NAMED_BY.items() if re.search(pattern, error, re.IGNORECASE))
    return next((each for each in named if without({*lacks, each}, request) != without(lacks, request)), None)


def without(lacks: Collection[Feature], request: dict[str, Json]) -> dict[str, Json]:
    """Returns a copy of the request that needs none of these features."""
    request = dict(request)
    config = dict(request.pop("output_config", {}))
    if "format" in config and (Feature.FORMAT in lacks or Feature.ENFORCED_FORMAT in lacks):
        (system,) = request["system"]
        request["system"] = [{**system, "text": f"{system['text']}\n\n{schema_rule(config['format']['schema'])}"}]
    for feature, key in ((Feature.FORMAT, "format"), (Feature.EFFORT, "effort")):
        if feature in lacks:
            config.pop(key, None)
    for feature, most in ((Feature.REPLIES_OVER_8K, 8_192), (Feature.REPLIES_OVER_4K, 4_096)):
        if feature in lacks:
            request["max_tokens"] = min(request["max_tokens"], most)
    if Feature.CACHE in lacks:
        request = _uncached(request)
    elif Feature.AUTOMATIC_CACHE in lacks and (mark := request.pop("cache_control", None)):
        *earlier, last = request["messages"]
        *blocks, block = last["content"]
        request["messages"] = [*earlier, {**last, "content": [*blocks, {**block, "cache_control": mark}]}]
    return request | ({"output_config": config} if config else {})


def schema_rule(schema: dict[str, Json]) -> str:
    return f"Your final reply is one JSON value and nothing else. It fits this JSON Schema:\n{json.dumps(schema)}"


def _uncached(part: dict[str, Json]) -> dict[str, Json]:
    kept = {key: value for key, value in part.items() if key != "cache_control"}
    nested = (key for key in ("system", "messages", "content") if isinstance(part.get(key), list))
    return kept | {key: list(map(_uncached, part[key])) for key in nested}

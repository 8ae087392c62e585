"""Where Claude is served, and how each place differs."""

from dataclasses import dataclass
from importlib.util import find_spec

import anthropic

from bot.errors import UsageError

_REGIONAL_MARKUP = 1.1


@dataclass(frozen=True)
class Provider:
    sdk: anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrockMantle | anthropic.AsyncAnthropicVertex
    """With no retries of its own: they would obey a retry-after of days."""
    credentials: str = "ANTHROPIC_API_KEY"
    model_prefix: str = ""
    structured_output: bool = True
    markup: float = 1
    """What it charges, as a multiple of Anthropic's list prices."""


def connect(name: str, key: str | None, base_url: str | None) -> Provider:
    if name == "anthropic":
        url = base_url or "https://api.anthropic.com"
        return Provider(anthropic.AsyncAnthropic(api_key=key, base_url=url, max_retries=0, open_telemetry=False))
    if not find_spec("botocore" if name == "bedrock" else "google") or (
        name == "vertex" and not find_spec("google.auth")
    ):
        raise UsageError(f"DAGFLOW_PROVIDER={name} needs an extra. Install dagflow again, as: pip install '.[{name}]'")
    try:
        if name == "bedrock":
            bedrock = anthropic.AsyncAnthropicBedrockMantle(max_retries=0, open_telemetry=False)
            # This endpoint refuses `output_config.format`.
            return Provider(bedrock, "the AWS credentials", "anthropic.", False, _REGIONAL_MARKUP)
        vertex = anthropic.AsyncAnthropicVertex(max_retries=0, open_telemetry=False)
    except (anthropic.AnthropicError, ValueError) as error:
        raise UsageError(f"Cannot use {name}: {error}") from error
    return Provider(vertex, "the Google Cloud credentials", markup=1 if vertex.region == "global" else _REGIONAL_MARKUP)

"""Where Claude is served, and how each place differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import anthropic

from bot.errors import UsageError

_REGIONAL_MARKUP = 1.1


@dataclass(frozen=True)
class Provider:
    sdk: "anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrockMantle | anthropic.AsyncAnthropicVertex"
    """Its own retries are off, because they would obey a retry-after of days."""
    credentials: str = "ANTHROPIC_API_KEY"
    model_prefix: str = ""
    structured_output: bool = True
    markup: float = 1
    """What it charges, as a multiple of Anthropic's list prices."""


def connect(name: str, key: str | None, base_url: str | None) -> Provider:
    try:
        return _PROVIDERS[name](key, base_url)
    except (anthropic.AnthropicError, ValueError) as error:
        raise UsageError(f"Cannot use {name}: {error}") from error


def _anthropic(key: str | None, base_url: str | None) -> Provider:
    url = base_url or "https://api.anthropic.com"
    return Provider(anthropic.AsyncAnthropic(api_key=key, base_url=url, max_retries=0, open_telemetry=False))


def _bedrock(key: str | None, base_url: str | None) -> Provider:
    _require_extra("bedrock", "botocore")
    sdk = anthropic.AsyncAnthropicBedrockMantle(max_retries=0, open_telemetry=False)
    # This endpoint refuses `output_config.format`.
    return Provider(sdk, "the AWS credentials", "anthropic.", structured_output=False, markup=_REGIONAL_MARKUP)


def _vertex(key: str | None, base_url: str | None) -> Provider:
    _require_extra("vertex", "google", "google.auth")
    sdk = anthropic.AsyncAnthropicVertex(max_retries=0, open_telemetry=False)
    if not sdk.project_id:
        raise ValueError("set ANTHROPIC_VERTEX_PROJECT_ID to your Google Cloud project.")
    return Provider(sdk, "the Google Cloud credentials", markup=1 if sdk.region == "global" else _REGIONAL_MARKUP)


_PROVIDERS = {"anthropic": _anthropic, "bedrock": _bedrock, "vertex": _vertex}


def _require_extra(name: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UsageError(f"DAGFLOW_PROVIDER={name} needs an extra. Install dagflow again, as: pip install '.[{name}]'")


async def look_up(provider: Provider, models: Sequence[str]) -> dict[str, str | None]:
    """Returns what is wrong with each model, if anything. Only Anthropic's own API can be asked at no cost."""
    found: dict[str, str | None] = {}
    if not isinstance(provider.sdk, anthropic.AsyncAnthropic):
        return found
    async with provider.sdk as sdk:
        for model in models:
            try:
                info = await sdk.models.retrieve(model, timeout=20)
                if not isinstance(info, anthropic.BaseModel):  # The SDK hands a web page over as text.
                    raise UsageError("What answered is not the model's API. Check ANTHROPIC_BASE_URL.")
                found[model] = "is retired" if info.lifecycle == "retired" else None
            except anthropic.NotFoundError:
                found[model] = "is not available to this key"
            except (anthropic.AuthenticationError, anthropic.PermissionDeniedError) as error:
                raise UsageError(f"The model's API refused the key. Check {provider.credentials}.") from error
            except anthropic.APIError as error:
                raise UsageError(
                    f"The model's API did not answer ({error.message}). Check ANTHROPIC_BASE_URL."
                ) from error
    return found

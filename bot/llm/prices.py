"""List prices, from genai-prices."""

import genai_prices
from genai_prices.data_snapshot import get_snapshot

from bot.engine.events import Usage
from bot.errors import UsageError, suggestion


def priced(model: str, usage: Usage, markup: float = 1) -> Usage:
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    try:
        price = genai_prices.calc_price(tokens, model, provider_id="anthropic")
    except LookupError as error:
        known = [m.id for provider in get_snapshot().providers if provider.id == "anthropic" for m in provider.models]
        raise UsageError(
            f"No price is known for the model '{model}', so a spending cap cannot be held. {suggestion(model, known)} "
            "For a model that is newer than dagflow, upgrade the genai-prices package."
        ) from error
    return usage.model_copy(update={"usd": float(price.total_price) * markup})


def worst_case(model: str, input_tokens: int, output_tokens: int, markup: float) -> float:
    """Returns the cost if nothing is read from the cache, all is written to it, and the reply uses all its room."""
    return priced(model, Usage(cache_write_tokens=input_tokens, output_tokens=output_tokens), markup).usd

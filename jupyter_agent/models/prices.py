"""Prices and windows from the table that genai-prices ships. Nothing is fetched."""

import warnings

from jupyter_agent.core.messages import Usage
from jupyter_agent.models.facts import Facts

SAMPLE = 1000  # tokens: few enough to stay in the lowest band of a tiered price


def cost(provider: str, model: str, usage: Usage) -> float | None:
    found = _look_up(provider, model, usage)
    return found[0] if found else None


def listed(provider: str, model: str) -> Facts:
    reading = _look_up(provider, model, Usage(input_tokens=SAMPLE))
    writing = _look_up(provider, model, Usage(output_tokens=SAMPLE))
    if not reading or not writing:
        return Facts()
    return Facts(
        window=reading[1],
        input_price=round(reading[0] * 1e6 / SAMPLE, 6),
        output_price=round(writing[0] * 1e6 / SAMPLE, 6),
    )


def _look_up(provider: str, model: str, usage: Usage) -> tuple[float, int | None] | None:
    import genai_prices

    try:
        with warnings.catch_warnings(action="ignore"):
            counted = genai_prices.Usage(
                input_tokens=usage.input_tokens,
                output_tokens=usage.output_tokens,
                cache_read_tokens=usage.cached_tokens,
                cache_write_tokens=usage.cache_write_tokens,
            )
            price = genai_prices.calc_price(counted, model, provider_id=provider)
    except (LookupError, ValueError):
        return None
    return float(price.total_price), price.model.context_window

"""What a call has cost, by the price list of the `genai-prices` package."""

from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any

from mmsp.errors import UnsupportedOperationError
from mmsp.extras import require
from mmsp.transport.call import Call
from mmsp.types import UniMessage

Names = tuple[str | None, ...]


def cost(call: Call, answer: UniMessage | None) -> float | None:
    """In US dollars; None if the model has no price, or the answer no usage."""
    prices = require("genai_prices", "prices", "cost", "a call's cost", call.connection.client)
    usage = answer and answer.get("usage_metadata")
    if not usage or all(count is None for count in usage.values()):
        return None
    target, details, config = call.connection.target, call.details(), call.outgoing.scope["config"]
    # The list knows a provider by its address. Behind a proxy, the mapping's own address tells whose prices hold.
    urls = (call.url() if target.base_url else None, target.plan.endpoint.default_url())
    models = (call.connection.like, details["model"], target.model)
    if not (listed := _listed(prices, prices.data_snapshot.get_snapshot().timestamp, urls, models)):
        return None
    cached, uncached = usage["cached_tokens"] or 0, usage["prompt_tokens"] or 0
    written = min(details["cache_write_tokens"] or 0, uncached)
    tokens = prices.Usage(
        input_tokens=cached + uncached,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=written if config.get("prompt_caching") == "enhance" else 0,
        output_tokens=(usage["thoughts_tokens"] or 0) + (usage["response_tokens"] or 0),
    )
    tier = {"service_tier": "priority", "speed": "fast"} if config.get("fast_mode") else None
    return float(prices.calc_price(tokens, **listed, price_context=tier).total_price)


@lru_cache(maxsize=256)  # the list is searched from end to end for each name that it lacks
def _listed(prices: Any, edition: object, urls: Names, models: Names) -> dict[str, str] | None:
    """The first address and model that this edition of the list knows."""
    for url, model in product(filter(None, urls), filter(None, models)):
        with suppress(LookupError):
            prices.calc_price(prices.Usage(), model, provider_api_url=url)
            return {"model_ref": model, "provider_api_url": url}
    return None


def cost_if_known(call: Call, answer: UniMessage | None) -> float | None:
    """As `cost`, but None too without the extra. This is for reports in which the cost is only a detail."""
    try:
        return cost(call, answer)
    except UnsupportedOperationError:
        return None


def rates(model: str, base_url: str) -> list[float] | None:
    """US dollars for a million tokens of input, cached input and output; None with no price, or without the extra."""
    few = 1000  # some models cost more in a long request
    with suppress(UnsupportedOperationError, LookupError):
        prices = require("genai_prices", "prices", "cost", "a model's price")
        usages = [{"input_tokens": few}, {"input_tokens": few, "cache_read_tokens": few}, {"output_tokens": few}]
        found = [prices.calc_price(prices.Usage(**usage), model, provider_api_url=base_url) for usage in usages]
        return [float((each.input_price + each.output_price) * 1_000_000 / few) for each in found]
    return None

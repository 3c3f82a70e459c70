"""What calls have cost: the charge that the provider states, or else its bill at the list's prices."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from time import time
from typing import Any

from mmsp.calling.call import Call
from mmsp.calling.options import Price
from mmsp.calling.runner import Runner, log
from mmsp.engine.language.builders import Scope
from mmsp.engine.request.endpoint import Endpoint
from mmsp.engine.request.settings import Settings
from mmsp.engine.response.billing import Bill, Pass
from mmsp.engine.response.report import BodyReport
from mmsp.errors import MappingError, UnsupportedOperationError
from mmsp.extras import require

_FEW = 1000  # tokens; some models cost more in a long request
_SAMPLES = [{"input_tokens": _FEW}, {"input_tokens": _FEW, "cache_read_tokens": _FEW}, {"output_tokens": _FEW}]


def cost(calls: Iterable[Call]) -> float | None:
    """In US dollars, for every attempt of these calls. None if any part of that is not known."""
    total = 0.0
    try:
        for call in calls:
            if (reports := call.billed_reports()) is None:
                return None
            for report in reports:
                if (part := _cost_of(report, call)) is None:
                    return None
                total += part
    except MappingError as error:  # usage of a shape that the mapping was not written for must not cost the answer
        log.warning("the cost cannot be worked out: %r", str(error))
        return None
    return total if math.isfinite(total) else None


def _cost_of(report: BodyReport, call: Call) -> float | None:
    target, outgoing = call.runner.target, call.outgoing
    roots = target.plan.billing.roots(report)
    if own := call.runner.price:
        counts = roots["counts"]
        return at_price(own, *tokens_in(counts), counts["cache_write_tokens"] or 0) if report.counts_all() else None
    scope = outgoing.scope | {"like": call.runner.like, "extra_body": outgoing.extra_body} | roots
    if (charge := target.plan.billing.charge(scope)) is not None:
        return charge
    if (listed := _listed(call.runner, call.host(), scope)) and report.counts_all():
        from mmsp.calling import price_list

        host, models = listed
        return price_list.price(target.plan.billing.bill(scope, models), host, call.asked_at)
    return None


def _listed(runner: Runner, address: str | None, scope: Scope) -> tuple[Any, tuple[str, ...]] | None:
    """The provider and the model's ids, if the list has prices for them."""
    # Fast path: a gateway makes all of a row's calls with one runner, and they mostly get the same model.
    asked, host, models = runner.last_priced
    if asked != (address, scope["served"]):
        host = _host_at(address, runner.target.plan.endpoint)
        models = runner.target.plan.billing.models(scope, host.id) if host else ()
        runner.last_priced = (address, scope["served"]), host, models
    if not models:
        return None
    from mmsp.calling.price_list import lists

    return (host, models) if lists(host, models) else None


def _host_at(address: str | None, endpoint: Endpoint) -> Any:
    """The list knows a provider by its address. Behind a proxy, the mapping tells whose prices hold."""
    try:
        require("genai_prices", "prices", "cost", "a call's cost")
    except UnsupportedOperationError:
        return None
    from mmsp.calling import price_list

    return price_list.host_at(address, endpoint.default_url()) or price_list.host_named(endpoint.priced_as)


def price_of(runner: Runner) -> Price | None:
    """The model's own price, or else the list's for a short request. It is known before any call is made."""
    if runner.price:
        return runner.price
    target = runner.target
    scope = target.scope() | Settings({}, target.facts, ()).roots() | {"like": runner.like}
    scope |= {"extra_body": runner.extra_body} | target.plan.billing.roots(BodyReport(target.plan.rules))
    if not (listed := _listed(runner, target.plan.request.host(scope) if target.base_url else None, scope)):
        return None
    from mmsp.calling import price_list

    host, models = listed
    read, cached, written = (
        price_list.price(Bill([Pass(models, units)], {}, 1, None), host, time()) for units in _SAMPLES
    )
    if read is None or cached is None or written is None:
        return None
    return {"input": read * 1e6 / _FEW, "cached_input": cached * 1e6 / _FEW, "output": written * 1e6 / _FEW}


def tokens_in(counts: Mapping[str, Any]) -> tuple[int, int, int]:
    """The tokens that were read, read from the cache, and written."""
    read, cached, thoughts, response = (
        counts.get(name) or 0 for name in ("prompt_tokens", "cached_tokens", "thoughts_tokens", "response_tokens")
    )
    return read, cached, thoughts + response


def at_price(price: Price, read: int, cached: int, written: int, cache_writes: int) -> float:
    """US dollars for these tokens. Those in `cache_writes` are among those that were read."""
    usual, cache_writes = price["input"], min(cache_writes, read)
    for_cache = cached * price.get("cached_input", usual) + cache_writes * price.get("cache_write", usual)
    return ((read - cache_writes) * usual + for_cache + written * price["output"]) / 1e6


def rates(model: str, base_url: str) -> list[float] | None:
    """US dollars for a million tokens of input, cached input and output; None with no price, or without the extra."""
    with suppress(UnsupportedOperationError, LookupError):
        prices = require("genai_prices", "prices", "cost", "a model's price")
        found = [prices.calc_price(prices.Usage(**usage), model, provider_api_url=base_url) for usage in _SAMPLES]
        return [float((each.input_price + each.output_price) * 1_000_000 / _FEW) for each in found]
    return None

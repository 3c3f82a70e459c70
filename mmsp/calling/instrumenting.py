"""Switch OpenTelemetry's spans and metrics on and off."""

from functools import partial
from typing import Any

from mmsp.calling import start
from mmsp.extras import require


def instrument(*, include_content: bool = False, tracer_provider: Any = None, meter_provider: Any = None) -> None:
    """Give every later call a span, and report its tokens and its duration as metrics. Needs the `otel` extra.

    Args:
        include_content: Whether a span also holds the system prompt, the messages and the answer.
        tracer_provider: Where spans go. By default, to OpenTelemetry's global provider.
        meter_provider: Where metrics go. By default, to OpenTelemetry's global provider.
    """
    require("opentelemetry.trace", "otel", "instrument", "mmsp.instrument")
    from mmsp.calling.spans import Instruments, Spanned

    start.instrumentation = partial(Spanned, Instruments(include_content, tracer_provider, meter_provider))


def uninstrument() -> None:
    """Undo `instrument` for every later call."""
    start.instrumentation = None

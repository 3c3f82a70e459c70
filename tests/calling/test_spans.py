import asyncio
import json

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode, get_current_span

import mmsp
from tests.calling.support import CLAUDE, OVERLOADED, at, claude


class Telemetry:
    def __init__(self):
        self.exporter, self.reader, self.provider = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.providers = {"tracer_provider": self.provider, "meter_provider": MeterProvider([self.reader])}

    @property
    def spans(self):
        return self.exporter.get_finished_spans()


@pytest.fixture
def telemetry():
    mmsp.instrument(**(made := Telemetry()).providers)
    yield made
    mmsp.uninstrument()


def test_a_call_has_a_span_and_metrics_with_no_content(server, telemetry):
    server.reply(claude("Private answer", cache_read_input_tokens=50))
    with telemetry.provider.get_tracer("app").start_as_current_span("request") as parent:
        stream = mmsp.stream(CLAUDE, "Private", {"max_tokens": 9, "system_prompt": "Private"}, **at(server))
    asyncio.run(stream.acollect())
    span = telemetry.spans[-1]
    assert (span.name, span.kind, span.parent) == (f"chat {CLAUDE}", SpanKind.CLIENT, parent.get_span_context())
    expected = {
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.max_tokens": 9,
        "gen_ai.response.id": "msg_1",
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 1050,
        "gen_ai.usage.output_tokens": 100,
        "server.port": server.server_port,
        "mmsp.cost": stream.cost,
    }
    assert expected.items() <= span.attributes.items()
    assert "Private" not in span.to_json() and "sk-first" not in span.to_json()
    tokens, seconds = telemetry.reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    counts = {point.attributes["gen_ai.token.type"]: point.sum for point in tokens.data.data_points}
    assert counts == {"input": 1050, "output": 100} and seconds.data.data_points[0].count == 1


def test_content_is_kept_when_asked_for(server, telemetry):
    server.reply(claude())
    mmsp.instrument(include_content=True, **telemetry.providers)
    mmsp.stream(CLAUDE, "Hi", **at(server)).collect()
    [span] = telemetry.spans
    assert json.loads(span.attributes["gen_ai.input.messages"])[0]["parts"] == [{"type": "text", "content": "Hi"}]
    assert json.loads(span.attributes["gen_ai.output.messages"])[0]["parts"][1]["content"] == "Hello"


def test_each_model_of_a_fall_back_has_its_span_and_a_left_one_ends(server, telemetry):
    server.reply(OVERLOADED, claude())
    for _ in mmsp.stream(CLAUDE, "Hi", fallbacks=[{"model": CLAUDE, **at(server)}], **at(server)):
        assert not get_current_span().is_recording()  # the caller's own spans are not its children
        break
    assert [span.attributes["error.type"] for span in telemetry.spans] == ["OverloadedError", "AbortedError"]
    assert telemetry.spans[0].status.status_code is StatusCode.ERROR


def test_uninstrument(server, telemetry):
    server.reply(claude())
    mmsp.uninstrument()
    assert mmsp.stream(CLAUDE, "Hi", **at(server)).collect() and not telemetry.spans

"""The tests of service.py. They need no key and no network: pytest examples"""

import pytest
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from starlette.testclient import TestClient

import mmsp
from examples.service import app, tracing
from mmsp.testing import fake


@pytest.fixture
def client():
    with TestClient(app) as started:
        yield started


def test_the_question_is_asked_and_answered(client):
    with fake(["The air scatters blue light."]) as asked:
        response = client.post("/ask", content="Why is the sky blue?")
    assert response.text == "The air scatters blue light."
    assert asked[0].messages[0]["content_items"][0]["text"] == "Why is the sky blue?"


def test_an_overload_falls_back_and_each_model_has_a_span(client):
    tracing.add_span_processor(SimpleSpanProcessor(spans := InMemorySpanExporter()))
    with fake([mmsp.OverloadedError, "Hello."]):
        assert client.post("/ask", content="Hi").text == "Hello."
    assert [(span.name, span.attributes.get("error.type")) for span in spans.get_finished_spans()] == [
        ("chat claude-sonnet-5-5", "OverloadedError"),
        ("chat gpt-5.5", None),
    ]


def test_an_outage_is_a_503(client):
    with fake([mmsp.OverloadedError, mmsp.RateLimitError]):
        assert client.post("/ask", content="Hi").status_code == 503


def test_no_question_is_no_call(client):
    with fake([]):
        assert client.post("/ask", content=" ").status_code == 400

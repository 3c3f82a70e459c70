"""What the author of a new wire is told when its rules miss an event."""

import pytest

import mmsp
from tests.support.builders import sse

WIRE = """
request: {path: /run, body: {turns: $messages}}
stream: {framing: sse, dispatch: $event.op, rules: {bye: {finish: done, end: true}}}
"""


@pytest.fixture
def decode(tmp_path):
    (path := tmp_path / "acme.yaml").write_text(WIRE)
    return lambda *events: list(mmsp.load_mapping(path).decode("m", sse(*events)))


def test_errors_point_to_the_likely_mistake(decode, monkeypatch):
    with pytest.raises(mmsp.IncompleteStreamError, match="no rule took 1 of its 1 events"):
        decode({"op": "Bye"})
    with pytest.raises(mmsp.ProviderStreamError, match="end_marker"):
        list(mmsp.load_mapping("openai-chat").decode("m", sse({"choices": [{"finish_reason": "stop"}]}, "EOF")))
    monkeypatch.setenv("MMSP_DEBUG", "1")
    with pytest.raises(mmsp.UnknownEventError, match="no rule is named `Bye`"):
        decode({"op": "Bye"})

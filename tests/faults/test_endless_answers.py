"""Past a limit there is a typed error, and the connection closes. Short of one, work is in proportion to size."""

import gzip
import json
import struct
import tracemalloc
import zlib

import pytest

import mmsp
from mmsp.protocol import jsontext, limits
from tests.faults.provider import head, hold, repeat
from tests.faults.ways import FIRST, HELLO, REST, ask
from tests.support.builders import chat_answer, chat_chunk, sse

PRELUDE = struct.pack(">II", 2**31, 0)
ENDLESS = {
    "a line": ("openai-chat", [b"data: ", repeat(b"x" * 999)]),
    "an event of many lines": ("openai-chat", [b"", repeat(b"data: x\n" * 99)]),
    "a JSON line": ("ollama", [b"{", repeat(b" " * 999)]),
    "a JSON body": ("openai-embedding", [b"{", repeat(b"\n" * 999)]),
    "a binary frame": ("bedrock-converse", [PRELUDE + zlib.crc32(PRELUDE).to_bytes(4), hold]),
    "a text": ("openai-chat", [b"", repeat(sse(chat_chunk(content="x" * 999)))]),
    "a call": ("openai-chat", [b"", repeat(sse(chat_chunk(tool_calls=[{"function": {"arguments": "[" * 999}}])))]),
    "nesting": ("openai-chat", [sse("[" * 1_000_000), hold]),
}


@pytest.mark.parametrize(("client_type", "script"), ENDLESS.values(), ids=ENDLESS)
def test_something_that_never_ends(provider, way, monkeypatch, client_type, script):
    monkeypatch.setattr(limits, "FRAME_BYTES", 2_000_000 if b"[[[" in script[0] else 50_000)
    monkeypatch.setattr(limits, "ITEM_BYTES", 50_000)
    provider.play(script)
    error = way.error(ask(provider, client_type=client_type, max_retries=2))
    assert isinstance(error, mmsp.LimitExceededError)
    assert provider.is_left()
    assert len(provider.requests) == 1


@pytest.mark.parametrize("client_type", ["openai-chat", "ollama", "bedrock-converse"])
def test_a_web_page_that_never_ends(provider, way, client_type):
    provider.play([head(), repeat(b"<p>Hello</p>\n" * 9999)])
    error = way.error(ask(provider, client_type=client_type))
    assert isinstance(error, mmsp.ProviderStreamError) and "<p>Hello</p>" in error.message
    assert provider.is_left()


def test_a_refusal_that_never_ends(provider, way):
    provider.play([head(400), repeat(b"no " * 9999)])
    error = way.error(ask(provider))
    assert (error.status, len(error.message)) == (400, 2000)
    assert provider.is_left()


@pytest.fixture(scope="module")
def bomb():
    """A few hundred bytes that inflate, in two steps, to a line of 40 MB."""
    return gzip.compress(gzip.compress(b"data: " + b"x" * 40_000_000, 1))


@pytest.mark.parametrize("own_client", [False, True])
@pytest.mark.parametrize(("status", "kind"), [(200, mmsp.LimitExceededError), (400, mmsp.UpstreamError)])
def test_a_limit_holds_while_a_body_is_inflated(provider, way, monkeypatch, bomb, status, kind, own_client):
    monkeypatch.setattr(limits, "FRAME_BYTES", 500_000)
    monkeypatch.setattr(limits, "ERROR_BODY_BYTES", 50_000)
    provider.play(HELLO, [head(status, content_encoding="gzip, gzip"), bomb])
    client = way.client_class() if own_client else None
    way.answer(ask(provider, http_client=client))  # so that imports are not counted
    tracemalloc.start()
    try:
        error = way.error(ask(provider, http_client=client))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        if client:
            way.close(client)
    assert type(error) is kind
    assert peak < 10_000_000


def call(arguments, **fields):
    return {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "f", "arguments": arguments}} | fields]}


def decoded(body):
    events = mmsp.load_mapping("openai-chat").decode("a", body)
    return mmsp.AutoLLMClient.concat_uni_events_to_uni_message(events)["content_items"]


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 100_000])
def test_arguments_that_are_nested_too_deep(depth):
    assert decoded(chat_answer(call('{"a":' * limits.NESTING + "1" + "}" * limits.NESTING)))[0]["name"] == "f"
    with pytest.raises(mmsp.ToolCallArgumentParseError):
        decoded(chat_answer(call('{"a":' * depth + "1" + "}" * depth)))


def test_arguments_are_not_parsed_again_for_each_fragment(monkeypatch):
    """A server that mints an id for each fragment makes every fragment a possible new call."""
    arguments = {"rows": [{"code": 'if (a) { "}\\'}] * 200}
    pieces = [call(piece, id=f"c{n}", function={"arguments": piece}) for n, piece in enumerate(json.dumps(arguments))]
    body, sizes, loads = chat_answer(call("{"), *pieces[1:], call("{}", id="next")), [], jsontext.loads
    monkeypatch.setattr(jsontext, "loads", lambda text: sizes.append(len(text)) or loads(text))
    assert [item["arguments"] for item in decoded(body)] == [arguments, {}]
    assert sum(sizes) < len(body) * 1.1


def test_a_mark_inside_the_first_event_is_content():
    event = json.dumps(chat_chunk(content="a\ufeffb"), ensure_ascii=False)
    assert decoded("\ufeff".encode() * 5000 + sse(event) + FIRST + REST)[0]["text"] == "a\ufeffbHello"

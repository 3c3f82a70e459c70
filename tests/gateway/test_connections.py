"""Silent providers, and clients that are slow or leave."""

import gc
import json
import socket
import threading
import time
from contextlib import suppress

import pytest

import mmsp
from mmsp.gateway import client as client_module
from tests.faults.provider import eventually, head, hold
from tests.gateway.providers import row
from tests.gateway.support import CHAT, CLAUDE, GEMINI, GPT, request
from tests.support.builders import chat_answer, chat_chunk, sse


@pytest.mark.parametrize(
    ("wire", "sign"),
    [
        (CHAT, '"delta":{}'),
        (GPT, "event: response.in_progress"),
        (CLAUDE, "event: ping"),
        (GEMINI, '[{"text":""}]'),
        ("mmsp", ": keep-alive"),
    ],
)
def test_silence_is_broken_by_the_wires_own_event(gateway, provider, monkeypatch, wire, sign):
    monkeypatch.setattr(client_module, "KEEP_ALIVE_SECONDS", 0.01)
    pauses = [threading.Event(), threading.Event()]
    provider.play([head(), pauses[0], sse(chat_chunk(content="One ")), pauses[1], chat_answer("two")])
    gateway.serve(row(CHAT, provider, "m"))
    path, body = request(wire)
    received = ""
    with gateway.http.stream("POST", path, json=body) as response:
        for piece in response.iter_text():
            received += piece
            for pause, since in zip(pauses, (received, received.partition("One ")[2]), strict=True):
                if since.count(sign) >= 3:
                    pause.set()
    items = [
        item for event in mmsp.load_mapping(wire).decode("m", received.encode()) for item in event["content_items"]
    ]
    assert all(pause.is_set() for pause in pauses) and items[-1] == {"type": "text.done", "text": "One two"}


@pytest.mark.parametrize("script", [[hold], [sse(chat_chunk(content="A")), hold]], ids=["waiting", "half-way"])
@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
def test_a_client_that_leaves_closes_the_providers_connection(gateway, provider, logged, stream, script):
    provider.play(script)
    gateway.serve(row(CHAT, provider, "m"))
    with sent(gateway, stream):
        assert eventually(lambda: provider.requests)
    assert provider.is_left()
    assert logged(error="client_left")["upstream"].startswith(CHAT)


def test_a_client_is_seen_to_leave_after_a_body_that_paused_the_reading(gateway, provider):
    provider.play([hold])
    gateway.serve(row(CHAT, provider, "m"))
    with sent(gateway, messages=[{"role": "user", "content": "x" * 100_000}]):
        assert eventually(lambda: provider.requests)
    assert provider.is_left()


@pytest.mark.parametrize("forward", [False, True])
def test_an_answered_request_is_freed_without_the_garbage_collector(gateway, provider, forward):
    provider.play([chat_answer("Hi")])
    gateway.serve(row(CHAT, provider, "m") | {"forward": forward})

    def clients():
        return sum(type(each) is client_module.Client for each in gc.get_objects())

    gc.disable()
    try:
        before = clients()
        assert gateway.post(CHAT).status_code == 200
        assert eventually(lambda: clients() <= before)
    finally:
        gc.enable()


@pytest.mark.parametrize("forward", [False, True])
def test_a_kept_connection_that_the_provider_has_closed_is_not_used(gateway, provider, forward):
    provider.play([chat_answer("Hi")])
    gateway.serve(row(CHAT, provider, "m") | {"forward": forward})
    for _ in range(20):
        assert gateway.post(CHAT).status_code == 200
        for kept in [*provider.open]:
            with suppress(OSError):
                kept.request.shutdown(socket.SHUT_RDWR)
    assert len(provider.requests) == len(provider.accepted) == 20


def test_an_idle_plain_connection_is_given_up_before_a_local_server_would_close_it(gateway, provider, monkeypatch):
    provider.play([chat_answer("Hi")])
    gateway.serve(row(CHAT, provider, "m"))
    connections = []
    for seconds_later in (0, 3, 7.5):  # each is counted from the start
        monkeypatch.setattr("aiohttp.connector.monotonic", lambda later=seconds_later: time.monotonic() + later)
        assert gateway.post(CHAT, stream=False).status_code == 200
        connections.append(len(provider.accepted))
    assert connections == [1, 1, 2]


def sent(gateway, stream=True, **fields):
    """A connection on which a question has been sent, and nothing is read."""
    body = json.dumps(request(CHAT, stream=stream, **fields)[1]).encode()
    connection = socket.create_connection(("127.0.0.1", gateway.port))
    connection.sendall(
        b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
    )
    return connection


def test_a_slow_client_holds_the_provider_back(gateway, provider):
    blocked, piece = threading.Event(), sse(chat_chunk(content="x" * 100_000))

    def flood(connection):
        connection.settimeout(0.5)
        try:
            for _ in range(1000):  # 100 MB, far more than the sockets hold
                connection.sendall(b"%x\r\n%b\r\n" % (len(piece), piece))
        except TimeoutError:
            blocked.set()
        connection.settimeout(None)

    provider.play([head(), flood, hold])
    gateway.serve(row(CHAT, provider, "m"))
    with sent(gateway):
        assert eventually(blocked.is_set)
    assert provider.is_left()


def test_an_error_with_no_frame_is_not_read_together_with_the_content(gateway, provider):
    provider.play([sse(chat_chunk(content="Half"), {"error": {"message": "Busy"}})])
    gateway.serve(row(CHAT, provider, "m"))
    path, body = request(GEMINI)
    began = time.monotonic()
    with gateway.http.stream("POST", path, json=body) as response:
        *_, last = response.iter_raw()
    assert "Busy" in json.loads(last)["error"]["message"] and time.monotonic() - began >= 0.2

"""Calls go through httpx unless aiohttp is asked for, and under asyncio or no event loop at all."""

import asyncio
import sys

import httpx
import pytest

import mmsp
from tests.faults.ways import HELLO, REST, ask


@pytest.mark.parametrize(("setting", "text"), [(None, "lo"), ("", "lo"), ("0", "lo"), ("1", "Hello")])
def test_a_mock_of_httpx_sees_async_calls_unless_aiohttp_is_asked_for(provider, monkeypatch, setting, text):
    pytest.importorskip("aiohttp")

    async def mock(self, request):
        return httpx.Response(200, content=REST)

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", mock)  # as OpenTelemetry does
    monkeypatch.delenv("MMSP_FAST", raising=False)
    if setting is not None:
        monkeypatch.setenv("MMSP_FAST", setting)
    provider.play(HELLO)
    asyncio.run((stream := ask(provider)).acollect())
    assert stream.text == text
    assert len(provider.accepted) == (setting == "1")


def test_a_mock_of_httpx_sees_blocking_calls_whatever_is_asked_for(provider, monkeypatch):
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lambda *_: httpx.Response(200, content=REST))
    monkeypatch.setenv("MMSP_FAST", "1")
    (stream := ask(provider)).collect()
    assert (stream.text, provider.accepted) == ("lo", [])


def test_asking_for_aiohttp_without_having_it_names_the_extra(provider, monkeypatch):
    monkeypatch.setenv("MMSP_FAST", "1")
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    with pytest.raises(mmsp.UnsupportedOperationError, match=r"mmsp\[fast\]"):
        asyncio.run(ask(provider).acollect())
    assert provider.accepted == []


def test_an_event_loop_that_is_not_asyncio_gets_a_clear_error(provider):
    with pytest.raises(mmsp.UnsupportedOperationError, match="Trio"):
        ask(provider).acollect().send(None)  # as Trio steps a task
    assert provider.accepted == []

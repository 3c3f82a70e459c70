"""Many chunks that arrive together are decoded together, and whatever follows them is still seen in its turn."""

import asyncio
import itertools
import threading
import time

import anyio
import pytest

import mmsp
from mmsp.transport.drivers import bursts
from tests.faults.provider import drop, head, hold
from tests.faults.ways import REST, ask
from tests.support.builders import chat_chunk, sse

WORDS = [f"{number} " for number in range(200)]
TEXT = "".join(WORDS)


@pytest.fixture(autouse=True)
def every_read_is_quick(monkeypatch):
    """Or a busy machine would never take the path under test."""
    monkeypatch.setattr(bursts, "_QUICK_SECONDS", float("inf"))


def burst(connection):
    frames = [sse(chat_chunk(content=word)) for word in WORDS]
    connection.sendall(b"".join(b"%x\r\n%b\r\n" % (len(frame), frame) for frame in frames))


def at_the_last_word(action):
    return lambda event: event["content_items"][:1] == [{"type": "text.delta", "text": WORDS[-1]}] and action()


def test_a_burst_is_delivered_before_anything_more_comes_and_its_connection_is_kept(provider, async_way):
    provider.play([head(), burst, seen := threading.Event(), REST])
    for _ in range(2):
        outcome = async_way.read(ask(provider), at_the_last_word(seen.set))
        assert (outcome.text, outcome.stopped) == (f"{TEXT}lo", True)
    assert len(provider.accepted) == 1


@pytest.mark.parametrize("ending", [[], [drop], [hold]], ids=["cut", "lost", "silent"])
def test_a_failure_comes_after_all_of_the_burst(provider, async_way, ending):
    provider.play([head(), burst, *ending])
    outcome = async_way.read(ask(provider, timeout=0.4))
    assert (outcome.text, type(outcome.error)) == (TEXT, mmsp.IncompleteStreamError)


def test_leaving_after_a_burst_closes_the_connection(provider, async_way):
    provider.play([head(), burst, hold])
    assert async_way.read(ask(provider), at_the_last_word(lambda: True)).text == TEXT
    assert provider.is_left()


def test_an_abort_ends_the_wait_after_a_burst(provider, async_way):
    provider.play([head(), burst, hold])
    signal = mmsp.AbortSignal()
    outcome = async_way.read(ask(provider, signal=signal), at_the_last_word(threading.Timer(0.05, signal.abort).start))
    assert (outcome.text, type(outcome.error)) == (TEXT, mmsp.AbortedError)
    assert provider.is_left()


def test_a_cancel_scope_after_a_burst_closes_the_connection(provider, async_way):
    provider.play([head(), burst, hold])

    async def read():
        with anyio.CancelScope() as scope:  # which cancels again at every `await`, as when a web app's client leaves
            cancel_soon = at_the_last_word(lambda: asyncio.get_running_loop().call_later(0.02, scope.cancel))
            async for event in ask(provider):
                cancel_soon(event)
        return scope.cancelled_caught

    assert async_way.run(read())
    assert provider.is_left()


def test_a_reader_that_blocks_its_loop_after_a_burst_does_not_time_out(provider, async_way):
    provider.play([head(), burst, seen := threading.Event(), REST])
    outcome = async_way.read(ask(provider, timeout=0.4), at_the_last_word(lambda: seen.set() or time.sleep(0.6)))
    assert (outcome.error, outcome.text) == (None, f"{TEXT}lo")


@pytest.mark.parametrize("chunk", [b"", b"x" * 1000], ids=["empty", "full"])
def test_reading_ahead_is_bounded(chunk):
    made = itertools.count()

    async def endless():
        while next(made) < 1_000_000:
            yield chunk

    async def read_a_little():
        joined = bursts.Bursts(chunks := endless())
        for _ in range(5):
            await anext(joined)
        await asyncio.sleep(0.01)
        await joined.aclose()
        await chunks.aclose()

    asyncio.run(read_a_little())
    assert 5 < next(made) < 70_000 / (len(chunk) or 1) + 5

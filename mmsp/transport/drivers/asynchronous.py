"""The driver for `async for`: it waits on the running asyncio loop."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from time import monotonic
from typing import Any

import httpx

from mmsp.errors import AbortedError, UnsupportedOperationError
from mmsp.transport import inflate
from mmsp.transport.drivers.base import Driver, HttpClient, T
from mmsp.transport.drivers.bursts import Bursts
from mmsp.transport.forks import keep_from_children
from mmsp.transport.plain import PlainResponse
from mmsp.transport.pool import Destination, Lease, LoopPool


class AsyncDriver(Driver):
    """Waits on the running asyncio loop. It is interrupted by cancelling the task that waits."""

    def __init__(self, fast: bool = False) -> None:
        """A `fast` driver sends with aiohttp, whatever the environment says."""
        self._fast = fast
        self._loop: asyncio.AbstractEventLoop | None = None
        self._waiter: asyncio.Task[Any] | None = None
        self._cancelled_waiter = False
        self._closing: asyncio.Task[None] | None = None  # a loop holds its tasks only weakly
        self._lease: tuple[LoopPool, Lease] | None = None
        self._response: httpx.Response | None = None
        self._chunks: AsyncIterator[bytes]
        self._timer: asyncio.TimerHandle | None = None

    async def open(self, request: httpx.Request, client: HttpClient | None = None) -> httpx.Response:
        """Send on the caller's client, on aiohttp if that was asked for, or else on a borrowed transport."""
        if isinstance(client, httpx.Client):
            raise TypeError("http_client is an httpx.Client, so read the stream with `for`")
        fast = not client and request.method == "POST" and (self._fast or _wants_fast())  # only answers gain from it
        self._response = response = await self._wait(self._send, request, client, fast)
        self._chunks = inflate.async_chunks_of(response)
        if self._lease:  # aiohttp joins chunks by itself, and a caller's client may need to be read by one task
            self._chunks = Bursts(self._chunks)
        if network := response.extensions.get("network_stream"):
            keep_from_children(network)
        return response

    async def _send(self, request: httpx.Request, client: httpx.AsyncClient | None, fast: bool) -> httpx.Response:
        if client:
            return await _send_traced(partial(client.send, stream=True, follow_redirects=False), request)
        pool, route = await LoopPool.current(), self._route_of(request)
        if fast and (route.proxy or "http").startswith("http"):  # aiohttp has no SOCKS
            return await pool.fast_transport(route).handle_async_request(request)
        self._lease = pool, pool.borrow(route)
        return await _send_traced(self._lease[1].transport.handle_async_request, request)

    def _route_of(self, request: httpx.Request) -> Destination:
        return Destination.of(request)

    def read(self) -> Awaitable[bytes | None]:
        """Wait until the next piece has come."""
        return self._wait(anext, self._chunks, None)

    async def release(self) -> None:
        """Close the response, and give the transport back."""
        lease, response, self._lease, self._response = self._lease, self._response, None, None
        if self._timer:
            self._timer.cancel()
        self._timer = self._deadline = None
        reusable = False  # closing can itself be cancelled half-way
        try:
            if response:
                if isinstance(self._chunks, Bursts):
                    await self._chunks.aclose()
                await response.aclose()
                reusable = not self.aborted
        finally:
            if lease:
                await lease[0].end_lease(lease[1], reusable)

    async def release_if_idle(self) -> None:
        """Release after an abort, unless a task is waiting. That task is about to wake, and releases by itself."""
        if not self._waiter:
            await self.release()

    def expire_in(self, seconds: float) -> None:
        """Set a timer on the loop."""
        self._timer = asyncio.get_running_loop().call_later(seconds, self._expire)

    def expire_rest_in(self, seconds: float) -> None:
        """Fast path: a body that is all here needs no timer."""
        if not (isinstance(self._response, PlainResponse) and self._response.is_ready()):
            self.expire_in(seconds)

    async def sleep(self, seconds: float) -> None:
        """Let other tasks run for that long, or until an abort."""
        await self._wait(asyncio.sleep, seconds)

    async def call(self, function: Callable[[], T]) -> T:
        """Run the function on the loop's executor."""
        return await self._wait(asyncio.to_thread, function, is_network=False)

    async def result(self, future: Future[T], seconds: float | None) -> T:
        """Let other tasks run meanwhile. The wait takes no thread."""

        async def in_time() -> T:
            async with asyncio.timeout(seconds):
                return await asyncio.wrap_future(future)

        return await self._wait(in_time)

    def abort(self, reason: Any) -> None:
        """Ask the loop to interrupt the task that waits, or to close the connection if none does."""
        self.aborted = self.aborted or AbortedError(reason)
        if self._loop:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._interrupt)

    def _interrupt(self) -> None:
        if self._waiter:
            self._cancel_waiter()
        elif self._response:  # the reader is busy elsewhere
            self._closing = asyncio.ensure_future(self.release())

    def _expire(self) -> None:
        self._deadline = monotonic()
        self._cancel_waiter()

    def _cancel_waiter(self) -> None:
        if self._waiter and not self._cancelled_waiter:
            self._cancelled_waiter = True
            self._waiter.cancel()

    async def _wait(self, operation: Callable[..., Awaitable[T]], *arguments: Any, is_network: bool = True) -> T:
        """As in `asyncio.timeout`, an interruption cancels the task, and is then told from a real cancellation."""
        loop = self._loop = self._loop or _asyncio_loop()
        if self.aborted or self._deadline:
            self.check()
        task = self._waiter = asyncio.current_task(loop)
        assert task
        earlier_cancellations = task.cancelling()
        try:
            return await operation(*arguments)
        except asyncio.CancelledError:
            if self._cancelled_waiter and task.uncancel() <= earlier_cancellations:
                self.check()
            raise
        except Exception as error:
            if is_network:
                raise self._lost(error) from None
            raise
        finally:
            self._waiter, self._cancelled_waiter = None, False


def _wants_fast() -> bool:
    """Only when asked for: tools that mock or trace httpx do not see what aiohttp sends."""
    if os.environ.get("MMSP_FAST") != "1":
        return False
    try:
        import_module("aiohttp")
    except ImportError:
        reason = "MMSP_FAST=1 needs the `fast` extra: install mmsp[fast], or unset MMSP_FAST"
        raise UnsupportedOperationError("mmsp", "fast", reason) from None
    return True


def _asyncio_loop() -> asyncio.AbstractEventLoop:
    try:
        if task := asyncio.current_task():
            return task.get_loop()
    except RuntimeError:  # no loop is running
        pass
    reason = "async calls need asyncio; under Trio or another event loop, make a blocking call in a worker thread"
    raise UnsupportedOperationError("mmsp", "async", reason)


async def _send_traced(send: Callable[..., Awaitable[httpx.Response]], request: httpx.Request) -> httpx.Response:
    """Send with httpx, and learn of a new connection from its `trace` extension."""
    connected = None

    async def trace(event: str, info: dict[str, Any]) -> None:
        nonlocal connected
        if event.endswith("connect_tcp.complete"):
            keep_from_children(connected := info["return_value"])
        if not event.endswith("connect_tcp.started"):  # the later events would only cost time
            request.extensions.pop("trace", None)

    request.extensions["trace"] = trace
    try:
        return await send(request)
    except asyncio.CancelledError:
        if connected:  # httpx leaves a new connection open if it is cancelled during the TLS handshake
            await connected.aclose()
        raise
    finally:
        request.extensions.pop("trace", None)

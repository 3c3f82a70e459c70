"""The two ways to wait: blocking and async. Each carries one HTTP exchange at a time, and can be interrupted.

The code above this module is written once, as coroutines. The blocking driver's coroutines never suspend, so `finish`
runs them to their end without an event loop.
"""

import asyncio
import re
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, TypeVar

import httpx

from mmsp.errors import AbortedError, UnsupportedOperationError
from mmsp.transport import inflate
from mmsp.transport.forks import keep_from_children
from mmsp.transport.pool import AsyncPool, Lease, Route, blocking_pool, wants_fast

T = TypeVar("T")
HttpClient = httpx.Client | httpx.AsyncClient

_HEADERS = {"user-agent": "mmsp", "accept": "*/*", "accept-encoding": inflate.ACCEPTED}


class LostError(Exception):
    """The connection failed or timed out. It holds no httpx exception, whose request has the key."""

    def __init__(self, reason: str, timed_out: bool) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


def build_request(
    method: str,
    url: str,
    headers: dict[str, str],
    body: bytes | None,
    timeout: httpx.Timeout,
    client: HttpClient | None,
) -> httpx.Request:
    """A request for `Driver.open`, with the default headers of the caller's client, or else with ours."""
    if not client:
        extensions = {"timeout": timeout.as_dict()}
        return httpx.Request(method, url, content=body, headers=_HEADERS | headers, extensions=extensions)
    request = client.build_request(method, url, content=body, headers=headers, timeout=timeout)
    if re.search("br|zstd", request.headers.get("accept-encoding", "")):  # these cannot be inflated piece by piece
        request.headers["accept-encoding"] = inflate.ACCEPTED
    return request


def finish(awaitable: Awaitable[T]) -> T:
    """Run a coroutine that waits only on a `BlockingDriver`, and return its result."""
    try:
        awaitable.__await__().send(None)
    except StopIteration as returned:
        return returned.value  # type: ignore[no-any-return]
    raise AssertionError("the blocking driver never suspends")


class Driver(ABC):
    """Does all of a call's waiting, for one HTTP exchange at a time."""

    aborted: AbortedError | None = None
    stopped = False
    """Whether the answer has reached its stop event."""
    reader: Callable[[], Any]
    """A weak reference to the generator that runs on this driver; dead once its loop has been left."""
    _deadline: float | None = None

    @abstractmethod
    async def open(self, request: httpx.Request, client: HttpClient | None = None) -> httpx.Response:
        """Send a request, and return once the headers have come."""

    @abstractmethod
    def read(self) -> Awaitable[bytes | None]:
        """The next piece of the inflated body, which may be empty, or None at its end."""

    @abstractmethod
    async def release(self) -> None:
        """End the exchange. The connection is kept if the body was read to its end, and closed if not."""

    @abstractmethod
    def expire_in(self, seconds: float) -> None:
        """Time the exchange out then, however steadily bytes come."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None:
        """Wait that long, unless an abort comes first."""

    @abstractmethod
    async def call(self, function: Callable[[], T]) -> T:
        """Run a function that blocks."""

    @abstractmethod
    def abort(self, reason: Any) -> None:
        """From any thread: close the connection now, and make this and every later wait raise `AbortedError`."""

    def check(self) -> None:
        """Raise if the call was aborted, or its time limit has passed."""
        if self.aborted:
            raise self.aborted
        if self._deadline is not None and monotonic() >= self._deadline:
            raise LostError("the time limit was reached", timed_out=True)

    def _lost(self, error: Exception) -> LostError:
        """Transports raise many classes, not all of them httpx's. To the caller each is a lost connection."""
        self.check()
        timed_out = isinstance(error, httpx.TimeoutException | TimeoutError)
        reason = re.sub(r"\?\S+|(?<=://)\S+@", "", str(error))  # some quote a URL, with its query or its password
        return LostError(f"{type(error).__name__}: {reason}".removesuffix(": "), timed_out)


class BlockingDriver(Driver):
    """Waits by blocking the caller's thread, and starts no other. An abort wakes it by shutting the socket down."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # so that a late abort cannot hit a connection that is back in the pool
        self._woken = threading.Event()
        self._lease: Lease | None = None
        self._response: httpx.Response | None = None
        self._chunks: Iterator[bytes] = iter(())
        self._network: Any = None  # httpx's network stream, while this exchange is its only user
        self._handshake: socket.socket | None = None

    async def open(self, request: httpx.Request, client: HttpClient | None = None) -> httpx.Response:
        """Send on the caller's client, or else on a borrowed transport."""
        if isinstance(client, httpx.AsyncClient):
            raise TypeError("http_client is an httpx.AsyncClient, so read the stream with `async for`")
        self.check()
        request.extensions["trace"] = self._trace
        try:
            if client:
                response = client.send(request, stream=True, follow_redirects=False)
            else:
                self._lease = blocking_pool.borrow(Route.of(request))
                self._watch(self._lease.network)
                response = self._lease.transport.handle_request(request)
        except Exception as error:
            raise self._lost(error) from None
        self._response, self._chunks = response, inflate.chunks_of(response)
        self._watch(response.extensions.get("network_stream"))
        if response.http_version == "HTTP/2":  # other streams share the connection
            self._watch(None)
        return response

    async def read(self) -> bytes | None:
        """Block until the next piece has come."""
        try:
            chunk = next(self._chunks, None)
        except Exception as error:
            raise self._lost(error) from None
        if self.aborted or (self._deadline and chunk is not None):  # a socket that was shut down looks like an end
            self.check()
        return chunk

    async def release(self) -> None:
        """Close the response, and give the transport back."""
        with self._lock:
            lease, response, self._lease, self._response = self._lease, self._response, None, None
            if lease:
                lease.network = self._network
            self._watch(None)
        if response:
            response.close()
        self._chunks, self._deadline = iter(()), None
        if lease:
            blocking_pool.give_back(lease)

    def expire_in(self, seconds: float) -> None:
        """Shorten each later read of the socket to the time that is left."""
        self._deadline = monotonic() + seconds
        self._watch(self._network)

    async def sleep(self, seconds: float) -> None:
        """Block for that long, or until an abort."""
        self._woken.wait(seconds)
        self.check()

    async def call(self, function: Callable[[], T]) -> T:
        """Run the function on this thread."""
        return function()

    def abort(self, reason: Any) -> None:
        """Wake the thread that is reading or sleeping."""
        with self._lock:
            self.aborted = self.aborted or AbortedError(reason)
            if connection := self._handshake or (self._network and self._network.get_extra_info("socket")):
                with suppress(OSError):  # closing would not wake a thread that is reading; shutting down does
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)
        self._woken.set()

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        """Learn of a new connection from httpx's `trace` extension, so that an abort need not wait for the headers."""
        if event.endswith("start_tls.started") and self._network:
            # The handshake takes the socket's descriptor away, so a copy stands in.
            plain = self._network.get_extra_info("socket")
            self._handshake = socket.fromfd(plain.fileno(), plain.family, plain.type)
            keep_from_children(self._handshake)
        elif event.endswith(("connect_tcp.complete", "start_tls.complete", "start_tls.failed")):
            with self._lock:
                if self._handshake:
                    self._handshake.close()
                self._handshake = None
                self._watch(info.get("return_value"))

    def _watch(self, network: Any) -> None:
        """Put this network stream, in place of the last, under the call's abort and its deadline."""
        with self._lock:
            if self._network and self._deadline:
                vars(self._network).pop("read", None)
            self._network = network
            if network:
                keep_from_children(network)
                if self._deadline:
                    # httpx fixes its read timeout when a body begins. The only other way is a second thread.
                    network.read = partial(_read_until, self._deadline, network.read)
                if self.aborted:
                    self.abort(None)


def _read_until(deadline: float, read: Callable[..., bytes], max_bytes: int, timeout: float | None = None) -> bytes:
    if (left := deadline - monotonic()) <= 0:
        raise TimeoutError
    return read(max_bytes, min(left, timeout or left))


class AsyncDriver(Driver):
    """Waits on the running asyncio loop. It is interrupted by cancelling the task that waits."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._waiter: asyncio.Task[Any] | None = None
        self._cancelled_waiter = False
        self._closing: asyncio.Task[None] | None = None  # a loop holds its tasks only weakly
        self._lease: tuple[AsyncPool, Lease] | None = None
        self._response: httpx.Response | None = None
        self._chunks: AsyncIterator[bytes]
        self._timer: asyncio.TimerHandle | None = None

    async def open(self, request: httpx.Request, client: HttpClient | None = None) -> httpx.Response:
        """Send on the caller's client, on aiohttp if that was asked for, or else on a borrowed transport."""
        if isinstance(client, httpx.Client):
            raise TypeError("http_client is an httpx.Client, so read the stream with `for`")
        fast = not client and request.method == "POST" and wants_fast()  # only answers gain from it
        self._response = response = await self._wait(self._send, request, client, fast)
        self._chunks = inflate.async_chunks_of(response)
        if network := response.extensions.get("network_stream"):
            keep_from_children(network)
        return response

    async def _send(self, request: httpx.Request, client: httpx.AsyncClient | None, fast: bool) -> httpx.Response:
        if client:
            return await _send_traced(partial(client.send, stream=True, follow_redirects=False), request)
        pool, route = await AsyncPool.current(), Route.of(request)
        if fast and (route.proxy or "http").startswith("http"):  # aiohttp has no SOCKS
            return await pool.fast_transport(route).handle_async_request(request)
        self._lease = pool, pool.borrow(route)
        return await _send_traced(self._lease[1].transport.handle_async_request, request)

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
                await response.aclose()
                reusable = not self.aborted
        finally:
            if lease:
                await lease[0].give_back(lease[1], reusable)

    async def release_if_idle(self) -> None:
        """Release after an abort, unless a task is waiting. That task is about to wake, and releases by itself."""
        if not self._waiter:
            await self.release()

    def expire_in(self, seconds: float) -> None:
        """Set a timer on the loop."""
        self._timer = asyncio.get_running_loop().call_later(seconds, self._expire)

    async def sleep(self, seconds: float) -> None:
        """Let other tasks run for that long, or until an abort."""
        await self._wait(asyncio.sleep, seconds)

    async def call(self, function: Callable[[], T]) -> T:
        """Run the function on the loop's executor."""
        return await self._wait(asyncio.to_thread, function, is_network=False)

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


def _asyncio_loop() -> asyncio.AbstractEventLoop:
    with suppress(RuntimeError):
        if task := asyncio.current_task():
            return task.get_loop()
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

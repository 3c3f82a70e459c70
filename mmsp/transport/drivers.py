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
from time import monotonic
from typing import Any, TypeVar

import httpx

from mmsp.errors import AbortedError
from mmsp.transport.pool import AsyncPool, Lease, blocking_pool, route_for

T = TypeVar("T")
HttpClient = httpx.Client | httpx.AsyncClient


class LostError(Exception):
    """The connection failed or timed out. It holds no httpx exception, whose request has the key."""

    def __init__(self, reason: str, timed_out: bool) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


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
    _expired = False

    @abstractmethod
    async def open(self, request: httpx.Request, client: HttpClient | None = None) -> httpx.Response:
        """Send a request, and return once the headers have come."""

    @abstractmethod
    async def read(self) -> bytes | None:
        """The next piece of the body, or None at its end."""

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
        if self._expired:
            raise LostError("the time limit was reached", timed_out=True)

    def _lost(self, error: Exception) -> LostError:
        """Transports raise many classes, not all of them httpx's. To the caller each is a lost connection."""
        self.check()
        timed_out = isinstance(error, httpx.TimeoutException | TimeoutError)
        reason = re.sub(r"\?\S+", "", str(error))  # some quote the URL, whose query may be a secret
        return LostError(f"{type(error).__name__}: {reason}".removesuffix(": "), timed_out)

    def _mark_aborted(self, reason: Any) -> None:
        self.aborted = self.aborted or AbortedError(reason)


def _is_plain(response: httpx.Response) -> bool:
    """Whether the body can be read from its stream, without httpx's three layers of decoding."""
    return "content-encoding" not in response.headers and not response.is_stream_consumed


class BlockingDriver(Driver):
    """Waits by blocking the thread. Another thread interrupts it by shutting the socket down."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # so that a late interruption cannot hit a connection that is back in the pool
        self._woken = threading.Event()
        self._socket: socket.socket | None = None
        self._lease: Lease | None = None
        self._response: httpx.Response | None = None
        self._chunks: Iterator[bytes] = iter(())
        self._timer: threading.Timer | None = None

    async def open(self, request: httpx.Request, client: HttpClient | None = None) -> httpx.Response:
        if isinstance(client, httpx.AsyncClient):
            raise TypeError("http_client is an httpx.AsyncClient, so read the stream with `async for`")
        self.check()
        request.extensions["trace"] = self._trace
        try:
            if client:
                response = client.send(request, stream=True, follow_redirects=False)
            else:
                self._lease = blocking_pool.borrow(route_for(request, is_async=False))
                self._watch(self._lease.socket)
                response = self._lease.transport.handle_request(request)
        except Exception as error:
            raise self._lost(error) from None
        self._response = response
        if response.http_version != "HTTP/1.1":  # other streams share the connection
            self._watch(None)
        elif network := response.extensions.get("network_stream"):
            self._watch(network.get_extra_info("socket"))
        self._chunks = iter(response.stream) if _is_plain(response) else response.iter_bytes()  # type: ignore[arg-type]
        return response

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            self._watch(info["return_value"].get_extra_info("socket"))
        elif ".start_tls." in event and (watched := self._socket):
            if event.endswith("started"):  # the handshake takes the socket's descriptor away, so a copy stands in
                self._watch(socket.fromfd(watched.fileno(), watched.family, watched.type))
            else:
                self._watch(info["return_value"].get_extra_info("socket") if event.endswith("complete") else None)
                watched.close()

    def _watch(self, connection: socket.socket | None) -> None:
        with self._lock:
            self._socket = connection
            if self.aborted or self._expired:
                self._interrupt()

    async def read(self) -> bytes | None:
        try:
            chunk = next(self._chunks, None)
        except Exception as error:
            raise self._lost(error) from None
        if self.aborted or self._expired:  # a socket that was shut down can look like a clean end
            self.check()
        return chunk

    async def release(self) -> None:
        with self._lock:
            lease, response, self._lease, self._response = self._lease, self._response, None, None
            if lease:
                lease.socket = self._socket
            if self._timer:
                self._timer.cancel()
            self._socket, self._timer, self._expired = None, None, False
        if response:
            response.close()
        self._chunks = iter(())
        if lease:
            blocking_pool.give_back(lease)

    def expire_in(self, seconds: float) -> None:
        def expire() -> None:
            with self._lock:
                if self._timer is timer:
                    self._expired = True
                    self._interrupt()

        timer = self._timer = threading.Timer(seconds, expire)
        timer.daemon = True
        timer.start()

    async def sleep(self, seconds: float) -> None:
        self._woken.wait(seconds)
        self.check()

    async def call(self, function: Callable[[], T]) -> T:
        return function()

    def abort(self, reason: Any) -> None:
        with self._lock:
            self._mark_aborted(reason)
            self._interrupt()
        self._woken.set()

    def _interrupt(self) -> None:
        if self._socket:
            with suppress(OSError):  # closing would not wake a thread that is reading; shutting down does
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class AsyncDriver(Driver):
    """Waits on the running event loop. It is interrupted by cancelling the task that waits."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._waiter: asyncio.Task[Any] | None = None
        self._cancelled_waiter = False
        self._closing: asyncio.Task[None] | None = None
        self._lease: tuple[AsyncPool, Lease] | None = None
        self._response: httpx.Response | None = None
        self._chunks: AsyncIterator[bytes]
        self._timer: asyncio.TimerHandle | None = None
        self._silence_timer: asyncio.TimerHandle | None = None
        self._waiting_since = 0.0

    async def open(self, request: httpx.Request, client: HttpClient | None = None) -> httpx.Response:
        if isinstance(client, httpx.Client):
            raise TypeError("http_client is an httpx.Client, so read the stream with `for`")
        self._response = response = await self._wait(self._send, request, client)
        timeouts = request.extensions["timeout"]
        if self._lease and not self._lease[1].route.fast and timeouts["read"] is not None:
            request.extensions["timeout"] = timeouts | {"read": None}
            self._limit_silence(timeouts["read"])
        self._chunks = aiter(response.stream) if _is_plain(response) else response.aiter_bytes()  # type: ignore[arg-type]
        return response

    async def _send(self, request: httpx.Request, client: httpx.AsyncClient | None) -> httpx.Response:
        if client:
            return await client.send(request, stream=True, follow_redirects=False)
        pool = await AsyncPool.current()
        lease = pool.borrow(route_for(request, is_async=True))
        self._lease, connected = (pool, lease), None

        async def trace(event: str, info: dict[str, Any]) -> None:
            nonlocal connected
            connected = info.get("return_value")
            if not event.endswith("connect_tcp.started"):  # the later events would only cost time
                request.extensions.pop("trace", None)

        request.extensions["trace"] = trace
        try:
            return await lease.transport.handle_async_request(request)  # type: ignore[no-any-return]
        except asyncio.CancelledError:
            if connected:  # httpx leaves a new connection open if it is cancelled during the TLS handshake
                await connected.aclose()
            raise
        finally:
            request.extensions.pop("trace", None)

    def _limit_silence(self, seconds: float) -> None:
        """One timer for the whole body. httpx would set and cancel one for each read, a tenth of its cost."""
        waited = monotonic() - self._waiting_since if self._waiter else 0
        if self._waiter and waited >= seconds:
            self._expire()
        else:
            self._silence_timer = asyncio.get_running_loop().call_later(seconds - waited, self._limit_silence, seconds)

    def read(self) -> Awaitable[bytes | None]:  # type: ignore[override]
        return self._wait(anext, self._chunks, None)

    async def release(self) -> None:
        lease, response, self._lease, self._response = self._lease, self._response, None, None
        for timer in filter(None, (self._timer, self._silence_timer)):
            timer.cancel()
        self._timer, self._silence_timer, self._expired = None, None, False
        reusable = False  # closing can itself be cancelled half-way
        try:
            if response:
                await response.aclose()
                reusable = not self.aborted
        finally:
            if lease:
                await lease[0].give_back(lease[1], reusable)

    def expire_in(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self._expire)

    def _expire(self) -> None:
        self._expired = True
        self._cancel_waiter()

    async def sleep(self, seconds: float) -> None:
        await self._wait(asyncio.sleep, seconds)

    async def call(self, function: Callable[[], T]) -> T:
        return await self._wait(asyncio.to_thread, function, is_network=False)

    def abort(self, reason: Any) -> None:
        self._mark_aborted(reason)
        if self._loop:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._interrupt)

    async def release_if_idle(self) -> None:
        """After an abort: a task that is waiting is about to be woken, and releases the connection itself."""
        if not self._waiter:
            await self.release()

    def _interrupt(self) -> None:
        if self._waiter:
            self._cancel_waiter()
        elif self._response:  # the reader is busy elsewhere
            self._closing = asyncio.ensure_future(self.release())

    def _cancel_waiter(self) -> None:
        if self._waiter and not self._cancelled_waiter:
            self._cancelled_waiter = True
            self._waiter.cancel()

    async def _wait(self, operation: Callable[..., Awaitable[T]], *arguments: Any, is_network: bool = True) -> T:
        """As in `asyncio.timeout`, an interruption cancels the task, and is then told from a real cancellation."""
        loop = self._loop = self._loop or asyncio.get_running_loop()
        if self.aborted or self._expired:
            self.check()
        task = self._waiter = asyncio.current_task(loop)
        assert task
        earlier_cancellations, self._waiting_since = task.cancelling(), monotonic()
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

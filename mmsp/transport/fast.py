"""The `fast` extra: an httpx transport that sends with aiohttp, and meets each fault as the default transport does."""

import asyncio
import select
import socket
import ssl
import sys
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from time import monotonic
from typing import Any
from weakref import WeakSet

import aiohttp
import httpx
from yarl import URL

from mmsp.transport.forks import keep_from_children
from mmsp.transport.plain import PlainRequest, PlainResponse

_HEAD_BYTES = 100 * 1024  # httpx's limit on all the headers of a response together
_HEAD_LINES = 4096  # httpx counts no lines, but aiohttp has no other way to bound the whole
_PIECE_BYTES = 1024 * 1024
_SECOND_LOOK_SECONDS = 0.01
_timeout = lru_cache(maxsize=64)(aiohttp.ClientTimeout)


class FastTransport(httpx.AsyncBaseTransport):
    """Serves any number of streams on one event loop. It keeps no cookie, and follows no redirect."""

    def __init__(self, verify: ssl.SSLContext, limits: httpx.Limits, proxy: str | None) -> None:
        self._verify, self._proxy = verify, proxy
        self._session = aiohttp.ClientSession(
            connector=_Connector(limit=0, keepalive_timeout=limits.keepalive_expiry, socket_factory=_new_socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_line_size=_HEAD_BYTES,
            max_field_size=_HEAD_BYTES,
            max_headers=_HEAD_LINES,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """Send a request, and return once the headers have come."""
        assert isinstance(request, PlainRequest)
        body, seconds = request.content, request.extensions["timeout"]
        if len(body) <= _PIECE_BYTES:
            response = await self._send(request, body, seconds)
        else:
            async with asyncio.timeout(None) as writing:
                response = await self._send(request, _in_pieces(body, writing, seconds["write"]), seconds)
        if sum(map(len, chain.from_iterable(response.raw_headers))) > _HEAD_BYTES:
            response.close()
            raise httpx.RemoteProtocolError("the headers are too long")
        stream = _Body(response, seconds["read"])
        return PlainResponse(response.status, response.raw_headers, stream, response.content.is_eof)

    async def _send(self, request: PlainRequest, data: Any, seconds: dict[str, Any]) -> aiohttp.ClientResponse:
        """A failure to connect gets httpx's class, which tells the caller that nothing was sent."""
        try:
            return await self._request(request, data, seconds)
        except aiohttp.ConnectionTimeoutError as error:
            raise httpx.ConnectTimeout(str(error)) from None
        except aiohttp.ClientConnectorError as error:
            raise httpx.ConnectError(str(error)) from None

    def _request(self, request: PlainRequest, data: Any, seconds: dict[str, Any]) -> Awaitable[aiohttp.ClientResponse]:
        return self._session.request(
            request.method,
            _url_of(request.address),
            headers={"host": request.host} | request.fields | {"content-length": str(len(request.content))},
            data=data,
            allow_redirects=False,
            timeout=_timeout(connect=seconds["connect"], sock_read=seconds["read"]),
            ssl=self._verify,
            proxy=self._proxy,
        )

    async def aclose(self) -> None:
        """Close every connection."""
        await self._session.close()


@lru_cache(maxsize=64)
def _url_of(address: str) -> URL:
    """Fast path: a URL remembers the parts that aiohttp asks it for."""
    return URL(str(httpx.URL(address)), encoded=True)


async def _in_pieces(body: bytes, writing: asyncio.Timeout, seconds: float | None) -> AsyncIterator[memoryview]:
    """Give each piece of a large body `seconds` to go out. aiohttp has no timeout for writing."""
    clock = asyncio.get_running_loop().time
    for start in range(0, len(body), _PIECE_BYTES):
        with suppress(RuntimeError):  # the response came before the request's end
            writing.reschedule(None if seconds is None else clock() + seconds)
        yield memoryview(body)[start : start + _PIECE_BYTES]
    with suppress(RuntimeError):
        writing.reschedule(None)


def _new_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    keep_from_children(created := socket.socket(*address[:3]))
    return created


class _Connector(aiohttp.TCPConnector):
    """Checks a kept connection before it is used. aiohttp alone misses one that closed while the loop was busy."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._used: WeakSet[Any] = WeakSet()

    async def connect(self, *arguments: Any, **options: Any) -> aiohttp.connector.Connection:
        """A new connection, or a kept one on which the server has been silent."""
        while True:
            connection = await super().connect(*arguments, **options)
            if connection.protocol not in self._used or _is_silent(connection.transport):
                self._used.add(connection.protocol)
                return connection
            connection.close()


def _is_silent(transport: Any) -> bool:
    try:
        lent = transport.get_extra_info("socket")  # asyncio lends it without `recv`
        if sys.platform == "win32":
            return not select.select([lent], [], [], 0)[0]
        poller = select.poll()  # `select` fails in a process with over 1,024 files
        poller.register(lent, select.POLLIN)
        return not poller.poll(0)
    except (AttributeError, TypeError, ValueError):  # a transport that is closing has no socket left
        return False


class _Body(httpx.AsyncByteStream):
    """The body of an aiohttp response, as httpx reads it."""

    def __init__(self, response: aiohttp.ClientResponse, patience: float | None) -> None:
        self._response = response
        self._waiting_since: float | None = None
        self._timer: asyncio.TimerHandle | None = None
        # Fast path: aiohttp sets a new timer for each piece that arrives. One timer can watch them all.
        if patience and response.connection and (protocol := response.connection.protocol) is not None:
            protocol.read_timeout = None
            protocol.start_timeout()
            self._watch(patience)

    def _watch(self, patience: float, is_second_look: bool = False) -> None:
        loop = asyncio.get_running_loop()
        left = patience if self._waiting_since is None else self._waiting_since + patience - monotonic()
        if left > 0:
            self._timer = loop.call_later(left, self._watch, patience)
        elif not is_second_look:  # the loop may have been blocked, with data that the reader has yet to see
            self._timer = loop.call_later(_SECOND_LOOK_SECONDS, self._watch, patience, True)
        else:
            self._response.content.set_exception(aiohttp.SocketTimeoutError("no data came in time"))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        content, self._waiting_since = self._response.content, monotonic()
        try:
            while chunk := await content.readany():
                self._waiting_since = None  # a reader that is busy is no fault of the server's
                yield chunk
                self._waiting_since = monotonic()
        except Exception:
            # aiohttp reports a lost connection ahead of the bytes that came before, which may be the whole answer.
            content.set_exception(None)  # type: ignore[arg-type]
            yield content.read_nowait()
            raise

    async def aclose(self) -> None:
        """Keep the connection if the body has ended, and otherwise close it."""
        if self._timer:
            self._timer.cancel()
        self._response.release()

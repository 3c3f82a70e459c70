"""The client's end of one request, over ASGI: its body, the response, and the moment when it leaves."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from starlette.types import Receive, Scope, Send

from mmsp.engine.language.functions import as_text
from mmsp.engine.serving.faults import RequestError
from mmsp.errors import AbortedError
from mmsp.gateway.body import Body, off_the_loop_if
from mmsp.protocol import limits

KEEP_ALIVE_SECONDS = 15.0  # some clients report a stall after 20
CONNECTION_LOST = "mmsp.connection_lost"
"""Fast path: `mmsp serve` puts a future in the scope under this key, so no task need wait for a client to leave."""

JSON = "application/json"
_LEFT = "the client left"
_STREAM_HEADERS = {"cache-control": "no-cache", "x-accel-buffering": "no"}


class Client:
    """One client that waits for one response."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        self._connection_lost: asyncio.Future[None] | None = scope.get(CONNECTION_LOST)
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        if len(self.headers) < len(scope["headers"]):
            self.headers |= _repeated_lists(scope["headers"])
        self.status: int | None = None
        """Set once the response has begun, after which it cannot change."""
        self.keep_alive: Callable[[], bytes] | None = None
        """Set for a stream. It gives the bytes that break a silence."""
        self.media_type = JSON
        self.late_headers: Callable[[], dict[str, str]] = dict
        """Gives the headers that are known only when the response begins."""
        self._is_writing = False
        self._breaking: asyncio.Task[None] | None = None  # a keep-alive on its way
        self._timer: asyncio.TimerHandle
        self._quiet_since = monotonic()

    async def read_body(self) -> Body:
        """The request's body. One that says that it is too large is not read."""
        if self.headers.get("content-encoding", "identity") != "identity":
            raise RequestError("invalid_request", "a compressed body is not taken", 415)
        stated, pieces, received, more = self.headers.get("content-length", ""), [], 0, True
        size = int(stated[:20]) if stated.isdecimal() else 0
        while more and size <= limits.REQUEST_BYTES:
            if (message := await self._receive())["type"] == "http.disconnect":
                raise AbortedError(_LEFT)
            pieces.append(message.get("body", b""))
            received += len(pieces[-1])
            size, more = received, message.get("more_body", False)
        if size > limits.REQUEST_BYTES:
            raise RequestError("too_large", f"the body has more than {limits.REQUEST_BYTES} bytes")
        text = b"".join(pieces)
        pieces.clear()
        try:
            return await off_the_loop_if(size > limits.MIB, Body, text)
        except (ValueError, RecursionError):
            raise RequestError("invalid_request", "the body must be a JSON object") from None

    def watch(self, abort: Callable[[str], None]) -> None:
        """Until `stop_watching`, break each silence, and call `abort` when the client leaves."""
        self._quiet_since = monotonic()
        self._timer = asyncio.get_running_loop().call_later(KEEP_ALIVE_SECONDS, self._check_silence)
        self._leaving = self._connection_lost or asyncio.create_task(self._until_left())
        self._on_leaving: Callable[[object], None] = lambda _: abort(_LEFT)
        self._leaving.add_done_callback(self._on_leaving)

    def stop_watching(self) -> None:
        """Undo `watch`."""
        self._timer.cancel()
        self._leaving.remove_done_callback(self._on_leaving)
        if self._leaving is not self._connection_lost:
            self._leaving.cancel()
        self.keep_alive = None  # it leads back here, and a cycle would wait for the garbage collector
        if self._breaking:
            self._breaking.cancel()
            self._breaking = None

    async def _until_left(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    def _check_silence(self) -> None:
        if (left := self._quiet_since + KEEP_ALIVE_SECONDS - monotonic()) <= 0:
            left = KEEP_ALIVE_SECONDS
            self._breaking = self._breaking or asyncio.create_task(self._break_silence())
        self._timer = asyncio.get_running_loop().call_later(left, self._check_silence)

    async def _break_silence(self) -> None:
        if self.keep_alive and not self._is_writing:
            with suppress(AbortedError):  # `watch` learns of it too
                if self.status is None:
                    await self._begin(200, _STREAM_HEADERS)
                await self._message({"type": "http.response.body", "body": self.keep_alive(), "more_body": True})
                self._quiet_since = monotonic()
        self._breaking = None

    async def write(self, data: bytes, is_last: bool = False) -> None:
        """Send more of a successful response. This waits while the client is behind, which holds the provider back."""
        self._is_writing = True
        if self._breaking:
            await self._breaking
        if self.status is None:
            await self._begin(200, _STREAM_HEADERS)
        await self._message({"type": "http.response.body", "body": data, "more_body": not is_last})
        self._is_writing, self._quiet_since = is_last, monotonic()  # nothing may follow the last

    async def respond(self, status: int, body: bytes, headers: dict[str, Any] | None = None) -> None:
        """Send a whole JSON response."""
        self.keep_alive, self.media_type = None, JSON
        await self._begin(status, {"content-length": len(body)} | (headers or {}))
        await self._message({"type": "http.response.body", "body": body})

    async def _begin(self, status: int, headers: dict[str, Any]) -> None:
        self.status, headers = status, {"content-type": self.media_type} | self.late_headers() | headers
        self.late_headers = dict  # it leads back here too
        pairs = [(name.lower().encode(), as_text(value).encode()) for name, value in headers.items()]
        await self._message({"type": "http.response.start", "status": status, "headers": pairs})

    async def _message(self, message: dict[str, Any]) -> None:
        try:
            await self._send(message)
        except OSError:  # how newer ASGI servers say it
            raise AbortedError(_LEFT) from None


def _repeated_lists(headers: list[tuple[bytes, bytes]]) -> dict[str, str]:
    """A list of betas may come as several headers of one name. Of any other header, the last counts."""
    lists = defaultdict[bytes, list[bytes]](list)
    for name, value in headers:
        if name.endswith(b"-beta"):
            lists[name].append(value)
    return {name.decode("latin-1"): b",".join(values).decode("latin-1") for name, values in lists.items()}

"""A client's connection under `mmsp serve`. uvicorn alone limits neither a request's headers nor the time it takes."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mmsp.gateway.client import CONNECTION_LOST

HEAD_BYTES = 64 * 1024  # the request line and all the headers
HEAD_SECONDS, BODY_SECONDS = 60.0, 300.0
STOPPING_SECONDS = 2.0  # for a body that is still on its way when the server stops

_TOO_LARGE = b"HTTP/1.1 431 Request Header Fields Too Large\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


class Connection(HttpToolsProtocol):
    """It is closed if a request's head is too large, or if a request does not arrive in time."""

    _room = HEAD_BYTES  # for what is not a body, which includes the trailers after one
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        """Wait for the first request."""
        super().connection_made(transport)
        self._lost: asyncio.Future[None] = self.loop.create_future()
        self._close_in(HEAD_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        """Wait no more."""
        self._stop_timer()
        super().connection_lost(exc)
        self._lost.set_result(None)

    def data_received(self, data: bytes) -> None:
        """The parser keeps all that it is given, so it is given no more than there is room for."""
        at = 0
        while at < len(data) and not self.transport.is_closing():
            piece = data[at : at + self._room]
            at, self._room = at + len(piece), self._room - len(piece)
            super().data_received(piece)
            if not self._room and not self.transport.is_closing():
                self.transport.write(b"" if self._is_busy() else _TOO_LARGE)
                self.transport.close()
        if self._is_busy() and not self.cycle.more_body:
            self._stop_timer()
        elif not self._timer:
            self._close_in(BODY_SECONDS if self._is_busy() else HEAD_SECONDS)

    def on_headers_complete(self) -> None:
        """The body has its own time."""
        self._room = HEAD_BYTES
        self._stop_timer()
        cast(dict[str, Any], self.scope)[CONNECTION_LOST] = self._lost
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        """The app limits a body's size."""
        self._room = HEAD_BYTES
        super().on_body(body)

    def on_message_complete(self) -> None:
        """A large body pauses the reading, and only a read can tell that the client has left."""
        super().on_message_complete()
        if not self.pipeline:
            self.flow.resume_reading()

    def shutdown(self) -> None:
        """Wait for an answer, but not for the rest of a request."""
        super().shutdown()
        if self._timer:
            self._close_in(STOPPING_SECONDS)

    def _is_busy(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _close_in(self, seconds: float) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(seconds, self._expire, seconds)

    def _expire(self, seconds: float) -> None:
        if self.pipeline:  # nothing is read until an earlier request has been answered
            self._close_in(seconds)
        else:
            self.transport.abort()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

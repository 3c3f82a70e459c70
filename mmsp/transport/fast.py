"""The `fast` extra's transport, with the places mended where aiohttp and httpx meet a fault differently."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx
from httpx_aiohttp import AiohttpTransport

_PIECE_BYTES = 1024 * 1024


class FastTransport(AiohttpTransport):
    """An httpx transport that sends with aiohttp."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """Send a request, a large one in pieces, and return once the headers have come."""
        if len(request.content) <= _PIECE_BYTES:
            response = await super().handle_async_request(request)
        else:
            async with asyncio.timeout(None) as deadline:
                response = await super().handle_async_request(_in_pieces(request, deadline))
        response.stream = _Body(response.stream)
        return response


def _in_pieces(request: httpx.Request, deadline: asyncio.Timeout) -> httpx.Request:
    """aiohttp has no timeout for writing, and warns of a large body that is given whole."""
    content, seconds = memoryview(request.content), request.extensions["timeout"]["write"]
    clock = asyncio.get_running_loop().time

    async def pieces() -> AsyncIterator[Any]:
        for start in range(0, len(content), _PIECE_BYTES):
            allow(seconds)
            yield content[start : start + _PIECE_BYTES]
        allow(None)

    def allow(seconds: float | None) -> None:
        with suppress(RuntimeError):  # the response came before the request's end
            deadline.reschedule(None if seconds is None else clock() + seconds)

    return httpx.Request(
        request.method, request.url, headers=request.headers, content=pieces(), extensions=request.extensions
    )


class _Body(httpx.AsyncByteStream):
    """When a connection is lost, aiohttp raises ahead of the bytes that came before, which may be the whole answer."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                yield chunk
        except Exception:
            with suppress(AttributeError):  # there is no public way to them
                yield self._stream._aiohttp_response.content._read_nowait(-1)
            raise

    async def aclose(self) -> None:
        """Close the response."""
        await self._stream.aclose()

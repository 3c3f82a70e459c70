"""Inflate a compressed body in small pieces, so that a limit on its size can stop it in time.

httpx inflates each chunk whole, and a few hundred bytes can hold a gigabyte.
"""

import asyncio
import zlib
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any

import httpx

from mmsp.transport.plain import fields_of

_PIECE_BYTES = 64 * 1024
_MOST_LAYERS = 2  # a proxy may compress again what the server has compressed


def chunks_of(response: httpx.Response) -> Iterator[bytes]:
    """The inflated body of a blocking response."""
    if response.is_stream_consumed:  # a mock or an event hook has read it already
        return response.iter_bytes()
    assert isinstance(response.stream, httpx.SyncByteStream)
    if "content-encoding" not in response.headers:
        return iter(response.stream)
    return _inflate(response.stream, response)


def async_chunks_of(response: httpx.Response) -> AsyncIterator[bytes]:
    """The inflated body of an async response."""
    if response.is_stream_consumed:
        return response.aiter_bytes()
    assert isinstance(response.stream, httpx.AsyncByteStream)
    if "content-encoding" not in fields_of(response):
        return aiter(response.stream)
    return _inflate_async(response.stream, response)


def _inflate(chunks: Iterable[bytes], response: httpx.Response) -> Iterator[bytes]:
    for layer in _layers(response):
        chunks = layer.inflate(chunks)
    yield from chunks


async def _inflate_async(chunks: httpx.AsyncByteStream, response: httpx.Response) -> AsyncIterator[bytes]:
    layers = _layers(response)
    async for chunk in chunks:
        pieces: Iterable[bytes] = [chunk]
        for layer in layers:
            pieces = layer.inflate(pieces)
        for count, piece in enumerate(pieces):
            if count:  # one chunk may take long to inflate, and other tasks and timers need their turn
                await asyncio.sleep(0)
            yield piece


def _layers(response: httpx.Response) -> list["_Layer"]:
    """The compressions of a body, the outermost first. As in httpx, a name that is not known means none."""
    names = [name.lower() for name in response.headers.get_list("content-encoding", split_commas=True)]
    layers = [_Layer() for name in names if name in ("gzip", "deflate")]
    if len(layers) > _MOST_LAYERS or "br" in names or "zstd" in names:
        raise httpx.DecodingError("the response uses a compression that was not requested")
    return layers


class _Layer:
    """One compression: gzip, zlib, or the bare deflate that some servers send in place of zlib."""

    def __init__(self) -> None:
        self._zlib: Any = None

    def inflate(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield at least one piece for each chunk, if only an empty one, so that the reader can always stop."""
        for chunk in chunks:
            if chunk and not self._zlib:
                has_header = chunk[0] == 0x1F or chunk[0] & 0x0F == zlib.DEFLATED
                self._zlib = zlib.decompressobj(zlib.MAX_WBITS + 32 if has_header else -zlib.MAX_WBITS)
            piece = b""
            while self._zlib and not self._zlib.eof:  # zlib would hoard whatever follows its end
                piece = self._zlib.decompress(chunk, _PIECE_BYTES)
                if len(piece) < _PIECE_BYTES:
                    break
                yield piece
                piece, chunk = b"", self._zlib.unconsumed_tail
            yield piece

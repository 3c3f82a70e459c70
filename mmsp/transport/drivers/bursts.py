"""Fast path: when many chunks have already arrived, hand them on as one.

httpx gives one HTTP chunk at a time, and decoding costs about half as much for many events together as for each alone.
It cannot say whether another chunk is ready. So a task reads on until it has to wait, and its chunks are then joined.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from time import monotonic

_QUICK_SECONDS = 0.0002  # a read that follows the last this closely shows that the last did not wait
_QUICK_READS = 4  # so many in a row are a burst; for fewer, a task would cost more than it saves
_MOST_BYTES = 64 * 1024


class Bursts(AsyncIterator[bytes]):
    """The chunks of a body, with each burst joined. No chunk ever waits for a later one."""

    def __init__(self, chunks: AsyncIterator[bytes]) -> None:
        self._chunks = chunks
        self._quick_reads, self._last_read = 0, 0.0
        self._task: asyncio.Task[Exception | None] | None = None
        self._gathered: list[bytes] = []

    def __anext__(self) -> Awaitable[bytes]:
        if not self._task:
            earlier, self._last_read = self._last_read, monotonic()
            self._quick_reads = self._quick_reads + 1 if self._last_read - earlier < _QUICK_SECONDS else 0
            if self._quick_reads < _QUICK_READS:
                return self._chunks.__anext__()
        return self._next_burst()

    async def _next_burst(self) -> bytes:
        if not self._task:
            self._task = asyncio.create_task(self._gather())
            await asyncio.sleep(0)  # in which the task runs until it has to wait
            self._quick_reads = 0
        if not self._gathered:
            task, self._task = self._task, None
            if ending := await task:
                raise ending
        chunks, self._gathered = self._gathered, []
        return b"".join(chunks)

    async def _gather(self) -> Exception | None:
        """Read until the burst has been taken. Returns the body's end or its failure, which must follow the chunks."""
        size = 0
        try:
            while self._quick_reads and size < _MOST_BYTES:
                chunk = await anext(self._chunks)
                self._gathered.append(chunk)
                size += len(chunk) or 1
        except Exception as ending:
            return ending
        return None

    async def aclose(self) -> None:
        """Stop the task, if it is still waiting."""
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])

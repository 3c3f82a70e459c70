"""Stop a stream from any thread or task."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


class AbortSignal:
    """Pass it to a call as `signal`, and call `abort` to stop the stream. Once aborted, a signal stays aborted."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # reentrant: `abort` may be called from a signal handler
        self._listeners: list[Callable[[], object]] = []
        self._aborted = False
        self._reason: Any = None

    @property
    def aborted(self) -> bool:
        """Whether `abort` has been called."""
        return self._aborted

    @property
    def reason(self) -> Any:
        """The reason that was passed to the first call of `abort`."""
        return self._reason

    def abort(self, reason: Any = None) -> None:
        """Stop every stream that was given this signal. Any thread may call this, and a second call does nothing."""
        with self._lock:
            if self._aborted:
                return
            self._reason, self._aborted = reason, True
            listeners, self._listeners = self._listeners, []
        for listener in listeners:
            with suppress(RuntimeError):  # the listener's event loop has closed
                listener()

    def throw_if_aborted(self) -> None:
        """Raise `asyncio.CancelledError(reason)` if the signal is aborted."""
        if self._aborted:
            raise asyncio.CancelledError(self._reason)

    async def wait(self) -> None:
        """Return once the signal is aborted."""
        aborted = asyncio.Event()
        forget = self._listen(partial(asyncio.get_running_loop().call_soon_threadsafe, aborted.set))
        try:
            await aborted.wait()
        finally:
            forget()

    def _listen(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` on abort, at once if that has happened. Returns the function that takes it off again."""

        def forget() -> None:
            with self._lock, suppress(ValueError):
                self._listeners.remove(listener)

        with self._lock:
            if not self._aborted:
                self._listeners.append(listener)
                return forget
        listener()
        return forget


async def run_with_abort(awaitable: Awaitable[T], signal: AbortSignal) -> T:
    """Await `awaitable`; on abort, cancel it and raise `asyncio.CancelledError(reason)`."""
    task = asyncio.ensure_future(awaitable)
    if signal.aborted:
        task.cancel()
    forget = signal._listen(partial(asyncio.get_running_loop().call_soon_threadsafe, task.cancel))
    try:
        return await task
    except asyncio.CancelledError:
        signal.throw_if_aborted()
        raise
    finally:
        forget()

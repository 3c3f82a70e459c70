"""What every driver offers, takes and raises."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from time import monotonic
from typing import Any, TypeVar

import httpx

from mmsp.errors import AbortedError
from mmsp.transport.plain import ACCEPTED_ENCODINGS, PlainRequest

T = TypeVar("T")
HttpClient = httpx.Client | httpx.AsyncClient

_REFUSAL_SECONDS = 10  # for the body of a refusal; its status already says most
_UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError, httpx.UnsupportedProtocol)


class LostError(Exception):
    """The connection failed or timed out. It holds no httpx exception, whose request has the key."""

    def __init__(self, reason: str, timed_out: bool, is_unsent: bool = False) -> None:
        super().__init__(reason)
        self.timed_out = timed_out
        self.is_unsent = is_unsent
        """Whether it is sure that the request never reached the provider."""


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
        return PlainRequest(method, url, headers, body, timeout)
    request = client.build_request(method, url, content=body, headers=headers, timeout=timeout)
    if re.search("br|zstd", request.headers.get("accept-encoding", "")):  # these cannot be inflated piece by piece
        request.headers["accept-encoding"] = ACCEPTED_ENCODINGS
    return request


def shared_future() -> Future[Any]:
    """A future for `Driver.result`. A waiter who leaves cannot cancel it for the others."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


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

    def expire_rest_in(self, seconds: float) -> None:
        """As `expire_in`, for what is left of the open response's body."""
        self.expire_in(seconds)

    @abstractmethod
    async def sleep(self, seconds: float) -> None:
        """Wait that long, unless an abort comes first."""

    @abstractmethod
    async def call(self, function: Callable[[], T]) -> T:
        """Run a function that blocks."""

    @abstractmethod
    async def result(self, future: Future[T], seconds: float | None) -> T:
        """Wait for another thread's work, unless an abort comes first. After `seconds`, raise `LostError`."""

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
        return LostError(f"{type(error).__name__}: {reason}".removesuffix(": "), timed_out, isinstance(error, _UNSENT))


async def read_up_to(driver: Driver, limit: int, tolerant: bool = False) -> bytearray:
    """The body, or a little over `limit` bytes of it. If `tolerant`, whatever comes in a few seconds will do."""
    body = bytearray()
    if tolerant:
        driver.expire_in(_REFUSAL_SECONDS)
    try:
        while len(body) <= limit and (chunk := await driver.read()) is not None:
            body += chunk
    except LostError:
        if not tolerant:
            raise
    del body[limit + 1 :]
    return body

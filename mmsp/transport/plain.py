"""A request that is sent on no caller's client, and the response that aiohttp gives to one."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache

import httpx

ACCEPTED_ENCODINGS = "gzip, deflate"
_HEADERS = {"user-agent": "mmsp", "accept": "*/*", "accept-encoding": ACCEPTED_ENCODINGS}


class PlainRequest(httpx.Request):
    """Fast path: httpx's form of the headers is slow to make and aiohttp has no use for it, so it is made if read."""

    content = b""

    def __init__(
        self, method: str, address: str, headers: dict[str, str], body: bytes | None, timeout: httpx.Timeout
    ) -> None:
        self.method, self.address, self.content = method, address, body or b""
        self.url, self.host = _parsed(address)
        self.stream, self.extensions = httpx.ByteStream(self.content), {"timeout": timeout.as_dict()}
        self.fields = _HEADERS | headers
        """The headers, but for those that follow from the URL and the body."""

    @cached_property
    def headers(self) -> httpx.Headers:  # type: ignore[override]
        """All the headers."""
        return httpx.Request(self.method, self.url, headers=self.fields, content=self.content).headers


class PlainResponse(httpx.Response):
    """Fast path: as in a `PlainRequest`, httpx's form of the headers is made only if it is read."""

    stream: httpx.AsyncByteStream
    is_stream_consumed = False

    def __init__(
        self,
        status: int,
        pairs: Sequence[tuple[bytes, bytes]],
        stream: httpx.AsyncByteStream,
        has_arrived: Callable[[], bool],
    ) -> None:
        self.status_code, self.stream, self.extensions, self._pairs = status, stream, {}, pairs
        self._has_arrived = has_arrived
        self.fields: dict[str, str] = {}
        """The headers as Latin-1, by their names in lower case."""
        for raw_name, raw_value in pairs:
            name, value = raw_name.lower().decode("latin-1"), raw_value.decode("latin-1")
            self.fields[name] = f"{self.fields[name]}, {value}" if name in self.fields else value

    @cached_property
    def headers(self) -> httpx.Headers:  # type: ignore[override]
        """All the headers."""
        return httpx.Headers(self._pairs)

    def is_ready(self) -> bool:
        """Whether the rest of the body takes no time to read: it has arrived, and need not be inflated."""
        return self._has_arrived() and "content-encoding" not in self.fields

    async def aclose(self) -> None:
        """End the exchange."""
        await self.stream.aclose()


def fields_of(response: httpx.Response) -> Mapping[str, str]:
    """The headers by their names in lower case, for a reader that wants only those in ASCII."""
    return response.fields if isinstance(response, PlainResponse) else response.headers


@lru_cache(maxsize=64)  # Fast path: most calls go to a URL that an earlier one went to.
def _parsed(address: str) -> tuple[httpx.URL, str]:
    url = httpx.URL(address)
    return url, url.netloc.decode()

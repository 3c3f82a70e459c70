"""Keep connections for reuse: one pool for all threads, and one for each event loop.

One httpx pool costs more than linear time in its open streams, so each stream in flight borrows a transport of its
own. They share one SSL context, which makes a new one cheap. Transports are used without a client around them: no
cookie, redirect or `.netrc` can carry anything from one call to another.
"""

import asyncio
import atexit
import os
import ssl
import threading
import urllib.request
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import httpx

from mmsp.errors import UnsupportedOperationError

_IDLE_LIMIT = 100
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=30)  # agents pause between calls to run their tools
_PROXY_VARIABLES = [case(f"{name}_proxy") for name in ("http", "https", "all", "no") for case in (str.lower, str.upper)]
_contexts: dict[object, ssl.SSLContext] = {}
_loading: dict[int, threading.Lock] = {}  # by process, since a child may inherit a lock that is held
_fast_by_default = "0"


class Route(NamedTuple):
    """All that decides whether a connection can serve a request."""

    scheme: str
    address: bytes
    host: str
    proxy: str | None
    certificates: tuple[str | None, str | None]

    @classmethod
    def of(cls, request: httpx.Request) -> "Route":
        """The route of a request, with the proxy and the certificates that the environment gives it."""
        url, host = request.url, request.headers["host"]
        certificates = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
        return cls(url.scheme, url.netloc, host, proxy_for(url.scheme, host), certificates)

    def options(self) -> dict[str, Any]:
        """The arguments for a transport that serves this route."""
        if self.certificates not in _contexts:
            with _loading.setdefault(os.getpid(), threading.Lock()):  # or threads that start together each spend 25 ms
                _contexts[self.certificates] = _contexts.get(self.certificates) or _load_certificates()
        return {"verify": _contexts[self.certificates], "limits": _LIMITS, "proxy": self.proxy}


def _load_certificates() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise OSError(f"cannot load the certificates of SSL_CERT_FILE or SSL_CERT_DIR: {error}") from None


def proxy_for(scheme: str, host: str) -> str | None:
    """The URL of the proxy that the environment sets for this host, if it sets one."""
    return _proxy_for(scheme, host, tuple(map(os.environ.get, _PROXY_VARIABLES)))


@lru_cache(maxsize=256)
def _proxy_for(scheme: str, host: str, variables: object) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def prefer_fast(wanted: bool = True) -> None:
    """Send this process's async calls with aiohttp, as `MMSP_FAST=1` does. The variable wins if it is set."""
    global _fast_by_default
    _fast_by_default = "1" if wanted else "0"


def wants_fast() -> bool:
    """Whether aiohttp was asked for. It is an error to ask without having it."""
    if (os.environ.get("MMSP_FAST") or _fast_by_default) != "1":
        return False
    try:
        import_module("aiohttp")
    except ImportError:
        reason = "MMSP_FAST=1 needs the `fast` extra: install mmsp[fast], or set MMSP_FAST=0"
        raise UnsupportedOperationError("mmsp", "fast", reason) from None
    return True


@dataclass(eq=False)
class Lease:
    """A transport that a stream has borrowed, with the route that it serves."""

    route: Route
    transport: Any
    network: Any = None
    """The network stream of a blocking transport's connection, through which another thread can end a read."""


class _Idle(list[Lease]):
    """The leases that no stream is using, the oldest first. Each change is one atomic step, so it needs no lock."""

    def take(self, route: Route) -> Lease | None:
        """Remove and return the newest lease for this route, if there is one."""
        for lease in self[::-1]:
            if lease.route == route:
                with suppress(ValueError):  # another thread was quicker
                    self.remove(lease)
                    return lease
        return None

    def put(self, lease: Lease) -> Lease | None:
        """Add a lease. If there are too many, remove and return the oldest, which the caller closes."""
        self.append(lease)
        with suppress(IndexError):
            return self.pop(-_IDLE_LIMIT - 1)
        return None


class BlockingPool:
    """The connections of all blocking calls in this process."""

    def __init__(self) -> None:
        self._idle = _Idle()

    def borrow(self, route: Route) -> Lease:
        """An idle lease for this route, or else a new one."""
        return self._idle.take(route) or Lease(route, httpx.HTTPTransport(**route.options()))

    def give_back(self, lease: Lease) -> None:
        """Keep a lease for the next call."""
        if surplus := self._idle.put(lease):
            surplus.transport.close()

    def close(self) -> None:
        """Close the idle connections. The pool can still be used."""
        while self._idle:
            self._idle.pop().transport.close()


class AsyncPool:
    """The connections of one event loop, which are closed when it shuts down."""

    def __init__(self) -> None:
        self._idle = _Idle()
        self._fast: dict[object, httpx.AsyncBaseTransport] = {}
        self._closed = False
        self._lifetime = self._live()

    @classmethod
    async def current(cls) -> "AsyncPool":
        """The pool of the running loop."""
        loop = asyncio.get_running_loop()
        if (pool := _async_pools.get(loop)) is None:
            cls.forget_closed_loops()
            pool = _async_pools[loop] = cls()
            await anext(pool._lifetime)
        return pool

    @staticmethod
    def forget_closed_loops() -> None:
        """Drop the pools of the loops that have closed."""
        for loop in list(_async_pools):
            if loop.is_closed() and (pool := _async_pools.pop(loop, None)):
                # A loop that was closed by hand never ran `_live` to its end, and aiohttp would complain aloud.
                for transport in pool._fast.values():
                    with suppress(StopIteration):
                        transport.aclose().send(None)

    async def _live(self) -> AsyncGenerator[None, None]:
        """A loop has no shutdown hook, but `asyncio.run` closes its async generators last of all."""
        try:
            yield
        finally:
            self._closed = True
            for transport in [*(lease.transport for lease in self._idle), *self._fast.values()]:
                await transport.aclose()

    def borrow(self, route: Route) -> Lease:
        """An idle lease for this route, or else a new one."""
        return self._idle.take(route) or Lease(route, httpx.AsyncHTTPTransport(**route.options()))

    async def give_back(self, lease: Lease, reusable: bool) -> None:
        """Keep a lease for the next call if it is `reusable`, and otherwise close it."""
        if surplus := self._idle.put(lease) if reusable and not self._closed else lease:
            await surplus.transport.aclose()

    def fast_transport(self, route: Route) -> httpx.AsyncBaseTransport:
        """The aiohttp transport, which all streams share. Its own pool tells hosts apart, and stays cheap."""
        if (key := (route.proxy, route.certificates)) not in self._fast:
            from mmsp.transport.fast import FastTransport

            self._fast[key] = FastTransport(**route.options())
        return self._fast[key]


blocking_pool = BlockingPool()
_async_pools: dict[asyncio.AbstractEventLoop, AsyncPool] = {}

# No caller owns the pools, so nobody else can close them. A socket that is left open warns when the program ends.
atexit.register(blocking_pool.close)
atexit.register(AsyncPool.forget_closed_loops)

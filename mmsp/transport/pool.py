"""Keep connections for reuse.

One httpx pool costs more than linear time in its open streams, so each stream in flight borrows a transport of its
own. They share one SSL context, which makes a new one cheap. Transports are used without a client around them: no
cookie, redirect or `.netrc` can carry anything from one call to another.
"""

import asyncio
import atexit
import os
import socket
import ssl
import threading
import urllib.request
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import httpx

_IDLE_LIMIT = 100
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=30)  # agents pause between calls to run their tools
_PROXY_VARIABLES = [case(f"{name}_proxy") for name in ("http", "https", "all", "no") for case in (str.lower, str.upper)]
_loading_certificates = threading.Lock()  # or threads that start together would each spend 25 ms on it


class Route(NamedTuple):
    """All that decides whether a connection can serve a request."""

    scheme: str
    address: bytes
    host: str
    proxy: str | None
    certificates: tuple[str | None, str | None]
    fast: bool


@dataclass
class Lease:
    """A transport that one stream has borrowed, with the route that it serves."""

    route: Route
    transport: Any
    socket: "socket.socket | None" = None  # of a blocking transport's connection, so that another thread can end a read


def route_for(request: httpx.Request, is_async: bool) -> Route:
    """The route of a request, with the proxy and the certificates that the environment gives it."""
    variable, url, host = os.environ.get, request.url, request.headers["host"]
    proxy, certificates = proxy_for(url.scheme, host), (variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR"))
    # Only answers stream, and aiohttp has no SOCKS. It tells hosts apart itself, so one transport serves them all.
    may_be_fast = is_async and request.method == "POST" and not (proxy or "").startswith("socks")
    if may_be_fast and _has_fast_extra() and variable("MMSP_FAST") != "0":
        return Route("", b"", "", proxy, certificates, True)
    return Route(url.scheme, url.netloc, host, proxy, certificates, False)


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


@cache
def _has_fast_extra() -> bool:
    return find_spec("httpx_aiohttp") is not None


@cache
def _ssl_context(certificates: object) -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise OSError(f"cannot load the certificates of SSL_CERT_FILE or SSL_CERT_DIR: {error}") from None


def _options(route: Route) -> dict[str, Any]:
    proxy = httpx.Proxy(route.proxy) if route.proxy else None
    with _loading_certificates:
        context = _ssl_context(route.certificates)
    return {"verify": context, "limits": _LIMITS, "proxy": proxy}


class _Idle:
    """The leases that no stream is using, the oldest first."""

    def __init__(self) -> None:
        self.leases: list[Lease] = []
        self._lock = threading.RLock()  # reentrant: garbage collection can return a lease at any moment

    def take(self, route: Route) -> Lease | None:
        """Remove and return the newest lease for this route, if there is one."""
        with self._lock:
            for index in reversed(range(len(self.leases))):
                if self.leases[index].route == route:
                    return self.leases.pop(index)
        return None

    def put(self, lease: Lease) -> Lease | None:
        """Returns the oldest lease, to be closed, if there are too many."""
        with self._lock:
            self.leases.append(lease)
            return self.leases.pop(0) if len(self.leases) > _IDLE_LIMIT else None


class BlockingPool:
    """The connections of all blocking calls in this process."""

    def __init__(self) -> None:
        self._idle = _Idle()

    def borrow(self, route: Route) -> Lease:
        """An idle lease for this route, or else a new one."""
        return self._idle.take(route) or Lease(route, httpx.HTTPTransport(**_options(route)))

    def give_back(self, lease: Lease) -> None:
        """Keep a lease for the next call."""
        if surplus := self._idle.put(lease):
            surplus.transport.close()

    def close(self) -> None:
        """Close the idle connections. The pool can still be used."""
        idle, self._idle = self._idle, _Idle()
        for lease in idle.leases:
            lease.transport.close()


blocking_pool = BlockingPool()
atexit.register(blocking_pool.close)
if hasattr(os, "register_at_fork"):  # a child that used its parent's connection would read the parent's answers
    os.register_at_fork(after_in_child=blocking_pool.close)
    _unlock = _loading_certificates.release  # a child would inherit a held lock without the thread that holds it
    os.register_at_fork(before=_loading_certificates.acquire, after_in_parent=_unlock, after_in_child=_unlock)


class AsyncPool:
    """The connections of one event loop, closed when it shuts down."""

    _pools: "dict[asyncio.AbstractEventLoop, AsyncPool]" = {}  # noqa: RUF012

    def __init__(self) -> None:
        self._idle = _Idle()
        self._shared: dict[Route, Lease] = {}  # aiohttp's pool stays cheap however many streams it has
        self._closed = False
        self._lifetime = self._live()

    @classmethod
    async def current(cls) -> "AsyncPool":
        """The pool of the running loop."""
        loop = asyncio.get_running_loop()
        if (pool := cls._pools.get(loop)) is None:
            cls.forget_closed_loops()
            pool = cls._pools[loop] = cls()
            await anext(pool._lifetime)
        return pool

    @classmethod
    def forget_closed_loops(cls) -> None:
        """Drop the pools of the loops that have closed."""
        for loop in list(cls._pools):
            if loop.is_closed() and (pool := cls._pools.pop(loop, None)):
                # A loop that was closed by hand never ran `_live` to its end, and aiohttp would complain aloud.
                for lease in pool._shared.values():
                    with suppress(StopIteration):
                        lease.transport.aclose().send(None)

    async def _live(self) -> AsyncGenerator[None, None]:
        """A loop has no shutdown hook, but `asyncio.run` closes its async generators last of all."""
        try:
            yield
        finally:
            self._closed = True
            for lease in [*self._idle.leases, *self._shared.values()]:
                await lease.transport.aclose()

    def borrow(self, route: Route) -> Lease:
        """An idle lease for this route, or else a new one. With the `fast` extra, all streams share one."""
        if not route.fast:
            return self._idle.take(route) or Lease(route, httpx.AsyncHTTPTransport(**_options(route)))
        if route not in self._shared:
            from mmsp.transport.fast import FastTransport

            self._shared[route] = Lease(route, FastTransport(**_options(route)))
        return self._shared[route]

    async def give_back(self, lease: Lease, reusable: bool) -> None:
        """Keep a lease for the next call if it is `reusable`, and otherwise close it."""
        if not lease.route.fast and (surplus := self._idle.put(lease) if reusable and not self._closed else lease):
            await surplus.transport.aclose()


atexit.register(AsyncPool.forget_closed_loops)

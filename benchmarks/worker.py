"""The process in which one contender is measured.

Whatever this module imports counts toward every contender's cold start, so it takes nothing
from the driver, the server or the reports.
"""

import asyncio
import json
import os
import re
import sys
import time
from typing import Any

from .contenders import CONTENDERS, PRODUCTS, Client
from .prompts import prompt
from .wires import CHAT, RESPONSES, Json, words


def loopback_only(event: str, args: tuple[Any, ...]) -> None:
    """An audit hook: fail before a contender looks up or dials anything but the server."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto"):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        print(f"benchmarks: refused {event} to {host!r}", file=sys.stderr)
        raise PermissionError(f"benchmarks allows loopback only, not {host!r}")


def peak_rss_mb() -> float:
    try:  # on Linux, ru_maxrss starts from the parent's
        with open("/proc/self/status") as status:
            return int(re.findall(r"VmHWM:\s*(\d+)", status.read())[0]) / 1024
    except (OSError, IndexError):
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)


async def settle() -> None:
    """Wait, at most two seconds, until the process has no background work left."""
    for _ in range(400):
        before = time.process_time()
        await asyncio.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def verify(pieces: list[str], expected: str) -> None:
    if (text := "".join(pieces)) != expected:
        raise AssertionError(f"received text differs from what was served ({len(text)} of {len(expected)} characters)")


class Worker:
    def __init__(self, name: str, port: str) -> None:
        self.name, self.port = name, port
        self.clients: dict[str, Client] = {}

    def url(self, wire: str) -> str:
        return f"http://127.0.0.1:{self.port}" + ("/v1" if wire in (CHAT, RESPONSES) else "")

    def client(self, wire: str) -> Client:
        if wire not in self.clients:
            self.clients[wire] = CONTENDERS[self.name][0](wire, self.url(wire))
        return self.clients[wire]

    async def hello(self) -> Json:
        """The versions in use, or that the contender is absent."""
        from importlib import metadata, util

        if self.name.endswith("-fast") and not util.find_spec("aiohttp"):
            return {"absent": True}
        # The reference has the same import name, but no `stream`.
        if self.name in PRODUCTS and not (util.find_spec("mmsp") and hasattr(__import__("mmsp"), "stream")):
            return {"absent": True}
        versions = {"python": sys.version.split()[0]}
        for distribution in CONTENDERS[self.name][1]:
            try:
                versions[distribution] = metadata.version(distribution)
            except metadata.PackageNotFoundError:
                versions[distribution] = "not installed"
        return versions

    async def cold(self, wire: str, started: float) -> Json:
        """Wall seconds since `started`, and peak RSS, at the first text."""
        prepare, run = self.client(wire)
        pieces: list[str] = []
        first: Json = {}

        def emit(text: str) -> None:
            if text and not first:
                first.update(wall=time.monotonic() - started, rss=peak_rss_mb())
            pieces.append(text)

        await run(prepare(*prompt(10)), emit)
        verify(pieces, "".join(words(10)))
        return first

    async def sample(
        self, wire: str, events: int = 10, gap_ms: int = 0, history: int = 0, streams: int = 1, seconds: float = 0
    ) -> Json:
        """CPU and wall seconds per round of `streams` requests; rounds repeat for `seconds`."""
        prepare, run = self.client(wire)

        async def checked(request: Any, expected: str) -> None:
            pieces: list[str] = []
            await run(request, pieces.append)
            verify(pieces, expected)

        # Untimed: lazy imports, and the connection that expired while the others had their turn.
        await checked(prepare(*prompt(10, history=min(history, 4))), "".join(words(10)))
        request, expected = prepare(*prompt(events, gap_ms, history)), "".join(words(events))
        await settle()
        rounds, wall, start, cpu = 0, 0.0, time.perf_counter(), time.process_time()
        while not rounds or wall < seconds:
            if streams == 1:
                await checked(request, expected)
            else:
                await asyncio.gather(*(checked(request, expected) for _ in range(streams)))
            rounds, wall = rounds + 1, time.perf_counter() - start
        await settle()
        return {"cpu": (time.process_time() - cpu) / rounds, "wall": wall / rounds}

    async def threads(self, wire: str, events: int, gap_ms: int, streams: int) -> Json:
        """CPU and wall seconds for `streams` blocking requests, each on a thread of its own, which start together."""
        from concurrent.futures import ThreadPoolExecutor
        from threading import Barrier

        from .blocking import BLOCKING

        if self.name not in BLOCKING:
            return {"absent": True}
        run, all_started = BLOCKING[self.name](wire, self.url(wire)), Barrier(streams + 1)
        request, expected = self.client(wire)[0](*prompt(events, gap_ms)), "".join(words(events))

        def checked() -> None:
            pieces: list[str] = []
            all_started.wait()
            run(request, pieces.append)
            verify(pieces, expected)

        with ThreadPoolExecutor(streams) as pool:
            readings = [pool.submit(checked) for _ in range(streams)]
            start, cpu = time.perf_counter(), time.process_time()
            all_started.wait()
            for reading in readings:
                reading.result()
            return {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - start}


async def work(name: str, port: str) -> None:
    """Run one JSON command per line of stdin, and answer each with a line."""
    replies, sys.stdout = sys.stdout, sys.stderr
    sys.addaudithook(loopback_only)
    worker = Worker(name, port)
    for line in sys.stdin:
        method, arguments = json.loads(line)
        try:
            reply = await asyncio.wait_for(getattr(worker, method)(**arguments), 180)
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"[:400]}
        print(json.dumps(reply), file=replies, flush=True)
    os._exit(0)  # the peers' exit handlers are slow and none of our business

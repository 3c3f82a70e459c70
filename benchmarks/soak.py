"""Look for leaks and for work that grows faster than its input: `python -m benchmarks.soak` (Linux).

Each part runs blocking, async on httpx and async on the `fast` extra, in a process of its own. A wrong answer or a
wrong error ends the run; the figures are for a person to judge.
"""

import asyncio
import gc
import multiprocessing
import os
import random
import resource
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

import mmsp

from . import soak_server
from .soak_server import CROWD, words

WAYS = ("blocking", "httpx", "fast")
CALLS, ROUNDS, WORKERS = 10_000, 10, 8
# Each way to go wrong: the server's scene, what the reader does after its first event, and the error that is due.
TROUBLES: list[tuple[str, str | None, type[mmsp.MMSPError] | None]] = [
    ("refused", None, mmsp.OverloadedError),
    ("unanswered", None, mmsp.ConnectionFailedError),
    ("dropped", None, mmsp.IncompleteStreamError),
    ("error", None, mmsp.ProviderStreamError),
    ("garbage", None, mmsp.ProviderStreamError),
    ("stalled", "time out", mmsp.IncompleteStreamError),
    ("stalled", "break", None),
    ("stalled", "close", mmsp.AbortedError),
    ("stalled", "abort", mmsp.AbortedError),
]


@dataclass
class Job:
    scene: str
    number: int
    action: str | None = None
    error: type[mmsp.MMSPError] | None = None
    messages: Any = "Hi"
    signal: mmsp.AbortSignal = field(default_factory=mmsp.AbortSignal)

    def open(self, url: str) -> mmsp.Stream:
        return mmsp.stream(
            f"scene-{self.scene}.{self.number}",
            self.messages,
            client_type="google-genai" if self.scene == "image" else "openai-chat",
            api_key="soak-key",
            base_url=url,
            timeout=httpx.Timeout(60, read=0.5 if self.action == "time out" else 300),
            max_retries=int(self.scene == "refused"),
            signal=self.signal,
        )

    def leaves(self, stream: mmsp.Stream) -> bool:
        if self.action == "close":
            stream.close()
        elif self.action == "abort":
            self.signal.abort()
        return self.action == "break"

    def check(self, stream: mmsp.Stream, error: type[mmsp.MMSPError] | None) -> None:
        # The message is text, since it must reach the parent process and a signal cannot be pickled.
        assert issubclass(error, self.error) if error and self.error else error is self.error, f"{self}: {error}"
        item: Any = stream.message and stream.message["content_items"][0]
        match self.scene:
            case "whole" | "crowd":
                assert stream.text == "".join(words(self.number))
            case "upload":
                assert int(stream.text) > self.number * 4 / 3
            case "image":
                assert len(item["data"]) == self.number
            case "call" | "minted":
                assert len(item["arguments"]["rows"]) == self.number - 1
            case _:
                assert item is None


class Reader:
    """Runs jobs in one of the ways, on threads or on one event loop that outlives them."""

    def __init__(self, way: str, url: str) -> None:
        os.environ["MMSP_FAST"] = str(int(way == "fast"))
        self._url, self.runner = url, None if way == "blocking" else asyncio.Runner()

    def run(self, jobs: Iterable[Job], workers: int) -> None:
        if self.runner:
            self.runner.run(self._share(iter(jobs), workers))
        else:
            with ThreadPoolExecutor(workers) as threads:
                list(threads.map(self._read, jobs))

    def _read(self, job: Job) -> None:
        stream, failure = job.open(self._url), None
        try:
            for _ in stream:
                if job.leaves(stream):
                    break
        except mmsp.MMSPError as error:
            failure = type(error)
        job.check(stream, failure)

    async def _share(self, jobs: Iterable[Job], workers: int) -> None:
        async def work() -> None:
            for job in jobs:
                stream, failure = job.open(self._url), None
                try:
                    async for _ in stream:
                        if job.leaves(stream):
                            break
                except mmsp.MMSPError as error:
                    failure = type(error)
                job.check(stream, failure)

        await asyncio.gather(*(work() for _ in range(workers)))


def soak(reader: Reader) -> str:
    chance, sockets, memory = random.Random(0), [], []

    def job(number: int) -> Job:
        scene, action, error = chance.choice(TROUBLES) if chance.random() < 0.1 else ("whole", None, None)
        return Job(scene, number, action, error)

    for start in range(0, CALLS, CALLS // ROUNDS):
        reader.run(map(job, range(start, start + CALLS // ROUNDS)), WORKERS)
        sockets.append(_open_sockets())
        memory.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6)
    return f"sockets {' '.join(map(str, sockets))}; MB {' '.join(f'{each:.1f}' for each in memory)}"


def crowd(reader: Reader) -> str:
    # Each thread that waits for the interpreter's lock wakes at this interval. At the default 5 ms, thousands of them
    # can keep a small machine busy for minutes, on bare httpx too.
    sys.setswitchinterval(0.5)
    wall, cpu = time.perf_counter(), time.process_time()
    reader.run([Job("crowd", number) for number in range(CROWD)], CROWD)
    return f"all right in {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU"


def sizes(reader: Reader) -> str:
    def seconds(scene: str, size: int) -> float:
        job = Job(scene, size)
        if scene == "upload":
            item = {"type": "inline_data.done", "mime_type": "image/png", "data": bytes(size)}
            job.messages = [{"role": "user", "content_items": [item]}]
        gc.collect()
        start = time.process_time()
        reader.run([job], 1)
        return time.process_time() - start

    lines = [""]
    for title, scene, size in [
        ("image out, 5 and 50 MB", "upload", 5_000_000),
        ("image in, 5 and 50 MB", "image", 5_000_000),
        ("call, 10,000 and 100,000 fragments", "call", 10_000),
        ("the same with a new id on each", "minted", 10_000),
    ]:
        small, large = (min(seconds(scene, each) for _ in range(3)) for each in (size, 10 * size))
        lines.append(f"    {title:36}{small:7.3f} s {large:7.3f} s   ratio {large / small:.1f}")
    return "\n".join(lines)


def _open_sockets() -> int:
    count = 0
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            count += os.readlink(descriptor).startswith("socket:")
    return count


def _measure(part: Callable[[Reader], str], way: str, url: str) -> str:
    reader = Reader(way, url)
    try:
        return part(reader)
    finally:
        if reader.runner:
            reader.runner.close()


def main() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    os.environ["no_proxy"] = "127.0.0.1"
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=soak_server.run, args=(theirs,), daemon=True).start()
    url = f"http://127.0.0.1:{ours.recv()}"
    for title, part in [
        (f"{CALLS:,} calls, one in ten going wrong; after each {CALLS // ROUNDS:,}", soak),
        (f"{CROWD:,} streams open at once", crowd),
        ("CPU time for ten times the size (10 is linear, 100 quadratic)", sizes),
    ]:
        print(title, flush=True)
        for way in WAYS:
            with ProcessPoolExecutor(1, context) as process:
                print(f"  {way:9}{process.submit(_measure, part, way, url).result()}", flush=True)


if __name__ == "__main__":
    main()

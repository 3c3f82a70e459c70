"""Send a gateway crowds of streams that are all open at once, of which a tenth are abandoned.

A wrong answer ends the run, and so does a provider's connection that outlives its client.
"""

import asyncio
import os
import resource
import socket
from pathlib import Path

import aiohttp
from aiohttp import web

from .gatewaybench import PATHS, WORDS, Gateway, chunk, started, text_of

CROWD, EVENTS, PATIENCE = 1000, 20, 120


class Provider:
    """It begins each answer, and goes on only when the whole crowd has arrived."""

    def __init__(self) -> None:
        self.arrived, self.open = asyncio.Barrier(CROWD), 0

    async def answer(self, request: web.Request) -> web.StreamResponse:
        role = (await request.json())["messages"][-1]["content"]
        self.open += 1
        try:
            response = web.StreamResponse(headers={"content-type": "text/event-stream"})
            await response.prepare(request)
            if "first" not in str(role):
                await self.arrived.wait()
            for word in WORDS[:EVENTS]:
                await response.write(chunk({"content": word}))
                await asyncio.sleep(PATIENCE if "leave" in str(role) else 0.01)
            await response.write_eof(chunk({}, "stop") + b"data: [DONE]\n\n")
            return response
        finally:
            self.open -= 1


async def ask(session: aiohttp.ClientSession, wire: str, role: str) -> None:
    body = {"model": "bench", "stream": True, "max_tokens": 99, "messages": [{"role": "user", "content": role}]}
    async with session.post(PATHS[wire], json=body) as response:
        if role == "leave":
            await response.content.readuntil(WORDS[0].encode())
        else:
            assert text_of(wire, await response.text()) == "".join(WORDS[:EVENTS])


async def crowd(session: aiohttp.ClientSession, provider: Provider) -> None:
    async with asyncio.timeout(PATIENCE):
        roles = ["stay" if number % 10 else "leave" for number in range(CROWD)]
        await asyncio.gather(*(ask(session, [*PATHS][at % 3 % 2], role) for at, role in enumerate(roles)))
        while provider.open:
            await asyncio.sleep(0.05)


async def run(command: list[str], crowds: int) -> None:
    """Print the gateway's open files and its memory after each crowd."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    app, provider = web.Application(), Provider()
    app.router.add_post(PATHS["chat"], provider.answer)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=CROWD).start()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    upstream = {"BENCH_UPSTREAM": f"http://127.0.0.1:{runner.addresses[0][1]}"}
    with started([word.replace("{port}", port) for word in command], upstream, Path(os.devnull)) as process:
        connector, headers = aiohttp.TCPConnector(limit=0, force_close=True), {"authorization": "Bearer sk-bench"}
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", connector=connector, headers=headers) as session:
            await _started(session)
            print("\n| After crowd | Open files | Memory, MiB |\n| ---: | ---: | ---: |")
            for number in range(1, crowds + 1):
                await crowd(session, provider)
                await asyncio.sleep(1)
                files = len(os.listdir(f"/proc/{process.pid}/fd"))
                print(f"| {number} | {files} | {Gateway(process, session).resident_mib()} |")
    await runner.cleanup()


async def _started(session: aiohttp.ClientSession) -> None:
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                return await ask(session, "chat", "first")
            except aiohttp.ClientConnectorError:
                await asyncio.sleep(0.1)

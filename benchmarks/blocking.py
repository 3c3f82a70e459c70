"""The blocking adapters, for the contenders that the `threads` workload compares.

Each takes (wire, base URL) and returns `run(input, emit)`. The input is that of the contender's async adapter.
"""

import json
from collections.abc import Callable
from typing import Any

from .contenders import FLOOR_PATH, FLOOR_TEXT, Emit
from .wires import GOOGLE, MODELS, Json

Run = Callable[[Any, Emit], None]


def floor(wire: str, url: str) -> Run:
    """A client for each stream, on one SSL context. With one client for 2,000 threads, some streams never end."""
    import httpx

    context = httpx.create_ssl_context()
    text_of, end = FLOOR_TEXT[wire], b"\r\n\r\n" if wire == GOOGLE else b"\n\n"

    def run(body: Json, emit: Emit) -> None:
        client = httpx.Client(timeout=600, verify=context, trust_env=False)
        with client, client.stream("POST", url + FLOOR_PATH[wire], json=body) as response:
            response.raise_for_status()
            rest = b""
            for chunk in response.iter_bytes():
                *frames, rest = (rest + chunk).split(end)
                for frame in frames:
                    data = frame.partition(b"data: ")[2]
                    if data != b"[DONE]" and (text := text_of(json.loads(data.decode()))):
                        emit(text)

    return run


def product(wire: str, url: str) -> Run:
    """`mmsp.stream`, read with `for`."""
    import mmsp

    def run(request: Any, emit: Emit) -> None:
        for event in mmsp.stream(MODELS[wire], *request, client_type=wire, api_key="k", base_url=url):
            for item in event["content_items"]:
                if item["type"] == "text.delta":
                    emit(item["text"])

    return run


BLOCKING = {"floor": floor, "product": product, "baseline": product}

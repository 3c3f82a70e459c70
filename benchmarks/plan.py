"""What is measured, and how often."""

from collections.abc import Iterator
from typing import NamedTuple

from .wires import CHAT, WIRES, Json

WORKLOADS = ("stream", "call", "history", "cold", "concurrency", "threads")


class Case(NamedTuple):
    workload: str
    name: str
    repeats: int
    arguments: Json  # of the worker's method
    units: dict[str, tuple[str, float]]  # one row each; unit: (field of the worker's reply, scale)


def plan(quick: bool) -> Iterator[Case]:
    repeats, few, seconds = (3, 3, 0.1) if quick else (5, 3, 0.2)
    burst, paced = (2000, 300) if quick else (5000, 5000)
    request_wires = (CHAT,) if quick else WIRES
    per_request = {"cpu ms": ("cpu", 1e3)}

    def per_event(events: int) -> dict[str, tuple[str, float]]:
        return {"cpu us": ("cpu", 1e6 / events)}

    for wire in WIRES:
        yield Case("stream", f"{wire} burst", repeats, {"wire": wire, "events": burst}, per_event(burst))
    yield Case("stream", f"{CHAT} paced", few, {"wire": CHAT, "events": paced, "gap_ms": 1}, per_event(paced))
    for wire in request_wires:
        yield Case("call", wire, repeats, {"wire": wire, "seconds": seconds}, per_request)
    for wire in request_wires:
        yield Case("history", f"{wire} 200", repeats, {"wire": wire, "history": 200, "seconds": seconds}, per_request)
    yield Case("history", f"{CHAT} 2000", few, {"wire": CHAT, "history": 2000, "seconds": seconds}, per_request)
    yield Case("cold", CHAT, few, {"wire": CHAT}, {"wall ms": ("wall", 1e3), "rss MB": ("rss", 1)})
    load = {"wire": CHAT, "events": 50, "gap_ms": 50, "streams": 500}
    in_seconds = {"cpu s": ("cpu", 1.0), "wall s": ("wall", 1.0)}
    yield Case("concurrency", f"{CHAT} 500x50", 1 if quick else few, load, in_seconds)
    yield Case("threads", f"{CHAT} 2000x20", 1 if quick else few, load | {"events": 20, "streams": 2000}, in_seconds)

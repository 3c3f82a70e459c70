"""Take the contenders through the plan, and reduce their samples to a report.

A report is plain JSON: {"quick", "versions": {contender: {distribution: version}}, "rows"}. A row is
{"workload", "case", "unit", "results": {contender: result}}, and a result has a "status": "absent",
"failed" (with "error") or "ok" (with "median", "samples" and, if the floor ran, "ratio").
"""

import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from statistics import median

from .child import Child
from .contenders import PRODUCTS
from .plan import Case, plan
from .wires import Json


def measure(contenders: dict[str, str], workloads: Sequence[str], *, quick: bool, samples: int | None) -> Json:
    """Run the workloads. `contenders` gives the interpreter of each, and `samples` replaces the plan's numbers."""
    allow_many_sockets()
    with ExitStack() as stack:
        port = stack.enter_context(Child(sys.executable, "serve")).readline().strip()

        def spawn(name: str) -> Child:
            return Child(contenders[name], "work", name, port, extra_env=PRODUCTS.get(name))

        def sample(name: str, case: Case) -> Json:
            if case.workload == "threads":
                return workers[name].ask("threads", **case.arguments)
            if case.workload != "cold":
                return workers[name].ask("sample", **case.arguments)
            started = time.monotonic()
            with spawn(name) as child:
                return child.ask("cold", started=started, **case.arguments)

        workers = {name: stack.enter_context(spawn(name)) for name in contenders}
        versions = {name: worker.ask("hello") for name, worker in workers.items()}
        present = [name for name in workers if "absent" not in versions[name]]
        rows: list[Json] = []
        for case in plan(quick):
            if case.workload not in workloads:
                continue
            print(case.workload, case.name, file=sys.stderr, flush=True)
            for name in present:  # warm the client, and fill the bytecode cache
                workers[name].ask("sample", wire=case.arguments["wire"])
            rows += summarize(case, list(contenders), interleave(case, samples or case.repeats, present, sample))
    return {"quick": quick, "versions": versions, "rows": rows}


def allow_many_sockets() -> None:
    """2,000 streams need more than some systems allow by default. The children inherit the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 4096:
        resource.setrlimit(resource.RLIMIT_NOFILE, (4096 if hard < 0 else min(4096, hard), hard))


def interleave(case: Case, turns: int, names: list[str], sample: Callable[[str, Case], Json]) -> dict[str, list[Json]]:
    """Sample in rotating order, so that drift favours nobody. An error is a contender's last reply."""
    replies: dict[str, list[Json]] = {name: [] for name in names}
    for turn in range(turns):
        for i in range(len(names)):
            name = names[(turn + i) % len(names)]
            if not any("error" in reply for reply in replies[name]):
                replies[name].append(sample(name, case))
    return replies


def summarize(case: Case, contenders: Sequence[str], replies: dict[str, list[Json]]) -> Iterator[Json]:
    def result(name: str, field: str, scale: float) -> Json:
        if name not in replies or "absent" in replies[name][-1]:
            return {"status": "absent"}
        if "error" in (last := replies[name][-1]):
            return {"status": "failed", "error": last["error"]}
        values = [reply[field] * scale for reply in replies[name]]
        return {"status": "ok", "median": median(values), "samples": values}

    for unit, (field, scale) in case.units.items():
        results = {name: result(name, field, scale) for name in contenders}
        if floor := results.get("floor", {}).get("median"):
            for each in results.values():
                if "median" in each:
                    each["ratio"] = each["median"] / floor
        yield {"workload": case.workload, "case": case.name, "unit": unit, "results": results}

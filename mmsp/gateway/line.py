"""The log's one line for each request. It holds names and numbers, and never a key or any content."""

import json
import logging
import traceback
from collections.abc import Callable
from functools import lru_cache
from time import gmtime, monotonic, strftime, time
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec

from mmsp.calling.answer import Answer
from mmsp.calling.call import Call
from mmsp.calling.prices import cost
from mmsp.engine.compiled.changes import changes
from mmsp.engine.compiled.outgoing import Outgoing
from mmsp.engine.serving.faults import is_unanswered, refuses_the_gateway
from mmsp.gateway.ledger.refusals import LimitError
from mmsp.gateway.pools import visits
from mmsp.protocol import jsontext

if TYPE_CHECKING:
    from mmsp.gateway.metrics import Metrics

log = logging.getLogger("mmsp.gateway")

write_out: Callable[[int, str], object] = log.log
"""Takes each line with its level. `mmsp serve` puts something cheaper here."""

_MOST_LEFT_OUT = 50
_HEADER_LENGTH = 1024  # some proxies allow 4 kB for all headers


class Line:
    """What has become known about one request so far."""

    def __init__(self, wire: str, route: str) -> None:
        self._began = monotonic()
        self.fields: dict[str, Any] = {"wire": wire, "route": route}
        self.left_out: list[str] = []
        self.answer: Answer | None = None
        self.row, self.is_traced = "", False
        self.charge: dict[str, Any] | None = None
        """What a ledger has charged, which the line gives as the cost."""
        self._earlier: list[Call] = []  # forwarded calls that failed before `answer` was asked for
        self._compared: object = None  # the request whose changes are in `left_out`

    def turn_to(self, answer: Answer, left_out: list[str]) -> None:
        """Note the answer that is asked for now, forwarded or translated. Those before it still count in the cost."""
        self._earlier += self.answer.calls if self.answer else []
        self.answer, self.left_out = answer, left_out

    @property
    def calls(self) -> list[Call]:
        """Every call that was made for the request."""
        return [*dict.fromkeys([*self._earlier, *self.answer.calls])] if self.answer else []

    @property
    def seconds(self) -> float:
        """The time since the request came."""
        return round((monotonic() - self._began) * 1000) / 1000

    @property
    def outcome(self) -> dict[str, Any]:
        """Who answered, and how that ended. It is empty if no provider was asked."""
        return _of_call(self.answer.call) if self.answer else {}

    def headers(self) -> dict[str, str]:
        """The response header that names what was left out. A client's text in it is percent-encoded."""
        text = ", ".join(quote(name, safe=" /*`':", errors="replace") for name in self._all_left_out())
        if len(text) > _HEADER_LENGTH:
            text = text[:_HEADER_LENGTH].rpartition(", ")[0] + ", ..."
        return {"mmsp-left-out": text.strip(", ")} if text else {}

    def _all_left_out(self) -> list[str]:
        if self.answer and (outgoing := self.answer.call.outgoing) is not self._compared:
            self._compared = outgoing
            self.left_out += changes(outgoing) if isinstance(outgoing, Outgoing) else []
        return [*dict.fromkeys(self.left_out)]

    def crashed(self, error: Exception) -> None:
        """Note where a fault of the gateway's own arose. Its message could quote the request."""
        frames = traceback.extract_tb(error.__traceback__)
        self.fields["crash"] = [type(error).__name__, *(f"{frame.filename}:{frame.lineno}" for frame in frames)]

    def note_cause(self, error: Exception) -> None:
        """Note a key's limit, or a fault of the set-up, about which the client is told less."""
        if getattr(error, "_is_outage", None) is not None:
            return  # `rested` names the member, and not its address
        if refuses_the_gateway(error):
            self.fields["cause"] = f"the provider refused the gateway's credentials ({getattr(error, 'status', None)})"
        elif is_unanswered(error) or isinstance(error, LimitError):
            self.fields["cause"] = str(error).partition("\n")[0]

    def write(self, status: int | None, metrics: "Metrics | None" = None) -> None:
        """Log the line, and count it. `status` is None if the client left before it had one."""
        level = logging.ERROR if "crash" in self.fields else logging.INFO
        if not ((is_logged := log.isEnabledFor(level)) or metrics):
            return
        fields = {"time": _stamp(int(time()))} | self.fields | {"status": status, "seconds": self.seconds}
        if self.answer:
            fields |= self.outcome | (self.charge or {"cost": cost(self.calls)})
        if self.answer and visits:
            fields |= _of_pools(self.calls)
        if metrics:
            metrics.count(fields, self.row)
        if not is_logged:
            return
        if left_out := self._all_left_out():
            fields["left_out"] = left_out[:_MOST_LEFT_OUT]
        text = msgspec.json.format(jsontext.dumps(fields), indent=0).decode()  # Fast path: most lines need no escapes.
        if not (text.isascii() and text.isprintable()):
            text = json.dumps(fields)  # escaped, so that a client's text cannot drive a terminal
        write_out(level, text)


@lru_cache(maxsize=1)  # Fast path: `strftime` looks for the time zone's file each time.
def _stamp(second: int) -> str:
    return strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(second))


def _of_call(call: Call) -> dict[str, Any]:
    message = call.message or call.partial
    return {
        "upstream": f"{call.runner.client}:{call.runner.target.model}",
        "forwarded": not isinstance(call.outgoing, Outgoing),
        "finish": message and message["finish_reason"],
        "usage": message and message["usage_metadata"],
    }


def _of_pools(calls: list[Call]) -> dict[str, Any]:
    rested = [visit._asdict() for call in calls if (visit := visits.get(call)) and visit.why]
    last = visits.get(calls[-1])
    return ({"member": last.member} if last else {}) | ({"rested": rested} if rested else {})

"""A request's body, read no further than forwarding needs."""

import asyncio
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

import msgspec

from mmsp.engine.compiled.outgoing import with_extra_body
from mmsp.engine.serving.faults import RequestError
from mmsp.protocol import jsontext, limits

T = TypeVar("T")

_fields_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_members_of = msgspec.json.Decoder(list[msgspec.Raw]).decode
_SHORT_LIST_BYTES = 1024
_TEXT_OR_VALUE_START = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|([,\[{])', re.DOTALL)


class Body:
    """The fields at the top, each still as the client wrote it. The conversation is checked as JSON, but not built."""

    def __init__(self, text: bytes) -> None:
        """Raises ValueError or RecursionError for what is not a JSON object."""
        _check_values(text)
        self.text = text
        self._whole: dict[str, Any] | None = None
        try:
            self.fields = _fields_of(text)
        except msgspec.DecodeError:  # half a surrogate pair, which only the slower reader takes
            self._whole = jsontext.loads(text)
            self.fields = _fields_of(jsontext.dumps(self._whole))
        # Fast path: a short body has no long list, so one reading does.
        is_short = len(text) <= _SHORT_LIST_BYTES and not self._whole
        self.outline: dict[str, Any] = jsontext.loads(text) if is_short else self._outline()
        """The values of all fields but the long lists."""

    def _outline(self) -> dict[str, Any]:
        return {name: self.read(name) for name, raw in self.fields.items() if not _is_long_list(raw)}

    def whole(self) -> dict[str, Any]:
        """The values of all fields."""
        outline = self.outline
        return self._whole or {name: outline[name] if name in outline else self.read(name) for name in self.fields}

    def read(self, name: str) -> Any:
        """One field's value; None if it is not there."""
        return jsontext.loads(bytes(self.fields[name])) if name in self.fields else None

    def members(self, name: str) -> list[msgspec.Raw]:
        """The members of a long list, each as the client wrote it. There are none if the body was parsed already."""
        is_unparsed = name in self.fields and name not in self.outline and not self._whole
        return _members_of(self.fields[name]) if is_unparsed else []

    def written(self, replaced: dict[str, Any], merged: Sequence[dict[str, Any]], joined: Sequence[str]) -> bytes:
        """The body with some fields replaced, and then others merged in, as `extra_body` is.

        Each name is written once, and the changed ones last, so that no provider can read another `model` in it.
        """
        changed = dict(replaced)
        for fields in filter(None, merged):
            before = {name: changed[name] if name in changed else self.read(name) for name in fields}
            changed |= with_extra_body(before, fields, joined)
        members: dict[str, Any] = {name: raw for name, raw in self.fields.items() if name not in changed}
        members |= {name: jsontext.dumps(value) for name, value in changed.items()}
        # Fast path: a join copies the conversation once, and an encoder's buffer does so each time that it grows.
        pieces = [piece for name, text in members.items() for piece in (b",", msgspec.json.encode(name), b":", text)]
        return b"".join([b"{", *pieces[1:], b"}"])


async def off_the_loop_if(is_large: bool, work: Callable[..., T], *arguments: Any) -> T:
    """Work on a large body runs in a thread, so that other clients' streams go on."""
    return await asyncio.to_thread(work, *arguments) if is_large else work(*arguments)


def _check_values(text: bytes) -> None:
    """Count them before any is built: a tiny value takes far more memory than text. The count is rough."""
    most = limits.REQUEST_VALUES
    if len(text) > 2 * most and sum(map(text.count, b",[{")) > most:  # Fast path: this counts those in texts too.
        steps = 0
        for found in islice(_TEXT_OR_VALUE_START.finditer(text), 3 * most + 3):  # a member has at most two texts
            steps += found.lastindex or 0
            if steps > most:
                raise RequestError("too_large", f"the body has more than {most} JSON values")


def _is_long_list(raw: msgspec.Raw) -> bool:
    return len(raw) > _SHORT_LIST_BYTES and memoryview(raw)[0] == ord("[")

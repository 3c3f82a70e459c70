"""Decide which frames of a forwarded stream go to the client, and when."""

import re
from time import monotonic
from typing import Any

from mmsp import errors
from mmsp.calling.runner import Sent
from mmsp.engine.language.builders import Scope
from mmsp.engine.language.operations import truthy
from mmsp.engine.response.framing import ServerSentEvents
from mmsp.engine.response.tally import Tally
from mmsp.engine.serving.faults import ErrorRoot, without_address
from mmsp.engine.serving.frames import Frames
from mmsp.gateway.client import JSON, Client
from mmsp.gateway.forwarding.lane import Lane
from mmsp.protocol import jsontext, limits

_MOST_HELD = 5  # frames that wait for the first content
_BLANK_LINE = re.compile(rb"\n\r?\n")


class Gate:
    """One answer's frames. The first are held, so that an early failure can still have a status, or a fall-back."""

    def __init__(self, lane: Lane, tally: Tally, sent: Sent, roots: Scope, client: Client) -> None:
        self._lane, self._tally, self._sent, self._roots, self._client = lane, tally, sent, roots, client
        self.has_begun = False
        """Whether the client has any of this answer, so that no other model can give one."""
        self.opened_at: float | None = None
        self.held: list[bytes] = []
        self.last = b""
        """The latest frames that went to the client."""
        self._has_failed = False  # whether the client has the provider's own error

    def whole_frames(self, rest: bytearray, chunk: bytes) -> bytes:
        """The frames that this chunk completes. What follows them stays in `rest`."""
        searched = max(0, len(rest) - 2)
        rest += chunk
        end = _last_frame_end(rest, searched, len(rest))
        frames = bytes(rest[:end])
        del rest[:end]
        check_size(self._lane, len(rest))
        return frames

    def looked_at(self, chunk: bytes, is_in_the_middle: bool) -> bytes:
        """Read the frames that matter, and return what may go to the client now."""
        tally, forwarding, framer, at = self._tally, self._lane.forwarding, ServerSentEvents(), 0
        while at < len(chunk) and not tally.failure:
            if is_in_the_middle:
                found = forwarding.watched.search(chunk, at)
                skipped = max(at, _last_frame_end(chunk, at, found.start())) if found else len(chunk)
                self.held.append(chunk[at:skipped])
                at = skipped
            if not (blank := _BLANK_LINE.search(chunk, at)):
                break
            text, at = chunk[at : blank.end()], blank.end()
            for headers, data in framer.feed(text):
                tally.see(data, headers)
                if tally.report.usage and tally.event and not tally.ended and self._is_unasked(tally.event):
                    text = b""
            if tally.failure:
                if not self.has_begun:  # so that it can have a status, or a fall-back
                    return b""
                said = self._lane.runner.secrets.redact(text.decode(errors="replace"))
                self._has_failed = not self.shows_address(said)  # or else the gateway words the error
                text = said.encode() if self._has_failed else b""
            self.held.append(text)
            self.has_begun = self.has_begun or tally.has_content or len(self.held) > _MOST_HELD
            is_in_the_middle = self.has_begun and not (tally.report.finish or tally.ended)
        return self.released() if self.has_begun else b""

    def _is_unasked(self, event: Any) -> bool:
        try:
            return truthy(self._lane.forwarding.unasked({"body": self._roots["body"], "event": event}))
        except errors.MappingError:
            return False

    def take_rest(self, rest: bytes, lost: str | None) -> bool:
        """Read what no blank line has ended: a last frame, a bare error or a whole document. False if it is cut."""
        framer, tally = ServerSentEvents(), self._tally
        frames = framer.feed(rest + b"\n\n")
        if framer.stray and not (self.has_begun or lost):
            tally.see_document(rest)
            self._client.media_type = JSON
        elif framer.stray:
            tally.see(bytes(framer.stray))
            return False
        elif not all(tally.see(data, headers) for headers, data in frames):
            return False
        self.held.append(rest)
        return True

    def released(self) -> bytes:
        """The frames that were held, which now count as sent."""
        output, self.held = b"".join(self.held), []
        if output:
            self.has_begun, self.last, self.opened_at = True, output, self.opened_at or monotonic()
        return output

    def keep_alive(self) -> bytes:
        """The frames that were held, and then one that changes nothing."""
        event = self._lane.forwarding.keep_alive({})
        return self.released() + (Frames(self._lane.served).of(event) if event else b": keep-alive\n\n")

    def failed_ending(self, fault: ErrorRoot) -> bytes:
        """The end of a stream that failed, unless the provider has ended it with an error of its own."""
        served = self._lane.served
        if self._has_failed:
            return b""
        scope = self._roots | {"error": fault}
        for name, template in served.roots.items():
            scope[name] = template(scope)
        if served.unframed_error:
            return jsontext.dumps(served.error(scope)) + b"\n"
        numbers = re.findall(rb'"%s": ?(\d{1,9})' % served.numbered.encode(), self.last) if served.numbered else []
        return Frames(served, first=int(numbers[-1]) + 1 if numbers else 0).of(served.error(scope))

    def shows_address(self, text: str) -> bool:
        """Whether a provider's error names the place where it was asked."""
        assert self._sent.request
        return without_address(text, self._lane.runner.shown(self._sent.request).url) != text


def check_size(lane: Lane, size: int) -> None:
    """Refuse a frame, or an answer that is not streamed, that is too large to hold."""
    if size > limits.FRAME_BYTES:
        reason = f"a frame is larger than the limit of {limits.FRAME_BYTES} bytes"
        raise errors.LimitExceededError(lane.runner.client, reason)


def _last_frame_end(text: bytes | bytearray, start: int, stop: int) -> int:
    """The place after the last blank line between two places, or 0."""
    at = max(text.rfind(b"\n\n", start, stop), text.rfind(b"\n\r\n", start, stop))
    return text.index(b"\n", at + 1) + 1 if at >= 0 else 0

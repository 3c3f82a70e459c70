"""Read an answer on the side, for its usage and its end, while its own bytes go to someone else."""

from contextlib import suppress
from typing import Any

from mmsp import errors
from mmsp.engine.language.builders import Scope
from mmsp.engine.response.decoder import Decoder
from mmsp.engine.response.report import BodyReport
from mmsp.protocol import jsontext
from mmsp.types import UniMessage

_NOT_CONTENT = frozenset(("usage", "add_usage", "billed", "finish", "cut", "end", "error", "keep", "forget", "key"))


class Tally(Decoder):
    """A decoder that keeps no content, and so may be shown only some frames. Only the provider's own error fails it."""

    has_content = False
    event: Any = None
    """The latest frame's event, if a rule gave something for it."""
    _is_blind = False  # whether a rule has met a frame that it was not written for
    _is_whole = False

    def see(self, data: bytes, headers: dict[str, Any] | None = None) -> bool:
        """Read one frame, and say whether it is JSON. An error that it reports becomes `failure`."""
        self.event = None
        try:
            return self._read_frame(headers, data)
        except errors.ProviderStreamError as reported:
            self.failure = reported
        except errors.MMSPError:
            self._is_blind = True
        return True

    def see_document(self, text: bytes) -> None:
        """Read an answer that was not streamed."""
        try:
            document = jsontext.loads(text)
        except (ValueError, RecursionError):
            raise self._not_this_wire(text[:4096]) from None
        events = []
        with suppress(errors.MMSPError):
            events = self._events_of(document, text) if self._rules.unstreamed else []
        for event in events or [text]:
            self.see(event)
        self.ended = True

    def take(self, result: Any, scope: Scope) -> None:
        """Apply what a rule gave, but for the content."""
        self.event = scope["event"]
        for fragment in result if type(result) is list else (result,):
            if not self.has_content:
                self.has_content = any(map(fragment.get, fragment.keys() - _NOT_CONTENT))
            # Beside a finish reason, an error is only the mapping's opinion of an answer that the client gets.
            self._take_all_but_content(fragment | {"error": None} if fragment.get("finish") else fragment)

    def judge(self, lost: str | None, is_cut: bool) -> UniMessage:
        """At the body's end: the message, with no items. An answer that is not whole is an error."""
        if self.failure:
            raise self.failure
        usage = self._usage()
        reason = self._finish_reason(usage)
        has_ending = reason and (self._rules.ends_with_body or self.report.usage)
        if not (self.ended or ((has_ending or self._is_blind) and not lost and not is_cut)):
            missing = ["usage_metadata"] * (not self.report.usage) + ["finish_reason"] * (not reason)
            cause = lost or "the stream ended"
            self.failure = errors.IncompleteStreamError(self._client_type, missing, reason, usage, cause=cause)
            raise self.failure
        self._is_whole = True
        return {"role": "assistant", "content_items": [], "usage_metadata": usage, "finish_reason": reason or "unknown"}

    def billed_reports(self) -> list[BodyReport]:
        """As a decoder's. Content that was not counted leaves the cost of a cut answer unknown."""
        if self.has_content and not self._is_whole:
            self.report.content = {"unread": 0}
            return self.reports
        return super().billed_reports()

    def _usage(self) -> Any:
        try:
            return super()._usage()
        except errors.MappingError:  # usage of a shape that the mapping was not written for
            self.report.usage = {}
            return super()._usage()

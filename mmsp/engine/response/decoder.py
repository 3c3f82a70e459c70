"""Bytes in, events out: run a mapping's rules on each frame, and judge whether the answer is whole."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from mmsp import errors
from mmsp.engine.language.builders import Scope
from mmsp.engine.language.functions import as_text
from mmsp.engine.language.source import Text
from mmsp.engine.response.contents import Contents
from mmsp.engine.response.failures import Failures
from mmsp.engine.response.framing import Bytes, FrameTooLargeError, FramingError, is_cut_document, opens_document
from mmsp.engine.response.kept import Kept
from mmsp.engine.response.report import BodyReport, merge_into
from mmsp.engine.response.rules import Rules
from mmsp.engine.response.think_tags import ThinkTags
from mmsp.protocol import jsontext, limits
from mmsp.protocol.assembler import Assembler
from mmsp.protocol.turns import THINKING
from mmsp.types import FinishReason, UniEvent, UniMessage, UsageMetadata

RuleResults = tuple[tuple[str, Any], ...]
"""Each rule that took a frame, with the fragments that it gave."""

_FIRST_EVENTS = 5


class Reading(NamedTuple):
    """How one frame was read, for `mmsp mapping explain`."""

    headers: dict[str, Any] | None
    data: bytes
    dispatched: str | None
    taken: RuleResults


class Decoder:
    """Reads one answer: `feed` it the body, call `end_body`, then `finish`. An answer may span several bodies."""

    def __init__(
        self,
        rules: Rules,
        failures: Callable[[], Failures],
        client_type: str,
        mark: str | None,
        maker: str | None = None,
    ) -> None:
        self.reports: list[BodyReport] = []
        """One for each body so far. `report` is the last."""
        self.max_tokens: int | None = None
        """The request's limit, by which an answer is known to be cut on a wire that hides that."""
        self.inputs: int | None = None
        """How many messages the requests so far have held. An embedding model owes a vector for each."""
        self.owes_items = False
        """Whether each body answers one message, so that an empty one would put the later items out of step."""
        self.headers: dict[str, str] = {}
        """The latest response's, for the framing `bytes`."""
        self.downloads: dict[str, str] | None = None
        """The data URI of each of `urls()`."""
        self.ended = False
        """Whether the wire's proper end has come."""
        self.body_is_over = False
        self.failure: errors.MMSPError | None = None
        """Raised by the next call, so that the events before a failure reach the caller first."""
        self.observer: Callable[[Reading], None] | None = None
        self.rule: Text | None = None
        """The latest rule that ran on this frame."""
        self.dispatched: str | None = None
        """The name of the rule that this frame asks for, on a wire with `dispatch`."""
        self.redact: Callable[[str], str] = str
        self._rules, self._failures, self._client_type = rules, failures, client_type
        self._taken: RuleResults = ()  # for the observer
        self._mark = mark
        self._assembler = Assembler(client_type, maker)
        self._think_tags = ThinkTags(self._assembler, rules.think_tag) if rules.think_tag else None
        self._whole_usage: UsageMetadata  # of all bodies, set as each one ends whole
        self.begin_body()

    def begin_body(self) -> None:
        """Go on with the response to the answer's next request."""
        self._framer = self._rules.framer()
        if type(self._framer) is Bytes:
            self._framer.headers = self.headers
        self._items_before = len(self._assembler.done)
        self._contents = Contents(self._assembler, self._think_tags, self._mark)
        self.report = BodyReport(self._rules)
        self.reports.append(self.report)
        self._kept = Kept(self._client_type)
        self._frames = self._unmatched = 0
        self.ended = self.body_is_over = False

    def restore_names(self, own_names: dict[str, str]) -> None:
        """Give each call of a renamed tool the caller's name for it."""
        self._assembler.own_names = own_names

    def feed(self, chunk: bytes) -> list[UniEvent]:
        """The events that this piece of the body completes."""
        if self.failure:
            raise self.failure
        try:
            for headers, data in self._framer.feed(chunk):
                if not self._read_frame(headers, data) and not self.ended:
                    raise self._not_this_wire(data)
            if not self._frames and len(self._framer.stray) >= limits.ERROR_BODY_BYTES and not self._is_unstreamed():
                raise self._not_this_wire(bytes(self._framer.stray))
        except (errors.MMSPError, FramingError) as error:
            self._fail(error)
        events, self._assembler.events = self._assembler.events, []
        return events

    def urls(self) -> list[str]:
        """What must be downloaded before a body that has all arrived is read."""
        if not self._rules.downloads:
            return []
        try:
            [(_, data)] = self._framer.rest()[0]
            urls = self._rules.downloads({"event": jsontext.loads(data), "frame": None, "kept": {}})
        except (ValueError, RecursionError):
            return []  # `end_body` says what is wrong
        return [url for url in urls or () if isinstance(url, str) and not url.startswith("data:")]

    def end_body(self, lost: str | None = None) -> list[UniEvent]:
        """The body is over; `lost` says why, if it did not end cleanly. Unless it was complete, that is a failure."""
        self.body_is_over = True
        if self.failure:
            raise self.failure
        try:
            self._end_body(lost)
        except (errors.MMSPError, FramingError) as error:
            self._fail(error)
        events, self._assembler.events = self._assembler.events, []
        return events

    def finish(self) -> tuple[UniEvent, UniMessage]:
        """The stop event and the whole message."""
        if self.failure:
            raise self.failure
        items, usage = self._assembler.done, self._whole_usage
        reason = self._finish_reason(usage) or "unknown"
        kinds = {item["type"] for item in items}
        if kinds.issubset(THINKING):
            raise errors.EmptyResponseError(self._client_type, reason, usage)
        if reason == "stop" and "tool_call.done" in kinds:
            reason = "tool_call"
        stop = self._assembler.stop_event(usage, reason)
        message = _message(items, usage.copy(), reason)
        message["created_at"] = stop["created_at"]
        return stop, message

    def pass_broken_calls(self) -> list[UniEvent]:
        """Take back a `ToolCallArgumentParseError`, so that the answer can finish. These are its last events."""
        self.failure, self._whole_usage = None, self._usage()
        self._assembler.pass_broken_calls()
        return self._assembler.events

    def kept(self, name: str) -> list[Any]:
        """What the rules have kept under this name."""
        return self._kept.lists.get(name, [])

    def paused_turn(self) -> UniMessage | None:
        """The answer so far, if the provider has paused it and can go on from there."""
        if self._rules.finish.get(self.report.finish or "") != "pause":
            return None
        items = self._assembler.done
        has_begun = any("step" in item or item.get("text", "").strip() for item in items)
        return self.partial() if has_begun and all(item["type"] != "tool_call.done" for item in items) else None

    def stop_sequence(self) -> str | None:
        """The stop sequence that ended the answer, if a rule has kept it."""
        return next((each for each in self._kept.lists.get("stop_sequence", ()) if isinstance(each, str)), None)

    def reported_usage(self) -> dict[str, Any]:
        """The usage of all bodies, in the provider's own form."""
        total: dict[str, Any] = {}
        for report in self.reports:
            merge_into(total, report.usage, adds=True)
        return total

    def partial(self) -> UniMessage | None:
        """What has arrived so far, with no finish reason; None if nothing has."""
        items, usage = self._assembler.arrived(), self._usage()
        return _message(items, usage, None) if items or _is_reported(usage) else None

    def billed_reports(self) -> list[BodyReport]:
        """The reports of all bodies, less that of one which was refused before it gave any content or usage."""
        self.report.content = self._assembler.sizes()
        is_refused = self.failure and not isinstance(self.failure, errors.IncompleteStreamError)
        has_run = self.report.usage or self.report.content or (self.ended and self.report.finish)
        return self.reports[:-1] if is_refused and not has_run else self.reports

    def _fail(self, error: errors.MMSPError | FramingError) -> None:
        if isinstance(error, FrameTooLargeError):
            reason = f"a frame is larger than the limit of {limits.FRAME_BYTES} bytes"
            error = errors.LimitExceededError(self._client_type, reason)
        elif isinstance(error, FramingError):
            error = errors.ProviderStreamError(self._client_type, None, str(error))
        self.failure = error

    def _end_body(self, lost: str | None) -> None:
        last_frames, cut = self._framer.rest()
        for headers, data in last_frames:
            if not self._read_frame(headers or self.downloads, data):
                if not self._frames and not lost and data[:1] not in b"{[":
                    raise self._not_this_wire(data)
                cut = True
        if self._framer.stray:
            self._read_stray(bytes(self._framer.stray), lost)
        usage = self._usage()
        reason = self._finish_reason(usage)
        ended_cleanly = not lost and not cut and (self._rules.ends_with_body or _is_reported(usage))
        if not reason or not (self.ended or ended_cleanly):
            missing = ["usage_metadata"] * (not _is_reported(usage)) + ["finish_reason"] * (not reason)
            cause = lost or "the stream ended"
            if self._unmatched and not lost:
                cause += f" (no rule took {self._unmatched} of its {self._frames} events; see `mmsp mapping explain`)"
            raise errors.IncompleteStreamError(self._client_type, missing, reason, usage, cause=cause)
        self._contents.flush()
        self._assembler.close_all(reason)
        self._check_vectors()
        if self.owes_items and len(self._assembler.done) == self._items_before:
            raise errors.EmptyResponseError(self._client_type, reason, usage)
        self._whole_usage = usage

    def _is_unstreamed(self) -> bool:
        return bool(self._rules.unstreamed) and not self._frames and opens_document(self._framer.stray)

    def _read_stray(self, text: bytes, lost: str | None) -> None:
        """Text that is in no frame may be an answer that was not streamed, a bare error, or a web page."""
        try:
            document = jsontext.loads(text)
        except (ValueError, RecursionError):
            document = None
        if document and self._is_unstreamed() and (events := self._events_of(document, text)):
            for event in events:
                self._read_frame(None, event)
            self.ended = True
            return
        for event in document if isinstance(document, list) else [document]:
            if event and (reported := self._rules.error({"event": event})):
                raise self._failures().in_stream(reported)
        is_cut_field = any(field.startswith(text.strip()) for field in (b"data:", b"event:"))
        if not (self._frames or lost or is_cut_field or (self._is_unstreamed() and is_cut_document(text))):
            raise self._not_this_wire(text)

    def _events_of(self, document: Any, text: bytes) -> list[bytes]:
        """The data of the frames that would have carried this answer."""
        assert self._rules.unstreamed
        try:
            events = self._rules.unstreamed({"body": document}) or []
            return [jsontext.dumps(event) for event in (events if type(events) is list else [events])]
        except Exception as error:
            raise self._located(error, text) from None

    def _check_vectors(self) -> None:
        """Counted for each body, since one vector too many in a batch would hide one too few in the next."""
        items = self._assembler.done
        if self.inputs is None or not items or any(item["type"] != "embedding.done" for item in items):
            return
        if len(items) != self.inputs:
            reason = f"{len(items)} vectors came back for {self.inputs} inputs"
            raise errors.ProviderStreamError(self._client_type, None, reason)
        if not all(item["embedding"] for item in items):
            raise errors.ProviderStreamError(self._client_type, None, "a vector came back empty")

    def _read_frame(self, headers: dict[str, Any] | None, data: bytes) -> bool:
        """False if the frame is not JSON."""
        if data == self._rules.end_marker:
            self.ended = True
            if self.observer:
                self.observer(Reading(headers, data, None, (("end_marker", {"end": True}),)))
            return True
        try:
            scope = {"event": jsontext.loads(data), "frame": headers, "kept": self._kept.lists}
        except ValueError:
            return False
        except RecursionError:
            raise self._too_deep() from None
        self._frames += 1
        if self._frames <= _FIRST_EVENTS:
            self.report.first_events.append(scope)
        self.rule = self.dispatched = None
        try:
            if reported := self._rules.run(scope, self):
                raise self._failures().in_stream(reported)
        except Exception as error:
            raise self._located(error, data) from None
        finally:
            if self.observer:
                self.observer(self._reading(headers, data))
        if self.rule is None:
            if os.environ.get("MMSP_DEBUG", "").strip().lower() not in ("", "0", "false", "no", "off"):
                raise errors.UnknownEventError(self._client_type, self._shown(data), name=self.dispatched)
            self._unmatched += 1
        return True

    def _reading(self, headers: dict[str, Any] | None, data: bytes) -> Reading:
        word, taken, self._taken = self.dispatched, self._taken, ()
        return Reading(headers, data, word, taken or (((word, None),) if word and self.rule else ()))

    def take(self, result: Any, scope: Scope) -> None:
        """Apply what the latest rule gave: a fragment, or a list of them."""
        if self.observer:
            self._taken += ((str(self.rule), result),)
        for fragment in result if type(result) is list else (result,):
            # Fast path: nearly every event is text alone, and some wires report usage with each.
            if len(fragment) == 1 and "text" in fragment and not self._contents.skipped:
                self._contents.add("text", self._rules.key and self._rules.key(scope), fragment["text"], None)
            elif len(fragment) == 1 and "usage" in fragment:
                self.report.take_usage(fragment["usage"] or {})
            else:
                key = fragment["key"] if "key" in fragment else self._rules.key and self._rules.key(scope)
                self._contents.take(fragment, key)
                self._take_all_but_content(fragment)

    def _take_all_but_content(self, fragment: dict[str, Any]) -> None:
        if "forget" in fragment or "keep" in fragment:
            self._kept.take(fragment)
        if usage := fragment.get("usage"):
            self.report.take_usage(usage)
        if usage := fragment.get("add_usage"):
            self.report.take_usage(usage, adds=True)
        if billed := fragment.get("billed"):
            merge_into(self.report.billed, billed)
        if (finish := fragment.get("finish")) not in (None, "", False):
            self.report.finish = as_text(finish)
        if fragment.get("cut"):
            self.report.is_cut = True
        if fragment.get("end"):
            self.ended = True
        if reported := fragment.get("error"):
            raise self._failures().in_stream(reported)

    def _usage(self) -> UsageMetadata:
        total, *later = map(BodyReport.counts, self.reports)
        for counts in later:
            total |= {name: (total[name] or 0) + count for name, count in counts.items() if count is not None}
        return cast(UsageMetadata, total)

    def _finish_reason(self, usage: UsageMetadata) -> FinishReason | None:
        reason = self.report.finish and self._rules.finish.get(self.report.finish, "unknown")
        if reason == "pause":
            return "unknown"
        output = (usage["thoughts_tokens"] or 0) + (usage["response_tokens"] or 0)
        is_cut = self.report.is_cut or (self._rules.hides_length and output == self.max_tokens)
        return "length" if is_cut and reason in ("stop", "tool_call") else cast("FinishReason | None", reason)

    def _shown(self, data: bytes) -> str:
        return errors.preview(self.redact(" ".join(data.decode(errors="replace").split())))

    def _not_this_wire(self, data: bytes) -> errors.MMSPError:
        advice = " (if this ends every stream, name it in `stream.end_marker`)" if self.report.finish else ""
        return errors.ProviderStreamError(
            self._client_type,
            None,
            f"the response is not in the format that this client type expects: {self._shown(data)}{advice}",
        )

    def _too_deep(self) -> errors.MMSPError:
        return errors.LimitExceededError(
            self._client_type, f"an event is nested deeper than the limit of {limits.NESTING} levels"
        )

    def _located(self, error: Exception, data: bytes) -> errors.MMSPError:
        """If a rule met an event that it was not written for, name the file, the line, the rule and the event."""
        if isinstance(error, RecursionError):
            return self._too_deep()
        is_about_the_rule = isinstance(error, errors.MappingError | errors.StreamProtocolError)
        if isinstance(error, errors.MMSPError) and not is_about_the_rule:
            return error
        name, reading = self.rule, f"reading the event {self._shown(data)}"
        if isinstance(error, errors.MappingError):
            error.args = (f"{error}\n{f'in the rule `{name}`, ' if name else ''}{reading}",)
            return error
        if name is None:
            return errors.StreamProtocolError(self._client_type, f"{error}, {reading}")
        return name.mark.error(f"the rule `{name}` failed ({error}), {reading}")


def _message(items: list[Any], usage: UsageMetadata, reason: FinishReason | None) -> UniMessage:
    return {"role": "assistant", "content_items": items, "usage_metadata": usage, "finish_reason": reason}


def _is_reported(usage: UsageMetadata) -> bool:
    return any(count is not None for count in usage.values())

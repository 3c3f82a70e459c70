"""One forwarded call. To the log, the spans and the price list, it is a call like any other."""

from contextlib import suppress
from functools import cached_property
from time import monotonic, time
from typing import Any, cast

from mmsp import errors
from mmsp.calling import start
from mmsp.calling.call import GRACE_SECONDS, Call
from mmsp.calling.runner import Sent
from mmsp.engine.compiled.outgoing import Outgoing
from mmsp.engine.language.builders import Scope
from mmsp.engine.language.operations import truthy
from mmsp.engine.response.framing import ServerSentEvents
from mmsp.engine.response.tally import Tally
from mmsp.engine.serving.faults import ErrorRoot, RequestError
from mmsp.engine.serving.question import Question, read_question
from mmsp.gateway.body import Body
from mmsp.gateway.client import Client
from mmsp.gateway.forwarding.gate import Gate, check_size
from mmsp.gateway.forwarding.lane import Lane, Passing
from mmsp.protocol import jsontext, limits
from mmsp.transport.drivers import Driver, LostError, read_up_to
from mmsp.transport.plain import fields_of
from mmsp.types import UniEvent, UniMessage

_FRAME_ENDS = (b"\n\n", b"\r\n\r\n")
_HEAD_BYTES = 32 * 1024


class ForwardedCall(Call):
    """Its one `read` gives the provider's own bytes to the client, and returns only the stop event."""

    def __init__(self, lane: Lane, passing: Passing, body: Body, roots: Scope, client: Client) -> None:
        self._lane, self._passing, self._roots, self._client = lane, passing, roots, client
        self.runner, self.outgoing = lane.runner, cast(Outgoing, _Asked(lane, body, passing))
        self.message = self.partial = self._began_at = self._first_event_at = self._ended_at = None
        self.asked_at, self._spent, self._sent, self._bodies_sent = 0.0, [], Sent(), 0
        plan = lane.runner.target.plan
        self._decoder = self._tally = Tally(plan.rules, lambda: plan.failures, plan.client_type, None)
        self._tally.redact = lane.runner.secrets.redact
        self.streams = not lane.counts and truthy(lane.served.streamed(roots))
        self.gate = Gate(lane, self._tally, self._sent, roots, client)
        self._error: errors.MMSPError | None = None
        self._head, self._size = bytearray(), 0  # the beginning of the answer, and the size of all that has arrived
        self._copy: list[bytes] | None = [] if start.instrumentation and not lane.counts else None

    async def read(self, driver: Driver, whole: bool) -> list[UniEvent]:
        """Send the request, and pass all of its answer on."""
        lane, client = self._lane, self._client
        self._began_at, self.asked_at = monotonic(), time()
        client.late_headers = self.passed_headers
        if self.streams:
            client.keep_alive, client.media_type = self.gate.keep_alive, "text/event-stream"
        try:
            await self.runner.open(driver, self._passing.operation, lane.scope, self._passing.content, self._sent)
            self._bodies_sent = 0 if lane.counts else 1  # a count is free
            await (self._pass_stream(driver) if self.streams else self._pass_document(driver))
        except errors.MMSPError as error:
            self._error = error
            self.fail(error)
            raise
        self.leave()
        if self._copy and start.instrumentation:
            self._decode_copy(self._copy)
        return [cast(UniEvent, {"role": "assistant", "event_type": "stop", "content_items": []})]

    @property
    def is_background(self) -> bool:
        """Whether the provider works on when nobody listens."""
        return truthy(self._lane.forwarding.background(self._roots))

    def keep_copy(self) -> None:
        """Keep the answer's bytes, for `conversation`."""
        self._copy = []

    def conversation(self) -> tuple[list[Any], dict[str, Any], UniMessage | None]:
        """The messages, the config and what arrived of the answer, as far as the protocol can hold them. It is slow."""
        messages, config = self.outgoing.messages, self.outgoing.config
        if not messages and (importer := self._lane.wire.importer):  # it has something that cannot be translated
            messages, config, _, _ = importer.read(jsontext.loads(self._passing.content))
        return messages, config, self._decode_copy(self._copy or [])

    def passed_headers(self) -> dict[str, str]:
        """The provider's request id and rate limits, once it has answered."""
        passes, given = self._lane.forwarding.answer_headers.fullmatch, self._sent.response
        headers = fields_of(given).items() if given else ()
        return {name: value for name, value in headers if passes(name) and value.isascii() and value.isprintable()}

    def refusal(self, error: Exception, fault: ErrorRoot) -> tuple[int, bytes] | None:
        """The provider's own status and body for this error, unless they are about the gateway's account or set-up."""
        response, said = self._sent.response, self._sent.refusal
        is_providers = error is self._error and response and response.status_code == fault["status"]
        text = said.decode(errors="replace")
        if is_providers and fault["kind"] != "empty_balance" and not self.gate.shows_address(text):
            with suppress(ValueError, RecursionError):
                return (
                    (fault["status"], said) if said.lstrip()[:1] == b"{" and "error" in jsontext.loads(said) else None
                )
        return None

    def sample(self) -> tuple[UniMessage | None, float]:
        """The content of the answer's beginning, and how many times as much has arrived. It is for an estimate."""
        decoder = self.runner.target.decoder()
        with suppress(errors.MMSPError):
            decoder.feed(bytes(self._head))
            decoder.end_body()
        return decoder.partial(), self._size / (len(self._head) or 1)

    async def _pass_document(self, driver: Driver) -> None:
        try:
            text = bytes(await read_up_to(driver, limits.FRAME_BYTES))
        except LostError as lost:
            raise self.runner.failure(lost) from None
        check_size(self._lane, len(text))
        self._head, self._size = bytearray(text), len(text)
        self._tally.see_document(text)
        self.message, self._first_event_at, self.gate.has_begun = self._tally.judge(None, False), monotonic(), True
        if self._copy is not None:
            self._copy.append(text)
        await self._client.respond(200, text)

    async def _pass_stream(self, driver: Driver) -> None:
        """Only whole frames go out, so that a keep-alive or an error never lands inside one."""
        tally, write, is_watched = self._tally, self._client.write, self._lane.forwarding.watched.search
        gate, rest, lost, is_in_the_middle = self.gate, bytearray(), None, False
        try:
            while (chunk := await driver.read()) is not None:
                if self._size < _HEAD_BYTES:
                    self._head += chunk
                self._size += len(chunk)
                if self._copy is not None:
                    self._copy.append(chunk)
                if rest or not chunk.endswith(_FRAME_ENDS):
                    chunk = gate.whole_frames(rest, chunk)
                # Fast path: between the first content and the ending, hardly a frame needs to be read.
                if is_in_the_middle and chunk and not is_watched(chunk):
                    gate.last = chunk
                    await write(chunk)
                    continue
                output = gate.looked_at(chunk, is_in_the_middle)
                if tally.ended and not tally.failure:
                    gate.held.append(output)  # it leaves with the end of the body
                    await self._drain(driver)
                    break
                if output:
                    self._first_event_at = gate.opened_at
                    await write(output)
                if tally.failure:
                    break
                is_in_the_middle = gate.has_begun and not tally.report.finish
        except LostError as error:
            lost = f"{'the wait timed out' if error.timed_out else 'the connection was lost'} ({error})"
        if not (tally.ended or tally.failure or tally.report.finish):  # some wires count as they go
            for headers, data in ServerSentEvents().feed(gate.last)[-1:]:
                tally.see(data, headers)
        is_cut = not (tally.ended or tally.failure) and not gate.take_rest(bytes(rest), lost)
        self.message = tally.judge(lost, is_cut)
        ending, self._first_event_at = gate.released(), gate.opened_at
        await write(ending, is_last=True)

    async def _drain(self, driver: Driver) -> None:
        driver.expire_rest_in(GRACE_SECONDS)
        while await driver.read() is not None:
            pass

    def _decode_copy(self, chunks: list[bytes]) -> UniMessage | None:
        """A span or a trace may show the answer's content, which the tally has not kept."""
        decoder = self.runner.target.decoder()
        with suppress(errors.MMSPError):
            decoder.feed(b"".join(chunks))
            decoder.end_body()
            self.message = decoder.finish()[1]
            return self.message
        return decoder.partial()


class _Asked:
    """What a bill and a span read of an `Outgoing`. The request is imported only if a span asks."""

    def __init__(self, lane: Lane, body: Body, passing: Passing) -> None:
        self._wire, self._content = lane.wire, passing.content
        self.scope, self.extra_body = lane.scope, body.outline | dict(lane.runner.extra_body or {})

    @cached_property
    def _question(self) -> Question:
        with suppress(errors.MMSPError, RequestError):
            return read_question(self._wire, jsontext.loads(self._content))
        return Question([], {}, [])

    @property
    def config(self) -> Any:
        return self._question.config

    @property
    def messages(self) -> Any:
        return self._question.messages

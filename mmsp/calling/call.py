"""One plain call to one model, from its request to its stop event. Blocking and async both run `Call.read`."""

from collections.abc import Iterator, Sequence
from time import monotonic, time
from typing import Any

from mmsp import errors
from mmsp.calling.images import download_answer, download_images
from mmsp.calling.runner import Runner, Sent, log
from mmsp.engine.compiled.outgoing import Outgoing
from mmsp.engine.language.templates import RefusedError
from mmsp.engine.request.operation import UnsetVariableError, content_roots
from mmsp.engine.response.decoder import Decoder
from mmsp.engine.response.report import BodyReport
from mmsp.exchange import Request, Response
from mmsp.transport.drivers import Driver, LostError
from mmsp.types import UniEvent, UniMessage

# After the wire's proper end, the body's own end is awaited only to keep the connection.
GRACE_SECONDS = 1


class Call:
    """One question and its answer. It may take several requests: retries, continuations, or batches to embed."""

    continues = True
    """Whether a paused answer goes on. If not, it ends with the finish reason `unknown`."""
    stopped_at: str | None = None
    """The stop sequence at which a wrapper ended the text."""
    _scripted: Iterator[bytes] | None = None  # the body of a fake or a replay, which is read in place of the driver's

    def __init__(self, runner: Runner, messages: str | Sequence[Any], config: Any) -> None:
        self.runner, target = runner, runner.target
        if not target.model.strip():
            raise target.refusal("the model's id is empty")
        self.outgoing = Outgoing(target, messages, config, runner.drop_unsupported, runner.extra_body)
        self.outgoing.check_ending()
        self.message: UniMessage | None = None
        self.partial: UniMessage | None = None
        """What had arrived when the call failed."""
        self.asked_at = 0.0
        """When the first request was sent, in Unix seconds."""
        self._decoder = self._new_decoder()
        self._spent: list[BodyReport] = []  # of the attempts before this one
        self._sent = Sent()
        self._bodies_sent = 0
        self._in_grace = False
        self._began_at: float | None = None
        self._first_event_at: float | None = None
        self._ended_at: float | None = None

    @property
    def call(self) -> "Call":
        """A call is an `Answer` with nothing around it."""
        return self

    @property
    def calls(self) -> list["Call"]:
        """This call alone."""
        return [self]

    @property
    def is_read(self) -> bool:
        """Whether all of the answer has arrived, so that only its ending is left to read."""
        decoder = self._decoder
        is_over = (decoder.ended or decoder.body_is_over) and self._bodies_sent == len(self.outgoing.bodies)
        return is_over and not decoder.paused_turn()

    async def read(self, driver: Driver, whole: bool) -> list[UniEvent]:
        """The next events; the last list holds the stop event alone. With `whole`, that is the only list."""
        try:
            if self._began_at is None:
                self._began_at, self.asked_at = monotonic(), time()
                events = await self._begin(driver, whole)
            else:
                events = await self._next_events(driver)
            while not events and self._has_more_to_send():
                # The decoder holds the earlier bodies and cannot start again, so only a refusal is retried.
                await self.runner.retrying(driver, lambda: self._send(driver, self._bodies_sent))
                self._decoder.begin_body()
                events = await self._next_events(driver, whole)
            return events or [self._stop(driver)]
        except errors.MMSPError as error:
            self.fail(error)
            raise

    def leave(self) -> None:
        """Stop the clock."""
        self._ended_at = self._ended_at or monotonic()

    def fail(self, error: errors.MMSPError) -> None:
        """End the call with this error, and put on it what was sent and what had arrived."""
        self.leave()
        error.partial = self.partial = self.arrived()
        error.response = self.response()
        error.request = self.request() if self._sent.request else None
        if isinstance(error, errors.ProviderStreamError | errors.IncompleteStreamError):
            error.request_id = error.response.request_id if error.response else None
        log.debug("%s failed with %s", self.runner.client, errors.public_name(error))
        self.runner.secrets.clean(error)

    def arrived(self) -> UniMessage | None:
        """What has arrived so far, with no finish reason; None if nothing has."""
        return self._decoder.partial()

    def request(self) -> Request:
        """The last request that was sent. Before that, the first one as it will be, but for signing in."""
        secrets, target = self.runner.secrets, self.runner.target
        if sent := self._sent.request:
            return self.runner.shown(sent)
        scope = self.outgoing.scope | {"api_key": target.api_key, "project": "PROJECT"}
        described, content = target.plan.request.content(self.outgoing.bodies[0])
        url, headers = target.locate(target.plan.request, scope | content_roots(described))
        return Request(secrets.shown_url(url or ""), secrets.shown_headers(described | headers), content or b"")

    def response(self) -> Response | None:
        """What is known of the answer so far; None until a request has been sent."""
        if self._began_at is None or not self._sent.count:
            return None
        runner, decoder, received = self.runner, self._decoder, self._sent.response
        plan, redact = runner.target.plan, runner.secrets.redact
        headers = runner.secrets.shown_headers(received.headers) if received else {}
        details = redact(plan.details.read(decoder.report))
        return Response(
            id=details["id"],
            model=details["model"] or runner.target.model,
            client_type=runner.client,
            status=received.status_code if received else None,
            request_id=plan.failures.request_id(headers),
            headers=headers,
            finish_reason=redact(decoder.report.finish),
            usage=redact(decoder.reported_usage()),
            cache_write_tokens=self.cache_write_tokens(),
            attempts=self._sent.count,
            first_event_seconds=self._first_event_at and self._first_event_at - self._began_at,
            total_seconds=(self._ended_at or monotonic()) - self._began_at,
        )

    def stop_sequence(self) -> str | None:
        """The stop sequence that ended the answer, if the provider named it."""
        return self.stopped_at or self._decoder.stop_sequence()

    @property
    def is_refusal(self) -> bool:
        """Whether the provider has marked the text as a refusal."""
        return bool(self._decoder.kept("refusal"))

    @property
    def withheld_call(self) -> str | None:
        """The provider's word for it, if it has held back a tool call that was not valid."""
        return next(map(str, self._decoder.kept("withheld_call")), None)

    def end_with_broken_calls(self, driver: Driver) -> list[UniEvent]:
        """After a `ToolCallArgumentParseError`: the rest of the answer as it came, and the stop event."""
        return [*self._decoder.pass_broken_calls(), self._stop(driver)]

    def cache_write_tokens(self) -> int | None:
        """How many of the prompt tokens were written to the cache."""
        return self.runner.target.plan.details.cache_writes(self._decoder.reported_usage())

    def billed_reports(self) -> list[BodyReport] | None:
        """The report of each response that the provider may charge for, in every attempt.

        None until the call ends, and if a request got no response, since the model may have run all the same.
        """
        if self._ended_at is None or self._sent.unanswered:
            return None
        return [*self._spent, *self._decoder.billed_reports()] if self._bodies_sent else self._spent

    def host(self) -> str | None:
        """The HTTP address that the base URL stands for, such as a region's endpoint."""
        target = self.runner.target
        try:
            return target.plan.request.host(self.outgoing.scope) if target.base_url else None
        except (RefusedError, UnsetVariableError):  # a fake needs no valid address
            return None

    async def _begin(self, driver: Driver, whole: bool) -> list[UniEvent]:
        """Send the first request. It is retried only here, before any of its events has reached the caller."""

        async def attempt() -> list[UniEvent]:
            if self._decoder.failure:
                self._spent += self._decoder.billed_reports()
                self._decoder, self._first_event_at, self._bodies_sent = self._new_decoder(), None, 0
            await self._send(driver, 0)
            return await self._next_events(driver, whole)

        await self._download_images(driver)
        while True:
            try:
                events = await self.runner.retrying(driver, attempt)
            except errors.SignatureRefusedError as refusal:
                if not self.outgoing.withhold(refusal):
                    raise
                log.debug("a signature was refused; retrying with less")
                await driver.release()
            else:
                self.outgoing.withheld.remember()
                return events

    def _has_more_to_send(self) -> bool:
        if self.continues and (turn := self._decoder.paused_turn()):
            self.outgoing.go_on(turn)
        return self._bodies_sent < len(self.outgoing.bodies)

    async def _download_images(self, driver: Driver) -> None:
        await download_images(self.outgoing, driver, self.runner.allow_private_images)

    async def _send(self, driver: Driver, index: int) -> None:
        operation, body = self.runner.target.plan.request, self.outgoing.bodies[index]
        await self.runner.open(driver, operation, self.outgoing.scope, body, self._sent)
        self._bodies_sent, self._in_grace = index + 1, False
        self._decoder.inputs = self.outgoing.inputs[index]
        if self.runner.target.plan.kind and (response := self._sent.response):
            self._decoder.headers.clear()
            self._decoder.headers.update(response.headers.items())

    async def _next_events(self, driver: Driver, whole: bool = False) -> list[UniEvent]:
        """Empty once the body is over. With `whole`, it reads on until then."""
        decoder = self._decoder
        while not (decoder.failure or decoder.body_is_over):
            if decoder.ended and not self._in_grace:
                driver.expire_rest_in(GRACE_SECONDS)
                self._in_grace = True
            try:
                chunk = next(self._scripted, None) if self._scripted else await driver.read()
            except LostError as lost:
                cause = "the wait timed out" if lost.timed_out else "the connection was lost"
                events = decoder.end_body(f"{cause} ({lost})")
            else:
                events = await self._end_body(driver) if chunk is None else decoder.feed(chunk)
            if decoder.failure or decoder.body_is_over:
                await driver.release()
            if events:
                self._first_event_at = self._first_event_at or monotonic()
                if not whole:
                    return events
        if decoder.failure:
            raise decoder.failure
        return []

    async def _end_body(self, driver: Driver) -> list[UniEvent]:
        """A failed download is not retried, since that would pay for the images again."""
        decoder, runner, failure = self._decoder, self.runner, None
        if urls := decoder.urls():
            await driver.release()
            decoder.downloads, failure = await download_answer(urls, driver, runner.allow_private_images, runner.client)
        events = decoder.end_body()
        decoder.failure = failure or decoder.failure
        return events

    def _new_decoder(self) -> Decoder:
        decoder, plan = self.runner.target.decoder(), self.runner.target.plan
        decoder.owes_items = bool(plan.kind and plan.document["request"].get("per_message"))
        decoder.redact = self.runner.secrets.redact
        decoder.restore_names(self.outgoing.own_names())
        decoder.max_tokens = self.outgoing.scope["config"].get("max_tokens")
        return decoder

    def _stop(self, driver: Driver) -> UniEvent:
        driver.check()
        stop, self.message = self._decoder.finish()
        self.outgoing.withheld.remember_answer(dict(self.message))
        self._ended_at = monotonic()
        log.debug("%s stopped: %s, %s", self.runner.client, stop["finish_reason"], stop["usage_metadata"])
        return stop

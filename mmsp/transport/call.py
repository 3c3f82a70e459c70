"""One call, from its request to its stop event. Blocking and async both run `Call.events`."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from functools import partial
from typing import Any

from mmsp import errors
from mmsp.abort_signal import AbortSignal
from mmsp.engine.outgoing import Outgoing
from mmsp.engine.response.decoder import Decoder
from mmsp.history import trace
from mmsp.transport.connection import Connection, log
from mmsp.transport.download import DownloadError, download
from mmsp.transport.drivers import Driver, LostError
from mmsp.transport.secrets import without_secrets
from mmsp.types import UniEvent, UniMessage

# After the wire's proper end, the body's own end is awaited only to keep the connection.
_GRACE_SECONDS = 1


class Call:
    """One question and its answer, from the encoded request to the stop event. It may take several requests."""

    def __init__(
        self, connection: Connection, messages: str | Sequence[Any], config: Any, signal: AbortSignal | None
    ) -> None:
        if not isinstance(signal, AbortSignal | None):
            raise TypeError(f"signal must be an mmsp.AbortSignal, not {type(signal).__name__}")
        self.connection, self.signal = connection, signal
        if not connection.target.model.strip():
            raise connection.target.refusal("the model's id is empty")
        self.outgoing = Outgoing(connection.target, messages, config, connection.drop_unsupported)
        self.outgoing.check_ending()
        self.message: UniMessage | None = None
        self._decoder = self._new_decoder()
        self._in_grace = False
        self._headers: Mapping[str, str] = {}
        traced = not connection.target.plan.preparation.passthrough and "trace_id" in self.outgoing.config
        self._trace_path = trace.path_for(self.outgoing.config["trace_id"], connection.client) if traced else None

    async def events(self, driver: Driver) -> AsyncGenerator[UniEvent, None]:
        """Send the call on this driver, and yield the answer's events. An error carries what came before it."""
        signal = self.signal
        stop_listening = signal._listen(lambda: driver.abort(signal.reason)) if signal else None
        try:
            driver.check()
            await self._download_images(driver)
            for index, body in enumerate(self.outgoing.bodies):
                events = await self._first_events(driver, body, is_first=index == 0)
                while events:
                    for event in events:
                        yield event
                        if driver.aborted:
                            raise driver.aborted
                    events = await self._next_events(driver)
            stop = await self._stop(driver)
        except errors.MMSPError as error:
            error.partial = self._decoder.partial()
            if isinstance(error, errors.ProviderStreamError | errors.IncompleteStreamError):
                error.request_id = self.connection.target.plan.failures.request_id(self._headers)
            log.debug("%s failed with %s", self.connection.client, type(error).__name__)
            self.connection.secrets.clean(error)
            raise
        finally:
            if stop_listening:
                stop_listening()
            await driver.release()
        yield stop

    async def _first_events(self, driver: Driver, body: bytes, is_first: bool) -> list[UniEvent]:
        """Send the request. It is retried only here, before any of its events has reached the caller."""

        async def send() -> None:
            self._in_grace = False
            address = self.connection.target.plan.address
            self._headers = (await self.connection.open(driver, address, self.outgoing.scope, body)).headers

        async def attempt() -> list[UniEvent]:
            if self._decoder.failure:
                self._decoder = self._new_decoder()
            await send()
            return await self._next_events(driver)

        if is_first:
            return await self.connection.retrying(driver, attempt)
        # The decoder holds the earlier batches and cannot start again, so only a refusal of this one is retried.
        await self.connection.retrying(driver, send)
        self._decoder.next_body()
        return await self._next_events(driver)

    async def _next_events(self, driver: Driver) -> list[UniEvent]:
        """Empty once the body is over."""
        decoder = self._decoder
        while not (decoder.failure or decoder.body_is_over):
            if decoder.ended and not self._in_grace:
                driver.expire_in(_GRACE_SECONDS)
                self._in_grace = True
            try:
                chunk = await driver.read()
            except LostError as lost:
                events = decoder.end_body(
                    f"{'the wait timed out' if lost.timed_out else 'the connection was lost'} ({lost})"
                )
            else:
                events = decoder.end_body() if chunk is None else decoder.feed(chunk)
            if decoder.failure or decoder.body_is_over:
                await driver.release()
            if events:
                return events
        if decoder.failure:
            raise decoder.failure
        return []

    def _new_decoder(self) -> Decoder:
        decoder = self.connection.target.plan.decoder()
        decoder.redact = self.connection.secrets.redact
        return decoder

    async def _download_images(self, driver: Driver) -> None:
        images = {}
        for url, index in self.outgoing.image_urls.items():
            try:
                images[url] = await download(driver, url, self.connection.allow_private_images)
            except DownloadError as reason:
                shown = errors.preview(without_secrets(url))
                raise errors.InvalidMessageError(
                    self.connection.client, f"cannot download {shown!r}: {reason}", "image_url.done", index
                ) from None
        if images:
            self.outgoing.encode(images)

    async def _stop(self, driver: Driver) -> UniEvent:
        driver.check()
        stop, message = self._decoder.finish(
            len(self.outgoing.messages), self.outgoing.scope["config"].get("max_tokens")
        )
        if self._trace_path:
            config = self.outgoing.config | {"model": self.connection.target.model}
            await driver.call(partial(trace.write, self._trace_path, [*self.outgoing.messages, message], config))
        self.message, driver.stopped = message, True
        log.debug("%s stopped: %s, %s", self.connection.client, stop["finish_reason"], stop["usage_metadata"])
        return stop

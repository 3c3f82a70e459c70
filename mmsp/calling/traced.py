"""Write a call's trace when it ends, well or badly."""

from contextlib import suppress
from functools import partial
from typing import Any

from mmsp import errors
from mmsp.calling.answer import Answer, Wrapper
from mmsp.calling.prices import cost_if_known
from mmsp.history import trace
from mmsp.transport.drivers import Driver
from mmsp.types import TracedCall, UniEvent, UniMessage


class Traced(Wrapper):
    """An answer whose config has a `trace_id`."""

    def __init__(self, inner: Answer) -> None:
        super().__init__(inner)
        self._path = trace.path_for(self.call.outgoing.config["trace_id"], self.call.connection.client)

    async def read(self, driver: Driver, whole: bool) -> list[UniEvent]:
        """The next events. The trace is on disk before the stop event, or the error, reaches the caller."""
        try:
            events = await self.inner.read(driver, whole)
        except errors.MMSPError as error:
            with suppress(errors.AbortedError):
                if not driver.aborted:
                    await driver.call(partial(self._write, error.partial, error))
            raise
        if events[0]["event_type"] == "stop":
            await driver.call(partial(self._write, self.call.message, None))
        return events

    def _write(self, answer: UniMessage | None, error: errors.MMSPError | None) -> None:
        call = self.call
        asked: list[Any] = call.outgoing.messages
        response = call.response()
        record: TracedCall = {
            "message_index": len(asked),
            "client_type": call.connection.client,
            "model": response.model if response else call.connection.target.model,
            "request_id": response.request_id if response else None,
            "usage_metadata": answer and answer["usage_metadata"],
            "cost": cost_if_known(call, answer),
            "first_event_seconds": response.first_event_seconds if response else None,
            "total_seconds": response.total_seconds if response else None,
        }
        config = call.outgoing.config | {"model": call.connection.target.model}
        if error:
            trace.write_failure(self._path, asked, config, record, error)
        else:
            trace.write(self._path, [*asked, answer], config, record)

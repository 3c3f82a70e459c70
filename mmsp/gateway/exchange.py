"""One request, from the guard to the log."""

import asyncio
import os
import time
from collections.abc import Awaitable, Sequence
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import parse_qsl

from starlette.types import Scope

from mmsp.calling import start
from mmsp.calling.answer import Answer
from mmsp.calling.counting import counted
from mmsp.engine.compiled.compiling import from_file
from mmsp.engine.compiled.plan import Plan
from mmsp.engine.loading import catalog
from mmsp.engine.serving.faults import RequestError, describe
from mmsp.engine.serving.question import Question, read_question
from mmsp.engine.serving.served import Served
from mmsp.engine.serving.writer import Writer
from mmsp.errors import AbortedError, MappingError, MMSPError
from mmsp.gateway.adapting.asking import for_model
from mmsp.gateway.adapting.conversation import with_notes_for_media
from mmsp.gateway.body import Body, off_the_loop_if
from mmsp.gateway.client import Client
from mmsp.gateway.driver import GatewayDriver
from mmsp.gateway.forwarding.forwarder import Forwarder
from mmsp.gateway.guard import Guard
from mmsp.gateway.images import with_images_fetched
from mmsp.gateway.keys import Key
from mmsp.gateway.ledger.meter import Meter, Tab
from mmsp.gateway.line import Line
from mmsp.gateway.memory import Memory
from mmsp.gateway.models import Model, Row
from mmsp.gateway.naming import Models
from mmsp.gateway.opening import fingerprint
from mmsp.gateway.pools import Member, all_resting
from mmsp.gateway.relay import relay
from mmsp.protocol import jsontext, limits

if TYPE_CHECKING:
    from mmsp.gateway.metrics import Metrics
    from mmsp.gateway.traces import Traces

Action = Literal["answer", "counting", "listing"]

_TRANSLATED_ON_THE_LOOP = 64 * 1024  # bytes
_PAUSE_SECONDS = 0.25
_memory = Memory()  # one for the process, so that its bound is the process's


class Route(NamedTuple):
    """What one wire does at one path."""

    path: str
    action: Action
    plan: Plan

    @property
    def served(self) -> Served:
        """A shipped wire is compiled at its first request, so the gateway starts sooner."""
        assert self.plan.served
        return self.plan.served

    @property
    def is_choosy(self) -> bool:
        """Whether it answers only the requests that it claims."""
        return self.action == "listing" and "when" in self.plan.document["serve"]["listing"]


class Watchers(NamedTuple):
    """What the config has asked for beside the log."""

    metrics: "Metrics | None"
    traces: "Traces | None"


def http_roots(path: str, scope: Scope, client: Client) -> dict[str, Any]:
    """The roots `path`, `query` and `headers`."""
    query = dict(parse_qsl(scope["query_string"].decode("latin-1"))) if scope["query_string"] else {}
    return {"path": path, "query": query, "headers": client.headers}


class Exchange:
    """One request on one route. However it ends, the client is told in its own wire's terms."""

    def __init__(self, route: Route, roots: dict[str, Any], scope: Scope, client: Client) -> None:
        self._route, self._served, self._roots, self._scope, self._client = route, route.served, roots, scope, client
        self._line = Line(route.plan.client_type, route.path)
        self._driver = GatewayDriver()
        self._forwarder = Forwarder(route.plan, route.path, route.action == "counting", client, self._line)
        self._writer: Writer | None = None
        self._members: Sequence[Member] = ()
        self._tab: Tab | None = None

    async def run(self, guard: Guard, models: Models, meter: Meter, watchers: Watchers) -> None:
        """Answer the request, or refuse it."""
        failure: Exception | None = None
        self._line.is_traced = bool(watchers.traces) and not self._served.embeds
        try:
            await self._respond(guard, models, meter)
        except AbortedError as error:
            failure, self._line.fields["error"] = error, "client_left"
            if self._line.answer:
                self._line.answer.call.fail(error)
        except (MMSPError, RequestError) as error:
            failure = error
            await self._fail(self._of_the_pool(error))
        except Exception as error:  # or the server would log its message, and end the stream with no error event
            self._line.crashed(error)
            await self._fail(RequestError("server", "the gateway failed; its log says where", 500))
        finally:
            if self._line.answer:
                self._line.answer.leave()
            if self._tab:
                self._tab.close(self._line, self._client.status)
            await self._driver.release()
            self._line.write(self._client.status, watchers.metrics)
            if watchers.traces and self._line.is_traced and self._line.answer and self._route.action == "answer":
                await watchers.traces.add(self._line.fields.get("key", ""), self._line.answer.call, failure)
            del failure  # its traceback holds this frame, and so the body

    async def _respond(self, guard: Guard, models: Models, meter: Meter) -> None:
        client, served, action = self._client, self._served, self._route.action
        keys, key = guard.keys, self._admitted(guard)
        self._driver.marks = guard.onward_marks(client.headers)
        self._check_method("GET" if action == "listing" else "POST")
        if action == "listing":
            await client.respond(200, jsontext.dumps(await asyncio.to_thread(self._listed, models, key)))
            return

        self._tab = Tab(meter, key)
        body = await client.read_body()
        key = key if guard.keys is keys else self._admitted(guard)  # a reload came while the body was arriving
        name = self._scope["path_params"]["model"] if "{model}" in self._route.path else body.outline.get("model")
        model = models.find(name, key.models)
        self._line.fields["model"], self._line.row = name, model.name
        self._roots |= {"body": body.outline, "model": name, "id": os.urandom(12).hex(), "created": int(time.time())}
        model = model.for_embedding if served.embeds else model
        model = await self._for_conversation(model, body, key) if model.members else model

        client.watch(self._driver.abort)
        try:
            if action == "answer":
                await self._tab.admit(model, body, served)
                self._driver.check()  # the client may have left while it waited
            if other := served.read_as({"body": {name: [] for name in body.fields} | body.outline}):
                self._forwarder.rows = model.rows
                await self._translate(body, key, from_file(catalog.served()[f"served/{other}"]))
            elif not await self._forwarder.answers(model, body, self._roots, key, self._driver, self._clients_trace):
                try:
                    await self._translate(body, key, self._route.plan)
                except (MMSPError, RequestError) as error:
                    raise self._forwarder.blamed(error) from None
        finally:
            client.stop_watching()

    def _admitted(self, guard: Guard) -> Key:
        peer = (self._scope.get("client") or [None])[0]
        key = guard.admit(self._served.key(self._roots), self._client.headers, peer)
        self._line.fields |= {"key": key.name} if key.name else {}
        return key

    async def _for_conversation(self, model: Model, body: Body, key: Key) -> Model:
        self._members, importer = model.members, self._route.plan.importer
        field, is_large = importer.key if importer else "messages", len(body.text) > limits.MIB
        return model.for_conversation(await off_the_loop_if(is_large, fingerprint, body, field, key.name))

    def _of_the_pool(self, error: MMSPError | RequestError) -> MMSPError | RequestError:
        """The last member's own error says nothing of when the others come back."""
        is_spent = isinstance(error, MMSPError) and error._is_outage and all(each.is_resting for each in self._members)
        return all_resting(self._members) if is_spent else error

    async def _translate(self, body: Body, key: Key, wire: Plan) -> None:
        """`wire` is the one in which the request is written."""
        counts, is_large = self._route.action == "counting", len(body.text) > _TRANSLATED_ON_THE_LOOP
        question, writer = await off_the_loop_if(is_large, self._read, body, key, wire, counts)
        self._line.left_out, self._client.late_headers = question.left_out, self._line.headers
        if (messages := await with_images_fetched(question.messages, self._driver)) is not question.messages:
            question = question._replace(messages=messages, encoding=None)  # downloads are not remembered
        if counts:
            return await self._count(self._forwarder.rows[0], question)
        with self._clients_trace():
            answer = await off_the_loop_if(is_large, self._forwarder.translated, question)
        self._line.turn_to(answer, question.left_out)
        return await self._relay(answer, writer)

    def _read(self, body: Body, key: Key, wire: Plan, counts: bool) -> tuple[Question, Writer]:
        with _memory.recalled(key, wire, body) as (whole, bookmarks):
            self._roots["body"] = whole = (self._served.counted({"body": whole}) if counts else None) or whole
            writer = self._new_writer(self._served)
            if wire.served and wire.served is not self._served:
                self._new_writer(wire.served)  # for what it refuses
            return read_question(wire, whole, bookmarks), writer

    def _listed(self, models: Models, key: Key) -> Any:
        def entry(name: str) -> Any:
            return self._served.entry({"model": name} | models.find(name, key.models).rows[0].listed_facts())

        if "{model}" in self._route.path:
            return entry(self._scope["path_params"]["model"])
        names = models.names(key.models)
        return self._served.listing({"models": names, "entries": [*map(entry, names)]})

    def _check_method(self, method: str) -> None:
        if "upgrade" in self._client.headers and self._scope["method"] != method:  # some clients try a WebSocket first
            raise RequestError("invalid_request", f"there is no WebSocket here; send a {method}", 426)
        if self._scope["method"] != method:
            raise RequestError("invalid_request", f"this path takes only {method}", 405)

    def _new_writer(self, served: Served) -> Writer:
        try:
            return Writer(served, self._roots)
        except MappingError:  # a function met a value of a type that this wire never has
            raise RequestError("invalid_request", "a field of the request has the wrong type") from None

    async def _count(self, row: Row, question: Question) -> None:
        question = await asyncio.to_thread(
            lambda: with_notes_for_media(for_model(question, row.target, row.defaults), row.target)
        )
        config = {key: value for key, value in (row.defaults | question.config).items() if key != "parallel_tool_calls"}
        tokens = await counted(self._driver, row.id, question.messages, config, row.options)
        await self._client.respond(200, jsontext.dumps(self._served.count({"tokens": tokens})))

    def _relay(self, answer: Answer, writer: Writer) -> Awaitable[None]:
        self._writer = writer
        if writer.streams:
            self._client.keep_alive = writer.keep_alive
            self._client.media_type = "text/event-stream" if self._served.is_sse else "application/x-ndjson"
        return relay(answer, self._driver, writer, self._client)

    async def _fail(self, error: MMSPError | RequestError) -> None:
        client, served, roots = self._client, self._served, {"error": (fault := describe(error))}
        self._line.fields["error"] = fault["name"]
        self._line.note_cause(error)
        forwarded = self._forwarder.call
        with suppress(AbortedError):
            if client.status is None:
                status, body = served.error_status(roots) or fault["status"], jsontext.dumps(served.error_body(roots))
                status, body = (forwarded and forwarded.refusal(error, fault)) or (status, body)
                await client.respond(status, body, served.error_headers(roots))
            elif self._writer and self._writer.streams:
                await client.write(self._writer.taken())
                self._writer.fail(fault)
                await self._end_with(self._writer.taken())
            elif forwarded and forwarded.streams:
                await self._end_with(forwarded.gate.failed_ending(fault))

    async def _end_with(self, error: bytes) -> None:
        if error and self._served.unframed_error:  # clients know it only if one read gives them nothing else
            await asyncio.sleep(_PAUSE_SECONDS)
        await self._client.write(error, is_last=True)

    def _clients_trace(self) -> Any:
        """A block in which a new call's span continues the client's trace."""
        if not start.instrumentation or "traceparent" not in self._client.headers:
            return nullcontext()
        from opentelemetry import propagate, trace

        return trace.use_span(trace.get_current_span(propagate.extract(self._client.headers)))

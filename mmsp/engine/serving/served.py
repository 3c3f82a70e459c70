"""A mapping's `serve` section, compiled."""

from typing import Any, NamedTuple

from mmsp.engine.language.builders import Template
from mmsp.engine.language.lint import PLACEHOLDER, SCALAR, Shape
from mmsp.engine.language.source import key_of, mark_of, plain
from mmsp.engine.language.templates import Compiler, Definitions
from mmsp.engine.serving.faults import FAULT_SHAPE
from mmsp.engine.serving.forwarding import Forwarding

USAGE = ("cached_tokens", "prompt_tokens", "thoughts_tokens", "response_tokens", "cache_write_tokens")

_HTTP: dict[str, Shape] = {"path": SCALAR, "query": None, "headers": None}
_REQUEST = _HTTP | {"body": None, "model": SCALAR}
_ITEM: dict[str, Shape] = {"item": None, "index": SCALAR, "call_index": SCALAR, "envelope": SCALAR}
_ENDING: dict[str, Shape] = {
    "parts": None,
    "usage": dict.fromkeys(USAGE, SCALAR),
    "finish": SCALAR,
    "stop_sequence": SCALAR,
}


class ItemTemplates(NamedTuple):
    """How one kind of item is written."""

    part: Template
    open: Template
    delta: Template
    close: Template


class Served:
    """The routes of one wire, and the templates that write its answers."""

    def __init__(self, document: dict[str, Any], definitions: Definitions) -> None:
        section = document["serve"]
        answer, counting, listing, stream, envelopes, errors = (
            section.get(name) or {} for name in ("answer", "counting", "listing", "stream", "envelopes", "errors")
        )
        _check_needs(document, key_of(document, "serve").mark.error)
        for action in ("answer", "counting", "listing"):
            paths_of(document, action)
        self.embeds = bool(answer.get("embeds"))
        self.joins_texts = bool(answer.get("joins_texts"))
        self.relays = "event" in stream
        self.is_sse = document["stream"].get("framing") == "sse"
        self.numbered: str | None = plain(stream.get("numbered"))
        self.unframed_error = bool(stream.get("unframed_error"))
        self.carrier: str | None = plain(envelopes.get("carrier"))
        self.tuning: list[str] = plain(section.get("tuning", []))
        self.meaning: list[str] = plain(section.get("meaning", []))
        self.forwarding = Forwarding(section["forwarding"], definitions) if section.get("forwarding") else None
        self.keeps = frozenset(plain(envelopes.get("keeps", [])))

        def compiled(node: Any, **roots: Shape) -> Template:
            return Compiler(definitions, roots).template(node)

        self.key, self.lists = compiled(section.get("key"), **_HTTP), compiled(listing.get("when"), **_HTTP)
        self.listing = compiled(listing.get("body"), models=[SCALAR], entries=None)
        self.entry = compiled(listing.get("entry"), model=SCALAR, kind=SCALAR, context=SCALAR, max_output=SCALAR)
        self.counted, self.count = (
            compiled(counting.get("request"), body=None),
            compiled(counting.get("body"), tokens=SCALAR),
        )
        self.read_as = compiled(answer.get("read_as"), body=None)
        self.effort_alone = compiled(answer.get("effort_alone"), body=None)
        self.needed_tool = compiled(answer.get("needed_tool"), body=None)
        self.max_tokens = compiled(answer.get("max_tokens"), body=None)
        self.event_name = compiled(stream.get("event_name"), event=None)
        self.error_status, self.error_headers, self.error_body = (
            compiled(errors.get(name), error=FAULT_SHAPE) for name in ("status", "headers", "body")
        )

        compiler = Compiler(definitions, _REQUEST | {"id": SCALAR, "created": SCALAR})
        self.roots: dict[str, Template] = {}
        for name, node in (section.get("with") or {}).items():
            self.roots[str(name)] = compiler.template(node)
            compiler = compiler.with_roots(**{str(name): None})
        self.refuse, self.streamed = compiler.template(section.get("refuse")), compiler.template(answer.get("streamed"))
        self.start, self.keep_alive = (
            compiler.template(stream.get("start")),
            compiler.template(stream.get("keep_alive")),
        )
        self.event = compiler.with_roots(event=None).template(stream.get("event"))
        self.error = compiler.with_roots(error=FAULT_SHAPE).template(stream.get("error"))
        self.stop = compiler.with_roots(**_ENDING).template(stream.get("stop"))
        self.body = compiler.with_roots(**_ENDING).template(answer.get("body"))
        compiler = compiler.with_roots(**_ITEM).but(allowed=frozenset(["$refuse"]))
        self.items = {
            str(kind): ItemTemplates(
                compiler.template(item.get("part")),
                compiler.template(item.get("open")),
                compiler.with_roots(piece=PLACEHOLDER).template(item.get("delta")),
                compiler.with_roots(part=None).template(item.get("close")),
            )
            for kind, item in (section.get("items") or {}).items()
        }


def paths_of(document: dict[str, Any], action: str) -> list[str]:
    """The paths at which a mapping serves this action. Nothing need be compiled to learn them."""
    route = (document.get("serve") or {}).get(action) or {}
    for path in route.get("paths", ()):
        if not path.startswith("/") or path.count("{model}") > 1 or {"{", "}"} & {*path.replace("{model}", "")}:
            raise mark_of(path).error("a path starts with `/`, and its only placeholder is one `{model}`")
    return [str(path) for path in route.get("paths", ())]


def _check_needs(document: dict[str, Any], mistake: Any) -> None:
    """Each of these gaps would only show when a client is waiting."""
    section = document["serve"]
    answer, stream = section.get("answer") or {}, section.get("stream") or {}
    if not answer.get("paths"):
        raise mistake("`serve.answer.paths` is missing")
    if not (document.get("import") or (document.get("prepare") or {}).get("passthrough")):
        raise mistake("`serve` needs an `import` section, which reads the client's request")
    if not answer.get("body") and answer.get("streamed") is not True:
        raise mistake("`serve.answer.body` is missing; for a wire that always streams, write `streamed: true`")
    if answer.get("streamed") and document["stream"].get("framing") not in ("sse", "ndjson"):
        raise mistake("only the framings `sse` and `ndjson` can be served as a stream")
    if answer.get("streamed") and not stream.get("error"):
        raise mistake("`serve.stream.error` is missing, so an answer that failed could look whole")
    if not (section.get("errors") or {}).get("body"):
        raise mistake("`serve.errors.body` is missing; `include: [serving]` gives a usual one")
    if section.get("envelopes") and "envelope" not in (section.get("items") or {}):
        raise mistake("`serve.envelopes` needs `serve.items.envelope`, for an envelope that has no item to travel on")

"""Config and messages in, a request body out."""

from functools import cache, partial
from typing import Any

from mmsp.engine.format.facts import Level
from mmsp.engine.language.builders import Placed, Scope, Template
from mmsp.engine.language.functions import UnreadableError
from mmsp.engine.language.lint import SCALAR, shape_of
from mmsp.engine.language.reads import Reads
from mmsp.engine.language.source import mark_of, plain
from mmsp.engine.language.templates import Compiler, Definitions, RefusedError
from mmsp.engine.loading.merging import ENCODINGS
from mmsp.engine.loading.variants import FACTS_SHAPE
from mmsp.engine.request.resuming import Encoding, Written, alike
from mmsp.engine.request.roles import Numbered
from mmsp.engine.request.settings import RefusedSettingError
from mmsp.errors import InvalidMessageError, UnsupportedContentError
from mmsp.protocol import jsontext, limits
from mmsp.protocol.inputs import Config, Message
from mmsp.protocol.problems import suggestion
from mmsp.protocol.schemas import ITEM_TYPES
from mmsp.protocol.turns import REPAIR_ADVICE, THINKING
from mmsp.types import ContentItem, ProviderTool, ThinkingDoneItem, ToolCallDoneItem, UniConfig, UniMessage

CONFIG_SHAPE = shape_of(UniConfig) | {"provider_tools": shape_of(list[ProviderTool])}  # a name has become a map
CALL_ROOTS = {"facts": FACTS_SHAPE, "config": CONFIG_SHAPE, "level": shape_of(Level)}
CALL_ROOTS |= dict.fromkeys(("model", "thinks", "has_bound_thinking"), SCALAR)
"""What every template of a request may read."""
_MAY_REFUSE = frozenset({"$refuse"})


class Encoder:
    """The sections that write a body, compiled.

    Each item's template gives *parts*, which go in *slots*. `runs` and `message` make a message's *entries* from its
    slots, `request.body` holds the entries of all messages, and each config key merges its own fields into that.
    """

    def __init__(
        self, document: dict[str, Any], definitions: Definitions, client_type: str, is_shipped: bool = False
    ) -> None:
        self._client_type = client_type
        self.defaults: Config = {
            key: value for key, value in plain(document.get("defaults") or {}).items() if value is not None
        }
        compiler = Compiler(definitions, CALL_ROOTS, _MAY_REFUSE)
        self._reads = compiler.reads
        for key in [*(document.get("config") or {}), *(document.get("defaults") or {})]:
            if key not in CONFIG_SHAPE:
                advice = f"{suggestion(key, CONFIG_SHAPE)} (any other field goes under `request.body`)"
                raise mark_of(key).error(f"`{key}` is not a config key{advice}")
        self._config = {  # a call uses few keys, so each template is compiled when it is first asked for
            key: cache(partial(compiler.with_roots(value=CONFIG_SHAPE[key], base_url=SCALAR).template, node))
            for key, node in (document.get("config") or {}).items()
            if node is not None
        }
        self.judged = set(self._config)
        """The config keys to hold against the model's facts: those that have a template."""
        if not is_shipped:
            self._compile_config()

        compiler = compiler.with_roots(message=shape_of(UniMessage), seen=None)
        self._items = self._compile_items(document.get("items") or {}, compiler.but(allowed=_MAY_REFUSE | {"$slot"}))
        slots = sorted({*definitions.slots, "parts"})
        for slot in document.get("runs") or {}:
            if slot not in slots:
                raise mark_of(slot).error(f"no item puts a part in the slot `{slot}`{suggestion(slot, slots)}")
        self._runs = {
            str(slot): compiler.with_roots(parts=None, group=None).template(node)
            for slot, node in (document.get("runs") or {}).items()
        }
        layout = compiler.with_roots(**dict.fromkeys([*slots, "entries", "previous", "last"]))
        self._message = layout.template(document["message"]) if document.get("message") else None
        body = body_source(document["request"])
        self._body = compiler.with_roots(messages=None, base_url=SCALAR, env=None).template(body)
        self._remembered = {slot for slot in slots if self._reads.includes("seen", slot)}
        self._unset = dict.fromkeys(["message", "item", *slots])  # a copy of a full scope is cheaper than growing one
        self._has_runs = bool(self._runs) or not self._message
        # Fast path: a message is spared the work for roots that no template reads.
        self._reads_calls = self._reads.includes("call")
        self._looks_around = self._reads.includes("last") or self._reads.includes("previous")

    @staticmethod
    def _compile_items(section: dict[str, Any], compiler: Compiler) -> dict[str, Template]:
        templates = {}
        for name, item_type in ITEM_TYPES.items():
            if (kind := name.removesuffix(".done")) in section:
                call = {"call": shape_of(ToolCallDoneItem)} if kind == "tool_result" else {}
                templates[name] = compiler.with_roots(item=shape_of(item_type), **call).template(section[kind])
            elif "other" in section:
                templates[name] = compiler.with_roots(item=shape_of(ContentItem)).template(section["other"])
        templates["step"] = compiler.with_roots(item=shape_of(ThinkingDoneItem)).template(section.get("step"))
        return templates

    def body(self, scope: Scope, messages: Numbered, encoding: Encoding | None = None) -> Any:
        """The whole body. `scope` has the roots of a call, `base_url` and `env`."""
        additions = self.config_fields(scope)
        last_of_role = {each["role"]: place for place, (_, each) in enumerate(messages)} if self._looks_around else {}
        written = self._resumed(scope, messages, last_of_role, encoding) if encoding else Written()
        self._write(written, scope, messages, last_of_role)
        body = self.bare_body(scope | {"seen": written.seen, "messages": written.entries})
        for fields in additions.values():
            body = _merge(body, fields)
        return body

    def uses(self, key: str) -> bool:
        """Whether a config key can have any effect."""
        return key in self._config or self.reads.includes("config", key)

    @property
    def reads(self) -> Reads:
        """What any template of the body can read."""
        self._compile_config()
        return self._reads

    def _compile_config(self) -> None:
        for compiled in self._config.values():
            compiled()

    def bare_body(self, scope: Scope) -> Any:
        """`request.body` alone, for a scope that already has `messages`."""
        return self._body(scope)

    def config_fields(self, scope: Scope) -> dict[str, dict[str, Any]]:
        """Each config key that adds fields to the body, with those fields."""
        config, added = scope["config"], {}
        for key in filter(config.__contains__, self._config):
            try:
                fields = self._config[key]()(scope | {"value": config[key]})
            except RefusedError as reason:
                raise RefusedSettingError(key, reason) from None
            if isinstance(fields, dict):
                added[key] = fields
            elif fields is not None:
                raise mark_of(key).error(f"`config.{key}` must give a map of body fields, such as {{{key}: $value}}")
        return added

    def _resumed(self, scope: Scope, messages: Numbered, last_of_role: dict[str, int], encoding: Encoding) -> Written:
        """Go on from an earlier call if that comes to the same, and leave off for the next before the last messages."""
        config = {key: value for key, value in scope["config"].items() if self._reads.includes("config", key)}
        given = self, jsontext.dumps([config, *(scope.get(root) for root in CALL_ROOTS if root != "config")])
        settled = messages[: min([max(len(messages) - limits.UNSETTLED, 0), *last_of_role.values()])]
        earlier, start = encoding.written, [message for _, message in settled]
        fits = earlier.given == given and alike(earlier.messages, start) == len(earlier.messages)
        written = earlier.copy() if fits else Written(given)
        self._write(written, scope, settled, last_of_role)
        encoding.written = written.copy()
        return written

    def _write(self, written: Written, outer: Scope, messages: Numbered, last_of_role: dict[str, int]) -> None:
        """Go on to the end of these messages."""
        entries, calls, start = written.entries, written.calls, len(written.messages)
        layout, outer = self._message, outer | self._unset | {"seen": written.seen}
        for place, (index, message) in enumerate(messages[start:], start):  # those that `prepare` split share an index
            written.messages.append(message)
            scope = outer.copy()
            scope["message"] = message
            try:
                own: Any = self._place(scope, index, message, calls)
                if self._has_runs:
                    own = scope["entries"] = self._run_entries(scope, own)
                if layout:
                    if last_of_role:
                        scope["last"] = last_of_role[message["role"]] == place
                        scope["previous"] = entries[-1] if entries else None
                    own = layout(scope)
            except (RefusedError, UnreadableError) as reason:
                raise InvalidMessageError(self._client_type, str(reason), None, index) from None
            if not own:
                raise self._nothing_left(index)
            if type(own) is list:
                entries += own
            else:
                entries.append(own)

    def _place(self, scope: Scope, index: int, message: Message, calls: dict[str, Any]) -> list[Placed]:
        """Run the items' templates. Their parts are returned in order, and put in `scope` by slot."""
        placed: list[Placed] = []
        says_something = False
        for item in message["content_items"]:
            scope["item"], kind = item, "step" if "step" in item else item["type"]
            if self._reads_calls and "tool_call_id" in item:
                waiting = calls.setdefault(item["tool_call_id"], [])
                if kind == "tool_call.done":
                    waiting.append(item)
                elif kind == "tool_result.done":
                    scope["call"] = waiting.pop(0) if waiting else None
            if (template := self._items.get(kind)) is None:
                raise InvalidMessageError(
                    self._client_type, f"this provider's format cannot carry `{kind}`", kind, index
                )
            try:
                result = template(scope)
            except RefusedError as reason:
                refusal = f"{scope['model'] or 'it'} cannot take this `{kind}`: {reason}"
                raise UnsupportedContentError(self._client_type, kind, refusal, message_index=index) from None
            if result is None:
                continue
            says_something = says_something or kind not in THINKING
            for part in result if type(result) is list else (result,):
                placed.append(own := part if type(part) is tuple else ("parts", part, None, None))
                if own[0] in self._remembered:
                    scope["seen"].setdefault(own[0], []).extend(own[1] if type(own[1]) is list else own[1:2])
        if not says_something:
            raise self._nothing_left(index)
        for slot, part, _, _ in placed if self._message else ():
            parts = part.copy() if type(part) is list else [part]
            if scope[slot]:
                scope[slot] += parts
            else:
                scope[slot] = parts
        return placed

    def _run_entries(self, scope: Scope, placed: list[Placed]) -> list[Any]:
        entries = []
        inner = scope.copy() if self._message else scope  # `message` has `parts` of its own
        for slot, group, parts in _runs(placed):
            inner["group"], inner["parts"] = group, parts
            if (template := self._runs.get(slot)) is None:
                entries += parts
            elif type(entry := template(inner)) is list:
                entries += entry
            elif entry is not None:
                entries.append(entry)
        return entries

    def _nothing_left(self, index: int) -> InvalidMessageError:
        return InvalidMessageError(
            self._client_type, f"it holds only thinking or empty text; {REPAIR_ADVICE}", None, index
        )


def body_source(request: dict[str, Any]) -> Any:
    """The template of a request's body, whichever way it is encoded."""
    return next((request[name] for name in ENCODINGS if request.get(name) is not None), None)


def _runs(placed: list[Placed]) -> list[tuple[str, Any, list[Any]]]:
    """Neighbouring parts of one slot and group. A part with no group stays in the latest group of its slot."""
    if len(placed) == 1:  # Fast path: most messages have one part.
        slot, part, group, _ = placed[0]
        return [(slot, group, part if type(part) is list else [part])]
    runs: list[tuple[str, Any, list[Any]]] = []
    groups: dict[str, Any] = {}
    open_slot = None
    for slot, part, group, is_last in placed:
        parts = part if type(part) is list else [part]
        group = groups[slot] = groups.get(slot) if group is None else group
        if slot == open_slot and group == runs[-1][1]:
            runs[-1][2].extend(parts)
        else:
            runs.append((slot, group, parts.copy()))
        open_slot = None if is_last else slot
    return runs


def _merge(body: Any, fields: Any) -> Any:
    """Copies on the way down, since the body holds the mapping's constants and the caller's own data."""
    if isinstance(body, dict) and isinstance(fields, dict):
        return body | {key: _merge(body.get(key), value) for key, value in fields.items()}
    return fields + body if isinstance(body, list) and isinstance(fields, list) else fields

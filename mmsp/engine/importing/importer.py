"""Read a wire's request body back into messages and config, by the `import` section of its mapping.

A mapping cannot drop a field by forgetting it: the templates run on tagged values, and `losses` reports the rest.
"""

import base64
import copy
import json
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from mmsp.engine.importing.import_compiler import ImportCompiler, tested
from mmsp.engine.importing.losses import NO_FORM, Losses, ignored_keys
from mmsp.engine.importing.open_calls import OpenCalls
from mmsp.engine.importing.provenance import BodyObject, Ledger, in_snake_case, origins_of, tag, untagged
from mmsp.engine.importing.routes import RouteCompiler, Routes, SnakeCaseRouteCompiler
from mmsp.engine.language.builders import Scope, Template
from mmsp.engine.language.functions import UnreadableError
from mmsp.engine.language.gates import Gated, gated
from mmsp.engine.language.reads import Reads
from mmsp.engine.language.source import mark_of, plain
from mmsp.engine.language.templates import Definitions
from mmsp.engine.request.encoder import CONFIG_SHAPE
from mmsp.errors import InvalidHistoryError, MappingError, Problem
from mmsp.protocol.inputs import passes
from mmsp.protocol.jsontext import Path, find_fault, pointer
from mmsp.protocol.problems import message_faults, suggestion
from mmsp.types import UniConfig, UniMessage

_EMPTY_TEXT = {"type": "text.done", "text": ""}
# Without one of these, a request would ask for something else.
_ESSENTIAL = ("system_prompt", "tools", "tool_choice", "output_schema", "stop", "max_tokens", "embedding_config")
_FAILED = object()

_PlaceOf = Callable[[int], Path]
_Found = tuple[Any, Ledger] | None
"""A config key's value, if the request gives one, and what became of the body's places for it."""


class Imported(NamedTuple):
    """A request in the protocol's terms, and what it held that the protocol cannot."""

    messages: list[Any]
    config: dict[str, Any]
    model: str | None
    lost: list[Problem]


@dataclass
class Bookmark:
    """Where the reading of one request leaves off for the next, which may begin with the same entries.

    Only the very same objects count as the same, so whoever keeps a bookmark must never change a request.
    """

    entries: int = 0
    """After how many entries the next reading is to go on."""
    reading: "_Reading | None" = None
    """An earlier reading, which a new one replaces and never changes."""


class _Setting(NamedTuple):
    """How one config key is read."""

    reader: Gated
    fields: set[str] | None
    """The fields at the top of a request on which it depends; None for all."""


class Importer:
    """A compiled `import` section."""

    def __init__(self, section: dict[str, Any], definitions: Definitions) -> None:
        self.key = str(section.get("entries", "messages"))
        self.ignored, self.snake_case = ignored_keys(plain(section.get("ignore", []))), bool(section.get("snake_case"))
        compiler, roots = ImportCompiler(definitions, {}), dict.fromkeys(("entry", "previous", "message"))
        self.entry = compiler.with_roots(**roots).template(section.get("entry"))
        noting = (SnakeCaseRouteCompiler if self.snake_case else RouteCompiler)(definitions, roots)
        self.routes = Routes(noting.template(section.get("entry")), self.ignored)
        self.config: dict[str, _Setting] = {}
        named: set[str] = set()
        for key, node in (section.get("config") or {}).items():
            if key not in CONFIG_SHAPE:
                raise mark_of(key).error(f"`{key}` is not a config key{suggestion(key, CONFIG_SHAPE)}")
            with Ledger():
                reader = gated(compiler.with_roots(body=None), node)
            compiler.with_roots(body=None).but(reads=(reads := Reads())).template(node)
            named.update(names := reads.names_under("body"))
            is_whole = not reads.paths.isdisjoint([(), ("body",)])
            self.config[str(key)] = _Setting(reader, None if is_whole else {*names, *map(in_snake_case, names)})
        self.fields = [self.key, "model", *sorted(named)]
        """The fields at the top of a request that are read."""
        self._gates = frozenset(named)
        self._open_for = lru_cache(maxsize=64)(self._settings_open_for)

    def settings_in(self, body: Iterable[str]) -> list[tuple[str, Template]]:
        """Fast path: most settings are absent. These are the templates that can give something for this body."""
        return self._open_for(self._gates.intersection(body))

    def _settings_open_for(self, present: frozenset[str]) -> list[tuple[str, Template]]:
        readers = ((key, setting.reader) for key, setting in self.config.items())
        return [(key, each.template) for key, each in readers if self.snake_case or not each.is_shut("body", present)]

    def read(self, request: Any) -> Imported:
        """`request` is a body, or its bare list of entries."""
        with suppress(TypeError, ValueError, RecursionError):  # `find_fault` says where
            request = json.loads(json.dumps(request, default=_base64))  # an SDK's dump holds bytes and enums
        return _Reading(self, to_send=False).run(request)

    def read_to_send(self, body: Any, bookmark: Bookmark | None = None) -> Imported:
        """A client's request. A late system text keeps its place, and a loss that changes the meaning is an error."""
        with suppress(_InvalidItemError):
            return _Reading(self, to_send=True, trusts_routes=True).run(body, bookmark)
        return _Reading(self, to_send=True).run(body)  # which finds the item


class _InvalidItemError(Exception):
    """Some entry that was read on a known route gave an item that is not valid."""


class _Reading:
    """One request on its way in."""

    def __init__(self, importer: Importer, to_send: bool, trusts_routes: bool = False) -> None:
        self._importer, self._to_send, self._trusts_routes = importer, to_send, trusts_routes
        self._losses = Losses(importer.ignored)
        self._system: list[str] = []
        self._messages: list[Any] = []
        self._open_calls = OpenCalls()
        self._new_call_ids = 0
        self._entries: list[Any] = []
        """Those that have been read."""
        self._followed: list[int] = []
        """Which of them were not known to lose nothing."""
        self._outline: int | None = None
        self._fields: dict[str, Any] = {}
        """The request's other fields."""
        self._settings: dict[str, _Found] = {}

    def run(self, request: Any, bookmark: Bookmark | None = None) -> Imported:
        """Read each entry, then the config, then the model."""
        earlier = bookmark.reading if bookmark else None
        fields = request | {self._importer.key: None} if isinstance(request, dict) else {}
        changed = _changed(earlier._fields if earlier else {}, fields)
        _check_json({name: value for name, value in fields.items() if name in changed}, ())
        entries, place_of = self._entries_of(request)

        reading = earlier._copy() if earlier and _begins_with(entries, earlier._entries) else self
        reading._fields, reading._settings = fields, earlier._settings_apart_from(changed) if earlier else {}
        unchecked, left = max(len(reading._messages) - 1, 0), None
        if bookmark:
            reading._read_entries(entries[: bookmark.entries], place_of)
            left = reading._copy()  # which shares the settings that are yet to be read
        reading._read_entries(entries, place_of)
        if self._trusts_routes and not passes(reading._messages[unchecked:], list[UniMessage]):
            raise _InvalidItemError
        imported = reading._finish(request, place_of)
        if bookmark:
            bookmark.reading = left
        return imported

    def _copy(self) -> "_Reading":
        """One that can go on by itself. The two share their items, which nothing changes."""
        other = copy.copy(self)
        other._losses, other._open_calls = self._losses.copy(), self._open_calls.copy()
        other._system, other._entries, other._followed = [*self._system], [*self._entries], [*self._followed]
        other._messages = [*map(dict.copy, self._messages)]
        for last in other._messages[-1:]:  # the next entry may join it
            last["content_items"] = [*last["content_items"]]
        return other

    def _settings_apart_from(self, changed: set[str]) -> dict[str, _Found]:
        changed, config = changed | {self._importer.key}, self._importer.config
        return {
            key: found
            for key, found in self._settings.items()
            if (fields := config[key].fields) is not None and fields.isdisjoint(changed)
        }

    def _entries_of(self, body: Any) -> tuple[list[Any], _PlaceOf]:
        key = self._importer.key
        entries, at = (body.get(key), (key,)) if isinstance(body, dict) else (body, ())
        if isinstance(entries, list):
            return entries, lambda index: (*at, index)
        if at and isinstance(entries, str | dict):
            return [entries], lambda _: at
        raise InvalidHistoryError(
            [Problem(pointer(at), f"expected a list of entries, or a request body with one under `{key}`")]
        )

    def _read_entries(self, entries: list[Any], place_of: _PlaceOf) -> None:
        """Go on to the end of these. Those that are known to lose nothing need no tags."""
        routes, messages, kept = self._importer.routes, self._messages, self._losses.ledger.carried
        result = route = None
        for index in range(len(self._entries), len(entries)):
            entry, previous, place = entries[index], entries[index - 1] if index else None, place_of(index)
            scope = {"entry": entry, "previous": previous, "message": messages[-1] if messages else None}
            if self._trusts_routes:
                result, route, self._outline = routes.run(scope, self._outline)
            if route in routes.lossless:
                self._add_plain(result, place)
                kept.add(place)
            else:
                _check_json(entry, place)
                scope |= {"entry": self._tagged(entry, place), "previous": self._tagged(previous, place_of(index - 1))}
                if self._follow(scope, place):
                    routes.approve(route)
                self._followed.append(index)
            self._entries.append(entry)

    def _tagged(self, value: Any, place: Path) -> Any:
        return tag(value, place, self._importer.snake_case)

    def _finish(self, request: Any, place_of: _PlaceOf) -> Imported:
        key, config, model = self._importer.key, {}, None
        if isinstance(request, dict):
            entries = [*self._entries]
            for index in self._followed:
                entries[index] = self._tagged(entries[index], place_of(index))
            body = self._tagged(request, ())
            body.tagged[key] = entries if isinstance(request[key], list) else entries[0]
            config = self._read_config(body)
            self._losses.ledger.read |= {(key,), ("model",)}
            model = self._carry(body["model"]) if isinstance(request.get("model"), str) else None
        if self._system:
            config["system_prompt"] = "\n\n".join(filter(None, (config.get("system_prompt"), *self._system)))
        return Imported(self._messages, config, model, self._losses.finish(request))

    def _follow(self, scope: Scope, place: Path) -> bool:
        """Read an entry on tagged values. Returns whether it is sure to lose nothing, whatever else the request has."""
        whole, reported, alone = self._losses.ledger, len(self._losses.problems), Losses(self._importer.ignored)
        with alone.ledger as self._losses.ledger:
            self._read_entry(scope, place)
        self._losses.ledger = whole
        whole.add(alone.ledger)
        is_sure = self._trusts_routes and len(self._losses.problems) == reported and not alone.ledger.has_repeats
        return is_sure and not alone.finish(untagged(scope["entry"]), place)

    def _add_plain(self, result: Any, place: Path) -> None:
        if isinstance(result.get("system"), str):
            return self._add_system(result["system"], place)
        items = []
        for item in result.get("items") or ():
            if isinstance(item, dict) and item != _EMPTY_TEXT:
                items.append(item if "tool_call_id" in item else self._with_id(item))
        try:
            return self._add_items(items, result["role"], result.get("joins"), place)
        except (KeyError, TypeError):  # a call or a result with no text for its name or its id
            raise _InvalidItemError from None

    def _read_config(self, body: Any) -> dict[str, Any]:
        config = {}
        for key, template in self._importer.settings_in(body):
            if key not in self._settings:
                self._settings[key] = self._read_setting(key, template, body)
            if found := self._settings[key]:
                config[key], ledger = found
                self._losses.ledger.add(ledger)
        return config

    def _read_setting(self, key: str, template: Template, body: Any) -> _Found:
        with Ledger() as ledger:
            tagged = _evaluate(template, {"body": body})
        if tagged is None or (value := untagged(tagged)) == "":
            return None
        if tagged is not _FAILED and passes({key: value}, UniConfig):
            ledger.carried |= origins_of(tagged)
            return value, ledger
        if key in _ESSENTIAL:
            self._needed((), f"what the request gives for `{key}` is not valid")
        return None

    def _read_entry(self, scope: Scope, place: Path) -> None:
        result = _evaluate(self._importer.entry, scope)
        if result is _FAILED:
            self._needed(place, "this entry is not valid")
        result = result if isinstance(result, dict) else {}
        if isinstance(untagged(result.get("system")), str):
            self._add_system(self._carry(result["system"]), place)
        elif untagged(result.get("role")) in ("user", "assistant"):
            self._add_message(result, place)
        else:
            self._losses.lose(place, "the protocol has no form for this entry")

    def _add_system(self, text: str, place: Path) -> None:
        if text and self._messages and self._to_send:  # a changed system prompt would also spoil the cache
            self._messages.append({"role": "user", "content_items": [{"type": "text.done", "text": text}]})
        elif text:
            self._system.append(text)
            if self._messages:
                self._losses.note(place, "its text joins `system_prompt`, and its place is lost")

    def _add_message(self, result: dict[str, Any], place: Path) -> None:
        reported, role = len(self._losses.problems), self._carry(result["role"])
        items = list(self._valid_items(result.get("items"), role, place))
        if not items and len(self._losses.problems) == reported and not self._to_send:
            self._losses.lose(place, "nothing in this entry has a form in the protocol, and a message cannot be empty")
        self._add_items(items, role, items and tested(result.get("joins")), place)

    def _add_items(self, items: list[Any], role: str, joins: Any, place: Path) -> None:
        self._pair_with_calls(items, place)
        joins = joins and not (self._to_send and role == "assistant")  # restoring joins all of a turn, in one pass
        if joins and self._messages and self._messages[-1]["role"] == role:
            self._messages[-1]["content_items"] += items
        elif items:
            self._messages.append({"role": role, "content_items": [*items]})

    def _with_id(self, item: dict[str, Any]) -> dict[str, Any]:
        if "tool_call_id" in item or item.get("type") != "tool_call.done":
            return item
        self._new_call_ids += 1
        return item | {"tool_call_id": f"imported_{self._new_call_ids}"}

    def _valid_items(self, items: Any, role: str, place: Path) -> Iterator[Any]:
        for tagged in items if isinstance(items, list) else ():
            if not isinstance(tagged, dict):
                continue  # it is found among what is left over
            if "lost" in tagged:
                if role == "user":
                    self._needed(getattr(tagged["lost"], "place", place), NO_FORM)
                if isinstance(tagged["lost"], BodyObject):  # as is any other value
                    self._losses.lose(tagged["lost"].place, NO_FORM)
                continue
            message = {"role": role, "content_items": [item := self._with_id(untagged(tagged))]}
            if not passes(message, UniMessage) and (fault := next(message_faults(message, strict=True), None)):
                self._needed(place, f"a `{item.get('type')}` is not valid: {fault[1]}")
                self._losses.note(place, f"left out a `{item.get('type')}`: {fault[1]}")
            elif self._carry(tagged) != _EMPTY_TEXT:
                yield item

    def _pair_with_calls(self, items: list[Any], place: Path) -> None:
        """Give each result the id of its call, where it has only the function's name, and note the calls' names."""
        for position, item in enumerate(items):
            if item["type"] == "tool_call.done":
                self._open_calls.add(item)
            elif item["type"] == "tool_result.done" and (call := self._open_calls.take(item["tool_call_id"])):
                if item["tool_call_id"] != call["tool_call_id"]:
                    items[position] = item | {"tool_call_id": call["tool_call_id"]}
                self._losses.answered_names.setdefault(place, set()).add(call["name"])

    def _needed(self, place: Path, reason: str) -> None:
        """What is about to be lost here is part of the question."""
        if self._to_send:
            raise InvalidHistoryError([Problem(pointer(place), reason)], "the request")

    def _carry(self, tagged: Any) -> Any:
        """The plain value, for the result."""
        self._losses.ledger.carried |= origins_of(tagged)
        return untagged(tagged)


def _begins_with(entries: list[Any], start: list[Any]) -> bool:
    return len(entries) >= len(start) and all(map(operator.is_, entries, start))


def _changed(before: dict[str, Any], now: dict[str, Any]) -> set[str]:
    return (before.keys() ^ now.keys()) | {name for name in now if now[name] is not before.get(name)}


def _check_json(value: Any, place: Path) -> None:
    if fault := find_fault(value, depth=len(place) - 8):
        raise InvalidHistoryError([Problem(pointer(place + fault[0]), fault[1])])


def _evaluate(template: Template, scope: Scope) -> Any:
    try:
        return template(scope)
    except (MappingError, UnreadableError):  # a value of a type that this wire never has
        return _FAILED


def _base64(data: Any) -> str:
    return base64.b64encode(data).decode()

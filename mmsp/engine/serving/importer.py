"""Read a wire's request body back into messages and config, by the `import` section of its mapping.

A mapping cannot drop a field by forgetting it. The body is wrapped so that it knows which of its keys the templates
have read, and a value that was read must also turn up in the result, or be a word that the templates know. Whatever
is left over is reported.
"""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from mmsp.engine.language.builders import Scope, Template
from mmsp.engine.language.functions import UnreadableError, as_text, from_data_uri, standard_base64
from mmsp.engine.language.source import mark_of, plain
from mmsp.engine.language.templates import Compiler, Definitions
from mmsp.engine.request.encoder import CONFIG_SHAPE
from mmsp.errors import InvalidHistoryError, MappingError, Problem, preview
from mmsp.protocol import jsontext
from mmsp.protocol.inputs import passes
from mmsp.protocol.jsontext import Path, find_fault, pointer
from mmsp.protocol.problems import message_faults, suggestion
from mmsp.types import UniConfig, UniMessage

_EMPTY_TEXT = {"type": "text.done", "text": ""}


class Imported(NamedTuple):
    messages: list[Any]
    config: dict[str, Any]
    model: str | None
    lost: list[Problem]


class _Watched(dict[str, Any]):
    """An object of the body. `reads` is shared by all of them, and lists the paths that were read."""

    path: Path
    reads: list[Path]
    snake_case: bool

    def get(self, key: str, default: Any = None) -> Any:
        if self.snake_case and key not in self:
            key = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key)
        self.reads.append((*self.path, key))
        return super().get(key, default)


_Watched.__name__ = "dict"  # jmespath knows an argument's type by its class name


class Importer:
    def __init__(self, section: dict[str, Any], definitions: Definitions) -> None:
        self.key = str(section.get("entries", "messages"))
        self.ignored, self.snake_case = set(plain(section.get("ignore", []))), bool(section.get("snake_case"))
        self.words = set(_words([section.get("entry"), section.get("config")], definitions.templates))
        self.entry = Compiler(definitions, dict.fromkeys(("entry", "previous", "message"))).template(
            section.get("entry")
        )
        self.config: dict[str, Template] = {}
        for key, node in (section.get("config") or {}).items():
            if key not in CONFIG_SHAPE:
                raise mark_of(key).error(f"`{key}` is not a config key{suggestion(key, CONFIG_SHAPE)}")
            self.config[str(key)] = Compiler(definitions, {"body": None}).template(node)

    def read(self, request: Any) -> Imported:
        """`request` is a body, or its bare list of entries."""
        with suppress(TypeError, ValueError, RecursionError):  # `find_fault` says where
            request = json.loads(json.dumps(request, default=_base64))  # an SDK's dump holds bytes and enums
        if fault := find_fault(request, depth=-8):
            raise InvalidHistoryError([Problem(pointer(fault[0]), fault[1])])
        return _Reading(self, request).run()


def _base64(data: Any) -> str:
    return base64.b64encode(data).decode()


def _words(node: Any, templates: dict[str, Any]) -> Iterator[str]:
    """The cases and the quoted texts of a template, in lower case: values that it understands without keeping."""
    if isinstance(node, str):
        yield from re.findall("'([^']*)'", node.lower())
    elif isinstance(node, list):
        for member in node:
            yield from _words(member, templates)
    elif isinstance(node, dict):
        if "$match" in node:
            yield from (case.lower() for case in node)
        if isinstance(name := node.get("$use"), str):
            yield from _words(templates.get(name), {key: each for key, each in templates.items() if key != name})
        yield from _words(list(node.values()), templates)


class _Result:
    """What one entry, or the rest of the body, was read into."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @cached_property
    def _text(self) -> bytes:
        return jsontext.dumps(self._value).lower()

    def holds(self, value: Any) -> bool:
        return any(self._has(form) for form in _forms(value))

    def _has(self, value: Any) -> bool:
        written = jsontext.dumps(value).lower()
        return (written[1:-1] if isinstance(value, str) else written) in self._text


def _forms(value: Any) -> Iterator[Any]:
    """The value, and what the language's functions can make of it without losing anything."""
    yield value
    if not isinstance(value, str):
        yield as_text(value)
        return
    for convert in (jsontext.loads, standard_base64, lambda uri: (from_data_uri(uri) or {})["data"]):
        with suppress(ValueError, KeyError, RecursionError, UnreadableError):
            yield convert(value)


class _Reading:
    def __init__(self, importer: Importer, request: Any) -> None:
        self._importer = importer
        self._reads: list[Path] = []
        self._settled: set[Path] = set()  # taken, or reported, with everything inside
        self._results: dict[Path, _Result] = {}
        self._lost: list[Problem] = []
        self._called: set[str] = set()
        self._body = self._watch(request, ())

    def run(self) -> Imported:
        body, key = self._body, self._importer.key
        entries, at = (body.get(key), (key,)) if isinstance(body, dict) else (body, ())
        places: list[tuple[Path, Any]]
        if isinstance(entries, list):
            places = [((*at, index), entry) for index, entry in enumerate(entries)]
        elif isinstance(entries, str | dict) and at:
            places = [(at, entries)]
        else:
            raise InvalidHistoryError(
                [Problem(pointer(at), f"expected a list of entries, or a request body with one under `{key}`")]
            )
        config = self._config() if at else {}
        messages = self._messages(places, config)
        _answer_by_name(messages)
        model = body.get("model") if at else None
        model = model if isinstance(model, str) else None
        self._read = set(self._reads)
        self._lost += self._left_over(body, (), _Result([*config.values(), model]))[0]
        return Imported(messages, config, model, self._lost)

    def _config(self) -> dict[str, Any]:
        config = {}
        for key, template in self._importer.config.items():
            before = len(self._reads)
            value = self._evaluate(template, {"body": self._body})
            if value not in (None, "") and passes({key: self._unwrap(value, settle=False)}, UniConfig):
                config[key] = self._unwrap(value)
            else:
                del self._reads[before:]  # looking at a value without taking it does not count
        return config

    def _messages(self, places: list[tuple[Path, Any]], config: dict[str, Any]) -> list[Any]:
        messages: list[Any] = []
        previous = None
        for place, entry in places:
            scope = {"entry": entry, "previous": previous, "message": messages[-1] if messages else None}
            result, previous = self._evaluate(self._importer.entry, scope), entry
            result = result if isinstance(result, dict) else {}
            if isinstance(system := result.get("system"), str):
                self._results[place] = _Result(system)
                if system:
                    config["system_prompt"] = "\n\n".join(filter(None, (config.get("system_prompt"), system)))
                if system and messages:
                    self._lost.append(Problem(pointer(place), "its text joins `system_prompt`, and its place is lost"))
            elif result.get("role") not in ("user", "assistant"):
                self._lose(place, "the protocol has no form for this entry")
            else:
                self._add(result, place, messages)
        return messages

    def _add(self, result: dict[str, Any], place: Path, messages: list[Any]) -> None:
        reported, role = len(self._lost), result["role"]
        items = list(self._items(result, place))
        # One field's thinking may have been cut into several items.
        thinking = "".join(item.get("thinking", "") for item in items)
        self._called |= {item["name"] for item in items if item["type"] == "tool_call.done"}
        # A result may repeat the name of its call.
        names = list(self._called) if any(item["type"] == "tool_result.done" for item in items) else None
        self._results[place] = _Result([role, items, thinking, names])
        if not items:
            if len(self._lost) == reported:
                self._lose(place, "nothing in this entry has a form in the protocol, and a message cannot be empty")
        elif result.get("joins") and messages and messages[-1]["role"] == role:
            messages[-1]["content_items"] += items
        else:
            messages.append({"role": role, "content_items": items})

    def _items(self, result: dict[str, Any], place: Path) -> Iterator[Any]:
        for item in result.get("items") or ():
            if "lost" in item:
                if isinstance(item["lost"], _Watched):  # any other value is found among what is left over
                    self._lose(item["lost"].path, "the protocol has no form for this part")
                continue
            message = {"role": result["role"], "content_items": [self._unwrap(item, settle=False)]}
            if fault := next(message_faults(message, strict=True), None) if not passes(message, UniMessage) else None:
                self._lost.append(Problem(pointer(place), f"left out a `{item.get('type')}`: {fault[1]}"))
            elif item != _EMPTY_TEXT:
                yield self._unwrap(item)

    @staticmethod
    def _evaluate(template: Template, scope: Scope) -> Any:
        try:
            return template(scope)
        except (MappingError, UnreadableError):  # a value of a type that this wire never has
            return None

    def _lose(self, path: Path, reason: str) -> None:
        self._settled.add(path)
        self._lost.append(Problem(pointer(path), reason))

    def _watch(self, value: Any, path: Path) -> Any:
        if isinstance(value, list | tuple):
            return [self._watch(member, (*path, index)) for index, member in enumerate(value)]
        if not isinstance(value, dict):
            return value
        watched = _Watched((key, self._watch(member, (*path, key))) for key, member in value.items())
        watched.path, watched.reads, watched.snake_case = path, self._reads, self._importer.snake_case
        return watched

    def _unwrap(self, value: Any, settle: bool = True) -> Any:
        if isinstance(value, _Watched) and settle:
            self._settled.add(value.path)
        if isinstance(value, dict):
            return {key: self._unwrap(member, settle) for key, member in value.items()}
        return [self._unwrap(member, settle) for member in value] if isinstance(value, list) else value

    def _left_over(self, value: Any, path: Path, result: _Result) -> tuple[list[Problem], bool]:
        """The losses inside a value that was read, and whether any of it was kept."""
        if path in self._settled:
            return [], True
        result = self._results.get(path, result)
        if value in (None, "", [], {}):
            return [], False
        if not isinstance(value, dict | list):
            if isinstance(value, bool) or as_text(value).lower() in self._importer.words or result.holds(value):
                return [], True
            return [Problem(pointer(path), f"the protocol has no place for {preview(json.dumps(value))}")], False
        problems, kept = list[Problem](), False
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, int) or (*path, key) in self._read:
                inner, kept_inside = self._left_over(member, (*path, key), result)
                problems += inner
                kept |= kept_inside
            elif not self._is_no_loss(key, member, path):
                problems.append(Problem(pointer((*path, key)), f"the protocol has no place for `{key}`"))
        if problems and result.holds(value):
            return [], True
        if problems and not kept and isinstance(value, dict) and path and isinstance(path[-1], int):
            return [Problem(pointer(path), "the protocol has no form for this part")], False
        return problems, kept

    def _is_no_loss(self, key: str, value: Any, path: Path) -> bool:
        ignored = self._importer.ignored
        if key in ignored or value in (None, "", []):
            return True
        if isinstance(value, dict):  # in a list, an object with no settings still names something, such as a tool
            return not any(isinstance(step, int) for step in path) and all(each is None for each in value.values())
        return f"{key}={as_text(value)}" in ignored


def _answer_by_name(messages: list[Any]) -> None:
    """Where ids are optional, a result may name only the function, although its call has an id."""
    open_calls: list[Any] = []
    for item in (item for message in messages for item in message["content_items"]):
        if item["type"] == "tool_call.done":
            open_calls.append(item)
        elif item["type"] == "tool_result.done":
            named = item["tool_call_id"]
            calls = (call for field in ("tool_call_id", "name") for call in open_calls if call[field] == named)
            if call := next(calls, None):
                open_calls.remove(call)
                item["tool_call_id"] = call["tool_call_id"]

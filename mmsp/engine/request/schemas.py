"""Fit the caller's JSON Schemas to what a provider takes, on a copy.

A fitted schema may allow less than the caller's (a closed object), or more (a limit that is only described). An
answer's `output` is always checked against the caller's own.
"""

from collections.abc import Iterator
from typing import Any

from mmsp.engine.request.settings import RefusedSettingError
from mmsp.protocol import jsontext
from mmsp.protocol.inputs import Config

Schema = dict[str, Any]

_UNIONS = ("allOf", "anyOf", "oneOf")
# The keywords that hold further schemas: by name, and alone or in a list.
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_INSIDE = ("items", "prefixItems", "additionalProperties", *_UNIONS)
_ROOT_FITS = frozenset(("object_root", "flat_root"))


def with_schemas_fitted(config: Config, fits: dict[str, Any]) -> tuple[Config, dict[str, str]]:
    """The config with its schemas fitted by `prepare.schemas`, and for each key that this changed, a sentence."""
    config, changes = dict(config), {}
    if isinstance(config.get("output_schema"), dict) and fits.get("output"):
        fitting = _Fitting("output_schema", fits["output"])
        config["output_schema"] = fitting.root(config["output_schema"])
        if fitting.done:
            changes["output_schema"] = f"is fitted to the provider: {fitting}"
    tools, sentences = [], []
    for tool in config.get("tools", ()):
        rules = (fits.get("tools") or {}) | ((tool.get("strict") and fits.get("strict_tools")) or {})
        fitting = _Fitting("tools", rules, f"in the schema of `{tool['name']}`, ")
        schema = fitting.root(tool.get("parameters", {})) if "parameters" in tool or rules.get("closed") else None
        tools.append(tool | {"parameters": schema} if fitting.done else tool)
        sentences += [f"in `{tool['name']}`, {fitting}"] if fitting.done else []
    if sentences:
        config["tools"], changes["tools"] = tools, f"has schemas fitted to the provider: {'; '.join(sentences)}"
    return config, changes


class _Fitting:
    """Fits one schema, and remembers what it did."""

    def __init__(self, key: str, rules: dict[str, Any], place: str = "") -> None:
        self._key, self._place = key, place
        self._rules = {name: value for name, value in rules.items() if value}
        self.done: dict[str, None] = {}

    def __str__(self) -> str:
        return ", ".join(self.done)

    def root(self, schema: Schema) -> Schema:
        """The whole schema, fitted."""
        if "object_root" in self._rules and schema.get("type") != "object":
            schema = self._object_root(schema)
        if "flat_root" in self._rules and not schema.keys().isdisjoint(_UNIONS):
            schema = self._flat_root(schema)
        return schema if self._rules.keys() <= _ROOT_FITS else self._node(schema)

    def _object_root(self, schema: Schema) -> Schema:
        schema = _followed(schema, schema)
        if not _may_be_object(schema | {"type": schema.get("type", "object")}):
            raise RefusedSettingError(
                self._key, f"{self._place}the schema must have `type: object`, because a tool's arguments are an object"
            )
        self.done["the root gets `type: object`"] = None
        return schema | {"type": "object", "properties": schema.get("properties", {})}

    def _flat_root(self, schema: Schema) -> Schema:
        """The root gets the properties of all branches, and requires those that every valid value has."""
        flat = {key: value for key, value in schema.items() if key not in _UNIONS}
        choices: dict[str, list[Any]] = {}
        required = _list(schema.get("required"))
        for union in filter(schema.__contains__, _UNIONS):
            branches = [_followed(each, schema) for each in _list(schema[union]) if isinstance(each, dict)]
            for name, member in (each for branch in branches for each in _map(branch.get("properties")).items()):
                if member not in choices.setdefault(name, []):
                    choices[name].append(member)
            demands = [_list(branch.get("required")) for branch in branches]
            for name in (name for names in demands for name in names):
                if name not in required and (union == "allOf" or all(name in names for names in demands)):
                    required = [*required, name]
        gathered = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in choices.items()}
        flat["properties"] = _map(schema.get("properties")) | gathered | _map(schema.get("properties"))
        self.done["the union at the root is flattened"] = None
        unions = {union: schema[union] for union in _UNIONS if union in schema}
        return _describing(flat | ({"required": required} if required else {}), unions)

    def _node(self, given: Any) -> Any:
        if isinstance(given, list):
            return [self._node(member) for member in given]
        if not isinstance(given, dict):
            return given
        schema = dict(given)
        for sentence in self._fit(schema):
            self.done[sentence] = None
        for keyword, value in schema.items():
            if keyword in _BY_NAME and isinstance(value, dict):
                schema[keyword] = {name: self._node(member) for name, member in value.items()}
            elif keyword in _INSIDE:
                schema[keyword] = self._node(value)
        return schema

    def _fit(self, schema: Schema) -> Iterator[str]:
        """Change one schema in place, without those inside it."""
        rules = self._rules
        if "untyped_refs" in rules and "$ref" in schema and schema.pop("type", None):
            yield "`type` is left out beside `$ref`"
        if "any_of" in rules and "oneOf" in schema and "anyOf" not in schema:
            schema["anyOf"] = schema.pop("oneOf")
            yield "`oneOf` becomes `anyOf`"
        if "closed" in rules and _may_be_object(schema) and schema.get("additionalProperties") is not False:
            if not schema.get("properties") and ("additionalProperties" in schema or "patternProperties" in schema):
                advice = "write it as a list of objects that each hold a key and a value"
                raise RefusedSettingError(
                    self._key,
                    f"{self._place}this provider needs every key of an object listed in `properties`; {advice}",
                )
            schema["additionalProperties"] = False
            yield "objects are closed"
        required = _list(schema.get("required"))
        if "all_required" in rules and (rest := [key for key in _map(schema.get("properties")) if key not in required]):
            schema["required"] = required + rest
            yield "every property is required"
        taken = rules.get("described", {})
        if moved := {key: schema.pop(key) for key in list(schema) if key in taken and schema[key] not in taken[key]}:
            schema |= _describing(schema, moved)
            yield from (f"`{keyword}` is moved into the description" for keyword in moved)


def _describing(schema: Schema, keywords: Schema) -> Schema:
    """The model still reads in the description what the provider will not enforce."""
    note = f"It must also meet this JSON Schema: {jsontext.dumps(keywords).decode()}"
    return schema | {"description": f"{schema['description']}\n\n{note}" if schema.get("description") else note}


def _followed(schema: Schema, root: Schema) -> Schema:
    """With its `$ref` replaced by the definition that it names, if that is one of the root's."""
    match str(schema.get("$ref")).split("/"):
        case ["#", "$defs" | "definitions" as table, name] if isinstance(_map(root.get(table)).get(name), dict):
            return _map(root[table][name]) | {key: value for key, value in schema.items() if key != "$ref"}
    return schema


def _may_be_object(schema: Schema) -> bool:
    kind = schema.get("type", "object" if "properties" in schema else None)
    return kind == "object" or "object" in _list(kind)


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _map(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}

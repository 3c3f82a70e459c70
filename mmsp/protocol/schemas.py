"""JSON Schemas (2020-12) generated from `mmsp.types`, and the validators compiled from them."""

from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin, is_typeddict

from jsonschema_rs import Draft202012Validator

from mmsp import types

Schema = dict[str, Any]

BASE64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}

PUBLISHED: dict[str, Any] = {
    "message": types.UniMessage,
    "event": types.UniEvent,
    "config": types.UniConfig,
    "history": list[types.UniMessage] | types.UniMessage | types.Trace,
}

# Done item types by name, such as "text.done", and the names that each role may write.
ITEM_TYPES: dict[str, Any] = {get_args(item.__annotations__["type"])[0]: item for item in get_args(types.ContentItem)}
AUTHORS = {"user": types.UserItem, "assistant": types.AssistantItem}


def schema_for(root: Any, *, strict: bool = True) -> Schema:
    """The schema of a type. Unless `strict`, objects may have fields that the type does not know."""
    generator = _Generator(strict)
    schema = generator.schema(root)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": generator.definitions}


@cache
def validator_for(root: Any, strict: bool = True) -> Draft202012Validator:
    """The validator of `schema_for(root)`, compiled once."""
    return Draft202012Validator(schema_for(root, strict=strict))


class _Generator:
    """Turns type hints into schemas, and collects one definition for each `TypedDict` that it meets."""

    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self.definitions: dict[str, Schema] = {}

    def schema(self, hint: Any) -> Schema:
        """The schema of one hint. A `TypedDict` becomes a `$ref` into `definitions`."""
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is NotRequired:
            return self.schema(arguments[0])
        if origin is Annotated:
            schema = self.schema(arguments[0])
            for note in arguments[1:]:
                schema.update([note if isinstance(note, tuple) else ("description", note)])
            return schema
        if origin is Literal:
            return {"enum": list(arguments)} if len(arguments) > 1 else {"const": arguments[0]}
        if origin in (Union, UnionType):
            return self._union([self.schema(argument) for argument in arguments])
        if origin is list:
            return {"type": "array", "items": self.schema(arguments[0])}
        if origin is dict:
            values = self.schema(arguments[1])
            return {"type": "object"} | ({"additionalProperties": values} if values else {})
        if is_typeddict(hint):
            if hint.__name__ not in self.definitions:
                self.definitions[hint.__name__] = self._object(hint)
            return {"$ref": f"#/$defs/{hint.__name__}"}
        if hint is bytes:
            return {"type": "string", "contentEncoding": "base64", "pattern": BASE64}
        if hint is Any:
            return {}
        if issubclass(hint, Enum):
            return {"enum": [member.value for member in hint]}
        return {"type": _SCALARS[hint]}

    @staticmethod
    def _union(choices: list[Schema]) -> Schema:
        if all(choice == choices[0] for choice in choices):
            return choices[0]
        if all(choice.keys() == {"type"} for choice in choices):
            return {"type": [choice["type"] for choice in choices]}
        return {"anyOf": choices}

    def _object(self, hint: Any) -> Schema:
        fields = hint.__annotations__
        schema: Schema = {"description": " ".join(hint.__doc__.split())} if hint.__doc__ else {}
        schema |= {"type": "object", "properties": {name: self.schema(field) for name, field in fields.items()}}
        if required := [name for name in fields if name in hint.__required_keys__]:
            schema["required"] = required
        if self.strict and hint is not types.Trace:  # users' own code adds keys beside `history`
            schema["additionalProperties"] = False
        if hint is types.UniMessage:  # which items a message holds depends on its role
            del schema["properties"]["content_items"]["items"]
            held = [{"content_items": {"items": self.schema(items)}} for items in AUTHORS.values()]
            schema |= _depending_on("role", "user", *held)
        if hint is types.UniEvent:
            null, given = {"type": "null"}, {"not": {"type": "null"}}
            delta = {"content_items": {"minItems": 1, "maxItems": 1}, "usage_metadata": null, "finish_reason": null}
            stop = {"content_items": {"maxItems": 0}, "usage_metadata": given, "finish_reason": given}
            schema |= _depending_on("event_type", "delta", delta, stop)
        return schema


def _depending_on(field: str, value: str, then: Schema, otherwise: Schema) -> Schema:
    return {
        "if": {"properties": {field: {"const": value}}},
        "then": {"properties": then},
        "else": {"properties": otherwise},
    }

"""Check a caller's config, and bring it into the one form that mappings read: plain JSON."""

from collections.abc import Mapping
from typing import Any

from mmsp.errors import UnsupportedParameterError
from mmsp.protocol import jsontext
from mmsp.protocol.caller_schemas import check_schema
from mmsp.protocol.hints import is_type, object_schema
from mmsp.protocol.inputs import Config, passes
from mmsp.protocol.problems import faults, show
from mmsp.protocol.values import is_plain_json, plain
from mmsp.types import UniConfig

_UNSET_IF_EMPTY = (
    "system_prompt",
    "tools",
    "provider_tools",
    "tts_config",
    "fast_mode",
    "trace_id",
    "stop",
    "session_id",
)


def checked_config(config: Mapping[str, Any] | None, client_type: str) -> Config:
    """A copy with only the keys that say something."""
    if not config:
        return {}
    if not isinstance(config, Mapping):
        raise UnsupportedParameterError(client_type, "config", f"the config must be a dict, not {show(config)}")
    given = dict(config)
    if not (is_plain := is_plain_json(given, depth=-1)):
        given = plain(with_json_schemas(given, client_type))
    given = {key: value for key, value in given.items() if value is not None or key not in UniConfig.__annotations__}
    if not passes(given, UniConfig) or (not is_plain and jsontext.find_fault(given, depth=-1)):
        path, sentence = next(faults(given, UniConfig))
        reason = f"config{jsontext.pointer(path)}: {sentence}{_config_advice(given, path, sentence)}"
        raise UnsupportedParameterError(client_type, str(path[0] if path else "config"), reason)
    said: Config = jsontext.loads(jsontext.dumps(given))  # a deep copy
    said = {key: value for key, value in said.items() if value or key not in _UNSET_IF_EMPTY}
    if provider_tools := said.get("provider_tools"):
        said["provider_tools"] = _as_maps(provider_tools, client_type)
    _check_tool_choice(said, client_type)
    if "output_schema" in said:
        check_schema(said["output_schema"], client_type)
    return said


def with_json_schemas(config: Mapping[str, Any], client_type: str) -> Config:
    """A copy of a config in which JSON Schemas stand for the caller's types and functions."""
    from mmsp.protocol.functions import RunnableTool, read_tools  # a config of plain JSON never gets here

    config = dict(config)
    if hint := output_type(config):
        try:
            config["output_schema"] = object_schema(hint)
        except TypeError as error:
            reason = f"output_schema cannot be this type: {error}"
            raise UnsupportedParameterError(client_type, "output_schema", reason) from None
    if isinstance(tools := config.get("tools"), list | tuple):
        try:
            config["tools"] = [tool.schema if isinstance(tool, RunnableTool) else tool for tool in read_tools(tools)]
        except TypeError as error:
            raise UnsupportedParameterError(client_type, "tools", str(error)) from None
    return config


def output_type(config: Mapping[str, Any] | None) -> Any:
    """The type that a config has as its `output_schema`, or None."""
    schema = config.get("output_schema") if config else None
    return schema if schema is not None and is_type(schema) else None


def _config_advice(config: Config, path: jsontext.Path, sentence: str) -> str:
    match path:
        case ["model"]:
            return "\nA trace's config also holds its model; take that out, and pass it as the first argument."
        case [key] if key not in UniConfig.__annotations__ and "did you mean" not in sentence:
            return "\nTo send a field that the config has no key for, pass it in `extra_body`."
        case ["tools", int(index), _] if "function" in config["tools"][index]:
            return "\nA tool is {name, description, parameters}, with no `function` around it."
    return ""


def _as_maps(provider_tools: list[Any], client_type: str) -> list[dict[str, Any]]:
    """Each tool as a map, with only the limits that say something."""
    tools: dict[str, dict[str, Any]] = {}
    for given in provider_tools:
        tool = {"name": given} if isinstance(given, str) else {key: value for key, value in given.items() if value}
        if tools.setdefault(tool["name"], tool) != tool:
            reason = f"provider_tools has `{tool['name']}` twice, with different limits"
            raise UnsupportedParameterError(client_type, "provider_tools", reason)
    return list(tools.values())


def _check_tool_choice(config: Config, client_type: str) -> None:
    choice, names = config.get("tool_choice"), {tool["name"] for tool in config.get("tools", ())}
    if not names:
        config.pop("parallel_tool_calls", None)
    if choice in ("auto", "none") and not names:
        del config["tool_choice"]
        if choice == "none":  # with no functions there is no such field to send, so nothing is offered
            config.pop("provider_tools", None)
    elif choice and not names:
        raise UnsupportedParameterError(client_type, "tool_choice", "tool_choice forces a call, but there are no tools")
    elif isinstance(choice, list) and (unknown := [name for name in choice if name not in names]):
        raise UnsupportedParameterError(
            client_type, "tool_choice", f"tool_choice names `{unknown[0]}`, which is not in tools"
        )

"""Offer a model those of a client's provider tools that it has."""

from typing import Any

from mmsp.engine.compiled.outgoing import Outgoing
from mmsp.engine.compiled.target import Target
from mmsp.errors import UnsupportedParameterError
from mmsp.protocol.configs import checked_config
from mmsp.protocol.inputs import Config


def fitted_tools(target: Target, config: Config, needed: str | None, left_out: list[str]) -> list[Any]:
    """The tools that the model takes. One may go without its `max_uses`, but never without its domains."""

    def refusal(tools: list[Any]) -> UnsupportedParameterError | None:
        try:
            Outgoing(target, "Hello", {"tools": config.get("tools", []), "provider_tools": tools})
        except UnsupportedParameterError as error:
            return error if error.parameter == "provider_tools" else None
        return None

    asked = checked_config({"provider_tools": config["provider_tools"]}, target.plan.client_type)["provider_tools"]
    if not refusal(asked):
        return list(asked)
    kept: list[Any] = []
    refusals = {}
    for tool in asked:
        if refused := refusal(_uncapped([*kept, tool])):
            refusals[tool["name"]] = refused
        else:
            kept.append(tool)
    if needed in refusals:
        raise refusals[needed]
    if not kept and not config.get("tools"):  # the answer would come from memory
        raise next(iter(refusals.values()))
    left_out += (f"the tool `{name}` is left out: the model cannot run it as asked" for name in refusals)
    if not refusal(kept):
        return kept
    left_out.append("a tool's `max_uses` is left out: the model refuses it")
    return _uncapped(kept)


def _uncapped(tools: list[Any]) -> list[Any]:
    return [{key: value for key, value in tool.items() if key != "max_uses"} for tool in tools]

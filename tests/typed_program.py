"""What users write with types and functions in a config. `make lint` checks it with `mypy --strict`."""

from dataclasses import dataclass
from functools import partial

import mmsp
from mmsp.types import ToolSchema, UniConfig, UniMessage

WEATHER: ToolSchema = {"name": "weather", "description": "The weather"}


@dataclass
class Place:
    city: str


def add(a: int, b: int) -> int:
    return a + b


async def find(city: str) -> Place:
    return Place(city)


async def with_types_and_functions(messages: list[UniMessage]) -> Place:
    functions, mixed = [add, find], [add, partial(find), WEATHER]
    config: UniConfig = {"tools": mixed, "output_schema": Place}
    mmsp.stream("m", messages, {"tools": functions})
    mmsp.AutoLLMClient("m").streaming_response(messages, UniConfig(tools=[add, WEATHER], output_schema=Place))
    stream = mmsp.stream("m", mmsp.history.trim(messages, max_tokens=100, count=len), config)
    if results := mmsp.run_tools(stream.collect(), functions) or await mmsp.arun_tools(stream.collect(), mixed):
        messages.append(results)
    place: Place = stream.output
    return place


def with_json_alone(tools: list[ToolSchema]) -> str:
    config: UniConfig = {"tools": tools, "output_schema": {"type": "object"}}
    config["tools"].append(WEATHER)
    config["output_schema"]["title"] = "Place"
    tools = config["tools"]
    config["tools"] = [{"name": "now", "description": "The time"}]
    config["tools"] = "weather"  # type: ignore[typeddict-item]
    return config["tools"][0]["name"]

"""docs/mapping-reference.md, from the mapping schema and the engine's own tables."""

import inspect
from collections.abc import Iterator
from typing import Any

from mmsp.engine.language.expressions import BUILT_IN
from mmsp.engine.language.functions import FUNCTIONS
from mmsp.engine.loading import catalog
from mmsp.engine.loading.file_format import MappingFile
from mmsp.protocol.schemas import schema_for

_SECTIONS = {
    "MappingFile": "The file",
    "ModelsSection": "`models`",
    "Facts": "Facts",
    "EndpointSection": "`endpoint`",
    "RequestSection": "`request`",
    "PrepareSection": "`prepare`",
    "CallIds": "`prepare.call_ids`",
    "Signatures": "`prepare.signatures`",
    "ItemsSection": "`items`",
    "StreamSection": "`stream`",
    "Fragment": "Fragments",
    "UsageSection": "`stream.usage`",
    "ErrorsSection": "`errors`",
    "ErrorKinds": "`errors.kinds`",
    "ListingSection": "`listing`",
    "ImportSection": "`import`",
    "Variant": "`variants.NAME`",
}


def page() -> str:
    return "\n".join(_lines()) + "\n"


def _lines() -> Iterator[str]:
    yield "# Mapping reference\n"
    yield "Every key, operator and function. [Writing mappings](mappings.md) explains how they fit together."
    yield "`make generate` writes this page and `schemas/mapping.schema.json` from `mmsp/engine/language.py`."
    definitions = schema_for(MappingFile)["$defs"]
    assert definitions.keys() == _SECTIONS.keys()
    for name, title in _SECTIONS.items():
        yield f"\n## {title}\n\n{definitions[name]['description']}\n"
        inherited = definitions["MappingFile"]["properties"] if name == "Variant" else {}
        keys = {key: value for key, value in definitions[name]["properties"].items() if key not in inherited}
        yield from _table("Key", {key: value["description"] + _choices(value) for key, value in keys.items()})
    yield "\n## Functions\n\nEach is pure, and gives null for a null input unless it says otherwise.\n"
    yield from _table("Function", {_signature(name): function.__doc__ or "" for name, function in FUNCTIONS.items()})
    yield "\n[JMESPath's own](https://jmespath.org/specification.html#built-in-functions) fail on a null input:"
    yield ", ".join(f"`{name}`" for name in sorted(BUILT_IN.FUNCTION_TABLE)) + "."
    yield "\n## The base layer\n\nEvery mapping starts from `mappings/base.yaml`, and may `$use` its definitions.\n"
    yield f"```yaml\n{(catalog.SHIPPED / 'base.yaml').read_text(encoding='utf-8')}```"


def _table(heading: str, rows: dict[str, str]) -> Iterator[str]:
    yield f"| {heading} | Meaning |\n| --- | --- |"
    for name, text in rows.items():
        yield f"| `{name}` | {' '.join(text.split())} |"


def _choices(schema: dict[str, Any]) -> str:
    words = schema.get("enum") or schema.get("items", {}).get("enum")
    return f" Of {', '.join(f'`{word}`' for word in words)}." if words else ""


def _signature(name: str) -> str:
    parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    marks = {True: "…", False: ""}
    written = (
        f"{each.name}{marks[each.kind is each.VAR_POSITIONAL]}{'' if each.default is each.empty else '?'}"
        for each in parameters
    )
    return f"{name}({', '.join(written)})"

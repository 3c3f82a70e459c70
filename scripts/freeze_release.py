"""Keep a release's mappings, and what its code made of them, for `tests/test_released.py`.

Run this file from the repository, with a checkout of the release first on the path:

    PYTHONPATH=/path/to/release:tests/support python scripts/freeze_release.py
"""

import io
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from builders import WEATHER, assistant, call, image, inline, result, text, thinking, user
from released import ARCHIVE, outcome

import mmsp

Json = dict[str, Any]

RELEASE = Path(mmsp.__file__).parents[1]
PNG = "data:image/png;base64,cG5n"
MARKER = {"replaced": True}
MODELS = """
    some-model gpt-4.1 gpt-5 gpt-5.5 gpt-6-astra o3 openai/gpt-oss-120b text-embedding-3-small claude-haiku-4-5
    claude-sonnet-4-6 claude-opus-4-6 claude-opus-5 claude-sonnet-5-5 claude-opus-5-5 claude-fable-5-1 gemini-2.5-flash
    gemini-2.5-pro gemini-3-pro gemini-3.8-flash gemini-3.8-flash-tts gemini-embedding-2 grok-3-mini grok-4 grok-4.3
    grok-4.5 mistral-large-latest magistral-small mistral-embed deepseek-v4-pro deepseek-flash deepseek-v3.2 qwen3-32b
    qwen-plus Qwen3.8-27B kimi-k2.6 kimi-k3 glm-5.2 glm-5.3 glm-5.3-flash MiniMax-M3 MiniMax-M3.1 amazon.nova-pro
    command-a-reasoning embed-v4.0 sonar-reasoning-pro llama-3.3-70b
""".split()  # noqa: SIM905
TOOLS = {"tools": [WEATHER, {"name": "clock", "description": "The time"}]}
CONFIGS: list[Json] = [
    {},
    {"system_prompt": "Be brief.", "max_tokens": 5000},
    {"temperature": 0.5},
    {"fast_mode": True},
    {"thinking_summary": True},
    {"output_schema": {"type": "object"}},
    *({"prompt_caching": value} for value in ("disable", "enhance")),
    *({"thinking_level": level} for level in ("none", "low", "medium", "high", "max")),
    *(TOOLS | {"tool_choice": choice} for choice in ("auto", "required", ["clock", "weather"])),
]
HISTORIES = {
    "tools": [
        user("Where is this?"),
        assistant(thinking("Look.", signature="c2ln"), text("Checking.", phase="commentary"), call("a.clock:1")),
        user(result("a.clock:1"), "Quickly."),
    ],
    "thinking": [
        user("Hi"),
        assistant(thinking("T", encrypted_content="Y2lwaGVy", channel="summary"), "A"),
        user("And?"),
        assistant(thinking("T", reasoning_field="reasoning"), call("c", signature="c2ln")),
        user(result("c")),
    ],
    "image": [user("See.", image(PNG))],
    "pdf": [user(inline("cGRm", "application/pdf"))],
    "audio": [user(inline("bXAz", "audio/mpeg"))],
}
# The probes that every mapping is given. Those of answers and imports depend on its wire.
PROBES: dict[str, Json] = {
    "address": {"kind": "address"},
    **{json.dumps(each)[-50:]: {"kind": "request", "messages": "Hi", "config": each} for each in CONFIGS},
    **{name: {"kind": "request", "messages": each, "config": None} for name, each in HISTORIES.items()},
}


def wire_probes(wire: str) -> Iterator[tuple[str, Json]]:
    """The release's recorded answers on this wire, and its own requests to read back."""
    for path in sorted((RELEASE / "tests" / "recordings").glob("*/*.json")):
        about = json.loads(path.read_bytes())
        if about["status"] == 200 and mmsp.load_mapping(about["client_type"]).wire == wire:
            body = path.with_suffix(".stream").read_bytes().decode("latin-1")
            yield f"answer {path.parent.name}/{path.stem}", {"kind": "answer", "body": body}
    for name in HISTORIES:
        if (body := outcome(mmsp.load_mapping(wire), "some-model", PROBES[name])).startswith("{"):
            yield f"import {wire}/{name}", {"kind": "import", "body": json.loads(body)}


def overlays(file: Json) -> Iterator[tuple[str, Json]]:
    """What a user may have written to change each definition and variant of a file."""
    for name in file.get("define") or ():
        yield f"replace {name}", {"define": {name: MARKER}}
        yield f"null {name}", {"define": {name: None}}
    for name, variant in (file.get("variants") or {}).items():
        if variant:
            yield f"change variant {name}", {"variants": {name: {"request": {"body": MARKER}}}}
            yield f"null variant {name}", {"variants": {name: None}}


def outcomes(mapping: mmsp.Mapping, probes: dict[str, Json]) -> dict[str, dict[str, str]]:
    """By model and probe. Only requests depend on the model."""
    return {
        model: {
            name: outcome(mapping, model, probe)
            for name, probe in probes.items()
            if model == MODELS[0] or probe["kind"] in ("request", "address")
        }
        for model in MODELS
    }


def distinct(by_model: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Of the models that fare alike, only the first."""
    rows = list(by_model.values())
    return {model: row for at, (model, row) in enumerate(by_model.items()) if row and row not in rows[:at]}


def freeze(path: Path, all_probes: dict[str, Json]) -> Json:
    """What one mapping did, and what each overlay changed in that."""
    mapping = mmsp.load_mapping(path.stem)
    all_probes |= (probes := PROBES | dict(wire_probes(mapping.wire)))
    plain, changes = outcomes(mapping, probes), {}
    for about, sections in overlays(yaml.safe_load(path.read_bytes())):
        overlay = {"extends": path.stem} | sections
        try:
            changed = outcomes(mmsp.load_mapping(overlay), probes)
        except mmsp.MappingError:  # the release refused it too
            continue
        for model, row in changed.items():
            changed[model] = {name: each for name, each in row.items() if each != plain[model][name]}
        kept = distinct(changed)
        without = {model: {name: plain[model][name] for name in row} for model, row in kept.items()}
        changes[about] = {"overlay": overlay, "outcomes": kept, "without": without}
    return {"outcomes": distinct(plain), "overlays": changes}


def main() -> None:
    """Write the archive."""
    probes: dict[str, Json] = {}
    files = sorted((RELEASE / "mappings").glob("*/*.yaml"))
    mappings = {path.stem: freeze(path, probes) for path in files}
    members = {f"mappings/{path.name}": path.read_bytes() for path in files}
    members["outcomes.json"] = json.dumps({"probes": probes, "mappings": mappings}).encode()
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))


if __name__ == "__main__":
    main()

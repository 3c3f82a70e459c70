"""Record a turn under its `trace_id`, in the reference package's format."""

import logging
import os
import warnings
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mmsp.errors import MMSPError, UnsupportedParameterError, public_name
from mmsp.history import transcript
from mmsp.history.files import serialize
from mmsp.history.writing import replacing
from mmsp.protocol import jsontext
from mmsp.protocol.forms import Item, as_json, with_items
from mmsp.protocol.inputs import passes
from mmsp.protocol.schemas import ITEM_TYPES
from mmsp.protocol.values import plain
from mmsp.types import Fidelity, Trace, TracedCall, UniMessage, UsageMetadata


def default_folder() -> Path:
    """Where traces go, unless another folder is named."""
    return Path(os.environ.get("MMSP_CACHE_DIR") or "cache")


def path_for(trace_id: str, client: str, folder: Path | None = None) -> Path:
    """The file of a trace. An id that would lead out of the folder is refused."""
    folder = (folder or default_folder()).resolve()
    if trace_id.isprintable() and not Path(trace_id).is_absolute():
        path = (folder / f"{trace_id}.json").resolve()
        if path.is_relative_to(folder) and Path(trace_id).name not in ("", ".."):
            return path
    raise UnsupportedParameterError(client, "trace_id", f"trace_id {trace_id!r} must name a file inside {folder}")


def write(path: Path, messages: list[Any], config: dict[str, Any], call: TracedCall) -> None:
    """Write the trace of a call whose answer is the last of `messages`."""
    history = _stored(messages)
    _save_or_warn(path, history, {"config": config, "calls": [*_earlier_calls(path, history[:-1]), call]})


def write_failure(path: Path, messages: list[Any], config: dict[str, Any], call: TracedCall, error: MMSPError) -> None:
    """Write the trace of a failed call, beside the last good one."""
    history, failure = _stored(messages), dict[str, Any](type=public_name(error), message=str(error))
    if error.partial and error.partial["content_items"]:
        failure["partial"] = _stored([error.partial])[0]["content_items"]
    rest = {"config": config, "calls": [*_earlier_calls(path, history), call], "error": failure}
    _save_or_warn(path.with_suffix(".failed.json"), history, rest)


def write_history(path: Path, messages: list[Any], config: dict[str, Any]) -> None:
    """Write a trace that adds no call. It keeps what the last one knew of the answers that are still there."""
    history = _stored(messages)
    calls = _earlier_calls(path, history)
    _save(path, history, {"config": config} | ({"calls": calls} if calls else {}))


def _stored(messages: list[Any]) -> list[Any]:
    return [_known_fields(with_items(message, _stored_item), UniMessage) for message in plain(messages)]


def _earlier_calls(path: Path, history: list[Any]) -> list[Any]:
    """The calls in the last trace whose answers are still in the history, which may since have been trimmed."""
    try:
        last: Any = jsontext.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return []
    if not passes(last, Trace):
        return []
    places: dict[bytes, list[int]] = {}
    for index, message in enumerate(history):
        places.setdefault(_identity(message), []).append(index)
    kept = []
    for call in reversed(last.get("calls", [])):  # from the end, since it is the oldest messages that are trimmed
        for answer in last["history"][call["message_index"] :][:1]:
            if same := places.get(_identity(answer)):
                kept.append(call | {"message_index": same.pop()})
    return kept[::-1]


def _identity(message: Any) -> bytes:
    return jsontext.dumps([message["role"], message["content_items"]])


def _save(path: Path, history: list[Any], rest: dict[str, Any]) -> None:
    timestamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path.with_suffix(".txt")) as readable, replacing(path) as file:
        file.write(serialize({"history": history, **rest, "timestamp": timestamp}, as_line=False))
        for style, text in transcript.lines(history, rest.get("error")):
            readable.write(transcript.printable(f"\n## {text}\n" if style == "heading" else f"{text}\n").encode())


def _save_or_warn(path: Path, history: list[Any], rest: dict[str, Any]) -> None:
    """A failure only warns, since the answer is worth more than its trace."""
    try:
        _save(path, history, rest)
    except OSError as error:
        try:
            warnings.warn(f"the trace was not written: {error}", RuntimeWarning, stacklevel=2)
        except RuntimeWarning as warning:  # warnings are errors in this process
            logging.getLogger("mmsp").warning("%s", warning)


def _stored_item(item: Item) -> Item:
    """Unknown fields were not sent, and would make the trace invalid."""
    item = _known_fields(as_json(item), ITEM_TYPES[item["type"]])
    return (
        item | {"fidelity": _known_fields(item["fidelity"], Fidelity, "reasoning_details")}
        if "fidelity" in item
        else item
    )


def _known_fields(value: dict[str, Any], known: Any, *also: str) -> dict[str, Any]:
    kept = {name: field for name, field in value.items() if name in known.__annotations__ or name in also}
    return (
        kept | {"usage_metadata": _known_fields(usage, UsageMetadata)}
        if (usage := kept.get("usage_metadata"))
        else kept
    )

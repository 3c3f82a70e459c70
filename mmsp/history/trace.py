"""Record a turn under its `trace_id`, in the reference package's format."""

import logging
import os
import warnings
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mmsp.errors import UnsupportedParameterError
from mmsp.history import transcript
from mmsp.history.files import serialize
from mmsp.history.writing import replacing
from mmsp.protocol.forms import Item, as_json, with_items
from mmsp.protocol.schemas import ITEM_TYPES
from mmsp.protocol.values import plain
from mmsp.types import Fidelity, UniMessage, UsageMetadata


def path_for(trace_id: str, client: str) -> Path:
    """The file of a trace. An id that would lead out of the cache folder is refused."""
    folder = Path(os.environ.get("MMSP_CACHE_DIR") or "cache").resolve()
    if trace_id.isprintable() and not Path(trace_id).is_absolute():
        path = (folder / f"{trace_id}.json").resolve()
        if path.is_relative_to(folder) and Path(trace_id).name not in ("", ".."):
            return path
    raise UnsupportedParameterError(client, "trace_id", f"trace_id {trace_id!r} must name a file inside {folder}")


def write(path: Path, messages: list[Any], config: dict[str, Any]) -> None:
    """A failure warns, since the answer is worth more than its trace."""
    history = [_known_fields(with_items(message, _stored_item), UniMessage) for message in plain(messages)]
    timestamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path.with_suffix(".txt")) as readable, replacing(path) as file:
            file.write(serialize({"history": history, "config": config, "timestamp": timestamp}, as_line=False))
            for style, text in transcript.lines(history):
                readable.write(transcript.printable(f"\n## {text}\n" if style == "heading" else f"{text}\n").encode())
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

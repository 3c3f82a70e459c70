"""Divide a call's messages among as many requests as its provider's limits demand."""

from collections.abc import Iterator
from typing import Any

from mmsp.engine.request.roles import Numbered
from mmsp.protocol.inputs import Message


def batches(messages: Numbered, request: dict[str, Any]) -> Iterator[Numbered]:
    """The messages of each request, in order. One that is too long for any request goes alone."""
    limits = {"messages": 1} if request.get("per_message") else request.get("batch")
    if not limits:
        yield messages
        return
    batch: Numbered = []
    tokens = 0
    for index, message in messages:
        own = _most_tokens(message)
        if batch and (len(batch) == limits.get("messages") or tokens + own > (limits.get("tokens") or tokens + own)):
            yield batch
            batch, tokens = [], 0
        batch.append((index, message))
        tokens += own
    yield batch


def _most_tokens(message: Message) -> int:
    """No tokenizer makes more tokens than a text has bytes, so a batch that is counted this way always fits."""
    return sum(len(item.get("text", "").encode(errors="replace")) for item in message["content_items"])

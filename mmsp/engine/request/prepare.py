"""The mechanisms that a mapping picks under `prepare`. They work on copies; the caller's messages never change."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from mmsp.engine.language.patterns import pattern_at
from mmsp.engine.language.source import mark_of, plain
from mmsp.protocol.forms import Item, with_items
from mmsp.protocol.inputs import Message
from mmsp.protocol.turns import Pairing, says_something

Numbered = list[tuple[int, Message]]
"""Messages with their index in the caller's list, which errors name."""


class Preparation:
    """A mapping's `prepare` section, compiled."""

    def __init__(self, section: dict[str, Any]) -> None:
        self.passthrough = bool(section.get("passthrough"))
        self.downloads_images = bool(section.get("download_images"))
        self._only_last, self._merge = section.get("only_last"), section.get("merge")
        self._signatures = plain(section.get("signatures"))
        call_ids = section.get("call_ids") or {}
        pattern = call_ids.get("pattern")
        self._id_pattern: re.Pattern[str] | None = pattern_at(str(pattern), mark_of(pattern)) if pattern else None
        self._unique_ids = bool(call_ids.get("unique"))

    def apply(self, messages: list[Message], pairing: Pairing, images: dict[str, str]) -> Numbered:
        """The messages as the templates get them. `images` has the data URI of each downloaded URL."""
        if self._only_last:
            return [(len(messages) - 1, messages[-1])]
        if images:
            messages = [with_items(message, lambda item: _with_images(item, images)) for message in messages]
        if renamed := self.new_call_ids(messages, pairing):
            messages = _with_call_ids(messages, renamed)
        if self._signatures:
            messages = [
                _with_signatures_moved(each, self._signatures) if each["role"] == "assistant" else each
                for each in messages
            ]
        if self._merge:
            return _merged(messages, (lambda _: True) if self._merge == "roles" else pairing.waiting.__contains__)
        return list(enumerate(messages))

    def new_call_ids(self, messages: list[Message], pairing: Pairing) -> dict[tuple[int, int], str]:
        """By the place of each call or result that needs one. An id depends only on what came before it."""
        if not self._id_pattern and not self._unique_ids:
            return {}
        renamed, uses = {}, Counter[str]()
        for index, position in pairing.calls:
            call_id = messages[index]["content_items"][position]["tool_call_id"]
            uses[call_id] += 1
            if self._unique_ids and uses[call_id] > 1:
                renamed[index, position] = _hashed(f"{call_id}#{uses[call_id]}")
            elif self._id_pattern and not self._id_pattern.fullmatch(call_id):
                renamed[index, position] = _hashed(call_id)
        return renamed and renamed | {
            result: renamed[call] for result, call in pairing.results.items() if call in renamed
        }

    def image_urls(self, messages: list[Message]) -> Iterator[tuple[int, str]]:
        """The URLs to download, each with the index of its message."""
        for index, message in enumerate(messages) if self.downloads_images and not self._only_last else ():
            for item in message["content_items"] if message["role"] == "user" else ():
                if item["type"] == "image_url.done" or (item["type"] == "tool_result.done" and "images" in item):
                    urls = item["images"] if item["type"] == "tool_result.done" else [item["image_url"]]
                    yield from ((index, url) for url in urls if url[:5].lower() != "data:")


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:9]  # every wire takes this form


def _with_call_ids(messages: list[Message], renamed: dict[tuple[int, int], str]) -> list[Message]:
    messages = list(messages)
    for (index, position), call_id in renamed.items():
        items = list(messages[index]["content_items"])
        items[position] = items[position] | {"tool_call_id": call_id}
        messages[index] = messages[index] | {"content_items": items}
    return messages


def _with_images(item: Item, images: dict[str, str]) -> Item:
    if item["type"] == "image_url.done":
        return item | {"image_url": images.get(item["image_url"], item["image_url"])}
    if item["type"] == "tool_result.done" and item.get("images"):
        return item | {"images": [images.get(url, url) for url in item["images"]]}
    return item


def _merged(messages: list[Message], joins_next: Callable[[int], bool]) -> Numbered:
    merged: Numbered = []
    role = None
    for index, message in enumerate(messages):
        # A message that says nothing stays alone, to be refused rather than to vanish into its neighbour.
        if message["role"] == role and joins_next(index - 1) and _has_content(message) and _has_content(merged[-1][1]):
            first, earlier = merged[-1]
            items = [*earlier["content_items"], *message["content_items"]]
            items.sort(key=lambda item: item["type"] != "tool_result.done")
            merged[-1] = (first, {"role": role, "content_items": items})
        else:
            merged.append((index, message))
        role = message["role"]
    return merged


def _has_content(message: Message) -> bool:
    return any(map(says_something, message["content_items"]))


def _with_signatures_moved(message: Message, rules: dict[str, Any]) -> Message:
    items = message["content_items"]
    if len(items) == 1 and items[0]["type"].removesuffix(".done") != rules.get("first_needs_one"):
        return message
    kinds = [item["type"].removesuffix(".done") for item in items]
    before = [item["fidelity"].get("signature") if "fidelity" in item else None for item in items]
    signatures = before.copy()
    signed_thinking = [position for position, kind in enumerate(kinds) if signatures[position] and kind == "thinking"]

    if (needy := rules.get("first_needs_one")) in kinds and not signatures[first := kinds.index(needy)]:
        signatures[first] = rules.get("otherwise")
        if earlier := [position for position in signed_thinking if position < first]:
            signatures[first], signatures[earlier[-1]] = signatures[earlier[-1]], None
            signed_thinking.remove(earlier[-1])
    for giver in signed_thinking:
        for taker in range(giver + 1, len(items)):
            if kinds[taker] in rules.get("pass_on_to", ()) and not signatures[taker] and items[taker].get("text") != "":
                signatures[taker], signatures[giver] = signatures[giver], None
                break

    if signatures == before:
        return message
    moved = [
        item | {"fidelity": item.get("fidelity", {}) | {"signature": new}}
        for item, new in zip(items, signatures, strict=True)
    ]
    return message | {"content_items": moved}

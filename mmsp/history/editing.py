"""Changes to a history that only its owner may ask for. Each gives a copy, and leaves its input alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mmsp.errors import InvalidHistoryError, Problem
from mmsp.protocol.forms import Item, as_current, as_json, unsigned, with_items
from mmsp.protocol.jsontext import pointer
from mmsp.protocol.problems import message_faults
from mmsp.protocol.turns import pair_calls, says_something
from mmsp.protocol.values import plain
from mmsp.types import UniMessage

NO_RESULT = "The tool call was interrupted and has no result."


class Repaired(NamedTuple):
    """The result of `repair`, and each change that it made."""

    messages: list[UniMessage]
    changes: list[Problem]
    """Each has a JSON Pointer into the history as it was before the repair."""


def repair(messages: Sequence[UniMessage]) -> Repaired:
    """Make a history that an interrupted agent left fit to send again. Your messages are not changed.

    A tool call with no result gets a result that says it was interrupted. A result with no call is removed, and so is a
    message that is empty or holds only thinking.
    """
    copies = [with_items(plain(message), as_current) for message in messages]
    require_well_formed(copies)
    changes: dict[tuple[int, ...], str] = {}

    def speaking(numbered: list[tuple[int, Any]]) -> list[tuple[int, Any]]:
        silent = {index for index, message in numbered if not any(map(says_something, message["content_items"]))}
        changes.update({(index,): "removed a message with nothing but thinking or empty text" for index in silent})
        return [(index, message) for index, message in numbered if index not in silent]

    kept = speaking(list(enumerate(copies)))
    for kind, at, position in reversed(pair_calls([message for _, message in kept]).breaks):
        if kind == "orphan":
            index, message = kept[at]
            call_id = message["content_items"].pop(position)["tool_call_id"]
            changes[index, position] = f"removed the result of `{call_id}`, since no tool call was waiting for it"
    kept = speaking(kept)

    # An empty message at the end is where the results of a last, open turn go.
    mended: list[Any] = [*(message for _, message in kept), {"role": "user", "content_items": []}]
    for _, at, position in pair_calls(mended).breaks:
        call_id = mended[at]["content_items"][position]["tool_call_id"]
        _add_result(mended, at, {"type": "tool_result.done", "text": NO_RESULT, "tool_call_id": call_id})
        changes[kept[at][0], position] = f"added a result to say that `{call_id}` has none"
    listed = [
        Problem(pointer((place[0], "content_items", *place[1:]) if place[1:] else place), changes[place])
        for place in sorted(changes)
    ]
    return Repaired([message for message in mended if message["content_items"]], listed)


def require_well_formed(messages: list[Any]) -> None:
    """Raise `InvalidHistoryError` with every fault of these messages. An empty message is allowed."""
    problems = [
        Problem(pointer((index, *path)), sentence)
        for index, message in enumerate(messages)
        for path, sentence in message_faults(with_items(message, as_json), strict=False)
        if path != ("content_items",) or message.get("content_items") != []
    ]
    if problems:
        raise InvalidHistoryError(problems)


def _add_result(messages: list[Any], call_index: int, result: Item) -> None:
    """After the turn's last result or, if it has none, at the start of its first user message."""
    index = next(index for index in range(call_index, len(messages)) if messages[index]["role"] == "user")
    items, position = messages[index]["content_items"], 0
    while index < len(messages) and messages[index]["role"] == "user":
        for at, item in enumerate(messages[index]["content_items"]):
            if item["type"] == "tool_result.done":
                items, position = messages[index]["content_items"], at + 1
        index += 1
    items.insert(position, result)


def without_signatures(messages: Sequence[UniMessage], before: int | None = None) -> list[UniMessage]:
    """A copy of a history without its signatures and encrypted thinking. `before` limits that to `messages[:before]`.

    `mmsp.stream` already leaves out the signatures that it knows to be another provider's. Use this for an older
    history, or one that goes to other software.
    """
    old = [with_items(plain(message), as_current) for message in messages[:before]]
    stripped = [with_items(message, unsigned) for message in old]
    # No message may vanish, or the caller's index would move. One that was all signature is left for `repair`.
    kept = [
        new if new["content_items"] else new | {"content_items": [{"type": "thinking.done", "thinking": ""}]}
        for new in stripped
    ]
    return [*kept, *map(plain, messages[len(kept) :])]

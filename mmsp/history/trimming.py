"""Shorten a history to a number of tokens, and estimate how many it has."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from mmsp.errors import InvalidHistoryError, Problem
from mmsp.history.editing import require_well_formed
from mmsp.protocol import jsontext
from mmsp.protocol.forms import as_current, with_items
from mmsp.protocol.turns import pair_calls
from mmsp.protocol.values import plain
from mmsp.types import UniMessage

_MESSAGE_TOKENS = 4  # the marks around a message
_MEDIA_TOKENS = 1600  # about one large image; what a file costs cannot be told from its size


def trim(
    messages: Sequence[UniMessage], *, max_tokens: int, count: Callable[[list[UniMessage]], int] | None = None
) -> list[UniMessage]:
    """The newest whole turns that fit in `max_tokens`, as a new list of the same message objects.

    A turn starts at a user message that holds no tool result. If the last turn alone is too long, its user message is
    kept with its newest steps, each of which is an answer with its tool results. If that message and the last step do
    not fit, `InvalidHistoryError` is raised. No message is ever cut.

    Args:
        messages: The conversation. It is not changed.
        max_tokens: The most that the messages may have. Leave room for the system prompt, the tools and the answer.
        count: A function that counts the tokens of a list of messages. It is called once if everything fits, and
            otherwise for a binary search. The default is a rough estimate.
    """
    current = [with_items(plain(message), as_current) for message in messages]
    require_well_formed(current)
    if not current:
        return []
    turns, steps = _starts(current)
    if not turns:
        raise InvalidHistoryError([Problem("", "there is no user message that a trimmed history could start with")])
    cuts = [*turns, *steps]  # each keeps less than the one before it

    def kept(cut: int) -> list[UniMessage]:
        return [messages[turns[-1]], *messages[cut:]] if cut > turns[-1] else list(messages[cut:])

    @cache
    def tokens(cut: int) -> int:
        return (count or estimate_tokens)(kept(cut))

    def fits(cut: int) -> bool:
        return tokens(cut) <= max_tokens

    best = 0 if fits(cuts[0]) else bisect_left(cuts, True, lo=1, key=fits)
    if best == len(cuts):
        reason = f"the shortest history that can be kept has {tokens(cuts[-1])} tokens, but max_tokens is {max_tokens}"
        raise InvalidHistoryError([Problem(jsontext.pointer((turns[-1],)), reason)])
    return kept(cuts[best])


def _starts(messages: list[Any]) -> tuple[list[int], list[int]]:
    """Where each turn starts, and where each step of the last turn but its first does."""
    pairing = pair_calls(messages)
    spanned = {index for (result, _), (call, _) in pairing.results.items() for index in range(call + 1, result + 1)}
    turns: list[int] = []
    steps: list[int] = []
    for index, message in enumerate(messages):
        if index in spanned:  # a cut here would part a call from its result
            continue
        if message["role"] == "assistant":
            if turns and index > turns[-1] + 1 and messages[index - 1]["role"] == "user":
                steps.append(index)
        elif all(item["type"] != "tool_result.done" for item in message["content_items"]):
            turns.append(index)
            steps.clear()
    return turns, steps


def estimate_tokens(messages: Sequence[Any]) -> int:
    """A rough count that needs no tokenizer. For ordinary prose it is too high, which is the safe side."""
    items = (item for message in messages for item in message["content_items"])
    return _MESSAGE_TOKENS * len(messages) + sum(map(_item_tokens, items))


def _item_tokens(item: Any) -> int:
    """Goes by the fields, which the older names of the item types share."""
    if "data" in item or "image_url" in item:
        return _MEDIA_TOKENS
    text = "".join(item.get(field, "") for field in ("text", "thinking", "name", "tool_call_id"))
    if "arguments" in item:
        text += jsontext.dumps(plain(item["arguments"])).decode()
    ascii_bytes = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode("utf-8", "replace")) - ascii_bytes  # a CJK character has three
    return math.ceil(ascii_bytes / 3 + other_bytes / 2) + _MEDIA_TOKENS * len(item.get("images", ()))

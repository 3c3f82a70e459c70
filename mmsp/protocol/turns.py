"""What makes a well-formed conversation sendable: calls that are answered, and messages that say something."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from mmsp.errors import InvalidMessageError

THINKING = ("thinking.done", "inline_thinking.done")
REPAIR_ADVICE = "mmsp.history.repair() or `mmsp migrate --repair` mends this"


class Break(NamedTuple):
    """A call or result, by its message and its position there, that has no partner."""

    kind: Literal["unanswered", "orphan"]
    message: int
    position: int


class Pairing(NamedTuple):
    """Which tool result answers which call in a conversation, and what is left without a partner."""

    calls: list[tuple[int, int]]
    """The place of each call: its message, and its position there."""
    results: dict[tuple[int, int], tuple[int, int]]
    """For the place of each result, the place of the call that it answers."""
    waiting: set[int]
    """The messages after which some call is still open."""
    breaks: list[Break]


def pair_calls(messages: Sequence[Any]) -> Pairing:
    """Match results with calls. Calls that share an id are answered in order; a last turn may leave calls open."""
    pairing = Pairing([], {}, set(), [])
    open_calls: dict[str, list[tuple[int, int]]] = {}
    role = None
    for index, message in enumerate(messages):
        if open_calls and role == "user" and message["role"] == "assistant":
            pairing.breaks.extend(_unanswered(open_calls))
        role = message["role"]
        for position, item in enumerate(message["content_items"]):
            if (kind := item["type"]) == "tool_call.done":
                pairing.calls.append((index, position))
                open_calls.setdefault(item["tool_call_id"], []).append((index, position))
            elif kind == "tool_result.done":
                if places := open_calls.get(item["tool_call_id"]):
                    pairing.results[index, position] = places.pop(0)
                    if not places:
                        del open_calls[item["tool_call_id"]]
                else:
                    pairing.breaks.append(Break("orphan", index, position))
        if open_calls:
            pairing.waiting.add(index)
    if role == "user":
        pairing.breaks.extend(_unanswered(open_calls))
    return pairing


def _unanswered(open_calls: dict[str, list[tuple[int, int]]]) -> Iterator[Break]:
    yield from sorted(Break("unanswered", *place) for places in open_calls.values() for place in places)
    open_calls.clear()


def says_something(item: Any) -> bool:
    """Whether an item is more than thinking or empty text."""
    return item["type"] not in THINKING and (item["type"] != "text.done" or item["text"] != "")


def check_turns(messages: Sequence[Any], client_type: str) -> Pairing:
    """Pair calls with results, and raise `InvalidMessageError` for the first that has no partner."""
    pairing = pair_calls(messages)
    for kind, index, position in pairing.breaks:
        item = messages[index]["content_items"][position]
        fault = (
            "has no result in the user messages after it"
            if kind == "unanswered"
            else "answers no open call: no tool call with that id is waiting for a result"
        )
        raise InvalidMessageError(
            client_type, f"`{item['tool_call_id']}` {fault}; {REPAIR_ADVICE}", item["type"], index
        )
    return pairing

"""Find words in all that a conversation says, and the message that has them."""

import marshal
import re
import unicodedata
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mmsp.viewer.anchors import Anchors
from mmsp.viewer.conversation import Conversation
from mmsp.viewer.markup import Html, join, tag

_NOT_SAID = ("type", "fidelity", "data", "images", "embedding")
_DATA_URI = re.compile(r'data:[^,"\n]{0,100};base64,')
_BEFORE, _AFTER = 24, 160  # characters around a match


class Passage(NamedTuple):
    """The text of one message, with its name for the reader and its id on the page."""

    label: str
    anchor: str
    text: str


def passages(conversation: Conversation, anchors: Anchors) -> Iterator[Passage]:
    """A tool's result belongs to the turn that called it, and a question to the turn that answers it."""
    turn, messages = 0, conversation.messages
    for index, message in enumerate(messages):
        items = message["content_items"]
        turn += message["role"] == "assistant"
        is_question = message["role"] != "assistant" and all(item["type"] != "tool_result.done" for item in items)
        yield Passage(f"Turn {max(turn + is_question, 1)}", anchors.message(index), _said(items))
    if conversation.error:
        yield Passage(f"Turn {turn + 1}", anchors.message(len(messages)), _said(conversation.error.get("partial", ())))
    if prompt := conversation.config.get("system_prompt"):
        yield Passage("System prompt", anchors.config, "\n".join(_texts(prompt)))


def _said(items: Iterable[Any]) -> str:
    return "\n".join(_texts([value for item in items for name, value in item.items() if name not in _NOT_SAID]))


def _texts(value: Any) -> Iterator[str]:
    """Each key and value as it is, since JSON would escape the quotes and backslashes that a reader looks for."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            if not _DATA_URI.match(value):
                yield value
        elif isinstance(value, (dict, list, tuple)):
            waiting += reversed(value.items() if isinstance(value, dict) else value)
        else:
            yield "null" if value is None else str(value)


def folded(text: str) -> bytes:
    """The form in which texts are compared. It is bytes, since one emoji makes a `str` four times as large."""
    return unicodedata.normalize("NFC", text.casefold()).encode(errors="surrogatepass")


def terms(query: str) -> list[bytes]:
    """Each word, and each phrase in double quotes."""
    return [folded(phrase or word) for phrase, word in re.findall(r'"([^"]+)"?|([^\s"]+)', query)]


class Index:
    """The passages of a file. They are kept folded for searching, and compressed as written, for excerpts."""

    def __init__(self, passages: Sequence[Passage] = ()) -> None:
        self._folded = [folded(passage.text) for passage in passages]
        self._written = zlib.compress(marshal.dumps([*map(tuple, passages)]), level=1)

    def has(self, term: bytes) -> bool:
        """Whether any passage has it."""
        return any(term in text for text in self._folded)

    def closeness(self, wanted: list[bytes]) -> list[int]:
        """For each passage, how many of the terms it has, and one more if it has them side by side."""
        has = ([term in text for text in self._folded] for term in (*wanted, b" ".join(wanted)))
        return list(map(sum, zip(*has, strict=True)))

    def passage(self, number: int) -> Passage:
        """As it was given."""
        return Passage(*marshal.loads(zlib.decompress(self._written))[number])


def excerpt(passage: Passage, wanted: list[bytes]) -> Html:
    """A match, marked, in the text around it. The passage must have one."""
    text, compared = passage.text, folded(passage.text)
    term = next(term for term in (b" ".join(wanted), *wanted) if term in compared)
    # Folding changes lengths, as from ß to ss.
    start, end = (
        bisect_left(range(len(text)), offset, key=lambda length: len(folded(text[:length])))
        for offset in (compared.index(term), compared.index(term) + len(term))
    )
    before = "…" * (start > _BEFORE) + text[max(start - _BEFORE, 0) : start]
    return join([before, tag("mark", text[start:end]), text[end : end + _AFTER]])

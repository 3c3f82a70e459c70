"""Tell thinking from the answer where a model writes both as text: `<think>Hm.</think>Yes.`"""

from collections.abc import Hashable
from typing import Any

from mmsp.protocol.arriving import Fields
from mmsp.protocol.assembler import Assembler

_MOST_HELD = 1000  # or endless white space would pass the limit on an item's size unseen


class ThinkTags:
    """Stands in front of an assembler. Only a tag that opens the answer counts, and it may be cut anywhere."""

    def __init__(self, assembler: Assembler, name: str) -> None:
        self._assembler, self._opening, self._closing = assembler, f"<{name}>", f"</{name}>"
        self._state = "start"  # then `thinking` and `after`, or at once `answer`
        self._held = ""  # what may yet turn out to be a tag, or white space that only surrounds one
        self._key: Hashable = None
        self._has_thought = False

    def add(
        self, kind: str, key: Hashable, content: Any, fidelity: Fields | None, opens: bool = False, whole: bool = False
    ) -> None:
        """As `Assembler.add`."""
        if self._state != "answer" and kind == "text" and isinstance(content, str) and not (fidelity or whole):
            self._key, self._held = key, self._held + content
            self._read()
            return
        if content and kind != "thinking":
            self.flush()
        self._assembler.add(kind, key, content, fidelity, opens, whole)

    def flush(self) -> None:
        """No more text is coming, so what is held back is no tag."""
        if self._state == "thinking":
            self._think(self._held.rstrip())
        elif self._held:
            self._assembler.add("text", self._key, self._held, None)
        self._state, self._held = "answer", ""

    def _read(self) -> None:
        if self._state == "start":
            if (text := self._held.lstrip()).startswith(self._opening):
                self._state, self._held = "thinking", text.removeprefix(self._opening)
            elif not self._opening.startswith(text) or len(self._held) > _MOST_HELD:
                self.flush()
        if self._state == "thinking":
            thought, closing, rest = self._held.partition(self._closing)
            if closing:
                self._think(thought.rstrip())
                self._state, self._held = "after", rest
            else:
                before, bracket, tail = thought.rpartition("<")
                sure = (before if bracket and self._closing.startswith(bracket + tail) else thought).rstrip()
                cut = max(len(sure), len(thought) - _MOST_HELD)
                self._think(thought[:cut])
                self._held = thought[cut:]
        if self._state == "after":
            self._held = self._held.lstrip()
            if self._held:
                self.flush()

    def _think(self, text: str) -> None:
        if text := text if self._has_thought else text.lstrip():
            self._has_thought = True
            self._assembler.add("thinking", self._key, text, None)

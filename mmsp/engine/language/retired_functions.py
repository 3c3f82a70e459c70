"""The functions of language 1 that language 2 has dropped or changed. No shipped file uses them; users' files may."""

import re
from collections.abc import Callable
from itertools import chain, zip_longest
from typing import Any

from mmsp.engine.language.functions import FUNCTIONS, UnreadableError, image_size, sections, text_between


def matches(text: Any, pattern: str) -> bool:
    """As in language 2, but the pattern is Python's."""
    return isinstance(text, str) and re.search(pattern, text, re.IGNORECASE) is not None


def capture(text: Any, pattern: str) -> str | None:
    """As in language 2, but the pattern is Python's."""
    match = re.search(pattern, text) if isinstance(text, str) else None
    return match[1] if match else None


def woven(text: Any, blocks: Any, repeated: list[Any]) -> list[Any]:
    """`zip(text_between(text, repeated), blocks)[]`, without the empty texts."""
    pairs = zip_longest(text_between(text, repeated), blocks or (), fillvalue="")
    return [member for member in chain.from_iterable(pairs) if member != ""]


def image_patches(url: Any, patch: int, longest_side: int) -> int | None:
    """How many square patches cover `image_size(url, longest_side)`."""
    size = image_size(url, longest_side)
    return None if size is None else -(-size["width"] // patch) * -(-size["height"] // patch)


def script_turns(script: Any, speakers: list[str]) -> list[dict[str, Any]] | None:
    """`sections(script, speakers)`, with `speaker` for `label`. It fails unless the script starts with a name."""
    if (turns := sections(script, speakers)) is None:
        return None
    if not turns:
        raise UnreadableError("the script is blank")
    if turns[0]["label"] is None:
        raise UnreadableError(f"the script must start with a speaker's name and a colon: {', '.join(speakers)}")
    return [{"speaker": turn["label"], "text": turn["text"]} for turn in turns]


RETIRED: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (matches, capture, woven, image_patches, script_turns)
}


def functions_of(language: int) -> dict[str, Callable[..., Any]]:
    """What a file of that language may call, beside JMESPath's own functions."""
    return FUNCTIONS | RETIRED if language == 1 else FUNCTIONS

"""Find places in JSON text: the line of a pointer, duplicate keys, and nesting past the limit. Only faults need it."""

import json
import re
from collections.abc import Iterator

from mmsp.errors import Problem
from mmsp.protocol import limits
from mmsp.protocol.jsontext import pointer

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],]|[^\s{}\[\],:"]+')
_AROUND_ARGUMENTS = 6  # a trace, its history, a message, its items, an item


def _values(text: str) -> Iterator[tuple[list[str | int], int, bool]]:
    """For each member of an object or list: its path, its line, and whether its key is a duplicate."""
    path: list[str | int] = []
    keys: list[set[str] | None] = []  # of each open container; None for a list
    line, counted, begins_member = 1, 0, False
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in "]}":
            del path[-1:], keys[-1:]
        elif begins_member and keys:
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            if (seen := keys[-1]) is None:
                path[-1] = int(path[-1]) + 1
                yield path, line, False
            else:
                path[-1] = key = json.loads(token, strict=False) if token[0] == '"' else token
                yield path, line, key in seen
                seen.add(key)
        if token in "[{":
            path.append(-1)
            keys.append(set() if token == "{" else None)
        begins_member = token in "[{,"


def structural_problems(text: str) -> Iterator[Problem]:
    """The duplicate keys of a JSON text, and nesting that is past the limit."""
    for path, line, is_duplicate in _values(text):
        if is_duplicate:
            yield Problem(
                pointer(path), f"the key `{path[-1]}` is there twice, and one value would be lost; keep one", line
            )
        if len(path) > limits.NESTING + _AROUND_ARGUMENTS:
            yield Problem(
                pointer(path[:_AROUND_ARGUMENTS]), f"nested deeper than the limit of {limits.NESTING} levels", line
            )
            return


def lines_of(text: str, pointers: list[str]) -> list[int]:
    """The line of each pointer, or of the nearest thing around it that exists."""
    wanted = {each[:end] for each in pointers for end in range(1, len(each) + 1) if each[end : end + 1] in "/"}
    lines = {"": 1 + text.count("\n", 0, len(text) - len(text.lstrip()))}
    lines |= {place: line for path, line, _ in _values(text) if (place := pointer(path)) in wanted}

    def line_of(place: str) -> int:
        return lines[place] if place in lines else line_of(place.rpartition("/")[0])

    return [line_of(each) for each in pointers]

"""The values that programs hold, as the plain ones that they stand for.

An enum or a subclass of `str` passes for text, but formats, joins and compares in ways of its own. So none gets past
the entrance, and the rest of mmsp meets only the exact built-in types.
"""

import math
from contextlib import suppress
from enum import Enum
from numbers import Integral, Real
from typing import Any

from mmsp.protocol import limits

_EXACT = frozenset((str, int, bool, float, bytes, type(None)))
_ALWAYS_JSON = _EXACT - {float, bytes}


def plain(value: Any, _around: tuple[int, ...] = ()) -> Any:
    """A deep copy in the built-in types. What has no such form stays, for validation to refuse by its place."""
    if type(value) in _EXACT:
        return value
    if isinstance(value, Enum):
        return plain(value.value, _around)
    if isinstance(value, dict | list | tuple):
        if id(value) in _around or len(_around) > 2 * limits.NESTING:
            return value
        _around = (*_around, id(value))
        if isinstance(value, dict):
            return {key if type(key) is str else _key(key): plain(member, _around) for key, member in value.items()}
        return [plain(member, _around) for member in value]
    if isinstance(value, str):
        return str.__str__(value)  # its characters, whatever its own `__str__` says
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, Real):
        with suppress(OverflowError):
            return int(value) if isinstance(value, Integral) else float(value)
    return value


def _key(key: Any) -> Any:
    return text if isinstance(text := plain(key), str) else key


def is_plain_json(value: Any, depth: int = 0) -> bool:
    """Whether a value is JSON in the exact built-in types, within the limit on nesting."""
    kind = type(value)
    if kind is dict:
        for key in value:
            if type(key) is not str:
                return False
        value = value.values()
    elif kind is not list:
        return kind in _ALWAYS_JSON or (kind is float and math.isfinite(value))
    for member in value:
        if type(member) not in _ALWAYS_JSON and not (depth < limits.NESTING and is_plain_json(member, depth + 1)):
            return False
    return depth < limits.NESTING

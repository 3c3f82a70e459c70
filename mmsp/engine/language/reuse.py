"""Remember compiled templates. A mapping's variants, and the mappings that extend one wire, share nearly all of theirs.

Merging layers copies no template, and none is ever changed, so a template is known by its identity.
"""

from collections import deque
from functools import lru_cache
from typing import Any, NamedTuple

from mmsp.engine.language.builders import Template
from mmsp.engine.language.program import Code
from mmsp.engine.language.reads import FieldPath
from mmsp.engine.language.source import Mark


class Runnable(NamedTuple):
    """A template's code, and the function that runs it alone."""

    code: Code
    template: Template


class Compiled(NamedTuple):
    """A compiled template, with all that it depended on and all that compiling it found."""

    node: Any
    """Kept alive here, so that no other object can get its `id`."""
    context: object
    """The compiler's settings, such as its roots."""
    used: dict[str, Any]
    """The definitions that it reached, at any depth."""
    runnable: Runnable
    paths: set[FieldPath]
    slots: dict[str, Mark]
    results: list[dict[str, Any]]
    """Each map that was given to the compiler's `check_result`."""
    size: int
    """How many values it has, with `$use` written out."""


def recall(node: Any, context: object, definitions: dict[str, Any]) -> Compiled | None:
    """The node as it was compiled in this context, if the definitions that it uses are still the same."""
    for earlier in tuple(_versions(id(node))):  # a copy, since another thread may add one
        used = earlier.used.items()
        if earlier.context == context and all(definitions.get(name, _ABSENT) is each for name, each in used):
            return earlier
    return None


def remember(compiled: Compiled) -> Compiled:
    """Keep it for `recall`, and return it."""
    _versions(id(compiled.node)).appendleft(compiled)
    return compiled


_ABSENT = object()


@lru_cache(maxsize=4096)
def _versions(identity: int) -> deque[Compiled]:
    return deque(maxlen=16)

"""Find the paths that never lead to a value. A misspelt field of a provider's is no error, so this is how one shows."""

import json
from collections import defaultdict
from difflib import get_close_matches
from typing import Any, NamedTuple

from mmsp.engine.language.builders import Scope
from mmsp.engine.language.operations import Evaluate, Node
from mmsp.engine.language.reads import FieldPath, Reads
from mmsp.engine.language.source import Mark


class NullPath(NamedTuple):
    """A path that was null whenever its expression ran."""

    file: str
    line: int
    path: str
    likely: str | None
    """A field that was there, that looks like the missing one, and that the file does not read elsewhere."""


class NullPaths:
    """Watches expressions as they run, each in its own scope, so that names from `$let` or `$use` have their values."""

    def __init__(self) -> None:
        self._found: set[tuple[str, int, FieldPath]] = set()
        self._missed: defaultdict[tuple[str, int, FieldPath], set[str]] = defaultdict(set)  # with the likely fields

    def watch(self, evaluate: Evaluate, expression: Node, mark: Mark) -> Evaluate:
        """The expression, which also notes whether each of its paths leads to a value."""
        paths = [path for path in Reads().add(expression).paths if path[1:]]  # a bare name is judged where it is set

        def watched(scope: Scope) -> Any:
            for path in paths:
                self._look_up((mark.file, mark.line, path), scope)
            return evaluate(scope)

        return watched

    def report(self) -> list[NullPath]:
        """In the order of their files and lines. An expression that never ran is not here."""
        read = {(file, name) for file, _, path in self._found for name in path}
        return [
            NullPath(
                file, line, _written(path), min((name for name in likely if (file, name) not in read), default=None)
            )
            for (file, line, path), likely in sorted(self._missed.items())
            if (file, line, path) not in self._found
        ]

    def _look_up(self, place: tuple[str, int, FieldPath], scope: Scope) -> None:
        values: list[Any] = [scope]
        for name in place[2]:
            maps = _maps_in(values)
            if not (values := [each[name] for each in maps if each.get(name) is not None]):
                fields = {field for each in maps if name not in each for field in each}
                self._missed[place].update(get_close_matches(name, fields, 1, cutoff=0.75))
                return
        self._found.add(place)


def _maps_in(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [each for member in value for each in _maps_in(member)]
    return [value] if isinstance(value, dict) else []


def _written(path: FieldPath) -> str:
    return ".".join(name if name.isidentifier() else json.dumps(name) for name in path)

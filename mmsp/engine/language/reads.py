"""Which parts of its scope an expression can read. This is found in the parse tree, so spelling makes no difference."""

from mmsp.engine.language.operations import Node

FieldPath = tuple[str, ...]
"""A root and the fields below it, such as `("item", "fidelity")`. A list's members have the list's own path."""


class Reads:
    """The paths that some expressions read. To read a value whole is to read everything inside it."""

    def __init__(self) -> None:
        self.paths: set[FieldPath] = set()

    def add(self, expression: Node) -> "Reads":
        """Take in the paths of one more expression."""
        self._keep(self._follow(expression, ()))
        return self

    def includes(self, *fields: str) -> bool:
        """Whether the value at this path, or any part of it, can be read."""
        return any(path[: len(fields)] == fields[: len(path)] for path in self.paths)

    def names_under(self, root: str) -> list[str]:
        """The fields of a root that are read by name."""
        return sorted({path[1] for path in self.paths if path[:1] == (root,) and path[1:]})

    def _keep(self, path: FieldPath | None) -> None:
        if path is not None:
            self.paths.add(path)

    def _follow(self, node: Node, here: FieldPath | None) -> FieldPath | None:
        """The path of the node's value; None if the value is computed, and then its inputs have been kept."""
        kind, children = node["type"], node["children"]
        if kind == "field":
            return None if here is None else (*here, node["value"])
        if kind in ("current", "identity", "index", "slice"):
            return here
        if kind in ("subexpression", "index_expression", "pipe", "projection", "flatten"):
            for child in children:
                here = self._follow(child, here)
            return here
        if kind == "filter_projection":
            members = self._follow(children[0], here)
            self._keep(self._follow(children[2], members))
            return self._follow(children[1], members)
        if kind == "value_projection":
            children = children[:1]
        for child in children if kind != "expref" else ():
            self._keep(self._follow(child, here))
        return None

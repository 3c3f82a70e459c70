"""Tell, without running a template, that it would give null. This is for sections that run many on the same value."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from mmsp.engine.language.builders import Template
from mmsp.engine.language.reads import Reads
from mmsp.engine.language.templates import Compiler


class Gated(NamedTuple):
    """A template that gives null unless `root` has one of `fields`. With no `root`, it must always be run."""

    template: Template
    root: str | None = None
    fields: frozenset[str] = frozenset()

    def is_shut(self, root: str, present: Collection[str]) -> bool:
        """Whether it gives null when that root has only these fields."""
        return self.root == root and self.fields.isdisjoint(present)


def gated(compiler: Compiler, node: Any) -> Gated:
    """Compile a template. It has a gate if it reads only named fields of one root, and gives null without them."""
    template = compiler.but(reads=(reads := Reads())).template(node)
    paths = [path for path in reads.paths if not path or path[0] in compiler.roots]
    if len({path[:1] for path in paths}) == 1 and all(path[1:] for path in paths):
        with suppress(Exception):  # it will fail again when it is run, and be reported then
            if template(dict.fromkeys(compiler.roots)) is None:
                return Gated(template, paths[0][0], frozenset(path[1] for path in paths))
    return Gated(template)

"""A mapping's `stream` section, compiled."""

from functools import lru_cache
from typing import Any

from mmsp.engine.language.builders import Scope, Template
from mmsp.engine.language.gates import Gated, gated
from mmsp.engine.language.source import Text, mark_of
from mmsp.engine.language.templates import Compiler, Definitions
from mmsp.engine.response.fragment import Fragment
from mmsp.engine.response.framing import FRAMERS
from mmsp.protocol.arriving import GROWING
from mmsp.protocol.problems import suggestion
from mmsp.types import Fidelity, UsageMetadata

Rule = tuple[Text, Template]

_WORTH_SKIPPING = 4  # to choose among fewer rules costs more than to run them

_MEMBERS = {
    "tool_call": ("id", "name", "arguments"),
    "inline_data": ("data", "mime_type"),
    "inline_thinking": ("data", "mime_type"),
    "fidelity": tuple(Fidelity.__annotations__),
    "add_fidelity": tuple(Fidelity.__annotations__),
}


class Rules:
    """What a decoder needs from a mapping. It holds no state, so every answer shares it."""

    def __init__(self, section: dict[str, Any], definitions: Definitions) -> None:
        self._definitions = definitions
        self.framer = FRAMERS[section["framing"]]
        self.end_marker = section["end_marker"].encode() if section.get("end_marker") else None
        self.ends_with_body = bool(section.get("ends_with_body"))
        self.hides_length = bool(section.get("hides_length"))
        self.think_tag = str(section.get("think_tag") or "")
        self.captured: dict[str, Text] = {}
        """The fidelity names that some rule gives, each with its first place."""

        compiler = Compiler(definitions, {"event": None, "frame": None})
        computed: dict[str, Gated] = {}
        for name, node in (section.get("with") or {}).items():
            computed[str(name)] = gated(compiler, node)
            compiler = compiler.with_roots(**{name: None})
        self.roots = [(name, each.template) for name, each in computed.items()]
        self.dispatch = compiler.template(section["dispatch"]) if section.get("dispatch") else None
        self.key = compiler.template(section["key"]) if section.get("key") else None
        self.error = compiler.template(section.get("error"))

        compiler = Compiler(definitions, compiler.roots, check_result=self._check_fragment)
        self._gated = {name: gated(compiler, node, computed) for name, node in section["rules"].items()}
        self.named = {str(name): ((name, each.template),) for name, each in self._gated.items()}
        self._in_order: list[Rule] = [self.named[name][0] for name, node in section["rules"].items() if node]
        gates = [each.root for each in self._gated.values()]
        self._root = max(compiler.roots, key=gates.count)
        fields = [each.fields for each in self._gated.values() if each.root == self._root]
        self._fields = frozenset[str]().union(*fields if len(fields) >= _WORTH_SKIPPING else ())
        self._opened_by = lru_cache(maxsize=64)(self._not_shut)

        counters, compiler = section.get("usage") or {}, Compiler(definitions, {"usage": None})
        self.counters = {name: compiler.template(counters.get(name)) for name in UsageMetadata.__annotations__}
        self.finish = {str(word): str(reason) for word, reason in (section.get("finish") or {}).items() if reason}

    def in_order(self, scope: Scope) -> list[Rule]:
        """The rules to run on an event, on a wire with no `dispatch`."""
        # Fast path: most rules are about a field that most events lack.
        if self._fields and type(value := scope[self._root]) is dict:
            return self._opened_by(self._fields.intersection(value))
        return self._in_order

    def _not_shut(self, present: frozenset[str]) -> list[Rule]:
        return [rule for rule in self._in_order if not self._gated[rule[0]].is_shut(self._root, present)]

    def _check_fragment(self, fragment: dict[str, Any]) -> None:
        for key, value in fragment.items():
            if key not in Fragment.__annotations__:
                advice = "; a comma may have cut an expression in two, so quote it" if value is None else ""
                raise mark_of(key).error(
                    f"`{key}` is not a key of a fragment{advice or suggestion(key, Fragment.__annotations__)}"
                )
            if key in _MEMBERS:
                self._check_members(key, value)
        if len(kinds := [key for key in fragment if key in GROWING or key == "piece"]) > 1:
            raise mark_of(kinds[1]).error(
                f"a fragment holds `{kinds[0]}` or `{kinds[1]}`; for both, give a list of two"
            )

    def _check_members(self, key: str, node: Any, inside: tuple[str, ...] = ()) -> None:
        if not isinstance(node, dict):
            return
        node = {name: value for name, value in node.items() if name not in ("$when", "$let", "$params")}
        if not node.keys().isdisjoint(("$if", "$then", "$match", "$cases")):
            for branch in node.get("$cases") or node.values():
                self._check_members(key, branch, inside)
        elif "$use" in node:
            if (name := node["$use"]) not in inside and isinstance(name, str):
                self._check_members(key, self._definitions.templates.get(name), (*inside, name))
        else:
            for name in node:
                if name not in _MEMBERS[key]:
                    raise mark_of(name).error(
                        f"`{name}` is not one of the names of `{key}`{suggestion(name, _MEMBERS[key])}"
                    )
                if key.endswith("fidelity"):
                    self.captured.setdefault(name, name)

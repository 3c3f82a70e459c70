"""Compile templates: the structure is YAML, the leaves are JMESPath, and what comes out as null is left out.

`language.OPERATORS` describes each operator, and `builders` has what they compile to.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from mmsp.engine.language import builders
from mmsp.engine.language.builders import Scope, Template
from mmsp.engine.language.expressions import Evaluate, compile_node, path_steps
from mmsp.engine.language.functions import FUNCTIONS, UnreadableError
from mmsp.engine.language.lint import Linter, Shape, check_case, check_literal, parse
from mmsp.engine.language.source import Mark, is_dollar, key_of, mark_of, plain
from mmsp.errors import MMSPError
from mmsp.protocol import limits
from mmsp.protocol.problems import suggestion


class RefusedError(Exception):
    """`$refuse` was reached. The section that holds it decides which public error this becomes."""


@dataclass
class Definitions:
    """A mapping's `define` section, and what compiling its templates has found."""

    templates: dict[str, Any]
    slots: dict[str, Mark] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    expressions: list[str] = field(default_factory=list)
    nodes: int = 0


@dataclass(frozen=True)
class Compiler:
    definitions: Definitions
    roots: dict[str, Shape]
    allowed: frozenset[str] = frozenset()
    """Which of `$refuse` and `$slot` this section may use."""
    escape: Callable[[Any], Any] | None = None
    """Applied to the value of every expression that ends up in the result."""
    check_result: Callable[[dict[str, Any]], None] | None = None
    """Given each map that is itself a result of the template, rather than a member of one."""
    _inside: tuple[str, ...] = ()

    def with_roots(self, **roots: Shape) -> "Compiler":
        return replace(self, roots=self.roots | roots)

    def template(self, node: Any) -> Template:
        self.definitions.nodes += 1
        if self.definitions.nodes > limits.MAPPING_NODES:
            raise mark_of(node).error(f"past the limit of {limits.MAPPING_NODES} values, `$use` written out")
        if isinstance(node, dict) and any(map(is_dollar, node)):
            return self._operator(node)
        if isinstance(node, dict) and self.check_result:
            self.check_result(node)
        if node is None:
            return builders.nothing
        if _is_constant(node) and not (self.check_result and isinstance(node, list)):
            value = self._constant(node)
            return lambda _: value
        if isinstance(node, str):
            evaluate, escape = self.expression(node)[0], self.escape
            return (lambda scope: escape(evaluate(scope))) if escape else evaluate
        return self._map(node) if isinstance(node, dict) else self._list(node)

    def condition(self, node: Any, mark: Mark) -> Evaluate:
        return self._operand(node, mark, is_condition=True)[0]

    def expression(self, text: str, is_condition: bool = False) -> tuple[Evaluate, Shape]:
        mark, source = mark_of(text), str(text).removeprefix("$")
        tree = parse(source, mark)
        shape = Linter(self.roots, mark, is_condition).follow(tree, self.roots)
        evaluate = compile_node(tree)
        self.definitions.expressions.append(source)
        match path_steps(tree):
            case [str(root)]:
                return builders.root(root), shape
            case [str(root), str(name)]:
                return builders.field(root, name), shape
            case [str(root), str(outer), str(name)]:
                return builders.inner_field(root, outer, name), shape
        if "(" not in source:  # only a function can fail
            return evaluate, shape

        def located(scope: Scope) -> Any:
            try:
                return evaluate(scope)
            except (UnreadableError, MMSPError, RecursionError):
                raise
            except Exception as error:
                # jmespath's text quotes the value, which may be a key.
                reason = f"{type(error).__name__}: {str(error).partition(', invalid type for value')[0]}"
                raise mark.error(f"`{source}` failed ({reason})") from None

        return located, shape

    def _operand(self, node: Any, mark: Mark, is_condition: bool = False) -> tuple[Evaluate, Shape]:
        """What an operator looks at is always an expression, so its `$` is optional."""
        if isinstance(node, bool):
            return lambda _: node, None
        if not isinstance(node, str):
            raise mark.error("this takes an expression; one that starts with `[`, `{` or `!` needs quotes")
        return self.expression(node, is_condition)

    def _constant(self, node: Any) -> Any:
        if isinstance(node, dict):
            return {_unescaped(key): self._constant(value) for key, value in node.items()}
        if isinstance(node, list):
            return [self._constant(member) for member in node]
        if isinstance(node, str):
            check_literal(node, self.roots, mark_of(node))
            return _unescaped(node)
        return node

    def _map(self, node: dict[str, Any]) -> Template:
        members = replace(self, check_result=None)
        entries = {_unescaped(key): value for key, value in node.items() if value is not None}
        start = {key: self._constant(value) if _is_constant(value) else None for key, value in entries.items()}
        computed = {key: members.template(value) for key, value in entries.items() if not _is_constant(value)}
        return builders.mapping(start, computed)

    def _list(self, node: list[Any]) -> Template:
        return builders.sequence([(self.template(member), not isinstance(member, list)) for member in node])

    def _operator(self, node: dict[str, Any]) -> Template:
        name = next((key for key in node if key in _OPERATORS), None)
        if name is None:
            stray = next(filter(is_dollar, node))
            owners = " or ".join(f"`{name}`" for name, (_, _, *keys) in _OPERATORS.items() if stray in keys)
            advice = f"; it goes with {owners}" if owners else suggestion(stray, _OPERATORS)
            if re.split(r"[.(]", stray[1:])[0] in (*self.roots, *FUNCTIONS):
                advice = "; for a key that is computed, give to_object() a list of {key, value}"
            elif not owners:
                advice += f" (for a key that starts with a dollar, write `${stray}`)"
            raise mark_of(stray).error(f"`{stray}` is not an operator{advice}")
        method, takes_plain_keys, *companions = _OPERATORS[name]
        for key in node:
            if key != name and key not in companions and (is_dollar(key) or not takes_plain_keys):
                advice = suggestion(key, companions) + (
                    "; a comma may have cut an expression in two" if node[key] is None else ""
                )
                raise mark_of(key).error(f"`{key}` does not go with `{name}`{advice}")
        if name in ("$refuse", "$slot") and name not in self.allowed:
            raise mark_of(name).error(f"`{name}` cannot be used in this section")
        if (needed := _NEEDED.get(name)) and node.keys().isdisjoint(needed):
            raise mark_of(name).error(f"`{name}` needs `{needed[0]}`")
        return method(self, node, key_of(node, name).mark)  # type: ignore[no-any-return]

    def _if(self, node: dict[str, Any], mark: Mark) -> Template:
        test = self.condition(node["$if"], mark)
        return builders.choice(test, self.template(node.get("$then")), self.template(node.get("$else")))

    def _match(self, node: dict[str, Any], mark: Mark) -> Template:
        subject, shape = self._operand(node["$match"], mark)
        cases: dict[str | None, Template] = {}
        for case, value in node.items():
            if not is_dollar(case):
                check_case(case, shape, mark_of(case))
                cases[_unescaped(case)] = self.template(value)
        return builders.match(subject, cases, self.template(node.get("$else")))

    def _each(self, node: dict[str, Any], mark: Mark) -> Template:
        if not isinstance(node["$each"], dict) or len(node["$each"]) != 1:
            raise mark.error("`$each` takes one name and its list, such as {tool: value}; quote a list with a comma")
        ((name, over),) = node["$each"].items()
        members, shape = self._operand(over, mark, is_condition=True)
        body = self.with_roots(**{name: shape[0] if isinstance(shape, list) else None}).template(node["$do"])
        return builders.loop(str(name), members, body)

    def _use(self, node: dict[str, Any], mark: Mark) -> Template:
        name, known = node["$use"], self.definitions.templates
        if not isinstance(name, str) or name not in known:
            raise mark.error(f"`{name}` is not under `define`{suggestion(name, known)}")
        if name in self._inside or len(self._inside) >= 8:
            raise mark.error(
                f"definitions use each other in a circle, or over 8 deep: {' → '.join([*self._inside, name])}"
            )
        self.definitions.used.add(name)
        given = replace(self, check_result=None, escape=None)
        arguments = {str(key): given.template(value) for key, value in node.items() if key != "$use"}
        inner = replace(self.with_roots(**dict.fromkeys(arguments)), _inside=(*self._inside, name))
        return builders.call(inner.template(known[name]), arguments)

    def _refuse(self, node: dict[str, Any], mark: Mark) -> Template:
        reason = replace(self, check_result=None).template(node["$refuse"])

        def refuse(scope: Scope) -> Any:
            raise RefusedError(reason(scope) or "not supported")

        return refuse

    def _slot(self, node: dict[str, Any], mark: Mark) -> Template:
        slot = plain(node["$slot"])
        if not isinstance(slot, str) or not slot.isidentifier() or slot in self.roots:
            raise mark.error("`$slot` takes a plain name that is not already a root")
        self.definitions.slots.setdefault(slot, mark)
        inner = replace(self, allowed=self.allowed - {"$slot"})
        return builders.slot(slot, *(inner.template(node.get(key)) for key in ("$part", "$group", "$last")))


# For each operator: its method, whether it takes keys without `$`, and the other keys that go with it.
_OPERATORS: dict[str, Any] = {
    "$if": (Compiler._if, False, "$then", "$else"),
    "$match": (Compiler._match, True, "$else"),
    "$each": (Compiler._each, False, "$do"),
    "$use": (Compiler._use, True),
    "$refuse": (Compiler._refuse, False),
    "$slot": (Compiler._slot, False, "$part", "$group", "$last"),
}
_NEEDED = {"$if": ("$then", "$else"), "$each": ("$do",), "$slot": ("$part",)}


def _is_constant(node: Any) -> bool:
    """Whether a node is its own result: it has no expression or operator, and no null to leave out."""
    if isinstance(node, dict):
        return all(not is_dollar(key) and value is not None and _is_constant(value) for key, value in node.items())
    if isinstance(node, list):
        return all(member is not None and _is_constant(member) for member in node)
    return not (isinstance(node, str) and is_dollar(node))


def _unescaped(text: str) -> str:
    return str(text).removeprefix("$")

"""Compile templates that run on tagged values, and that hand their origins on.

Most of the language only moves values, and needs no change. Tests and functions look inside values, so each runs within
a *rule* that gives it plain ones, notes what it recognised, and tags its result.
"""

from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from typing import Any

from mmsp.engine.language import builders
from mmsp.engine.language.builders import Scope, Template
from mmsp.engine.language.expressions import Evaluate, Node, combine, compile_node, equal, path_steps, truthy
from mmsp.engine.language.source import Mark
from mmsp.engine.language.templates import Compiler
from mmsp.engine.serving.provenance import Ledger, Scalar, derived, origins_of, recognise, untagged

# Which child of a node has its truth tested.
_TESTED_CHILD = {"and_expression": 0, "not_expression": 0, "filter_projection": 2}


class ImportCompiler(Compiler):
    """The compiler of an `import` section."""

    def condition(self, node: Any, mark: Mark) -> Evaluate:
        """Compile an expression of which only the truth matters."""
        return _testing(super().condition(node, mark))

    def _build_match(self, subject: Evaluate, cases: dict[str | None, Template], otherwise: Template) -> Template:
        has_case = builders.match(untagged, dict.fromkeys(cases, lambda _: True), builders.nothing)

        def plain_subject(scope: Scope) -> Any:
            if has_case(value := subject(scope)):
                recognise(value)
            return untagged(value)

        return builders.match(plain_subject, cases, otherwise)

    def _build_expression(self, tree: Node, functions: dict[str, Callable[..., Any]]) -> Evaluate:
        kind, name = tree["type"], tree.get("value", "")
        if kind in ("literal", "slice") or path_steps(tree) is not None:
            return compile_node(tree)
        children = [self._build_expression(child, functions) for child in tree["children"]]
        if kind == "or_expression":
            return _first(children, lambda value: truthy(tested(value)))
        if kind == "function_expression" and name == "not_null":
            return _first(children, lambda value: value is not None)
        if (position := _TESTED_CHILD.get(kind)) is not None:
            children[position] = _testing(children[position])
        if kind not in ("comparator", "function_expression"):
            return combine(tree, children, functions)
        apply = combine(tree, [itemgetter(index) for index in range(len(children))], functions)
        rule: Callable[..., Any] = _RULES.get(name, _compute)
        return lambda current: rule(apply, *[child(current) for child in children])


def tested(value: Any) -> Any:
    """The value, whose truth is about to be tested. That tells all about a boolean or an empty text."""
    if isinstance(value, Scalar) and (isinstance(value.value, bool) or value.value == ""):
        recognise(value)
    return value


def _testing(evaluate: Evaluate) -> Evaluate:
    return lambda current: tested(evaluate(current))


def _first(alternatives: list[Evaluate], will_do: Callable[[Any], bool]) -> Evaluate:
    """`||` and `not_null`. A later alternative that only repeats the chosen value shares in what becomes of it."""

    def first(current: Any) -> Any:
        value = alternatives[0](current)
        for alternative in alternatives[1:]:
            if not will_do(value):
                value = alternative(current)
            elif isinstance(value, Scalar):
                with Ledger(), suppress(Exception):  # it is not needed, so it neither counts as read nor can fail
                    if equal(untagged(repeat := alternative(current)), value.value):
                        value = Scalar(value.value, value.origins | origins_of(repeat))
        return value

    return first


# In each rule, `apply` is the function or comparison itself, and takes the list of its arguments.


def _describe(apply: Evaluate, *arguments: Any) -> Any:
    return apply(untagged([*arguments]))


def _compute(apply: Evaluate, *arguments: Any) -> Any:
    return derived(_describe(apply, *arguments), origins_of([*arguments]))


def _rearrange(apply: Evaluate, *arguments: Any) -> Any:
    """Lists and objects go in with their members still tagged. JMESPath's own functions take no subclass of dict."""
    opened = [dict(each) if isinstance(each, dict) else _unwrapped(each) for each in arguments]
    return derived(apply(opened), origins_of([each for each in arguments if isinstance(each, Scalar)]))


def _order(apply: Evaluate, members: Any, key: Evaluate) -> Any:
    return apply([members, lambda member: untagged(key(member))])


def _equate(apply: Evaluate, left: Any, right: Any) -> Any:
    _recognise_if_told(left, right)
    return _describe(apply, left, right)


def _contains(apply: Evaluate, members: Any, wanted: Any) -> Any:
    for member in members if isinstance(members, list) else ():
        _recognise_if_told(member, wanted)
    return _describe(apply, members, wanted)


def _get(apply: Evaluate, container: Any, key: Any) -> Any:
    if (member := apply([container, untagged(key)])) is not None:
        recognise(key)
    return member


def _joined(apply: Evaluate, members: Any, *separator: Any) -> Any:
    if isinstance(members, list):
        members = [each for each in members if isinstance(_unwrapped(each), str)]
    return _compute(apply, members, *separator)


def _text_between(apply: Evaluate, text: Any, pieces: Any) -> Any:
    between = _describe(apply, text, pieces)
    return derived(between, origins_of(text)) if isinstance(_unwrapped(text), str) else between


def _woven(apply: Evaluate, text: Any, blocks: Any, pieces: Any) -> Any:
    if isinstance(_unwrapped(text), str):
        recognise(text)  # the blocks may repeat all of it, and then no piece of it is left to carry
    return _rearrange(apply, text, blocks, untagged(pieces))


def _recognise_if_told(left: Any, right: Any) -> None:
    """A value is told by being equal to one of the template's own, and a boolean also by being unequal to one."""
    first, second = untagged(left), untagged(right)
    are_booleans = isinstance(first, bool) and isinstance(second, bool)
    if are_booleans or (equal(first, second) and not (origins_of(left) and origins_of(right))):
        recognise([left, right])


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, Scalar) else value


_RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("lt", "lte", "gt", "gte", "starts_with", "ends_with", "matches"), _describe),
    **dict.fromkeys(("type", "length", "keys", "media_kind", "image_size", "image_patches"), _describe),
    **dict.fromkeys(("zip", "to_entries", "values", "merge", "reverse"), _rearrange),
    **dict.fromkeys(("sort_by", "min_by", "max_by"), _order),
    **dict.fromkeys(("eq", "ne"), _equate),
    "map": lambda apply, *arguments: apply(arguments),
    "to_array": lambda _, value: value if isinstance(value, list) else [value],
    "contains": _contains,
    "get": _get,
    "joined": _joined,
    "text_between": _text_between,
    "woven": _woven,
}

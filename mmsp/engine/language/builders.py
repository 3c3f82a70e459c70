"""What templates compile to: closures over a *scope*, the dict of a template's roots.

These run for every event and every message, where a Python call is most of the cost. So the commonest expression,
`root.field`, is read in place by the closure that needs it, and JMESPath's truth test is written out.
"""

from collections.abc import Callable
from typing import Any

from mmsp.engine.language.functions import as_text

Scope = dict[str, Any]
Template = Callable[[Scope], Any]
Placed = tuple[str, Any, Any, Any]
"""What `$slot` gives: the slot, the part, its group, and whether it ends its run. JSON has no tuples to confuse."""


def nothing(scope: Scope) -> None:
    return None


def root(name: str) -> Template:
    return lambda scope: scope.get(name)


def field(root: str, name: str) -> Template:
    def read(scope: Scope) -> Any:
        return parent.get(name) if isinstance(parent := scope.get(root), dict) else None

    read.field = root, name  # type: ignore[attr-defined]
    return read


def inner_field(root: str, outer: str, name: str) -> Template:
    def read(scope: Scope) -> Any:
        if isinstance(parent := scope.get(root), dict) and isinstance(parent := parent.get(outer), dict):
            return parent.get(name)
        return None

    read.inner_field = root, outer, name  # type: ignore[attr-defined]
    return read


def _field_of(template: Template) -> tuple[str, str] | None:
    return getattr(template, "field", None)


def mapping(start: dict[str, Any], computed: dict[str, Template]) -> Template:
    """`start` has the constants, and a place for each computed value, so that keys keep the order of the file."""
    fields = [(key, *found) for key, template in computed.items() if (found := _field_of(template))]
    others = [(key, template) for key, template in computed.items() if not _field_of(template)]

    if len(start) == 1 and fields:
        ((only, root, name),) = fields

        def one_field(scope: Scope) -> Any:
            value = parent.get(name) if isinstance(parent := scope.get(root), dict) else None
            return None if value is None else {only: value}

        return one_field

    if len(start) == 1 and others:
        ((only, inner),) = others
        return lambda scope: None if (value := inner(scope)) is None else {only: value}

    def build(scope: Scope) -> Any:
        result = start.copy()
        for key, root, name in fields:
            if isinstance(parent := scope.get(root), dict) and (value := parent.get(name)) is not None:
                result[key] = value
            else:
                del result[key]
        for key, template in others:
            if (value := template(scope)) is not None:
                result[key] = value
            else:
                del result[key]
        return result or None

    return build


def sequence(members: list[tuple[Template, bool]]) -> Template:
    """Each member comes with whether a list that it gives is spliced in."""

    def build(scope: Scope) -> Any:
        result: list[Any] = []
        for template, spliced in members:
            if (value := template(scope)) is not None:
                if spliced and isinstance(value, list):
                    result += value
                else:
                    result.append(value)
        return result or None

    return build


def choice(test: Template, then: Template, otherwise: Template) -> Template:
    has_else = otherwise is not nothing

    def choose(scope: Scope) -> Any:
        if (value := test(scope)) or (value == 0 and value is not False):
            return then(scope)
        return otherwise(scope) if has_else else None

    def choose_by_field(scope: Scope) -> Any:
        if isinstance(parent := scope.get(root), dict) and (
            (value := parent.get(name)) or (value == 0 and value is not False)
        ):
            return then(scope)
        return otherwise(scope) if has_else else None

    def choose_by_inner_field(scope: Scope) -> Any:
        if (
            isinstance(parent := scope.get(root), dict)
            and isinstance(parent := parent.get(outer), dict)
            and ((value := parent.get(name)) or (value == 0 and value is not False))
        ):
            return then(scope)
        return otherwise(scope) if has_else else None

    if found := _field_of(test):
        root, name = found
        return choose_by_field
    if found := getattr(test, "inner_field", None):
        root, outer, name = found
        return choose_by_inner_field
    return choose


def match(subject: Template, cases: dict[str | None, Template], otherwise: Template) -> Template:
    def choose(scope: Scope) -> Any:
        if type(value := subject(scope)) is not str:
            value = None if isinstance(value, list | dict) else as_text(value)
        return cases.get(value, otherwise)(scope)

    return choose


def loop(name: str, members: Template, body: Template) -> Template:
    def each(scope: Scope) -> Any:
        if (values := members(scope)) is None:
            return None
        inner, result = scope.copy(), []
        for inner[name] in values if isinstance(values, (list, tuple)) else (values,):
            if isinstance(value := body(inner), list):
                result += value
            elif value is not None:
                result.append(value)
        return result or None

    return each


def call(body: Template, arguments: dict[str, Template]) -> Template:
    if not arguments:
        return body
    return lambda scope: body(scope | {name: argument(scope) for name, argument in arguments.items()})


def slot(name: str, part: Template, group: Template, last: Template) -> Template:
    if group is nothing and last is nothing:
        return lambda scope: None if (value := part(scope)) is None else (name, value, None, None)
    return lambda scope: None if (value := part(scope)) is None else (name, value, group(scope), last(scope))

"""What templates compile to: closures over a *scope*, the dict of a template's roots.

These run for every event and every message, where a Python call is most of the cost. So the commonest expression,
`root.field`, is read in place by the closure that needs it, and JMESPath's truth test is written out.
"""

from collections.abc import Callable
from typing import Any

from mmsp.engine.language.expressions import walker
from mmsp.engine.language.functions import as_text

Scope = dict[str, Any]
Template = Callable[[Scope], Any]
Placed = tuple[str, Any, Any, Any]
"""What `$slot` gives: the slot, the part, its group, and whether it ends its run. JSON has no tuples to confuse."""


def nothing(scope: Scope) -> None:
    """The template `null`."""


def path(steps: list[str | int]) -> Template:
    """An expression that is nothing but a path."""
    read = walker(steps)
    if len(steps) == 2 and isinstance(steps[1], str):
        read.field = steps  # type: ignore[attr-defined]
    return read


def _field_of(template: Template) -> list[str] | None:
    return getattr(template, "field", None)


def mapping(start: dict[str, Any], computed: dict[str, Template]) -> Template:
    """A map. `start` has the constants, and a place for each computed value, so that keys keep the file's order."""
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
    """A list. Each member comes with whether a list that it gives is spliced in."""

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


def choice(test: Template, then: Template, otherwise: Template = nothing) -> Template:
    """`$if` and `$when`."""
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

    if found := _field_of(test):
        root, name = found
        return choose_by_field
    return choose


def first_case(cases: list[tuple[Template, Template]], otherwise: Template) -> Template:
    """`$cases`, each a condition and its template."""
    for test, then in reversed(cases):
        otherwise = choice(test, then, otherwise)
    return otherwise


def match(subject: Template, cases: dict[str | None, Template], otherwise: Template) -> Template:
    """`$match`."""

    def choose(scope: Scope) -> Any:
        if type(value := subject(scope)) is not str:
            value = None if isinstance(value, list | dict) else as_text(value)
        return cases.get(value, otherwise)(scope)

    return choose


def loop(name: str, members: Template, body: Template) -> Template:
    """`$each`."""

    def each(scope: Scope) -> Any:
        if (values := members(scope)) is None:
            return None
        inner, result = scope.copy(), []
        for member in values if isinstance(values, (list, tuple)) else (values,):
            inner[name] = member
            if isinstance(value := body(inner), list):
                result += value
            elif value is not None:
                result.append(value)
        return result or None

    return each


def let(values: dict[str, Template], body: Template) -> Template:
    """`$let`: each value sees those before it."""

    def bind(scope: Scope) -> Any:
        inner = scope.copy()
        for name, value in values.items():
            inner[name] = value(inner)
        return body(inner)

    return bind


def call(body: Template, arguments: dict[str, Template]) -> Template:
    """`$use`: every argument is computed in the caller's scope."""
    if not arguments:
        return body
    return lambda scope: body(scope | {name: argument(scope) for name, argument in arguments.items()})


def slot(name: str, part: Template, group: Template, last: Template) -> Template:
    """`$slot`."""
    return lambda scope: None if (value := part(scope)) is None else (name, value, group(scope), last(scope))

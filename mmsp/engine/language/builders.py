"""What templates compile to: closures over a *scope*, the dict of a template's roots."""

from collections.abc import Callable
from typing import Any

from mmsp.engine.language.expressions import truthy
from mmsp.engine.language.functions import as_text

Scope = dict[str, Any]
Template = Callable[[Scope], Any]
Placed = tuple[str, Any, Any, Any]
"""What `$slot` gives: the slot, the part, its group, and whether it ends its run. JSON has no tuples to confuse."""
_SEQUENCES = (list, tuple)


def nothing(scope: Scope) -> None:
    """The template `null`."""


def mapping(start: dict[str, Any], computed: dict[str, Template]) -> Template:
    """A map. `start` has the constants, and a place for each computed value, so that keys keep the file's order."""
    members = list(computed.items())

    if len(start) == len(members) == 1:  # Fast path: most fragments have one key, and need no copy and no loop.
        ((only, inner),) = members
        return lambda scope: None if (value := inner(scope)) is None else {only: value}

    def build(scope: Scope) -> Any:
        result = start.copy()
        for key, template in members:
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

    def choose(scope: Scope) -> Any:
        # Fast path: most conditions are null or plainly true, and most have no other branch.
        if (value := test(scope)) is not None and (value or truthy(value)):
            return then(scope)
        return None if otherwise is nothing else otherwise(scope)

    return choose


def first_case(cases: list[tuple[Template, Template]], otherwise: Template) -> Template:
    """`$cases`, each a condition and its template."""

    def choose(scope: Scope) -> Any:
        for test, then in cases:
            if (value := test(scope)) is not None and (value or truthy(value)):
                return then(scope)
        return None if otherwise is nothing else otherwise(scope)

    return choose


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
        for member in values if isinstance(values, _SEQUENCES) else (values,):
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

"""Turn a JMESPath syntax tree into closures. `jmespath` parses; walking its tree for each event is 20 times slower."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from jmespath.functions import Functions

from mmsp.engine.language.functions import FUNCTIONS

Node = dict[str, Any]
Evaluate = Callable[[Any], Any]

BUILT_IN = Functions()
_TYPES = {str: "string", list: "array", dict: "object", type(None): "null"}
_ORDER = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def truthy(value: Any) -> bool:
    """As in JMESPath: everything but null, false and what is empty. 0 is true."""
    return bool(value) or (value == 0 and value is not False)


def equal(first: Any, second: Any) -> bool:
    """As in JMESPath, where true is not 1."""
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def compile_node(node: Node, functions: dict[str, Callable[..., Any]] = FUNCTIONS) -> Evaluate:
    """A function of the current value. `functions` may be called beside JMESPath's own."""
    if (steps := path_steps(node)) is not None:
        return walker(steps)
    kind, value = node["type"], node.get("value")
    if kind == "literal":
        return lambda _: value
    if kind == "slice":
        cut = slice(*node["children"])
        return lambda current: current[cut] if isinstance(current, list) else None
    return combine(node, [compile_node(child, functions) for child in node["children"]], functions)


def combine(node: Node, children: list[Evaluate], functions: dict[str, Callable[..., Any]]) -> Evaluate:
    """A node's function, made from the functions of its children."""
    kind = node["type"]
    if kind == "function_expression":
        return _call(node["value"], children, functions)
    if kind == "comparator":
        return _comparison(node["value"], *children)
    if kind == "multi_select_dict":
        pairs = [(child["value"], evaluate) for child, evaluate in zip(node["children"], children, strict=True)]
        return lambda current: None if current is None else {key: evaluate(current) for key, evaluate in pairs}
    return _COMBINATORS[kind](*children)


def path_steps(node: Node) -> list[str | int] | None:
    """The fields and indexes of an expression that is nothing but a path."""
    if node["type"] in ("field", "index"):
        return [node["value"]]
    if node["type"] in ("current", "identity"):
        return []
    if node["type"] not in ("subexpression", "index_expression"):
        return None
    steps: list[str | int] = []
    for child in node["children"]:
        if (more := path_steps(child)) is None:
            return None
        steps += more
    return steps


def walker(steps: list[str | int]) -> Evaluate:
    """A function that follows these fields and indexes."""

    def walk(current: Any) -> Any:
        for step in steps:
            if isinstance(current, dict):
                current = current.get(step)
            elif isinstance(current, list) and isinstance(step, int) and -len(current) <= step < len(current):
                current = current[step]
            else:
                return None
        return current

    def two_fields(current: Any) -> Any:
        try:
            return None if (parent := current.get(a)) is None else parent.get(b)
        except AttributeError:  # of JSON's types, only a map has `get`
            return None

    def three_fields(current: Any) -> Any:
        try:
            return None if (parent := current.get(a)) is None or (parent := parent.get(b)) is None else parent.get(c)
        except AttributeError:
            return None

    def first_member(current: Any) -> Any:
        if isinstance(current, dict) and isinstance(parent := current.get(a), dict):
            return members[0] if isinstance(members := parent.get(b), list) and members else None
        return None

    match steps:  # Fast path: the commonest paths are read with no loop.
        case [str(a)]:
            return lambda current: current.get(a) if isinstance(current, dict) else None
        case [str(a), str(b)]:
            return two_fields
        case [str(a), str(b), str(c)]:
            return three_fields
        case [str(a), str(b), 0]:
            return first_member
    return walk


def _chain(*links: Evaluate) -> Evaluate:
    def chain(current: Any) -> Any:
        for link in links:
            current = link(current)
        return current

    return chain


def _project(members: Iterable[Any], right: Evaluate) -> list[Any]:
    return [result for member in members if (result := right(member)) is not None]


def _projection(left: Evaluate, right: Evaluate) -> Evaluate:
    return lambda current: _project(base, right) if isinstance(base := left(current), list) else None


def _value_projection(left: Evaluate, right: Evaluate) -> Evaluate:
    return lambda current: _project(base.values(), right) if isinstance(base := left(current), dict) else None


def _filter_projection(left: Evaluate, right: Evaluate, condition: Evaluate) -> Evaluate:
    def project(current: Any) -> Any:
        if not isinstance(base := left(current), list):
            return None
        return _project([member for member in base if truthy(condition(member))], right)

    return project


def _flatten(left: Evaluate) -> Evaluate:
    def flatten(current: Any) -> Any:
        if not isinstance(base := left(current), list):
            return None
        return [each for member in base for each in (member if isinstance(member, list) else (member,))]

    return flatten


def _or(left: Evaluate, right: Evaluate) -> Evaluate:
    return lambda current: (
        value if (value := left(current)) or (value is not None and truthy(value)) else right(current)
    )


def _and(left: Evaluate, right: Evaluate) -> Evaluate:
    return lambda current: (
        right(current) if (value := left(current)) is not None and (value or truthy(value)) else value
    )


def _not(inner: Evaluate) -> Evaluate:
    return lambda current: not truthy(inner(current))


def _list(*members: Evaluate) -> Evaluate:
    return lambda current: None if current is None else [member(current) for member in members]


def _map(expression: Evaluate, members: Any) -> list[Any]:
    if not isinstance(members, list):
        raise TypeError("this takes a list")
    return [expression(member) for member in members]


def _by_key(choose: Callable[..., Any], if_empty: Any) -> Callable[[Any, Evaluate], Any]:
    def function(members: Any, key: Evaluate) -> Any:
        kinds = {type(each) for each in _map(key, members)}
        if not (kinds <= {int, float} or kinds == {str}):
            raise TypeError("the keys must be all numbers or all texts")
        return choose(members, key=key) if members else if_empty

    return function


# jmespath's own versions of these take a syntax tree, where we have a closure.
_TAKING_EXPRESSIONS: dict[str, Callable[..., Any]] = {
    "map": _map,
    "sort_by": _by_key(sorted, []),
    "min_by": _by_key(min, None),
    "max_by": _by_key(max, None),
}

_COMBINATORS: dict[str, Callable[..., Evaluate]] = {
    "subexpression": _chain,
    "index_expression": _chain,
    "pipe": _chain,
    "key_val_pair": lambda value: value,
    "projection": _projection,
    "value_projection": _value_projection,
    "filter_projection": _filter_projection,
    "flatten": _flatten,
    "or_expression": _or,
    "and_expression": _and,
    "not_expression": _not,
    "multi_select_list": _list,
    "expref": lambda inner: lambda _: inner,
}


def _comparison(name: str, left: Evaluate, right: Evaluate) -> Evaluate:
    def same(current: Any) -> bool:
        return equal(left(current), right(current))

    def ordered(current: Any) -> bool | None:
        first, second = left(current), right(current)
        both_numbers = type(first) in (int, float) and type(second) in (int, float)
        both_text = isinstance(first, str) and isinstance(second, str)
        return bool(_ORDER[name](first, second)) if both_numbers or both_text else None

    return {"eq": same, "ne": lambda current: not equal(left(current), right(current))}.get(name, ordered)


def _call(name: str, arguments: list[Evaluate], functions: dict[str, Callable[..., Any]]) -> Evaluate:
    def not_null(current: Any) -> Any:
        for argument in arguments:
            if (value := argument(current)) is not None:
                return value
        return None

    if name == "not_null":  # Fast path: some wires call it on every event, and jmespath checks each argument.
        return not_null
    if name == "type":  # Fast path, for the same reason.
        (subject,) = arguments
        return lambda current: _TYPES.get(type(value := subject(current))) or BUILT_IN.call_function(name, [value])
    if function := functions.get(name) or _TAKING_EXPRESSIONS.get(name):
        return lambda current: function(*[argument(current) for argument in arguments])
    return lambda current: BUILT_IN.call_function(name, [argument(current) for argument in arguments])

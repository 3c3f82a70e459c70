"""The Python that each construct of a template becomes. It runs on a *scope*, the dict of the template's roots."""

from collections.abc import Callable
from typing import Any, NoReturn

from mmsp.engine.language.expressions import is_true
from mmsp.engine.language.functions import as_text
from mmsp.engine.language.program import Code, Program, deferred, function_of

Scope = dict[str, Any]
Template = Callable[[Scope], Any]
Placed = tuple[str, Any, Any, Any]
"""What `$slot` gives: the slot, the part, its group, and whether it ends its run. JSON has no tuples to confuse."""


class Constant:
    """The code for a value that is known already."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self, program: Program) -> str:
        return program.assign(program.value(self.value))


NOTHING = Constant(None)


def template_of(code: Code) -> Template:
    """The function that runs this code on a scope."""
    return (lambda _: code.value) if isinstance(code, Constant) else function_of(code)


def calling(template: Template) -> Code:
    """The code that runs this function on the scope."""
    return lambda program: program.assign(f"{program.value(template)}({program.scope()})")


def root(name: str) -> Code:
    """The value of a name."""
    return lambda program: program.root(name)


def passed_to(function: Callable[[Any], Any], code: Code) -> Code:
    """What the function makes of the code's value."""
    return lambda program: program.assign(f"{program.value(function)}({_operand(program, code)})")


def catching(code: Code, fail: Callable[[Exception], NoReturn]) -> Code:
    """The code, with a function that raises something better in place of its errors."""

    def write(program: Program) -> str:
        with program.block("try"):
            result = program.assign(program.write(code))
        program.line(f"except Exception as error: {program.value(fail)}(error)")
        return result

    return write


def mapping(members: dict[str, Code]) -> Code:
    """A map. A member that is null is left out, and a map with no member is null."""

    def write(program: Program) -> str:
        result = program.assign("{}")
        for key, member in members.items():
            value = _operand(program, member)
            guard = "" if isinstance(member, Constant) and member.value is not None else f"if {value} is not None: "
            program.line(f"{guard}{result}[{program.value(key)}] = {value}")
        program.line(f"if not {result}: {result} = None")
        return result

    return write


def sequence(members: list[tuple[Code, bool]]) -> Code:
    """A list. Each member comes with whether a list that it gives is spliced in."""

    def write(program: Program) -> str:
        result = program.assign("[]")
        for member, is_spliced in members:
            _append(program, result, program.write(member), is_spliced)
        program.line(f"if not {result}: {result} = None")
        return result

    return write


def choice(test: Code, then: Code, otherwise: Code = NOTHING) -> Code:
    """`$if` and `$when`."""

    def write(program: Program) -> str:
        result = program.variable()
        for head, branch in ((f"if {is_true(program.write(test))}", then), ("else", otherwise)):
            with program.block(head):
                program.line(f"{result} = {_operand(program, branch)}")
        return result

    return write


def first_case(cases: list[tuple[Code, Code]], otherwise: Code) -> Code:
    """`$cases`, each a condition and its template."""

    def write(program: Program) -> str:
        result = program.variable()
        with program.block("while True"):  # only to `break` out of, since a test is several lines and fits no `elif`
            for test, then in cases:
                with program.block(f"if {is_true(program.write(test))}"):
                    program.line(f"{result} = {_operand(program, then)}; break")
            program.line(f"{result} = {_operand(program, otherwise)}; break")
        return result

    return write


def case_of(value: Any) -> str | None:
    """The case of `$match` that takes a value. A list or a map has none."""
    return None if isinstance(value, list | dict) else as_text(value)


def match(subject: Code, cases: dict[str, Code], otherwise: Code) -> Code:
    """`$match`."""

    def write(program: Program) -> str:
        value, result = program.write(subject), program.variable()
        branches = {program.value(str(case)): code for case, code in cases.items()} | {"_": otherwise}
        with program.block(f"match {value} if type({value}) is str else {program.value(case_of)}({value})"):
            for pattern, branch in branches.items():
                with program.block(f"case {pattern}"):
                    program.line(f"{result} = {_operand(program, branch)}")
        return result

    return write


def loop(name: str, members: Code, body: Code) -> Code:
    """`$each`. A value that is not a list stands for a list of itself alone."""

    def write(program: Program) -> str:
        values, member, result = program.write(members), program.variable(), program.assign("None")
        with program.block(f"if {values} is not None"):
            program.line(f"{result} = []")
            with program.block(f"for {member} in {values} if isinstance({values}, (list, tuple)) else ({values},)"):
                # Most loops are over something that most calls lack, such as tools.
                _append(program, result, program.write(deferred(body), {name: member}), is_spliced=True)
            program.line(f"if not {result}: {result} = None")
        return result

    return write


def let(values: dict[str, Code], body: Code) -> Code:
    """`$let`: each value sees those before it."""

    def write(program: Program) -> str:
        bound: dict[str, str] = {}
        for name, value in values.items():
            bound[name] = program.write(value, bound)
        return program.write(body, bound)

    return write


def call(body: Code, arguments: dict[str, Code]) -> Code:
    """`$use`: every argument is computed in the caller's scope."""
    if not arguments:
        return body
    return lambda program: program.write(body, {name: program.write(value) for name, value in arguments.items()})


def slot(name: str, part: Code, group: Code, last: Code) -> Code:
    """`$slot`."""

    def write(program: Program) -> str:
        value, result = program.write(part), program.assign("None")
        with program.block(f"if {value} is not None"):
            placed = program.value(name), value, _operand(program, group), _operand(program, last)
            program.line(f"{result} = {', '.join(placed)}")
        return result

    return write


def _operand(program: Program, code: Code) -> str:
    """As `Program.write`, but a constant needs no variable."""
    return program.value(code.value) if isinstance(code, Constant) else program.write(code)


def _append(program: Program, members: str, value: str, is_spliced: bool) -> None:
    if is_spliced:
        program.line(f"if isinstance({value}, list): {members} += {value}")
    program.line(f"{'elif' if is_spliced else 'if'} {value} is not None: {members}.append({value})")

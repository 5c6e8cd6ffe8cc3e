"""Defines a compiled `Expression`, and the combinators that build one from others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from pkb.bases.values import EvaluationError, Value, is_truthy, type_name
from pkb.bases.vault import VaultFile

Variables = Mapping[str, Value]
Run = Callable[[VaultFile, Variables], Value]


class Input(NamedTuple):
    """Something that an expression reads. The kind `file` stands for anything at all about the row's file."""

    kind: Literal["property", "folder", "ext", "tags", "file", "variable"]
    name: str = ""


ANYTHING = frozenset({Input("file")})
"""The inputs of an expression that must be evaluated for each file."""


class Expression(NamedTuple):
    run: Run
    """Computes the value for one file."""
    inputs: frozenset[Input] = frozenset()
    """What `run` reads. Files that agree in these get the same value."""


def constant(value: Value) -> Expression:
    return Expression(lambda file, variables: value)


def inputs_of(parts: Iterable[Expression]) -> frozenset[Input]:
    return frozenset[Input]().union(*(part.inputs for part in parts))


def applied(function: Callable[..., Value], *operands: Expression) -> Expression:
    """Returns the expression that calls `function` with the values of the operands."""
    runs, inputs = [operand.run for operand in operands], inputs_of(operands)
    if len(runs) == 2:  # This is the common case, and building a list would cost more than the rest of the call.
        first, second = runs
        return Expression(lambda file, variables: function(first(file, variables), second(file, variables)), inputs)
    return Expression(lambda file, variables: function(*[run(file, variables) for run in runs]), inputs)


def once_for(file: VaultFile, expression: Expression) -> Expression:
    """Returns an expression whose value, in every row, is the one that `expression` has for this file."""
    value = cache(lambda: expression.run(file, {}))
    return Expression(lambda file, variables: value())


def once_for_each_file(expression: Expression) -> Expression:
    value = cache(lambda file: expression.run(file, {}))
    return Expression(lambda file, variables: value(file), expression.inputs)


def all_of(parts: Sequence[Expression]) -> Expression:
    return Expression(lambda *scope: all(is_truthy(part.run(*scope)) for part in parts), inputs_of(parts))


def any_of(parts: Sequence[Expression]) -> Expression:
    return Expression(lambda *scope: any(is_truthy(part.run(*scope)) for part in parts), inputs_of(parts))


def negation(operand: Expression) -> Expression:
    run = operand.run
    return Expression(lambda file, variables: not is_truthy(run(file, variables)), operand.inputs)


def conditional(condition: Expression, if_true: Expression, if_false: Expression) -> Expression:
    def run(file: VaultFile, variables: Variables) -> Value:
        chosen = if_true if is_truthy(condition.run(file, variables)) else if_false
        return chosen.run(file, variables)

    return Expression(run, inputs_of([condition, if_true, if_false]))


def loop_variables(method: str) -> frozenset[str]:
    return frozenset({"value", "index", "acc"} if method == "reduce" else {"value", "index"})


def list_loop(method: str, subject: Expression, body: Expression, start: Expression) -> Expression:
    """Compiles `subject.filter(body)`, `subject.map(body)` or `subject.reduce(body, start)`."""

    def run(file: VaultFile, variables: Variables) -> Value:
        items = subject.run(file, variables)
        if items is None:
            return None
        if not isinstance(items, list):
            raise EvaluationError(f'Cannot find function "{method}" on type {type_name(type(items))}.')
        scopes = ({**variables, "value": item, "index": float(index)} for index, item in enumerate(items))
        if method == "map":
            return [body.run(file, scope) for scope in scopes]
        if method == "filter":
            return [scope["value"] for scope in scopes if is_truthy(body.run(file, scope))]
        result = start.run(file, variables)
        for scope in scopes:
            result = body.run(file, {**scope, "acc": result})
        return result

    bound = {Input("variable", name) for name in loop_variables(method)}
    return Expression(run, subject.inputs | start.inputs | (body.inputs - bound))

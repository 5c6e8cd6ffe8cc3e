"""Evaluates arithmetic and comparisons. Arithmetic and `<` give null if either side is null."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from pkb.bases.dates import Date, Duration
from pkb.bases.values import EvaluationError, LinkValue, Value, as_number, check_length, equals, text_of, type_name


def negative(value: Value) -> Value:
    return _multiply(value, -1.0)


def _add(left: Value, right: Value) -> Value:
    match left, _duration_operand(left, right):
        case float(), float() as number:
            return left + number
        case Date() | Duration(), Duration() as duration:
            return left.plus(duration)
        case list(), list() as items:
            check_length(len(left) + len(items))
            return left + items
        case None, str() as text if Duration.parse(text):
            return None  # As in `due + "1d"` for a note that has no `due`.
    if isinstance(left, str | LinkValue) or isinstance(right, str | LinkValue):
        text = "".join(text_of(part) for part in (left, right) if part is not None)
        check_length(len(text))
        return text
    return _mismatch("+", left, right)


def _subtract(left: Value, right: Value) -> Value:
    match left, _duration_operand(left, right):
        case float(), float() as number:
            return left - number
        case Date() | Duration(), Duration() as duration:
            return left.plus(duration.times(-1))
        case Date(), Date() as start:
            return left.since(start)
    return _mismatch("-", left, right)


def _multiply(left: Value, right: Value) -> Value:
    match left, right:
        case float(), float():
            return left * right
        case Duration(), float():
            return left.times(right)
    return _mismatch("*", left, right)


def _divide(left: Value, right: Value) -> Value:
    match left, right:
        case float(), float():
            return left / right if right else left * math.copysign(math.inf, right)
        case Duration(), float():
            return left.divided_by(right)
    return _mismatch("/", left, right)


def _remainder(left: Value, right: Value) -> Value:
    if isinstance(left, float) and isinstance(right, float):
        return math.fmod(left, right) if right and math.isfinite(left) else math.nan
    return _mismatch("%", left, right)


def _compare(holds: Callable[[Any, Any], bool], left: Value, right: Value) -> bool | None:
    if left is None or right is None:
        return None
    left, right = _coerced(right, left), _coerced(left, right)
    if isinstance(left, float | Date | Duration) or isinstance(right, float | Date | Duration):
        return holds(as_number(left), as_number(right))
    return holds(text_of(left), text_of(right))


def _coerced(other: Value, value: Value) -> Value:
    """Parses a string as a date or a duration if the `other` operand is one."""
    if isinstance(value, str) and isinstance(other, Date | Duration):
        return other.parse(value) or value
    return value


def _duration_operand(left: Value, right: Value) -> Value:
    """Returns the right operand, parsed as a duration if it is a string after a date or a duration."""
    return _coerced(Duration(), right) if isinstance(left, Date | Duration) else right


def _mismatch(sign: str, left: Value, right: Value) -> Value:
    """Handles operands that no rule fits: returns null if either is null, and raises otherwise."""
    if left is None or right is None:
        return None
    raise EvaluationError(f"`{sign}` does not work between {type_name(type(left))} and {type_name(type(right))}.")


OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    "+": _add,
    "-": _subtract,
    "*": _multiply,
    "/": _divide,
    "%": _remainder,
    "==": equals,
    "!=": lambda left, right: not equals(left, right),
    "<": partial(_compare, operator.lt),
    "<=": partial(_compare, operator.le),
    ">": partial(_compare, operator.gt),
    ">=": partial(_compare, operator.ge),
}

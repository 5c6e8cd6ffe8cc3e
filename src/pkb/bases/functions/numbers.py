"""The functions for numbers, which round as JavaScript does."""

import math
import random
from decimal import ROUND_HALF_UP, Context, Decimal

from pkb.bases.dates import Date, Duration
from pkb.bases.functions.signatures import FunctionTable
from pkb.bases.values import NUMBER, EvaluationError, as_number, text_of

_MAX_DIGITS = 100
_MAX_WHOLE_DIGITS = 22
"""From 1e21 on, `toFixed` writes an exponent. Rounding can add one digit to a number below that."""
_EXACT = Context(prec=_MAX_DIGITS + _MAX_WHOLE_DIGITS, rounding=ROUND_HALF_UP)


def _number(value: str | float | bool | Date | Duration) -> float:
    """Converts a value to a number. Of a string, the number at its start is taken."""
    if not isinstance(value, str):
        return as_number(value)
    if start := NUMBER.match(value):
        return float(start[0])
    raise EvaluationError(f'Cannot read "{value:.60}" as a number.')


def _min(first: float, *others: float) -> float:
    return min([first, *others])


def _max(first: float, *others: float) -> float:
    return max([first, *others])


def _random() -> float:
    return random.random()


def _abs(number: float) -> float:
    return abs(number)


def _ceil(number: float) -> float:
    return float(math.ceil(number)) if math.isfinite(number) else number


def _floor(number: float) -> float:
    return float(math.floor(number)) if math.isfinite(number) else number


def _round(number: float, digits: float | None = None) -> float:
    scale = 10.0 ** _digits(digits)
    return _floor(number * scale + 0.5) / scale


def _to_fixed(number: float, digits: float | None = None) -> str:
    if not abs(number) < 1e21:
        return text_of(number)
    return format(_EXACT.quantize(Decimal(number + 0.0), Decimal(10) ** -_digits(digits)), "f")


def _digits(wanted: float | None) -> int:
    return int(min(max(wanted or 0, 0), _MAX_DIGITS))


GLOBALS: FunctionTable = {"number": _number, "min": _min, "max": _max, "random": _random}
METHODS: FunctionTable = {"abs": _abs, "ceil": _ceil, "floor": _floor, "round": _round, "toFixed": _to_fixed}

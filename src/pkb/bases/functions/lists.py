"""The functions for lists. `filter`, `map` and `reduce` take expressions, so they are in `../expressions.py`."""

import statistics
from collections.abc import Callable
from operator import attrgetter

from pkb.bases.dates import Date
from pkb.bases.functions.signatures import FunctionTable
from pkb.bases.ordering import in_order
from pkb.bases.values import TagValue, Value, check_length, equals, joined, text_of, type_name


def contains(items: list[Value], wanted: Value) -> bool:
    """Whether an item equals `wanted`. A list with the tag `#house/roof` also contains `house`."""
    return any(
        item.is_within(wanted) if isinstance(item, TagValue) and isinstance(wanted, str) else equals(item, wanted)
        for item in items
    )


def _contains_all(items: list[Value], *wanted: Value) -> bool:
    return all(contains(items, one) for one in _flat(list(wanted)))


def _contains_any(items: list[Value], *wanted: Value) -> bool:
    return any(contains(items, one) for one in _flat(list(wanted)))


def _flat(items: list[Value]) -> list[Value]:
    flat: list[Value] = []
    for item in items:
        flat += _flat(item) if isinstance(item, list) else [item]
        check_length(len(flat))
    return flat


def _reverse(items: list[Value] | str) -> list[Value] | str:
    return items[::-1]


def _slice(items: list[Value] | str, start: float, end: float | None = None) -> list[Value] | str:
    return items[int(start) : None if end is None else int(end)]


def _sort(items: list[Value]) -> list[Value]:
    return in_order(items, items)


def _unique(items: list[Value]) -> list[Value]:
    """Drops repeats. Links that are written differently stay apart, even if they lead to the same file."""
    return list({(type_name(type(item)), text_of(item)): item for item in items}.values())


def _of_numbers(statistic: Callable[[list[float]], float]) -> Callable[[list[Value]], float | None]:
    """Makes a list method that applies `statistic` to the list's numbers, and ignores its other items."""

    def method(items: list[Value]) -> float | None:
        numbers = [item for item in items if isinstance(item, float)]
        return statistic(numbers) if numbers else None

    return method


def _deviation(numbers: list[float]) -> float:
    mean = statistics.fmean(numbers)
    return float(statistics.fmean((number - mean) ** 2 for number in numbers) ** 0.5)


def _earliest(items: list[Value]) -> Date | None:
    return min((item for item in items if isinstance(item, Date)), key=attrgetter("moment"), default=None)


def _latest(items: list[Value]) -> Date | None:
    return max((item for item in items if isinstance(item, Date)), key=attrgetter("moment"), default=None)


METHODS: FunctionTable = {
    "contains": contains,
    "containsAll": _contains_all,
    "containsAny": _contains_any,
    "flat": _flat,
    "join": joined,
    "reverse": _reverse,
    "slice": _slice,
    "sort": _sort,
    "unique": _unique,
    "sum": _of_numbers(sum),
    "min": _of_numbers(min),
    "max": _of_numbers(max),
    "mean": _of_numbers(statistics.fmean),
    "median": _of_numbers(statistics.median),
    "stddev": _of_numbers(_deviation),
    "earliest": _earliest,
    "latest": _latest,
}

"""The filter for properties: `[key]`, `[key:value]` and `[key:>value]`."""

import operator
import re
from collections.abc import Callable, Iterator
from functools import partial

from tantivy import Query

from pkb.errors import InvalidInput
from pkb.formats.note.note import texts_of
from pkb.index.catalog import StoredItem
from pkb.index.search.conditions import DATE, Condition, FacetValues, as_term

_COMPARISON = re.compile(r"([<>]=?)\s*(.*)", re.DOTALL)
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)


def properties_of(item: StoredItem) -> Iterator[str]:
    """Yields each key by itself, and each value behind its key and a tab."""
    for name, value in item.details.properties.items():
        key = as_term(name)
        yield key
        for text in texts_of(value):
            yield f"{key}\t{as_term(text)}"


def property_query(keys: FacetValues, condition: Condition) -> Query:
    key, value = as_term(condition.key), as_term(condition.value)
    if not value:
        return keys.any_of([key])
    values = keys._replace(prefix=f"{keys.prefix}{key}\t")
    if comparison := _COMPARISON.fullmatch(value):
        symbol, bound = comparison.groups()
        if not bound:
            raise InvalidInput(f"[{key}:{value}] has nothing to compare with. Write it as [{key}:{value}5].")
        holds = partial(_compares, _OPERATORS[symbol], bound.strip('"'))
        return values.any_of(filter(holds, values.known()))
    value = value.strip('"')
    same = [value, f"[[{value}]]"]
    if DATE.fullmatch(value):
        same += filter(partial(_compares, operator.eq, value), values.known())
    if any(map(values.has, same)) or _NUMBER.fullmatch(value):
        return values.any_of(same)
    return values.with_words(value.strip("[]"))


def _compares(compare: Callable[..., bool], bound: str, value: str) -> bool:
    """Compares `value` with `bound`: numbers as numbers, dates by the day or month of `bound`, and all else as text."""
    value = value.strip("[]")
    if DATE.fullmatch(bound):
        return bool(DATE.match(value)) and compare(value[: len(bound)], bound)
    if _NUMBER.fullmatch(bound):
        number = _NUMBER.match(value)
        return bool(number and compare(float(number[0]), float(bound)))
    return compare(value, bound)

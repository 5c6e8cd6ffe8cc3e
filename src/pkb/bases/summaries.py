"""Defines the summaries that every base has, as formulas over `values`."""

from pkb.bases.dates import Date
from pkb.bases.values import Value

_FORMULAS = {
    "average": "values.mean().round(2)",
    "sum": "values.sum().round(2)",
    "min": "values.min()",
    "max": "values.max()",
    "range": "values.max() - values.min()",
    "median": "values.median()",
    "stddev": "values.stddev().round(2)",
    "earliest": "values.earliest()",
    "latest": "values.latest()",
    "checked": "values.filter(value == true).length",
    "unchecked": "values.filter(value == false).length",
    "empty": "values.filter(value.isEmpty()).length",
    "filled": "values.filter(!value.isEmpty()).length",
    "unique": "values.filter(!value.isEmpty()).unique().length",
}
_OF_NUMBERS = ("average", "sum", "min", "max", "range", "median", "stddev")


def count_skipped(name: str, values: list[Value]) -> int:
    """Returns how many of the values the summary `name` ignores because they are text and not numbers."""
    if name.lower() not in _OF_NUMBERS:
        return 0
    return sum(1 for value in values if isinstance(value, str) and value)


def default_summary(name: str, values: list[Value]) -> str | None:
    if name.lower() == "range" and any(isinstance(value, Date) for value in values):
        return "values.latest() - values.earliest()"
    return _FORMULAS.get(name.lower())

"""The summaries that every base has, as formulas over `values`."""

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
    """The texts that a summary of numbers passes over."""
    return sum(isinstance(value, str) and value != "" for value in values) if name.lower() in _OF_NUMBERS else 0


def default_summary(name: str, values: list[Value]) -> str | None:
    if name.lower() == "range" and any(isinstance(value, Date) for value in values):
        return "values.latest() - values.earliest()"
    return _FORMULAS.get(name.lower())

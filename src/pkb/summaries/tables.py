"""Describes a table by its size and its columns, since a few of its rows would not stand for the others."""

import re
from collections import Counter
from itertools import islice, zip_longest

from pkb.summaries.sentences import shortened

TABLE = re.compile(r"^(?:#+ (?P<name>.*)\n\n)?(?P<head>\|.*)\n\|[ :]*-[|: -]*(?P<rows>(?:\n\|.*)*+)", re.M)
_CELL_END = re.compile(r"(?<!\\)\|")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.{0,15}")
_MOST_TABLES = 10
_MOST_COLUMNS = 40
_MOST_EXAMPLES = 3


def describe_tables(text: str) -> str:
    tables = list(TABLE.finditer(text))
    descriptions = [_describe_table(table) for table in tables[:_MOST_TABLES]]
    if len(tables) > _MOST_TABLES:
        descriptions.append(f"And {_counted(len(tables) - _MOST_TABLES, 'further table')}.")
    return "\n\n".join(descriptions)


def _describe_table(table: re.Match[str]) -> str:
    rows = [_cells(line) for line in (table["head"] + table["rows"]).split("\n")]
    names, *rows = _without_title(rows)
    width = max(map(len, [names, *rows]))
    columns = islice(zip_longest(names, *rows, fillvalue=""), _MOST_COLUMNS)
    label = f"**{shortened(table['name'], 80)}:** " if table["name"] else ""
    lines = [f"{label}A table of {_counted(len(rows), 'row')} and {_counted(width, 'column')}."]
    for number, (name, *cells) in enumerate(columns, 1):
        column = shortened(name, 80) or f"Column {number}"
        values = Counter(cell for cell in cells if cell)
        lines.append(f"- {column}: {_describe_column(values)}")
    if width > _MOST_COLUMNS:
        lines.append("- …")
    return "\n".join(lines)


def _without_title(rows: list[list[str]]) -> list[list[str]]:
    """A title may stand above the names of the columns. Those are in the first row with several filled cells."""
    for number, row in enumerate(rows[:5]):
        filled = [cell for cell in row if cell]
        if len(filled) > 1:
            return rows[number:]
    return rows


def _describe_column(values: Counter[str]) -> str:
    if not values:
        return "empty"
    size = _counted(values.total(), "value")
    has_many = len(values) > _MOST_EXAMPLES
    if has_many and all(map(_NUMBER.fullmatch, values)):
        return f"{size}, from {min(values, key=float)} to {max(values, key=float)}"
    if has_many and all(map(_DATE.fullmatch, values)):
        return f"{size}, from {min(values)} to {max(values)}"
    examples = "; ".join(shortened(value, 60) for value, _ in values.most_common(_MOST_EXAMPLES))
    more = "; …" if has_many else ""
    return f"{size}, {len(values):,} distinct ({examples}{more})"


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_END.split(row.strip().removesuffix("|"))[1:]]


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"

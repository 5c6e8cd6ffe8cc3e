"""A table is summed up by its size and its columns, since no few rows stand for the others."""

import re
from collections import Counter
from itertools import islice, zip_longest

from pkb.summaries.sentences import shortened

TABLE = re.compile(r"^(?:#+ (?P<name>.*)\n\n)?(?P<head>\|.*)\n\|[ :]*-[|: -]*(?P<rows>(?:\n\|.*)*+)", re.M)
_CELL_END = re.compile(r"(?<!\\)\|")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.{0,15}")
_MOST_TABLES, _MOST_COLUMNS = 10, 40


def describe_tables(text: str) -> str:
    tables = list(TABLE.finditer(text))
    descriptions = [_describe(table) for table in tables[:_MOST_TABLES]]
    if len(tables) > _MOST_TABLES:
        descriptions.append(f"And {_counted(len(tables) - _MOST_TABLES, 'further table')}.")
    return "\n\n".join(descriptions)


def _describe(table: re.Match[str]) -> str:
    rows = [_cells(line) for line in (table["head"] + table["rows"]).split("\n")]
    # A title may stand above the names of the columns.
    head = next((number for number, row in enumerate(rows[:5]) if sum(map(bool, row)) > 1), 0)
    names, *rows = rows[head:]
    width = max(map(len, [names, *rows]))
    columns = islice(zip_longest(names, *rows, fillvalue=""), _MOST_COLUMNS)
    label = f"**{shortened(table['name'], 80)}:** " if table["name"] else ""
    lines = [f"{label}A table of {_counted(len(rows), 'row')} and {_counted(width, 'column')}."]
    for number, (name, *cells) in enumerate(columns, 1):
        lines.append(f"- {shortened(name, 80) or f'Column {number}'}: {_contents(Counter(filter(None, cells)))}")
    if width > _MOST_COLUMNS:
        lines.append("- …")
    return "\n".join(lines)


def _contents(values: Counter[str]) -> str:
    size = _counted(values.total(), "value")
    if len(values) > 3 and all(map(_NUMBER.fullmatch, values)):
        return f"{size}, from {min(values, key=float)} to {max(values, key=float)}"
    if len(values) > 3 and all(map(_DATE.fullmatch, values)):
        return f"{size}, from {min(values)} to {max(values)}"
    examples = "; ".join(shortened(value, 60) for value, _ in values.most_common(3))
    more = "; …" if len(values) > 3 else ""
    return f"{size}, {len(values):,} distinct ({examples}{more})" if values else "empty"


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_END.split(row.strip().removesuffix("|"))[1:]]


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"

"""Rows of cells as a Markdown table, and CSV as such rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

_DELIMITERS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header only if it is full: a title above the table is not."""
    lines: list[str] = []
    width = named = 0
    for row in rows:
        cells = [" ".join(cell.split()).replace("|", r"\|") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            named = named if lines else sum(map(bool, cells))
            width = max(width, len(cells))
            lines.append(f"| {' | '.join(cells)} |")
    if not lines:
        return ""
    if named < width:
        lines.insert(0, "|  " * width + "|")
    lines.insert(1, "| --- " * width + "|")
    return "\n".join(lines)


def csv_to_markdown(text: str) -> str:
    """`text` has LF line ends."""
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(text[:65536], candidate))
    csv.field_size_limit(2**31 - 1)
    return markdown_table(_rows(text, delimiter))


def _rows(text: str, delimiter: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != " ")


def _regularity(head: str, delimiter: str) -> int:
    """How many rows agree on a width. `csv.Sniffer` is misled by a title row and by decimal commas."""
    widths = Counter(len(row) for row in islice(_rows(head, delimiter), 200) if len(row) > 1)
    return max(widths.values(), default=0)

"""Reads CSV and other delimited text as a Markdown table."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from pkb.formats.binary import check_not_binary
from pkb.formats.charsets import printable
from pkb.formats.documents.markdown_table import markdown_table
from pkb.formats.format import Details, Extracted, RawFile
from pkb.formats.literals import converted, literal_phrase
from pkb.formats.text import decode
from pkb.notices import join_notices

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?\n')
_COMMA_OUTSIDE_NUMBER = re.compile(r"(?<!\d),|,(?!\d|-(?!\d))")
_LARGEST_FIELD = 2**31 - 1  # The most that `csv` accepts on every platform.
# The delimiter is guessed from the start of the file.
_SAMPLE_CHARACTERS = 65_536
_SAMPLE_ROWS = 200
_MAX_OPEN_QUOTES = 20
"""After this many unclosed quotes no cell may span lines, since each costs a search to the end of the file."""


def read(file: RawFile) -> Extracted:
    decoded = decode(file.data, file.encoding)
    check_not_binary(decoded.text)
    text = printable(decoded.text)
    csv.field_size_limit(_LARGEST_FIELD)
    if hint := _EXCEL_HINT.match(text):
        delimiter = hint[1]
        text = "\n" + text[hint.end() :]  # The empty line keeps the numbers of the others right.
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(text[:_SAMPLE_CHARACTERS], candidate))
    rows = _Rows(literal_phrase(text), literal_phrase(delimiter))
    table, markup = converted(markdown_table(rows))
    return Extracted(table, problem=rows.problem(), details=Details(encoding=decoded.legacy_encoding), markup=markup)


class _Rows:
    """The rows of a delimited text.

    A quote that is never closed is read as an ordinary character. Its cell would otherwise take in all later rows.
    """

    def __init__(self, text: str, delimiter: str) -> None:
        self._lines = [line + "\n" for line in text.split("\n")]
        self._delimiter = delimiter
        self._open_quotes: list[int] = []
        self._rows_in_cell: range | None = None

    def __iter__(self) -> Iterator[list[str]]:
        done = 0
        while done < len(self._lines):
            start = done
            end = len(self._lines) if len(self._open_quotes) < _MAX_OPEN_QUOTES else start + 1
            reader = self._reader(start, end, strict=True)
            try:
                for row in reader:
                    yield row
                    first, done = done, start + reader.line_num
                    if done > first + 1 and self._look_like_rows(first, done, len(row)):
                        self._rows_in_cell = self._rows_in_cell or range(first + 1, done + 1)
            except csv.Error:
                yield self._line_alone(done)
                done += 1

    def problem(self) -> str | None:
        problems = [self._open_quotes_problem()] if self._open_quotes else []
        if lines := self._rows_in_cell:
            problems.append(
                f"Quotes join lines {lines[0]:,} to {lines[-1]:,} into one row, though each looks like a row."
            )
        return join_notices(*problems)

    def _look_like_rows(self, start: int, end: int, width: int) -> bool:
        """Whether each line of one row looks like a whole row itself.

        Two stray quotes, such as marks for inches, make one valid cell of everything between them.
        """
        is_telling = width > 2 or (width == 2 and end - start > 2)
        return is_telling and all(line.count(self._delimiter) == width - 1 for line in self._lines[start:end])

    def _open_quotes_problem(self) -> str:
        first, *others = self._open_quotes
        lines = f"line {first:,} and {len(others):,} more" if others else f"line {first:,}"
        return f"A quote is not closed in {lines}, and was read as an ordinary character. Check the columns there."

    def _line_alone(self, index: int) -> list[str]:
        """Reads one line as a row, and notes it if a quote stays open there."""
        row = next(self._reader(index, index + 1, strict=False))
        if not row[-1].endswith("\n"):
            return row
        self._open_quotes.append(index + 1)
        return row[:-1] + f'"{row[-1]}'.split(self._delimiter)

    def _reader(self, start: int, end: int, *, strict: bool) -> "Reader":
        lines = (self._lines[index] for index in range(start, end))
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=self._delimiter != " ", strict=strict)


def _regularity(head: str, delimiter: str) -> int:
    """How many rows agree on a width. `csv.Sniffer` is misled by a title row and by decimal commas."""
    if delimiter == "," and _is_one_column_of_numbers(head):
        return 0
    widths = Counter(len(row) for row in islice(_Rows(head, delimiter), _SAMPLE_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def _is_one_column_of_numbers(head: str) -> bool:
    """Whether the header has no comma, and all later commas are inside numbers."""
    header = head.lstrip().partition("\n")[0]
    return "," not in header and not _COMMA_OUTSIDE_NUMBER.search(head.rstrip(","))

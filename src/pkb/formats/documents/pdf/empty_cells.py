"""Shows the columns of a table of numbers that has empty cells.

PDFium puts one space between two cells however far apart they are, so a number after an empty cell would seem to
belong to the column before. Such a table is written with a bar between its cells. A full table needs none.
"""

import re
from collections.abc import Sequence

from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.documents.pdf.columns import LINE, Cell, PageGeometry
from pkb.formats.documents.pdf.hyphens import BREAK
from pkb.formats.documents.pdf.marks import Marks

_SPACE_BEFORE_NUMBER = re.compile(r" (?=[-+−($€£]?[0-9])")
_LEAST_COLUMNS = 3
_LEAST_ROWS = 2
_MOST_LEADING = 4
"""In line heights. What stands further below a row is no part of its table."""


def with_empty_cells(characters: Characters, text: str, marks: Marks) -> str | None:
    """The text with its marks, and with bars in each table that has empty cells. None if it has no such table."""
    lines = list(LINE.finditer(text))
    page = PageGeometry(characters, text, marks)
    pieces: list[str] = []
    written = index = 0
    while index < len(lines) - _LEAST_ROWS:
        table = _table_at(page, lines, index) if _has_number_cell(page, lines[index + 1]) else []
        if any(map(_has_hole, table[1:])):
            pieces.append(marks.marked(text[written : lines[index].start()], written))
            pieces.append("\r\n".join(f"| {' | '.join(row)} |" for row in table))
            written = lines[index + len(table) - 1].end()
        index += len(table) or 1
    return "".join(pieces) + marks.marked(text[written:], written) if pieces else None


def _has_number_cell(page: PageGeometry, line: re.Match[str]) -> bool:
    """Whether a wide gap comes before the line's last number. This spares prose from being measured."""
    spaces = list(_SPACE_BEFORE_NUMBER.finditer(line.string, line.start() + 1, line.end()))
    return bool(spaces) and page.is_gap(spaces[-1].start() - 1, spaces[-1].end())


def _table_at(page: PageGeometry, lines: Sequence[re.Match[str]], index: int) -> list[list[str]]:
    """The texts of the cells of the table whose header is that line, row by row. Empty if it heads no table."""
    header = page.cells(lines[index])
    if len(header) < _LEAST_COLUMNS or not all(cell.has_word for cell in header) or lines[index][0].endswith(BREAK):
        return []
    rows = [[cell.text for cell in header]]
    above = header[0]
    for line in lines[index + 1 :]:
        cells = page.cells(line)
        is_next = bool(cells) and 0 < above.top - cells[0].top <= _MOST_LEADING * above.height
        row = _under_header(cells, header) if is_next and not line[0].endswith(BREAK) else None
        if not row:
            break
        rows.append(row)
        above = cells[0]
    while not any(rows[-1][1:]):  # A short line at the left margin may as well be the text after the table.
        rows.pop()
    return rows if len(rows) > _LEAST_ROWS else []


def _under_header(cells: Sequence[Cell], header: Sequence[Cell]) -> list[str] | None:
    """The text in each column, or None unless each cell stands under exactly one cell of the header, and alone."""
    row = [""] * len(header)
    for cell in cells:
        columns = [place for place, head in enumerate(header) if head.left < cell.right and cell.left < head.right]
        if len(columns) != 1 or row[columns[0]]:
            return None
        row[columns[0]] = cell.text
    return row


def _has_hole(row: Sequence[str]) -> bool:
    """Whether an empty cell comes before a filled one."""
    filled = sum(map(bool, row))
    return not all(row[:filled])

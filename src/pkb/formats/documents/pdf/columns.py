"""Puts columns of prose in reading order, where a PDF draws them row by row.

A table keeps its rows. Each line is split into cells at its wide gaps. Where several cells begin at the same x, a
column may have its left edge. Rows that leave such an edge free form a block, which is read by columns if every column
looks like prose.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.documents.pdf.hyphens import BREAK
from pkb.formats.documents.pdf.marks import Marks

LINE = re.compile(f"[^\r\n{BREAK}]+{BREAK}?")
_WORD = re.compile(r"\S+")
_SPACES = re.compile(r"(?<=[^ \d]) +(?=[^\W\d])")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_FULL_STOP = re.compile(r"[^\W\d][.!?](\s|$)|[。！？।]")
_UNFINISHED = re.compile(f"([-,{BREAK}]| [a-z]{{1,3}})$")
_LEAST_ROWS = 3
_LEAST_LETTERS = 12
_MOST_EDGES = 12
_SAMPLED_LINES = 7
# In points.
_ALIGNED_WITHIN = 2
_LEAST_EDGE_DISTANCE = 5
# In line heights.
_LEAST_GUTTER = 0.7
_LEAST_WIDTH = 6
_MOST_LEADING = 2.2

_FULL_LINE = 0.6
"""A line counts as full above this fraction of its column's width."""
_LEAST_RUNNING_ON = 0.3
"""In prose, at least this fraction of the lines are full and run on into the next."""
_LINE_ENDING_CHARACTERS = 5


class Cell(NamedTuple):
    """Consecutive words with no wide gap between them."""

    text: str
    has_word: bool
    left: float
    right: float
    top: float
    height: float


_Row = list[Cell]


def read_by_columns(characters: Characters, text: str, marks: Marks) -> str | None:
    """The text with its columns one after the other, or None if it has no columns that were drawn row by row."""
    lines = list(LINE.finditer(text))
    page = PageGeometry(characters, text, marks)
    step = max(len(lines) // _SAMPLED_LINES, _LEAST_ROWS)
    if not any(page.may_be_row(lines, index) for index in range(1, len(lines), step)):
        return None
    drawn = [row for row in map(page.cells, lines) if row]
    rows = drawn
    edges = _column_edges(rows)
    for edge in edges:
        rows = [row for block in _blocks(rows, edge) for row in _by_columns(block, edges)]
    if rows == drawn:
        return None
    return "\r\n".join(" ".join(cell.text for cell in row) for row in rows).replace(f"{BREAK}\r\n", BREAK)


class PageGeometry:
    """Measures the lines of a page.

    It asks for few positions: asking for every character's would take longer than all the rest of reading.
    """

    def __init__(self, characters: Characters, text: str, marks: Marks) -> None:
        self._characters, self._text, self._marks = characters, text, marks

    def may_be_row(self, lines: Sequence[re.Match[str]], index: int) -> bool:
        """Whether a line shares a gutter with a neighbour, or stands beside both of them."""
        before, line, after = lines[index - 1], lines[index], lines[min(index + 1, len(lines) - 1)]
        gutter = self._gutter(line)
        if gutter is not None:
            return any(abs((self._gutter(other) or math.inf) - gutter) < _ALIGNED_WITHIN for other in (before, after))
        if min(len(before[0]), len(line[0]), len(after[0])) < _LEAST_LETTERS:
            return False
        return all(self._is_beside(line, other) or self._is_beside(other, line) for other in (after, before))

    def _is_beside(self, left: re.Match[str], right: re.Match[str]) -> bool:
        return bool(self._box(left.end() - 1).right < self._box(right.start()).left)

    def _gutter(self, line: re.Match[str]) -> float | None:
        """The x at which a word begins after a wide gap near the middle of a line, or None."""
        if len(line[0]) < 2 * _LEAST_LETTERS:
            return None
        margin = len(line[0]) // 4
        for space in _SPACES.finditer(self._text, line.start() + margin, line.end() - margin):
            if self.is_gap(space.start() - 1, space.end()):
                return float(self._box(space.end()).left)
        return None

    def cells(self, line: re.Match[str]) -> _Row:
        spans: list[tuple[int, int]] = []
        for word in _WORD.finditer(self._text, *line.span()):
            if spans and not self.is_gap(spans[-1][1] - 1, word.start()):
                spans[-1] = spans[-1][0], word.end()
            else:
                spans.append(word.span())
        return [self._cell(start, end) for start, end in spans]

    def _cell(self, start: int, end: int) -> Cell:
        first, last = self._box(start), self._box(end - 1)
        text = self._marks.marked(self._text[start:end], start)
        return Cell(text, bool(_LETTERS.search(text)), first.left, last.right, first.top, first.top - first.bottom)

    def is_gap(self, before: int, after: int) -> bool:
        """Whether there is a wide gap between the characters at two offsets.

        A jump to the left counts too: where the lines of two columns are not level, PDFium may join one to the next.
        """
        first, second = self._box(before), self._box(after)
        return bool(abs(second.left - first.right) > _LEAST_GUTTER * (second.top - second.bottom))

    def _box(self, offset: int) -> raw.FS_RECTF:
        return self._characters.loose_box(self._characters.index_at(offset))


def _column_edges(rows: Sequence[_Row]) -> list[float]:
    """Each x that is just left of where several cells begin, except at the page's left margin."""
    lefts = sorted(cell.left for row in rows for cell in row if cell.has_word)
    edges: list[float] = []
    for left, later in zip(lefts, lefts[_LEAST_ROWS - 1 :], strict=False):
        previous = edges[-1] if edges else lefts[0]
        if later - left < _ALIGNED_WITHIN and left - previous > _LEAST_EDGE_DISTANCE:
            edges.append(left - _ALIGNED_WITHIN)
    return edges[:_MOST_EDGES]


def _crosses(row: _Row, edge: float) -> bool:
    return any(cell.left < edge < cell.right for cell in row)


def _blocks(rows: Sequence[_Row], edge: float) -> Iterator[list[_Row]]:
    """Splits the rows into runs that leave the edge free.

    A blank across the page ends a run. A row that crosses the edge, or has a cell with no word, is a block of its own.
    """
    for is_free, run in groupby(rows, lambda row: not _crosses(row, edge) and all(cell.has_word for cell in row)):
        block: list[_Row] = []
        for row in run:
            if block and not (is_free and _is_next(block[-1], row)):
                yield block
                block = []
            block.append(row)
        yield block


def _is_next(above: _Row, row: _Row) -> bool:
    return abs(above[0].top - row[0].top) <= _MOST_LEADING * row[0].height


def _by_columns(block: list[_Row], edges: Sequence[float]) -> list[_Row]:
    """The rows of a block column by column, if its columns are prose of similar widths. Otherwise the block itself."""
    if len(block) < _LEAST_ROWS:
        return block
    free = [edge for edge in edges if not any(_crosses(row, edge) for row in block)]
    columns = []
    for left, right in pairwise([-math.inf, *free, math.inf]):
        parts = ([cell for cell in row if left <= cell.left < right] for row in block)
        if column := [part for part in parts if part]:
            columns.append(column)
    if len(columns) < 2 or not all(map(_is_prose, columns)):
        return block
    widths = [max(map(_width, column)) for column in columns]
    return [row for column in columns for row in column] if min(widths) > max(widths) / 2 else block


def _width(row: _Row) -> float:
    return row[-1].right - row[0].left


def _is_prose(column: Sequence[_Row]) -> bool:
    """Whether a column has full lines whose sentences run on. In a table, each cell begins anew."""
    lines = [" ".join(cell.text for cell in row) for row in column]
    if len(lines) < _LEAST_ROWS - 1 or not any(map(_FULL_STOP.search, lines)):
        return False
    widest = max(map(_width, column))
    full = [pair for row, pair in zip(column, pairwise(lines), strict=False) if _width(row) > _FULL_LINE * widest]
    running_on = sum(_runs_on(*pair) for pair in full)
    first_cell = column[0][0]
    return widest > _LEAST_WIDTH * first_cell.height and running_on >= _LEAST_RUNNING_ON * (len(lines) - 1)


def _runs_on(line: str, following: str) -> bool:
    """Whether a sentence continues on the following line.

    A capital there may just begin a name or a German noun, but no sentence ends with a comma, and few with `the`.
    """
    if _UNFINISHED.search(line[-_LINE_ENDING_CHARACTERS:]):
        return True
    return line[-1] not in ".!?。" and following[0].isalpha() and not following[0].isupper()

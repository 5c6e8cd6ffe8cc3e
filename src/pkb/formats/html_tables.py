"""Collects the cells of an HTML table, and writes them as a Markdown table, or as prose if it is only layout."""

from dataclasses import dataclass, field

from pkb.formats.documents.markdown_table import markdown_table

_MAX_COLUMNS = 256


@dataclass(slots=True)
class HtmlTable:
    """A table that is being read. A merged cell's text is in its first row and column, and the others are empty."""

    is_layout: bool = False
    has_header: bool = False
    is_group_struck: bool = False
    """Whether the current row group (`thead`, `tbody` or `tfoot`) is struck through."""
    rows: list[list[str]] = field(default_factory=list)
    _row: list[str] = field(default_factory=list)
    _covered_until: dict[int, float] = field(default_factory=dict)
    """For each column, the first row that no `rowspan` from above reaches into."""

    def add_cell(self, text: str, *, colspan: int, rowspan: int, column: int) -> None:
        """Adds a cell in `column`, which counts from 1, or in the next free column if that is 0.

        As in HTML, a `rowspan` of 0 reaches to the end of the row group.
        """
        row = self._row
        while len(row) + 1 < min(column, _MAX_COLUMNS) or self._covered_until.get(len(row), 0) > len(self.rows):
            row.append("")
        first = len(row)
        row.append(text)
        row += [""] * (min(colspan, _MAX_COLUMNS) - 1)
        if rowspan != 1:
            until = len(self.rows) + rowspan if rowspan else float("inf")
            self._covered_until |= dict.fromkeys(range(first, min(len(row), _MAX_COLUMNS)), until)

    def end_row(self) -> None:
        self.rows.append(self._row)
        self._row = []

    def end_group(self) -> None:
        self._covered_until.clear()

    def markdown(self) -> str:
        """Ends the table, and returns a Markdown table if it holds data, or else its cells as paragraphs."""
        self.end_row()
        filled = [cells for row in self.rows if (cells := [cell for cell in row if cell])]
        if self._holds_data(filled):
            return markdown_table(self.rows)
        return "\n\n".join(map(_as_prose, filled))

    def _holds_data(self, filled: list[list[str]]) -> bool:
        """Whether the table is a grid of mostly short cells, with no other table inside it."""
        cells = [cell for row in filled for cell in row]
        if self.is_layout or any("| --- |" in cell for cell in cells):
            return False
        full_rows = sum(len(row) > 1 for row in filled)
        is_grid = full_rows > 1 or (self.has_header and full_rows == 1 and len(filled) > 1)
        long_cells = [cell for cell in cells if "\n\n" in cell]
        has_sections = any(cell.startswith("#") or "\n#" in cell for cell in long_cells)
        max_long_cells = len(cells) / 2 if self.has_header else len(cells) / 5
        return is_grid and not has_sections and len(long_cells) <= max_long_cells


def _as_prose(cells: list[str]) -> str:
    separator = "\n\n" if any("\n" in cell for cell in cells) else " "
    return separator.join(cells)

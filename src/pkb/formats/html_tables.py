"""The tables of HTML, which hold data or lay out a page."""

from dataclasses import dataclass, field

from pkb.formats.documents.tables import markdown_table

_MAX_COLUMNS = 256


@dataclass(slots=True)
class Table:
    """A cell that spans rows or columns stands in the first of them, and leaves the others empty."""

    is_layout: bool = False
    has_header: bool = False
    is_group_struck: bool = False
    """Of the group of rows that is being read."""
    rows: list[list[str]] = field(default_factory=list)
    _row: list[str] = field(default_factory=list)
    _covered_until: dict[int, float] = field(default_factory=dict)
    """For a column: the first row that no cell from above reaches into."""

    def add_cell(self, text: str, columns: int, rows: int, column: int) -> None:
        """`rows` is 0 for all that follow in the group. `column` counts from 1, and is 0 for the next one."""
        row = self._row
        while len(row) + 1 < min(column, _MAX_COLUMNS) or self._covered_until.get(len(row), 0) > len(self.rows):
            row.append("")
        first = len(row)
        row += [text, *[""] * (min(columns, _MAX_COLUMNS) - 1)]
        if rows != 1:
            until = len(self.rows) + rows if rows else float("inf")
            self._covered_until |= dict.fromkeys(range(first, min(len(row), _MAX_COLUMNS)), until)

    def end_row(self) -> None:
        self.rows.append(self._row)
        self._row = []

    def end_group(self) -> None:
        self._covered_until.clear()

    def markdown(self) -> str:
        """A layout is read cell by cell."""
        self.end_row()
        filled = [cells for row in self.rows if (cells := [cell for cell in row if cell])]
        if self._holds_data(filled):
            return markdown_table(self.rows)
        return "\n\n".join(("\n\n" if any("\n" in cell for cell in row) else " ").join(row) for row in filled)

    def _holds_data(self, filled: list[list[str]]) -> bool:
        """It does if it is a grid of mostly short cells."""
        cells = [cell for row in filled for cell in row]
        if self.is_layout or any("| --- |" in cell for cell in cells):
            return False
        full_rows = sum(len(row) > 1 for row in filled)
        is_grid = full_rows > 1 or (self.has_header and full_rows == 1 and len(filled) > 1)
        long_cells = [cell for cell in cells if "\n\n" in cell]
        has_sections = any(cell.startswith("#") or "\n#" in cell for cell in long_cells)
        return is_grid and not has_sections and len(long_cells) <= len(cells) / (2 if self.has_header else 5)

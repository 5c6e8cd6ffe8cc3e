"""Rows of cells as a Markdown table."""

from collections.abc import Iterable, Sequence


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

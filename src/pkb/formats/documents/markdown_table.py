"""Writes rows of cells as a Markdown table."""

from collections.abc import Iterable, Sequence


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """The table, without empty rows. The first row becomes the header only if it is full, which a title is not."""
    lines: list[str] = []
    width = filled_in_first_row = 0
    for row in rows:
        cells = [" ".join(cell.split()).replace("|", r"\|") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            if not lines:
                filled_in_first_row = len(cells) - cells.count("")
            width = max(width, len(cells))
            lines.append(f"| {' | '.join(cells)} |")
    if not lines:
        return ""
    if filled_in_first_row < width:
        lines.insert(0, "|  " * width + "|")
    lines.insert(1, "| --- " * width + "|")
    return "\n".join(lines)

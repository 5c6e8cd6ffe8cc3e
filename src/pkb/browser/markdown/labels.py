"""Labels that converted text has no markup for: those of a list's items, and those of a table's columns."""

import re
from functools import cache

from pkb.browser.markdown.source import Source
from pkb.browser.markdown.tree import Node
from pkb.formats.html_lists import item_marker

# Markdown has `15.` itself, so after a bullet that is the writer's.
_ITEM_LABEL = re.compile(rb"[\s>]*+- (?!\d+\\?\.)(\(?)([A-Za-z\d]+)\\?([.)]) ")
_COUNTING_STYLES = ("decimal", "lower-alpha", "upper-alpha", "lower-roman", "upper-roman")
_HIGHEST_LABEL = 99
_NUMBER_OR_DATE = re.compile(r"^[\W_]*\d|^[A-Z]{3} \d|\b\d+\W+\d\d")
_LONGEST_COLUMN_LABEL = 80


def has_item_labels(source: Source, items: list[Node]) -> bool:
    """Converters write `b.`, `(iv)` or `2)` after a bullet, which the original does not have.

    A writer may begin an item so too, as in `A. Smith`. So they are labels only if they count up through the list.
    """
    labels = [label for item in items if (label := _ITEM_LABEL.match(source.data, item.start))]
    if len(labels) < max(len(items), 2) or len({label.group(1, 3) for label in labels}) > 1:
        return False
    counted = " ".join(label[2].decode() for label in labels)
    return any(f" {counted} " in _counting(style) for style in _COUNTING_STYLES)


@cache
def _counting(style: str) -> str:
    """Such as ` i ii iii `."""
    labels = (item_marker(number, style).strip("-. ") for number in range(1, _HIGHEST_LABEL + 1))
    return f" {' '.join(labels)} "


def has_column_labels(source: Source, row: Node) -> bool:
    """Neither values nor a title. A sheet may be wider than the table that it begins with."""
    cells = [source.written(source.data[cell.start : cell.end].decode()).strip() for cell in row.children]
    filled = [column for column, cell in enumerate(cells) if cell]
    if len(filled) < 2 or 3 * len(filled) <= len(cells):
        return False
    gaps = filled[-1] + 1 - len(filled)
    has_values = any(len(cell) > _LONGEST_COLUMN_LABEL or _NUMBER_OR_DATE.search(cell) for cell in cells)
    return 2 * gaps <= len(filled) and not has_values

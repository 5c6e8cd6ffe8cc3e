"""Recognises the labels of list items and table columns in converted documents, which have no markup for them."""

import re
from functools import cache

from pkb.browser.markdown.source import MarkdownSource
from pkb.browser.markdown.tree import Node
from pkb.formats.html_lists import item_marker

# A converter writes `15.` as an ordered list, so after a bullet that number is the writer's own text.
_ITEM_LABEL = re.compile(rb"[\s>]*+- (?!\d+\\?\.)(?P<before>\(?)(?P<count>[A-Za-z\d]+)\\?(?P<after>[.)]) ")
_COUNTING_STYLES = ("decimal", "lower-alpha", "upper-alpha", "lower-roman", "upper-roman")
_HIGHEST_LABEL = 99
_NUMBER_OR_DATE = re.compile(r"^[\W_]*\d|^[A-Z]{3} \d|\b\d+\W+\d\d")
_LONGEST_COLUMN_LABEL = 80


def has_item_labels(source: MarkdownSource, items: list[Node]) -> bool:
    """Whether the items begin with labels such as `b.`, `(iv)` or `2)`, so that their bullets should be hidden.

    A converter writes such labels after a bullet that the original does not have. A writer may begin an item in the
    same way, as in `A. Smith`, so they count as labels only if they are consecutive through the whole list.
    """
    labels = [label for item in items if (label := _ITEM_LABEL.match(source.data, item.start))]
    punctuations = {label.group("before", "after") for label in labels}
    if len(items) < 2 or len(labels) < len(items) or len(punctuations) > 1:
        return False
    counted = " ".join(label["count"].decode() for label in labels)
    return any(f" {counted} " in _label_sequence(style) for style in _COUNTING_STYLES)


@cache
def _label_sequence(style: str) -> str:
    """Returns the labels of a style in order, with spaces around each, such as ` i ii iii `."""
    labels = (item_marker(number, style).strip("-. ") for number in range(1, _HIGHEST_LABEL + 1))
    return f" {' '.join(labels)} "


def has_column_labels(source: MarkdownSource, row: Node) -> bool:
    """Whether a row looks like column labels, rather than values or a title.

    Empty cells at its end are tolerated, since a sheet may be wider than the table that it begins with.
    """
    cells = [source.written(source.data[cell.start : cell.end].decode()).strip() for cell in row.children]
    filled = [column for column, cell in enumerate(cells) if cell]
    is_mostly_empty = 3 * len(filled) <= len(cells)
    if len(filled) < 2 or is_mostly_empty:
        return False
    gaps = filled[-1] + 1 - len(filled)
    has_values = any(len(cell) > _LONGEST_COLUMN_LABEL or _NUMBER_OR_DATE.search(cell) for cell in cells)
    return 2 * gaps <= len(filled) and not has_values

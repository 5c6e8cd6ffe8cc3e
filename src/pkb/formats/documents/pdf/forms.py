"""What was filled into a PDF's form, as lines that say what each value is for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pypdfium2 as pdfium


class Field(NamedTuple):
    name: str
    value: str
    """Empty for a box that is not ticked."""
    is_box: bool
    left: float
    bottom: float
    right: float
    top: float


def filled_in(fields: Sequence[Field], page: pdfium.PdfTextPage) -> Iterator[str]:
    boxes = sorted((field for field in fields if field.is_box), key=lambda box: box.left)
    for field in (field for field in fields if field.value):
        value = _row_of(field, boxes, page) if field.is_box else field.value
        yield f"{field.name.rstrip(': ')}: {value}" if field.name else value


def _row_of(ticked: Field, boxes: Sequence[Field], page: pdfium.PdfTextPage) -> str:
    """`[ ] Yes [x] No`. A box's own value is often only a number, and its label may stand on either side."""
    middle = (ticked.bottom + ticked.top) / 2
    row = [box for box in boxes if box.bottom <= middle <= box.top]
    starts, ends = [None, *(box.right for box in row)], [*(box.left for box in row), None]
    gaps = zip(starts, ends, strict=True)
    labels = [page.get_text_bounded(start, middle - 1, end, middle + 1) for start, end in gaps]
    if not "".join(labels).strip():
        return f"[x] {ticked.value}"
    marked = (f"[{'x' if box.value else ' '}] {label}" for box, label in zip(row, labels[1:], strict=True))
    return " ".join(" ".join([labels[0], *marked]).split())

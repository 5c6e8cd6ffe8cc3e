"""Writes the filled fields of a form as lines that say what each value is for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pypdfium2 as pdfium


class FormField(NamedTuple):
    name: str
    value: str
    """It is empty for a checkbox that is not ticked."""
    is_checkbox: bool
    """A radio button counts as one."""
    left: float
    bottom: float
    right: float
    top: float


def filled_in_lines(fields: Sequence[FormField], page: pdfium.PdfTextPage) -> Iterator[str]:
    boxes = sorted((field for field in fields if field.is_checkbox), key=lambda box: box.left)
    for field in (field for field in fields if field.value):
        value = _row_of(field, boxes, page) if field.is_checkbox else field.value
        yield f"{field.name.rstrip(': ')}: {value}" if field.name else value


def _row_of(ticked: FormField, boxes: Sequence[FormField], page: pdfium.PdfTextPage) -> str:
    """The whole row of a ticked box, such as `[ ] Yes [x] No`.

    A box's own value is often only a number, and its label may stand on either side of it.
    """
    middle = (ticked.bottom + ticked.top) / 2
    row = [box for box in boxes if box.bottom <= middle <= box.top]
    # The labels are in the gaps around the boxes. None stands for the edge of the page.
    starts = [None, *(box.right for box in row)]
    ends = [*(box.left for box in row), None]
    gaps = zip(starts, ends, strict=True)
    labels = [page.get_text_bounded(start, middle - 1, end, middle + 1) for start, end in gaps]
    if not "".join(labels).strip():
        return f"[x] {ticked.value}"
    marked = (f"[{'x' if box.value else ' '}] {label}" for box, label in zip(row, labels[1:], strict=True))
    return " ".join(" ".join([labels[0], *marked]).split())

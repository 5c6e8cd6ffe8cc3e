"""The raised, lowered and struck characters of a PDF's page."""

import re
from bisect import bisect_left
from collections.abc import Mapping

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.documents.pdf.shifts import numbers_in_pieces, shifts_in
from pkb.formats.documents.pdf.strikes import Stroke, drawn_strokes, strikes_in
from pkb.formats.inline import marked

_MOST_OBJECTS = 250
_TWO_DIGITS = re.compile("[0-9]{2}")


class Marks:
    """By their offsets in the page's text."""

    def __init__(self, marks: Mapping[int, str]) -> None:
        self._marks = marks
        self._offsets = sorted(marks)

    def __bool__(self) -> bool:
        return bool(self._marks)

    def marked(self, text: str, start: int = 0) -> str:
        """`text` stands at `start` in the page's text. The result is for `write_marked`."""
        first, last = (bisect_left(self._offsets, offset) for offset in (start, start + len(text)))
        pieces: list[str] = []
        done = 0
        for offset in self._offsets[first:last]:
            place = offset - start
            pieces += text[done:place], marked(self._marks[offset], text[place])
            done = place + 1
        return "".join(pieces) + text[done:]


def marks_of(page: pdfium.PdfPage, characters: Characters, text: str, strokes: list[Stroke]) -> Marks:
    """Looking through a crowded page for lines adds a third to its time, so that is done only for a number's sake."""
    numbers = list(numbers_in_pieces(characters, text))
    shifts = shifts_in(characters, numbers)
    is_crowded = raw.FPDFPage_CountObjects(page.raw) > _MOST_OBJECTS
    if not is_crowded or any(_may_be_two(number, shifts) for number in numbers):
        strokes = [*strokes, *drawn_strokes(page)]
    return Marks(strikes_in(characters, strokes) | shifts)


def _may_be_two(number: re.Match[str], shifts: Mapping[int, str]) -> bool:
    is_level = not any(offset in shifts for offset in range(*number.span()))
    return is_level and bool(_TWO_DIGITS.search(number[0]))

"""Collects the marks of a page: which of its characters are raised, lowered or struck."""

import re
from bisect import bisect_left
from collections.abc import Mapping

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.documents.pdf.strikethrough import HorizontalLine, drawn_lines, find_struck
from pkb.formats.documents.pdf.superscripts import find_raised_and_lowered, numbers_in_pieces
from pkb.formats.inline_marks import marked

_CROWDED_PAGE_OBJECTS = 250
_TWO_DIGITS = re.compile("[0-9]{2}")


class Marks:
    """The marks of `pkb.formats.inline_marks`, by the offsets of their characters in the page's text."""

    def __init__(self, marks: Mapping[int, str]) -> None:
        self._marks = marks
        self._offsets = sorted(marks)

    def __bool__(self) -> bool:
        return bool(self._marks)

    def marked(self, text: str, start: int = 0) -> str:
        """Inserts the marks into `text`, which stands at offset `start` of the page, for `write_marked`."""
        first, last = (bisect_left(self._offsets, offset) for offset in (start, start + len(text)))
        pieces: list[str] = []
        done = 0
        for offset in self._offsets[first:last]:
            place = offset - start
            pieces += text[done:place], marked(self._marks[offset], text[place])
            done = place + 1
        return "".join(pieces) + text[done:]


def find_marks(page: pdfium.PdfPage, characters: Characters, text: str, lines: list[HorizontalLine]) -> Marks:
    """Finds the marks of a page. `lines` are those of its strikeout annotations.

    Searching a crowded page for drawn lines adds a third to its time. That is done only if a number on it may be two
    numbers, one of them struck.
    """
    numbers = list(numbers_in_pieces(characters, text))
    raised_and_lowered = find_raised_and_lowered(characters, numbers)
    is_crowded = raw.FPDFPage_CountObjects(page.raw) > _CROWDED_PAGE_OBJECTS
    if not is_crowded or any(_may_be_two_numbers(number, raised_and_lowered) for number in numbers):
        lines = [*lines, *drawn_lines(page)]
    return Marks(find_struck(characters, lines) | raised_and_lowered)


def _may_be_two_numbers(number: re.Match[str], raised_and_lowered: Mapping[int, str]) -> bool:
    """Whether a number that was drawn in pieces may be two, like an old price and a new one."""
    is_level = not any(offset in raised_and_lowered for offset in range(*number.span()))
    return is_level and bool(_TWO_DIGITS.search(number[0]))

"""Raised, lowered and hidden text in the binary formats, which have no room for marks.

In a second copy of the file, the stencil, letters replace that text. Where the two texts differ, the marks belong.
"""

import re
from collections.abc import Iterable

from pkb.formats.documents.preparing.prepared import RAISED_DIGITS, Prepared
from pkb.formats.inline import HIDDEN, LOWERED, RAISED, marked

_LETTERS = {RAISED: "R", LOWERED: "L", HIDDEN: "H"}
_MARKS = {either: mark for mark, letter in _LETTERS.items() for either in (letter, letter.lower())}
_DIGITS_AND_SIGNS = re.compile("[-−+.,0-9]")
_TERM = r"(?:[^\W_]|[-−–+.,=/()×])+"
_TERMS = re.compile(f"{_TERM}(?: {_TERM})*")
"""Without what Markdown escapes, and the spaces that it drops: the two texts must keep the same length."""


def stencil_of(stream: bytes | bytearray, runs: Iterable[tuple[range, str]]) -> bytearray:
    """Each run has the places of its characters, whose step is their width, and its mark."""
    stencil = bytearray(stream)
    for places, mark in _joined(runs):
        _replace_with_letters(stencil, places, mark)
    return stencil


def _joined(runs: Iterable[tuple[range, str]]) -> list[tuple[range, str]]:
    """A change of font or language splits a term into runs."""
    joined = [(range(0), "")]
    for places, mark in runs:
        last, last_mark = joined[-1]
        if (last.stop, last.step, last_mark) == (places.start, places.step, mark):
            joined[-1] = range(last.start, places.stop, places.step), mark
        else:
            joined.append((places, mark))
    return joined[1:]


def _replace_with_letters(stream: bytearray, places: range, mark: str) -> None:
    width = places.step
    text = "".join(chr(int.from_bytes(stream[at : at + width], "little")) for at in places)
    for found in (_DIGITS_AND_SIGNS if mark == HIDDEN else _TERMS).finditer(text):
        for index in range(*found.span()):
            letter = _LETTERS[mark].lower() if text[index] == _LETTERS[mark] else _LETTERS[mark]
            stream[places[index] : places[index] + width] = ord(letter).to_bytes(width, "little")


def with_marks(text: str, stencil: str, prepared: Prepared) -> str:
    """A line stays plain where the stencil does not fit it."""
    lines, stencil_lines = text.split("\n"), stencil.split("\n")
    if len(lines) != len(stencil_lines):
        prepared.left_out.append(RAISED_DIGITS)
        return text
    for number, letters in enumerate(stencil_lines):
        if len(letters) != len(lines[number]):
            prepared.left_out.append(RAISED_DIGITS)
        elif letters != lines[number]:
            lines[number] = _marked_line(lines[number], letters)
    return "\n".join(lines)


def _marked_line(line: str, letters: str) -> str:
    pairs = zip(line, letters, strict=True)
    return "".join(plain if plain == letter else marked(_MARKS.get(letter, ""), plain) for plain, letter in pairs)

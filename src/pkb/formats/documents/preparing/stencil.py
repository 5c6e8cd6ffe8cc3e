"""Raised, lowered and hidden digits in the binary formats, which have no room for marks.

In a second copy of the file, the stencil, letters replace those digits. Where the two texts differ, the marks belong.
"""

from pkb.formats.inline import HIDDEN, LOWERED, RAISED, marked

_LETTERS = {RAISED: "R", LOWERED: "L", HIDDEN: "H"}
_MARKS = {letter: mark for mark, letter in _LETTERS.items()}
_DIGITS_AND_SIGNS = {*b"0123456789+-.,", ord("−")}


def stencil_digits(stream: bytearray, places: range, mark: str) -> None:
    """The step of `places` is the width of a character."""
    for at in places:
        if int.from_bytes(stream[at : at + places.step], "little") in _DIGITS_AND_SIGNS:
            stream[at : at + places.step] = ord(_LETTERS[mark]).to_bytes(places.step, "little")


def with_marks(text: str, stencil: str) -> str:
    """Raises ValueError if the texts differ in length."""
    lines = zip(text.split("\n"), stencil.split("\n"), strict=True)
    return "\n".join(line if line == letters else _marked_line(line, letters) for line, letters in lines)


def _marked_line(line: str, letters: str) -> str:
    pairs = zip(line, letters, strict=True)
    return "".join(plain if plain == letter else marked(_MARKS.get(letter, ""), plain) for plain, letter in pairs)

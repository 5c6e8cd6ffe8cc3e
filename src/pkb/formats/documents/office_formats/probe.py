"""Finds raised, lowered and hidden text in anydoc's output for the binary formats `.doc` and `.ppt`.

Their streams must keep their length, so marks cannot be inserted. Instead, a second copy of the file is made, the
probe, in which each such character is overwritten by a letter that stands for its mark. anydoc converts both copies,
and the marks belong where the two texts differ.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pkb.formats.documents.office_formats.prepared import RAISED_DIGITS, Prepared
from pkb.formats.inline_marks import HIDDEN, LOWERED, RAISED, marked

_LETTER_OF_MARK = {RAISED: "R", LOWERED: "L", HIDDEN: "H"}
_MARK_OF_LETTER = {either: mark for mark, letter in _LETTER_OF_MARK.items() for either in (letter, letter.lower())}
_DIGITS_AND_SIGNS = re.compile("[-−+.,0-9]")
_TERM = r"(?:[^\W_]|[-−–+.,=/()×])+"
_TERMS = re.compile(f"{_TERM}(?: {_TERM})*")
"""Skips the characters that Markdown escapes and the spaces that it drops, so that both texts have the same length."""


class MarkedRun(NamedTuple):
    offsets: range
    """The offset of each character in the stream. The step is the number of bytes in a character."""
    mark: str


def make_probe(stream: bytes | bytearray, runs: Iterable[MarkedRun]) -> bytearray:
    """A copy of the stream with letters in place of the text of the runs."""
    probe = bytearray(stream)
    for offsets, mark in _join_adjacent(runs):
        _replace_with_letters(probe, offsets, mark)
    return probe


def _join_adjacent(runs: Iterable[MarkedRun]) -> list[MarkedRun]:
    """Joins adjacent runs that have the same mark. A change of font or language splits one term into several runs."""
    joined: list[MarkedRun] = []
    for run in runs:
        if joined and _continues(joined[-1], run):
            previous = joined.pop().offsets
            joined.append(MarkedRun(range(previous.start, run.offsets.stop, previous.step), run.mark))
        else:
            joined.append(run)
    return joined


def _continues(first: MarkedRun, second: MarkedRun) -> bool:
    is_adjacent = first.offsets.stop == second.offsets.start and first.offsets.step == second.offsets.step
    return is_adjacent and first.mark == second.mark


def _replace_with_letters(stream: bytearray, offsets: range, mark: str) -> None:
    width = offsets.step
    text = "".join(chr(int.from_bytes(stream[at : at + width], "little")) for at in offsets)
    replaceable = _DIGITS_AND_SIGNS if mark == HIDDEN else _TERMS
    for found in replaceable.finditer(text):
        for index in range(*found.span()):
            letter = _LETTER_OF_MARK[mark]
            if text[index] == letter:  # The probe must differ from the text.
                letter = letter.lower()
            stream[offsets[index] : offsets[index] + width] = ord(letter).to_bytes(width, "little")


def mark_differences(text: str, probe_text: str, prepared: Prepared) -> str:
    """Marks the characters of `text` that differ in the text of the probe.

    Lines that do not match up stay plain, and `prepared.left_out` says so.
    """
    lines, probe_lines = text.split("\n"), probe_text.split("\n")
    if len(lines) != len(probe_lines):
        prepared.left_out.append(RAISED_DIGITS)
        return text
    for number, probe_line in enumerate(probe_lines):
        if len(probe_line) != len(lines[number]):
            prepared.left_out.append(RAISED_DIGITS)
        elif probe_line != lines[number]:
            lines[number] = _marked_line(lines[number], probe_line)
    return "\n".join(lines)


def _marked_line(line: str, probe_line: str) -> str:
    return "".join(
        character if character == probed else marked(_MARK_OF_LETTER.get(probed, ""), character)
        for character, probed in zip(line, probe_line, strict=True)
    )

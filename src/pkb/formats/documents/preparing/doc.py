"""Word 97 to 2003, as [MS-DOC] describes it."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.documents.preparing.compound import CompoundFile, count_pictures, number_at
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, Prepared
from pkb.formats.documents.preparing.stencil import stencil_digits
from pkb.formats.documents.refusals import locked, too_old
from pkb.formats.inline import LOWERED, RAISED, mark_for_shift

_STREAM = "WordDocument"
_WORD_6_MAGICS = (0xA5DC, 0xA697, 0xA698, 0xA699)
_FLAGS = 0x0A
_STORY_LENGTHS = 0x4C
_FORMATTING_PAGES = 0xFA
_PIECE_TABLE = 0x1A2
_IS_ENCRYPTED = 0x100
_USES_TABLE_1 = 0x200
_IS_NARROW = 0x4000_0000
_STORIES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "boxes", "boxes in margins")
_PAGE_BYTES = 512
_LONGEST_SCRIPT = 12
"""A longer raised run is small print, or the code of a link."""
_DELETED = 0x0800
_STRUCK = 0x0837
_POSITION = 0x2A48
_DOUBLY_STRUCK = 0x2A53
_SHIFT = 0x4845
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*[\x14\x15]")
_EQUATION_FIELD = re.compile(r"\x13\s*EQ\b", re.I)
_PLAIN = str.maketrans({"\x07": " ", "\x1e": "-"})


class _Piece(NamedTuple):
    """Consecutive characters of the text, and where they are in the stream."""

    start: int
    end: int
    width: int


def prepare(data: bytes) -> Prepared:
    file = CompoundFile(data)
    stream = bytearray(file.read(_STREAM))
    if number_at(stream, 0, 2) in _WORD_6_MAGICS:
        raise too_old("Word 6 or 95")
    flags = number_at(stream, _FLAGS, 2)
    if flags & _IS_ENCRYPTED:
        raise locked()
    table = file.read("1Table" if flags & _USES_TABLE_1 else "0Table")
    pieces = _pieces(stream, _structure(stream, table, _PIECE_TABLE))
    prepared = Prepared(data, pictures=count_pictures(data))
    _add_side_text(_stories(stream, pieces), prepared)
    if any(path.startswith("objectpool/") for path in file.paths):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    off_the_line = _mend_runs(stream, _structure(stream, table, _FORMATTING_PAGES))
    prepared.data = file.with_stream(_STREAM, stream)
    if (stencil := _stencil(stream, pieces, off_the_line)) != stream:
        prepared.stencil = file.with_stream(_STREAM, stencil)
    return prepared


def _mend_runs(stream: bytearray, pages: bytes) -> list[tuple[int, int, str]]:
    """Strikes out deleted text, which anydoc takes for plain. Gives the raised and lowered runs, with their marks."""
    off_the_line = []
    for start, end, properties in _runs(stream, pages):
        for code, at in _properties(properties):
            if code in (_DELETED, _DOUBLY_STRUCK) and properties[at + 2] & 1:
                struct.pack_into("<H", properties, at, _STRUCK)
            elif code == _POSITION and properties[at + 2]:
                off_the_line.append((start, end, RAISED if properties[at + 2] == 1 else LOWERED))
            elif code == _SHIFT and (mark := mark_for_shift(struct.unpack_from("<h", properties, at + 2)[0])):
                off_the_line.append((start, end, mark))
    return off_the_line


def _structure(stream: bytearray, table: bytes, at: int) -> bytes:
    start, size = struct.unpack_from("<II", stream, at)
    return table[start : start + size]


def _pieces(stream: bytearray, piece_table: bytes) -> list[_Piece]:
    at = 0
    while piece_table[at] == 1:
        at += 3 + number_at(piece_table, at + 1, 2)
    count = number_at(piece_table, at + 1, 4) // 12
    positions = struct.unpack_from(f"<{count + 1}I", piece_table, at + 5)
    pieces = []
    for index in range(count):
        place = number_at(piece_table, at + 5 + 4 * len(positions) + 8 * index + 2, 4)
        start, width = ((place - _IS_NARROW) // 2, 1) if place & _IS_NARROW else (place, 2)
        pieces.append(_Piece(start, start + width * max(positions[index + 1] - positions[index], 0), width))
    if sum(piece.end - piece.start for piece in pieces) > len(stream):
        raise IndexError("The pieces hold more than the stream.")
    return pieces


def _stories(stream: bytearray, pieces: list[_Piece]) -> dict[str, str]:
    """Their lengths count units of UTF-16."""
    units = b"".join(
        stream[start:end] if width == 2 else stream[start:end].decode("cp1252", "replace").encode("utf-16-le")
        for start, end, width in pieces
    )
    ends = [2 * end for end in accumulate(struct.unpack_from(f"<{len(_STORIES)}I", stream, _STORY_LENGTHS))]
    spans = zip(_STORIES, [0, *ends], ends, strict=False)
    return {name: units[start:end].decode("utf-16-le", "replace") for name, start, end in spans}


def _add_side_text(stories: dict[str, str], prepared: Prepared) -> None:
    prepared.text_boxes = _paragraphs(stories["boxes"])
    prepared.margins = _paragraphs(stories["margins"] + stories["boxes in margins"])
    prepared.comments = _paragraphs(stories["comments"])
    if any(map(_EQUATION_FIELD.search, stories.values())):
        prepared.left_out.append(EQUATION_FIELDS)


def _paragraphs(story: str) -> list[str]:
    return [printable(paragraph) for paragraph in _FIELD_CODE.sub("", story).translate(_PLAIN).split("\r")]


def _runs(stream: bytearray, pages: bytes) -> Iterator[tuple[int, int, memoryview]]:
    """Where each run of formatted text is in the stream, and its properties."""
    count = len(pages) // 8
    for number in set(struct.unpack_from(f"<{count}I", pages, 4 * (count + 1)) if count else ()):
        page = memoryview(stream)[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]
        bounds = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for index in range(page[-1]):
            if at := 2 * page[4 * len(bounds) + index]:
                yield bounds[index], bounds[index + 1], page[at + 1 : at + 1 + page[at]]


def _properties(properties: memoryview) -> Iterator[tuple[int, int]]:
    """The code and place of each."""
    at = 0
    while at + 2 < len(properties):
        code = number_at(properties, at, 2)
        yield code, at
        at += 2 + (_OPERAND_SIZES[code >> 13] or 1 + properties[at + 2])


def _stencil(stream: bytearray, pieces: list[_Piece], runs: list[tuple[int, int, str]]) -> bytearray:
    stencil, pieces = stream.copy(), sorted(pieces)
    for start, end, mark in runs:
        if index := bisect_right(pieces, start, key=lambda piece: piece.start):
            piece = pieces[index - 1]
            places = range(start, min(end, piece.end), piece.width)
            if len(places) <= _LONGEST_SCRIPT:
                stencil_digits(stencil, places, mark)
    return stencil

"""PowerPoint 97 to 2003, as [MS-PPT] describes it."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from pkb.formats.documents.preparing.compound import CompoundFile, count_pictures, number_at
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, Prepared
from pkb.formats.documents.preparing.stencil import stencil_of
from pkb.formats.documents.preparing.word_art import word_art
from pkb.formats.documents.refusals import locked, too_old
from pkb.formats.inline import LOWERED, RAISED

_STREAM = "PowerPoint Document"
_ENCRYPTED_TOKEN = b"\xdf\xc4\xd1\xf3"
_TEXT_HEADER = 3999
_WIDE_TEXT = 4000
_STYLES = 4001
_NARROW_TEXT = 4008
_STRING = 4026
_EMBEDDED = 4044
_MARGINS = 4057
_TAG_DATA = 5003
_COMMENT = 12000
_SHAPE_PROPERTIES = 0xF00B
_COMMENT_AUTHOR = 0
_COMMENT_TEXT = 1
# The bits of a mask that announce each field, and its size, in the order of the fields.
_BEFORE_TABS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2, 0x4000: 2}
_BEFORE_TABS |= {0x100: 2, 0x400: 2, 0x8000: 2}
_TABS = 0x10_0000
_AFTER_TABS = {0x1_0000: 2, 0xE_0000: 2, 0x20_0000: 2}
_BEFORE_POSITION = {0xFFFF: 2, 0x1_0000: 2, 0x20_0000: 2, 0x40_0000: 2, 0x80_0000: 2, 0x2_0000: 2, 0x4_0000: 4}
_POSITION = 0x8_0000


class _Record(NamedTuple):
    kind: int
    instance: int
    start: int
    end: int
    parent: int


def prepare(data: bytes) -> Prepared:
    file = CompoundFile(data)
    if file.read("Current User")[12:16] == _ENCRYPTED_TOKEN:
        raise locked()
    if "header" in file.paths:
        raise too_old("PowerPoint 95")
    stream = file.read(_STREAM)
    runs: list[tuple[range, str]] = []
    prepared = Prepared(data, pictures=count_pictures(file.read("Pictures")))
    characters, author = range(0), ""
    for record in _records(stream):
        if record.kind == _TEXT_HEADER:  # An empty box has styles, but no text.
            characters = range(0)
        elif record.kind in (_WIDE_TEXT, _NARROW_TEXT):
            characters = range(record.start, record.end, 2 if record.kind == _WIDE_TEXT else 1)
        elif record.kind == _STYLES:
            runs += _off_the_line(stream[record.start : record.end], characters)
            characters = range(0)
        elif record.kind == _SHAPE_PROPERTIES:
            prepared.text_boxes += word_art(stream[record.start - 8 : record.end])
        elif record.kind == _EMBEDDED:
            prepared.left_out.append(EMBEDDED_OBJECTS)
        elif record.kind == _STRING:
            text = stream[record.start : record.end].decode("utf-16-le", "replace")
            if record.parent == _MARGINS:
                prepared.margins.append(text)
            elif record.parent == _COMMENT and record.instance == _COMMENT_AUTHOR:
                author = text
            elif record.parent == _COMMENT and record.instance == _COMMENT_TEXT:
                prepared.add_comment(author, text)
    if (stencil := stencil_of(stream, runs)) != stream:
        prepared.stencil = file.with_stream(_STREAM, stencil)
    return prepared


def _records(stream: bytes) -> Iterator[_Record]:
    """All of them, each container before what it holds."""
    at, containers = 0, list[_Record]()
    while at + 8 <= len(stream):
        while containers and containers[-1].end <= at:
            containers.pop()
        head, kind, size = struct.unpack_from("<HHI", stream, at)
        parent = containers[-1].kind if containers else 0
        record = _Record(kind, head >> 4, at + 8, min(at + 8 + size, len(stream)), parent)
        yield record
        if head & 0xF == 0xF or kind == _TAG_DATA:
            containers.append(record)
            at = record.start
        else:
            at = record.end


def _off_the_line(styles: bytes, characters: range) -> Iterator[tuple[range, str]]:
    """The styles of paragraphs come first, then those of runs. Each list covers the text and one more character."""
    at = covered = 0
    while characters and covered <= len(characters) and at < len(styles):
        count, _, mask = struct.unpack_from("<IHI", styles, at)
        at += 10 + _size(_BEFORE_TABS, mask)
        if mask & _TABS:
            at += 2 + 4 * number_at(styles, at, 2)
        at += _size(_AFTER_TABS, mask)
        covered += count
    covered = 0
    while covered < len(characters) and at < len(styles):
        count, mask = struct.unpack_from("<II", styles, at)
        at += 8 + _size(_BEFORE_POSITION, mask)
        if mask & _POSITION:
            if position := struct.unpack_from("<h", styles, at)[0]:
                yield characters[covered : covered + count], RAISED if position > 0 else LOWERED
            at += 2
        covered += count


def _size(fields: dict[int, int], mask: int) -> int:
    return sum(size for bits, size in fields.items() if mask & bits)

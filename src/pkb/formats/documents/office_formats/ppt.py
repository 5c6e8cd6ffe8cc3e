"""Prepares a `.ppt` file of PowerPoint 97 to 2003. The names of its records are those of [MS-PPT]."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from pkb.formats.documents.office_formats.compound import CompoundFile, count_pictures
from pkb.formats.documents.office_formats.errors import locked, too_old
from pkb.formats.documents.office_formats.integers import uint_at
from pkb.formats.documents.office_formats.prepared import EMBEDDED_OBJECTS, Prepared
from pkb.formats.documents.office_formats.probe import MarkedRun, make_probe
from pkb.formats.documents.office_formats.word_art import word_art_texts
from pkb.formats.inline_marks import LOWERED, RAISED

_STREAM = "PowerPoint Document"
_HEADER_TOKEN = slice(12, 16)  # Of the CurrentUserAtom.
_ENCRYPTED_TOKEN = b"\xdf\xc4\xd1\xf3"

_RECORD_HEADER = struct.Struct("<HHI")
"""recVer (4 bits) with recInstance (12 bits), recType and recLen."""
_CONTAINER_VERSION = 0xF

# Types of records.
_TEXT_HEADER_ATOM = 3999
_TEXT_CHARS_ATOM = 4000  # Two bytes for each character.
_STYLE_TEXT_PROP_ATOM = 4001
_TEXT_BYTES_ATOM = 4008  # One byte for each character.
_CSTRING = 4026
_EXTERNAL_OLE_EMBED = 4044
_HEADERS_FOOTERS = 4057
_BINARY_TAG_DATA_BLOB = 5003  # It holds records, although it is no container.
_COMMENT_10 = 12000
_OFFICE_ART_FOPT = 0xF00B

# The instances of the strings in a comment.
_COMMENT_AUTHOR = 0
_COMMENT_TEXT = 1

# A style has a mask that says which of its fields are present. Each table below maps bits of that mask to the size of
# their field, in the order in which the fields are stored.
_PARAGRAPH_RUN = struct.Struct("<IHI")
"""The start of a TextPFRun: the number of characters, the level of indentation and the mask."""
_FIELDS_BEFORE_TAB_STOPS = {
    0xF: 2,  # bulletFlags
    0x80: 2,  # bulletChar
    0x10: 2,  # bulletFontRef
    0x40: 2,  # bulletSize
    0x20: 4,  # bulletColor
    0x800: 2,  # textAlignment
    0x1000: 2,  # lineSpacing
    0x2000: 2,  # spaceBefore
    0x4000: 2,  # spaceAfter
    0x100: 2,  # leftMargin
    0x400: 2,  # indent
    0x8000: 2,  # defaultTabSize
}
_HAS_TAB_STOPS = 0x10_0000
_TAB_STOP_BYTES = 4
_FIELDS_AFTER_TAB_STOPS = {
    0x1_0000: 2,  # fontAlign
    0xE_0000: 2,  # wrapFlags
    0x20_0000: 2,  # textDirection
}
_CHARACTER_RUN = struct.Struct("<II")
"""The start of a TextCFRun: the number of characters and the mask."""
_FIELDS_BEFORE_POSITION = {
    0xFFFF: 2,  # fontStyle
    0x1_0000: 2,  # fontRef
    0x20_0000: 2,  # oldEAFontRef
    0x40_0000: 2,  # ansiFontRef
    0x80_0000: 2,  # symbolFontRef
    0x2_0000: 2,  # fontSize
    0x4_0000: 4,  # color
}
_HAS_POSITION = 0x8_0000


class _Record(NamedTuple):
    """`start` and `end` are the offsets of the record's content, without its header."""

    kind: int
    instance: int
    start: int
    end: int
    parent_kind: int


def prepare(data: bytes) -> Prepared:
    file = CompoundFile(data)
    if file.read("Current User")[_HEADER_TOKEN] == _ENCRYPTED_TOKEN:
        raise locked()
    if "header" in file.paths:
        raise too_old("PowerPoint 95")
    stream = file.read(_STREAM)
    runs: list[MarkedRun] = []
    prepared = Prepared(data, pictures=count_pictures(file.read("Pictures")))
    characters, author = range(0), ""
    for record in _records(stream):
        if record.kind == _TEXT_HEADER_ATOM:  # An empty box has styles, but no text.
            characters = range(0)
        elif record.kind in (_TEXT_CHARS_ATOM, _TEXT_BYTES_ATOM):
            characters = range(record.start, record.end, 2 if record.kind == _TEXT_CHARS_ATOM else 1)
        elif record.kind == _STYLE_TEXT_PROP_ATOM:
            runs += _raised_and_lowered_runs(stream[record.start : record.end], characters)
            characters = range(0)
        elif record.kind == _OFFICE_ART_FOPT:
            prepared.text_boxes += word_art_texts(stream[record.start - _RECORD_HEADER.size : record.end])
        elif record.kind == _EXTERNAL_OLE_EMBED:
            prepared.left_out.append(EMBEDDED_OBJECTS)
        elif record.kind == _CSTRING:
            text = stream[record.start : record.end].decode("utf-16-le", "replace")
            if record.parent_kind == _HEADERS_FOOTERS:
                prepared.headers_and_footers.append(text)
            elif record.parent_kind == _COMMENT_10 and record.instance == _COMMENT_AUTHOR:
                author = text
            elif record.parent_kind == _COMMENT_10 and record.instance == _COMMENT_TEXT:
                prepared.add_comment(author, text)
    probe = make_probe(stream, runs)
    if probe != stream:
        prepared.probe = file.with_stream(_STREAM, probe)
    return prepared


def _records(stream: bytes) -> Iterator[_Record]:
    """All records at any depth, each container before the records that it holds."""
    containers: list[_Record] = []
    at = 0
    while at + _RECORD_HEADER.size <= len(stream):
        while containers and containers[-1].end <= at:
            containers.pop()
        instance_and_version, kind, size = _RECORD_HEADER.unpack_from(stream, at)
        instance, version = instance_and_version >> 4, instance_and_version & 0xF
        start = at + _RECORD_HEADER.size
        parent_kind = containers[-1].kind if containers else 0
        record = _Record(kind, instance, start, min(start + size, len(stream)), parent_kind)
        yield record
        if version == _CONTAINER_VERSION or kind == _BINARY_TAG_DATA_BLOB:
            containers.append(record)
            at = record.start
        else:
            at = record.end


def _raised_and_lowered_runs(styles: bytes, characters: range) -> Iterator[MarkedRun]:
    """Reads a StyleTextPropAtom. `characters` has the offsets of the text to which it applies."""
    at = _skip_paragraph_runs(styles, len(characters))
    covered = 0
    while covered < len(characters) and at < len(styles):
        count, mask = _CHARACTER_RUN.unpack_from(styles, at)
        at += _CHARACTER_RUN.size + _size_of_fields(_FIELDS_BEFORE_POSITION, mask)
        if mask & _HAS_POSITION:
            (position,) = struct.unpack_from("<h", styles, at)
            if position:
                yield MarkedRun(characters[covered : covered + count], RAISED if position > 0 else LOWERED)
            at += 2
        covered += count


def _skip_paragraph_runs(styles: bytes, text_length: int) -> int:
    """The offset after the paragraph runs, which come first. They cover the text and one more character."""
    at = covered = 0
    while text_length and covered <= text_length and at < len(styles):
        count, _, mask = _PARAGRAPH_RUN.unpack_from(styles, at)
        at += _PARAGRAPH_RUN.size + _size_of_fields(_FIELDS_BEFORE_TAB_STOPS, mask)
        if mask & _HAS_TAB_STOPS:
            tab_stops = uint_at(styles, at, 2)
            at += 2 + _TAB_STOP_BYTES * tab_stops
        at += _size_of_fields(_FIELDS_AFTER_TAB_STOPS, mask)
        covered += count
    return at


def _size_of_fields(fields: dict[int, int], mask: int) -> int:
    return sum(size for bits, size in fields.items() if mask & bits)

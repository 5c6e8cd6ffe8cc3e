"""Prepares a `.doc` file of Word 97 to 2003.

The names of its structures are those of [MS-DOC]. A "position" counts the characters of the document's text (a CP), and
an "offset" counts the bytes of a stream (an FC).
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.documents.office_formats.compound import CompoundFile, count_pictures
from pkb.formats.documents.office_formats.doc_runs import FormattedRun, patch_runs, table_structure
from pkb.formats.documents.office_formats.errors import locked, too_old
from pkb.formats.documents.office_formats.integers import uint_at
from pkb.formats.documents.office_formats.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, SYMBOL_CHARACTERS, Prepared
from pkb.formats.documents.office_formats.probe import MarkedRun, make_probe
from pkb.formats.documents.office_formats.symbol_font import SYMBOLS, symbol_table_for
from pkb.formats.documents.office_formats.word_art import word_art_texts
from pkb.formats.inline_marks import HIDDEN, STRUCK, marked

_STREAM = "WordDocument"

# Offsets in the File Information Block (FIB), with which the stream begins.
_FIB_IDENT = 0x00
_FIB_FLAGS = 0x0A
_FIB_CCP_TEXT = 0x4C  # The first of the stories' lengths.
_FIB_FC_CLX = 0x1A2  # The piece table.
_FIB_FC_DGG_INFO = 0x22A  # The drawings.
_WORD_6_IDENTS = (0xA5DC, 0xA697, 0xA698, 0xA699)
_IS_ENCRYPTED = 0x100  # fEncrypted
_USES_TABLE_1 = 0x200  # fWhichTblStm
_STORIES = ("body", "footnotes", "headers", "macros", "comments", "endnotes", "text boxes", "header text boxes")
"""The parts of the text, in the order in which they are stored. `headers` includes the footers."""

# A Clx has any number of Prc, then one Pcdt: the positions of the pieces, and a descriptor (Pcd) for each piece.
_PRC_TYPE = 1
_PRC_HEADER_BYTES = 3
_PCDT_HEADER_BYTES = 5
_POSITION_BYTES = 4
_PCD_BYTES = 8
_PCD_FC = 2
_IS_COMPRESSED = 0x4000_0000  # fCompressed: the piece has one byte for each character, and its offset is doubled.

_LONGEST_HIDDEN_NUMBER = 12
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
"""A character that takes two positions, because UTF-16 stores it as a surrogate pair."""
_CP1252_LOOKALIKES = str.maketrans("−μ⋅⁄′″", "-µ·/'\"")
# 0x13 begins a field, 0x14 separates its code from its result, and 0x15 ends it.
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*[\x14\x15]")
_EQUATION_FIELD = re.compile(r"\x13\s*EQ\b", re.I)
_SYMBOL_FIELD = re.compile(r"\x13\s*SYMBOL\b")
_CELL_END_AND_HYPHEN = str.maketrans({"\x07": " ", "\x1e": "-"})


class _TextPiece(NamedTuple):
    """Consecutive characters of the text, which lie between two offsets of the stream."""

    start: int
    end: int
    bytes_per_character: int
    position: int


class _LocatedRun(NamedTuple):
    """A run, with the offsets of its characters in the stream and the position of the first in the text."""

    run: FormattedRun
    offsets: range
    position: int


def prepare(data: bytes) -> Prepared:
    file = CompoundFile(data)
    stream = bytearray(file.read(_STREAM))
    if uint_at(stream, _FIB_IDENT, 2) in _WORD_6_IDENTS:
        raise too_old("Word 6 or 95")
    flags = uint_at(stream, _FIB_FLAGS, 2)
    if flags & _IS_ENCRYPTED:
        raise locked()
    table = file.read("1Table" if flags & _USES_TABLE_1 else "0Table")
    pieces = _read_piece_table(stream, table_structure(stream, table, _FIB_FC_CLX))
    prepared = Prepared(data, pictures=count_pictures(data))
    runs = _locate(patch_runs(stream, table), pieces)
    for run, offsets, _ in runs:
        if run.symbol or run.in_symbol_font:
            _write_symbols(stream, run, offsets, prepared)
    utf16 = _text_as_utf16(stream, pieces)
    _add_side_text(_stories(stream, utf16, runs), prepared)
    prepared.text_boxes += word_art_texts(table_structure(stream, table, _FIB_FC_DGG_INFO))
    if any(path.startswith("objectpool/") for path in file.paths):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    prepared.data = file.with_stream(_STREAM, stream)
    probe = make_probe(stream, _runs_to_probe(utf16, runs))
    if probe != stream:
        prepared.probe = file.with_stream(_STREAM, probe)
    return prepared


def _read_piece_table(stream: bytearray, clx: bytes) -> list[_TextPiece]:
    """The pieces in the order of the text. Each Prc and the Pcdt begin with a byte for their type, then their size."""
    at = 0
    while clx[at] == _PRC_TYPE:
        at += _PRC_HEADER_BYTES + uint_at(clx, at + 1, 2)
    count = uint_at(clx, at + 1, 4) // (_POSITION_BYTES + _PCD_BYTES)
    positions = struct.unpack_from(f"<{count + 1}I", clx, at + _PCDT_HEADER_BYTES)
    descriptors_at = at + _PCDT_HEADER_BYTES + _POSITION_BYTES * len(positions)
    pieces = []
    for index in range(count):
        start = uint_at(clx, descriptors_at + _PCD_BYTES * index + _PCD_FC, 4)
        bytes_per_character = 2
        if start & _IS_COMPRESSED:
            start = (start - _IS_COMPRESSED) // 2
            bytes_per_character = 1
        length = max(positions[index + 1] - positions[index], 0)
        pieces.append(_TextPiece(start, start + bytes_per_character * length, bytes_per_character, positions[index]))
    if sum(piece.end - piece.start for piece in pieces) > len(stream):
        raise IndexError("The pieces hold more than the stream.")
    return pieces


def _text_as_utf16(stream: bytearray, pieces: list[_TextPiece]) -> bytes:
    """The whole text, with two bytes for each position."""
    utf16 = bytearray()
    for piece in pieces:
        stored = stream[piece.start : piece.end]
        utf16 += stored if piece.bytes_per_character == 2 else stored.decode("cp1252", "replace").encode("utf-16-le")
    return bytes(utf16)


def _stories(stream: bytearray, utf16: bytes, runs: list[_LocatedRun]) -> dict[str, str]:
    """The text of each story by its name. The body gets no marks here, because anydoc converts it."""
    lengths = struct.unpack_from(f"<{len(_STORIES)}I", stream, _FIB_CCP_TEXT)
    stories, start = {}, 0
    for name, length in zip(_STORIES, lengths, strict=True):
        stories[name] = _marked_text(utf16, start, start + length, [] if name == "body" else runs)
        start += length
    return stories


def _marked_text(utf16: bytes, start: int, end: int, runs: list[_LocatedRun]) -> str:
    """The text between two positions, with the marks of its runs."""

    def text(first: int, last: int) -> str:
        return utf16[2 * first : 2 * last].decode("utf-16-le", "replace")

    parts = []
    copied = start
    for run, offsets, position in runs:
        if copied <= position < end:
            parts.append(text(copied, position))
            copied = min(position + len(offsets), end)
            lines = (marked(run.mark, line) for line in text(position, copied).split("\r"))
            parts.append("\r".join(marked(STRUCK, line) if run.is_struck else line for line in lines))
    return "".join(parts) + text(copied, end)


def _add_side_text(stories: dict[str, str], prepared: Prepared) -> None:
    prepared.text_boxes = _paragraphs(stories["text boxes"])
    prepared.headers_and_footers = _paragraphs(stories["headers"] + stories["header text boxes"])
    prepared.comments = _paragraphs(stories["comments"])
    if any(map(_EQUATION_FIELD.search, stories.values())):
        prepared.left_out.append(EQUATION_FIELDS)
    if any(map(_SYMBOL_FIELD.search, stories.values())):
        prepared.left_out.append(SYMBOL_CHARACTERS)


def _paragraphs(story: str) -> list[str]:
    text = _FIELD_CODE.sub("", story).translate(_CELL_END_AND_HYPHEN)
    return [printable(paragraph) for paragraph in text.split("\r")]


def _locate(runs: list[FormattedRun], pieces: list[_TextPiece]) -> list[_LocatedRun]:
    """Finds each run in the piece in which it begins, and sorts the runs into the order of the text."""
    pieces = sorted(pieces)
    located = []
    for run in runs:
        index = bisect_right(pieces, run.start, key=lambda piece: piece.start) - 1
        if index >= 0:
            piece = pieces[index]
            offsets = range(run.start, min(run.end, piece.end), piece.bytes_per_character)
            position = piece.position + (run.start - piece.start) // piece.bytes_per_character
            located.append(_LocatedRun(run, offsets, position))
    if sum(len(each.offsets) for each in located) > sum(piece.end - piece.start for piece in pieces):
        raise IndexError("The runs hold more than the pieces.")
    return sorted(located, key=lambda each: each.position)


def _write_symbols(stream: bytearray, run: FormattedRun, offsets: range, prepared: Prepared) -> None:
    """Overwrites the symbols of a run with the characters that they show.

    A symbol from a font of icons becomes a space. A piece with one byte for each character cannot hold most symbols, so
    they become `?` there.
    """
    width = offsets.step
    codes = [uint_at(stream, at, width) for at in offsets]
    symbols = symbol_table_for("".join(map(chr, codes)))
    for at, code in zip(offsets, codes, strict=True):
        if run.symbol and code >= ord(" "):
            shown = SYMBOLS.get(run.symbol, " ") if run.in_symbol_font else " "
        elif code in symbols:
            shown = symbols[code]
        else:
            continue
        if width == 2:
            written = shown.encode("utf-16-le")
        else:
            written = shown.translate(_CP1252_LOOKALIKES).encode("cp1252", "ignore")
        if not written:
            prepared.left_out.append(SYMBOL_CHARACTERS)
        stream[at : at + width] = written or b"?"


def _runs_to_probe(utf16: bytes, runs: list[_LocatedRun]) -> Iterator[MarkedRun]:
    """The runs that have a mark, without the codes of fields: overwriting such a code would lose a link."""
    marked_runs = [located for located in runs if located.run.mark]
    code_positions = _field_code_positions(utf16) if marked_runs else set()
    for run, offsets, start in marked_runs:
        if run.mark == HIDDEN and len(offsets) > _LONGEST_HIDDEN_NUMBER:
            continue
        positions = range(start, start + len(offsets))
        for is_code, group in groupby(positions, key=lambda position: position in code_positions):
            if not is_code:
                indexes = [position - start for position in group]
                yield MarkedRun(offsets[indexes[0] : indexes[-1] + 1], run.mark)


def _field_code_positions(utf16: bytes) -> set[int]:
    text = _ASTRAL.sub("  ", utf16.decode("utf-16-le", "replace"))
    return {position for code in _FIELD_CODE.finditer(text) for position in range(*code.span())}

"""Word 97 to 2003, as [MS-DOC] describes it."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.documents.preparing.compound import CompoundFile, count_pictures, number_at
from pkb.formats.documents.preparing.doc_runs import Run, mend_runs, structure
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, SYMBOL_CHARACTERS, Prepared
from pkb.formats.documents.preparing.stencil import stencil_of
from pkb.formats.documents.preparing.symbols import SYMBOLS, symbols_for
from pkb.formats.documents.preparing.word_art import word_art
from pkb.formats.documents.refusals import locked, too_old
from pkb.formats.inline import HIDDEN, STRUCK, marked

_STREAM = "WordDocument"
_WORD_6_MAGICS = (0xA5DC, 0xA697, 0xA698, 0xA699)
_FLAGS = 0x0A
_STORY_LENGTHS = 0x4C
_PIECE_TABLE = 0x1A2
_DRAWINGS = 0x22A
_IS_ENCRYPTED = 0x100
_USES_TABLE_1 = 0x200
_IS_NARROW = 0x4000_0000
_STORIES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "boxes", "boxes in margins")
_LONGEST_HIDDEN_NUMBER = 12
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
"""Such a character takes two positions."""
_NARROW = str.maketrans("−μ⋅⁄′″", "-µ·/'\"")
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*[\x14\x15]")
_EQUATION_FIELD = re.compile(r"\x13\s*EQ\b", re.I)
_SYMBOL_FIELD = re.compile(r"\x13\s*SYMBOL\b")
_PLAIN = str.maketrans({"\x07": " ", "\x1e": "-"})


class _Piece(NamedTuple):
    """Consecutive characters of the text, and where they are in the stream."""

    start: int
    end: int
    width: int
    position: int
    """In the text."""


class _PlacedRun(NamedTuple):
    run: Run
    places: range
    """Those of its characters in the stream."""
    position: int


def prepare(data: bytes) -> Prepared:
    file = CompoundFile(data)
    stream = bytearray(file.read(_STREAM))
    if number_at(stream, 0, 2) in _WORD_6_MAGICS:
        raise too_old("Word 6 or 95")
    flags = number_at(stream, _FLAGS, 2)
    if flags & _IS_ENCRYPTED:
        raise locked()
    table = file.read("1Table" if flags & _USES_TABLE_1 else "0Table")
    pieces = _pieces(stream, structure(stream, table, _PIECE_TABLE))
    prepared = Prepared(data, pictures=count_pictures(data))
    runs = _placed(mend_runs(stream, table), pieces)
    for run, places, _ in runs:
        if run.symbol or run.in_symbol_font:
            _write_symbols(stream, run, places, prepared)
    units = _units(stream, pieces)
    _add_side_text(_stories(stream, units, runs), prepared)
    prepared.text_boxes += word_art(structure(stream, table, _DRAWINGS))
    if any(path.startswith("objectpool/") for path in file.paths):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    prepared.data = file.with_stream(_STREAM, stream)
    if (stencil := stencil_of(stream, _marked_places(units, runs))) != stream:
        prepared.stencil = file.with_stream(_STREAM, stencil)
    return prepared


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
        end = start + width * max(positions[index + 1] - positions[index], 0)
        pieces.append(_Piece(start, end, width, positions[index]))
    if sum(piece.end - piece.start for piece in pieces) > len(stream):
        raise IndexError("The pieces hold more than the stream.")
    return pieces


def _units(stream: bytearray, pieces: list[_Piece]) -> bytes:
    """The whole text in UTF-16, whose units all positions count."""
    return b"".join(
        stream[start:end] if width == 2 else stream[start:end].decode("cp1252", "replace").encode("utf-16-le")
        for start, end, width, _ in pieces
    )


def _stories(stream: bytearray, units: bytes, runs: list[_PlacedRun]) -> dict[str, str]:
    ends = list(accumulate(struct.unpack_from(f"<{len(_STORIES)}I", stream, _STORY_LENGTHS)))
    spans = zip(_STORIES, [0, *ends], ends, strict=False)
    return {name: _story(units, start, end, [] if name == "body" else runs) for name, start, end in spans}


def _story(units: bytes, start: int, end: int, runs: list[_PlacedRun]) -> str:
    def text(first: int, last: int) -> str:
        return units[2 * first : 2 * last].decode("utf-16-le", "replace")

    parts = []
    for run, places, position in runs:
        if start <= position < end:
            parts.append(text(start, position))
            start = min(position + len(places), end)
            lines = (marked(run.mark, line) for line in text(position, start).split("\r"))
            parts.append("\r".join(marked(STRUCK, line) if run.is_struck else line for line in lines))
    return "".join(parts) + text(start, end)


def _add_side_text(stories: dict[str, str], prepared: Prepared) -> None:
    prepared.text_boxes = _paragraphs(stories["boxes"])
    prepared.margins = _paragraphs(stories["margins"] + stories["boxes in margins"])
    prepared.comments = _paragraphs(stories["comments"])
    if any(map(_EQUATION_FIELD.search, stories.values())):
        prepared.left_out.append(EQUATION_FIELDS)
    if any(map(_SYMBOL_FIELD.search, stories.values())):
        prepared.left_out.append(SYMBOL_CHARACTERS)


def _paragraphs(story: str) -> list[str]:
    return [printable(paragraph) for paragraph in _FIELD_CODE.sub("", story).translate(_PLAIN).split("\r")]


def _placed(runs: list[Run], pieces: list[_Piece]) -> list[_PlacedRun]:
    placed, pieces = [], sorted(pieces)
    for run in runs:
        if index := bisect_right(pieces, run.start, key=lambda piece: piece.start):
            piece = pieces[index - 1]
            places = range(run.start, min(run.end, piece.end), piece.width)
            placed.append(_PlacedRun(run, places, piece.position + (run.start - piece.start) // piece.width))
    if sum(len(places) for _, places, _ in placed) > sum(piece.end - piece.start for piece in pieces):
        raise IndexError("The runs hold more than the pieces.")
    return sorted(placed, key=lambda each: each.position)


def _write_symbols(stream: bytearray, run: Run, places: range, prepared: Prepared) -> None:
    """A narrow piece has no room for most of them. A character of a font of icons only leaves a gap."""
    codes = [number_at(stream, at, places.step) for at in places]
    symbols = symbols_for("".join(map(chr, codes)))
    for at, code in zip(places, codes, strict=True):
        if run.symbol and code >= ord(" "):
            shown = SYMBOLS.get(run.symbol, " ") if run.in_symbol_font else " "
        elif not (shown := symbols.get(code, "")):
            continue
        written = shown.encode("utf-16-le") if places.step == 2 else shown.translate(_NARROW).encode("cp1252", "ignore")
        if not written:
            prepared.left_out.append(SYMBOL_CHARACTERS)
        stream[at : at + places.step] = written or b"?"


def _marked_places(units: bytes, runs: list[_PlacedRun]) -> Iterator[tuple[range, str]]:
    """The code of a field must stay as it is, or a link would be lost."""
    marked_runs = [placed for placed in runs if placed.run.mark]
    codes = _field_codes(units) if marked_runs else set()
    for run, places, position in marked_runs:
        if run.mark == HIDDEN and len(places) > _LONGEST_HIDDEN_NUMBER:
            continue
        for is_code, group in groupby(range(position, position + len(places)), key=codes.__contains__):
            if not is_code:
                indexes = [each - position for each in group]
                yield places[indexes[0] : indexes[-1] + 1], run.mark


def _field_codes(units: bytes) -> set[int]:
    """The positions of their characters."""
    text = _ASTRAL.sub("  ", units.decode("utf-16-le", "replace"))
    return {position for code in _FIELD_CODE.finditer(text) for position in range(*code.span())}

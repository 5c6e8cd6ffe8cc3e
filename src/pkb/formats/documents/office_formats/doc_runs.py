"""Reads the character formatting of a `.doc` file.

The names of its structures are those of [MS-DOC]. Formatting is a list of properties (a grpprl). Each has a code of two
bytes (a Sprm), followed by its operand.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pkb.formats.documents.office_formats.integers import uint_at
from pkb.formats.inline_marks import HIDDEN, LOWERED, RAISED, mark_for_shift

# Offsets in the File Information Block (FIB).
_FIB_FC_STSHF = 0xA2  # The style sheet.
_FIB_FC_PLCF_BTE_CHPX = 0xFA  # The list of the pages that hold character formatting.
_FIB_FC_STTBF_FFN = 0x112  # The font table.

_PAGE_BYTES = 512
_CHARACTER_STYLE = 2  # stk
_FONT_TABLE_HEADER_BYTES = 4
_FONT_NAME_AT = 40  # xszFfn, counted from the byte that gives the size of the font's entry.
_SYMBOL_FONT = "Symbol\0".encode("utf-16-le")

_SPRM_BYTES = 2
_DELETED = 0x0800  # sprmCFRMarkDel
_STRIKE = 0x0837  # sprmCFStrike
_VANISH = 0x083C  # sprmCFVanish
_SUPER_OR_SUBSCRIPT = 0x2A48  # sprmCIss
_DOUBLE_STRIKE = 0x2A53  # sprmCFDStrike
_VERTICAL_POSITION = 0x4845  # sprmCHpsPos
_STYLE = 0x4A30  # sprmCIstd
_FONT = 0x4A4F  # sprmCRgFtc0
_SYMBOL = 0x6A09  # sprmCSymbol
_MARK_OF_SCRIPT = {1: RAISED, 2: LOWERED}
_SPRA_SHIFT = 13
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)
"""By `spra`, the top three bits of a Sprm. None means that the operand's first byte gives the size of the rest."""


@dataclass(slots=True)
class FormattedRun:
    """The characters between two offsets of the stream, and their formatting. A character style has no offsets."""

    start: int = 0
    end: int = 0
    mark: str = ""
    is_struck: bool = False
    in_symbol_font: bool = False
    symbol: int | None = None
    """The code of an inserted symbol. The text holds a bracket in its place."""


def patch_runs(stream: bytearray, table: bytes) -> list[FormattedRun]:
    """Strikes out deleted text in `stream`, since anydoc takes it for plain. Returns the runs that are not plain."""
    symbol_fonts = set(_symbol_fonts(table_structure(stream, table, _FIB_FC_STTBF_FFN)))
    styles: dict[int, FormattedRun] = {}
    for number, base, properties in _character_styles(table_structure(stream, table, _FIB_FC_STSHF)):
        inherited = replace(styles.get(base, FormattedRun()))
        styles[number] = _apply(properties, inherited, styles, symbol_fonts)
    stored = _stored_runs(stream, table_structure(stream, table, _FIB_FC_PLCF_BTE_CHPX))
    runs = (_apply(properties, FormattedRun(start, end), styles, symbol_fonts) for start, end, properties in stored)
    return [run for run in runs if run.mark or run.is_struck or run.in_symbol_font or run.symbol]


def table_structure(stream: bytearray, table: bytes, fib_field: int) -> bytes:
    """The part of the table stream whose offset and size the FIB holds at `fib_field`."""
    start, size = struct.unpack_from("<II", stream, fib_field)
    return table[start : start + size]


def _apply(
    properties: memoryview, run: FormattedRun, styles: dict[int, FormattedRun], symbol_fonts: set[int]
) -> FormattedRun:
    """Applies the properties to a run. Deleted and doubly struck text is also patched to be simply struck."""
    for sprm, at in _sprms(properties):
        operand_at = at + _SPRM_BYTES
        value = properties[operand_at]
        is_on = value & 1
        if sprm == _STYLE and (style := styles.get(uint_at(properties, operand_at, 2))):
            run = replace(style, start=run.start, end=run.end)
        elif sprm in (_STRIKE, _DELETED, _DOUBLE_STRIKE) and is_on:
            struct.pack_into("<H", properties, at, _STRIKE)
            run.is_struck = True
        elif sprm == _SUPER_OR_SUBSCRIPT:
            run.mark = _MARK_OF_SCRIPT.get(value, "")
        elif sprm == _VERTICAL_POSITION:
            (half_points,) = struct.unpack_from("<h", properties, operand_at)
            run.mark = mark_for_shift(half_points) or run.mark
        elif sprm == _VANISH and is_on:
            run.mark = run.mark or HIDDEN
        elif sprm == _FONT and run.symbol is None:
            run.in_symbol_font = uint_at(properties, operand_at, 2) in symbol_fonts
        elif sprm == _SYMBOL:
            font, run.symbol = struct.unpack_from("<HH", properties, operand_at)
            run.in_symbol_font = font in symbol_fonts
    return run


def _symbol_fonts(font_table: bytes) -> Iterator[int]:
    """The numbers of the fonts called Symbol in a SttbfFfn."""
    at, number = _FONT_TABLE_HEADER_BYTES, 0
    while at < len(font_table):
        if font_table.startswith(_SYMBOL_FONT, at + _FONT_NAME_AT):
            yield number
        entry_size = font_table[at]
        at += 1 + entry_size
        number += 1


def _character_styles(style_sheet: bytes) -> Iterator[tuple[int, int, memoryview]]:
    """For each character style of a STSH: its number, the number of the style it is based on, and its properties.

    The header, each style (STD), its name and its properties all begin with their length, in two bytes.
    """
    if not style_sheet:
        return
    header_size, count, name_at = struct.unpack_from("<3H", style_sheet)
    at = 2 + header_size
    for number in range(count):
        if at >= len(style_sheet):  # Some programs count more styles than they write.
            return
        style = style_sheet[at + 2 : at + 2 + uint_at(style_sheet, at, 2)]
        padding = len(style) % 2
        at += 2 + len(style) + padding
        # The second word of a style has its type (stk) in four bits, and its base (istdBase) in the other twelve.
        if style and style[2] & 0xF == _CHARACTER_STYLE:
            base = uint_at(style, 2, 2) >> 4
            name_bytes = 2 * (uint_at(style, name_at, 2) + 1)  # UTF-16, with a NUL at the end.
            after_name = name_at + 2 + name_bytes
            yield number, base, memoryview(bytearray(style[after_name + 2 :]))


def _stored_runs(stream: bytearray, page_list: bytes) -> Iterator[tuple[int, int, memoryview]]:
    """For each formatted run: the offsets of its start and end, and its properties as a view into `stream`.

    `page_list` is a PlcBteChpx: n + 1 offsets, then the numbers of n pages. Each page is a ChpxFkp: the offsets between
    its runs, then one byte for each run that locates its properties (Chpx). Its last byte is the number of its runs.
    """
    page_count = len(page_list) // 8  # An offset and a number have four bytes each.
    if not page_count:
        return
    for number in set(struct.unpack_from(f"<{page_count}I", page_list, 4 * (page_count + 1))):
        page = memoryview(stream)[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]
        run_count = page[-1]
        offsets = struct.unpack_from(f"<{run_count + 1}I", page)
        for index in range(run_count):
            chpx_at = 2 * page[4 * len(offsets) + index]
            if chpx_at:  # A run without formatting has 0.
                size = page[chpx_at]
                yield offsets[index], offsets[index + 1], page[chpx_at + 1 : chpx_at + 1 + size]


def _sprms(properties: memoryview) -> Iterator[tuple[int, int]]:
    """The code of each property, and its offset in `properties`."""
    at = 0
    while at + _SPRM_BYTES < len(properties):
        sprm = uint_at(properties, at, _SPRM_BYTES)
        yield sprm, at
        at += _SPRM_BYTES
        operand_bytes = _OPERAND_BYTES[sprm >> _SPRA_SHIFT]
        at += 1 + properties[at] if operand_bytes is None else operand_bytes

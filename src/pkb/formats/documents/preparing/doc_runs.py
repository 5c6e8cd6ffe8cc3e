"""The formatting of characters in Word 97 to 2003."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pkb.formats.documents.preparing.compound import number_at
from pkb.formats.inline import HIDDEN, LOWERED, RAISED, mark_for_shift

_STYLES = 0xA2
_FORMATTING_PAGES = 0xFA
_FONTS = 0x112
_PAGE_BYTES = 512
_CHARACTER_STYLE = 2
_FONT_NAME = 40
_SYMBOL_FONT = "Symbol\0".encode("utf-16-le")
_DELETED = 0x0800
_STRUCK = 0x0837
_HIDDEN = 0x083C
_POSITION = 0x2A48
_DOUBLY_STRUCK = 0x2A53
_SHIFT = 0x4845
_STYLE = 0x4A30
_FONT = 0x4A4F
_SYMBOL = 0x6A09
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)


@dataclass(slots=True)
class Run:
    start: int = 0
    end: int = 0
    mark: str = ""
    is_struck: bool = False
    in_symbol_font: bool = False
    symbol: int | None = None
    """The code of an inserted symbol. The text holds a bracket in its place."""


def mend_runs(stream: bytearray, table: bytes) -> list[Run]:
    """Strikes out deleted text, which anydoc takes for plain. Gives the runs that are not ordinary text."""
    fonts = set(_symbol_fonts(structure(stream, table, _FONTS)))
    styles: dict[int, Run] = {}
    for number, base, properties in _character_styles(structure(stream, table, _STYLES)):
        styles[number] = _apply(properties, replace(styles.get(base, Run())), styles, fonts)
    places = _runs(stream, structure(stream, table, _FORMATTING_PAGES))
    runs = (_apply(properties, Run(start, end), styles, fonts) for start, end, properties in places)
    return [run for run in runs if run.mark or run.is_struck or run.in_symbol_font or run.symbol]


def structure(stream: bytearray, table: bytes, at: int) -> bytes:
    start, size = struct.unpack_from("<II", stream, at)
    return table[start : start + size]


def _apply(properties: memoryview, run: Run, styles: dict[int, Run], symbol_fonts: set[int]) -> Run:
    for code, at in _properties(properties):
        value = properties[at + 2]
        if code == _STYLE and (style := styles.get(number_at(properties, at + 2, 2))):
            run = replace(style, start=run.start, end=run.end)
        elif code in (_STRUCK, _DELETED, _DOUBLY_STRUCK) and value & 1:
            struct.pack_into("<H", properties, at, _STRUCK)
            run.is_struck = True
        elif code == _POSITION:
            run.mark = {1: RAISED, 2: LOWERED}.get(value, "")
        elif code == _SHIFT:
            run.mark = mark_for_shift(struct.unpack_from("<h", properties, at + 2)[0]) or run.mark
        elif code == _HIDDEN and value & 1:
            run.mark = run.mark or HIDDEN
        elif code == _FONT and run.symbol is None:
            run.in_symbol_font = number_at(properties, at + 2, 2) in symbol_fonts
        elif code == _SYMBOL:
            font, run.symbol = struct.unpack_from("<HH", properties, at + 2)
            run.in_symbol_font = font in symbol_fonts
    return run


def _symbol_fonts(fonts: bytes) -> Iterator[int]:
    at, number = 4, 0
    while at < len(fonts):
        if fonts.startswith(_SYMBOL_FONT, at + _FONT_NAME):
            yield number
        at += 1 + fonts[at]
        number += 1


def _character_styles(sheet: bytes) -> Iterator[tuple[int, int, memoryview]]:
    """The number of each, that of the style it is based on, and its properties."""
    if not sheet:
        return
    head_size, count, name_at = struct.unpack_from("<3H", sheet)
    at = 2 + head_size
    for number in range(count):
        if at >= len(sheet):  # Some programs count more styles than they write.
            return
        style = sheet[at + 2 : at + 2 + number_at(sheet, at, 2)]
        at += 2 + len(style) + len(style) % 2
        if style and style[2] & 0xF == _CHARACTER_STYLE:
            after_name = name_at + 4 + 2 * number_at(style, name_at, 2)
            yield number, number_at(style, 2, 2) >> 4, memoryview(bytearray(style[after_name + 2 :]))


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

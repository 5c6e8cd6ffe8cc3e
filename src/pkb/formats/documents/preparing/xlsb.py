"""Excel's binary workbooks since 2007, as [MS-XLSB] describes them."""

import struct
from bisect import bisect_left
from collections.abc import Iterator

from pkb.formats.documents.preparing.compound import number_at
from pkb.formats.documents.preparing.excel import cell_name, lost_with_font, margin_text, revealing
from pkb.formats.documents.preparing.package import Package
from pkb.formats.documents.preparing.prepared import STRUCK_BY_RULE, Prepared
from pkb.formats.documents.preparing.sparse_sheets import is_mostly_empty
from pkb.formats.documents.refusals import too_old

_ROW = 0
_FONT = 43
_FORMAT = 44
_COLUMNS = 60
_FILE_VERSION = 128
_SHEET = 156
_MERGE = 176
_RULE = 463
_MARGINS = 479
_RULE_FORMAT = 507
_COMMENT = 635
_COMMENT_TEXT = 637
_RULE_FORMAT_OF_2010 = 1171
_STRIKE = 29
_CELLS = {*range(2, 12), 62}
_SHORTEST_FILE_VERSION = 32
_NO_STRING = 0xFFFF_FFFF


def mend(package: Package, prepared: Prepared) -> None:
    rules = _Rules()
    for name in package.names(r"(?:workbook|styles|worksheets/sheet[^/]*)\.bin"):
        part = bytearray(package.read(name))
        rows, columns = set(), set()
        for kind, record in _records(memoryview(part)):
            if kind in _CELLS:
                columns.add(_place(record))
                continue
            if kind == _ROW:
                rows.add(_place(record))
            else:
                rules.read(kind, record)
            _mend_record(kind, record, prepared)
        if is_mostly_empty(max(rows, default=0), max(columns, default=0), len(part)):
            _close_gaps(memoryview(part), sorted(rows), sorted(columns))
        package.replace(name, bytes(part))
    if rules.strike:
        prepared.left_out.append(STRUCK_BY_RULE)
    for name in package.names(r"comments\d*\.bin"):
        _add_comments(memoryview(package.read(name)), prepared)


def _add_comments(part: memoryview, prepared: Prepared) -> None:
    cell = ""
    for kind, record in _records(part):
        if kind == _COMMENT:
            cell = cell_name(row=number_at(record, 4, 4), column=number_at(record, 12, 4))
        elif kind == _COMMENT_TEXT:
            prepared.add_comment(cell, next(_strings(record, 1), ""))


class _Rules:
    """Conditional formatting."""

    def __init__(self) -> None:
        self._format_strikes: list[bool] = []
        self._used: set[int] = set()
        self._newer_format_strikes = False

    @property
    def strike(self) -> bool:
        striking = {number for number, strikes in enumerate(self._format_strikes) if strikes}
        return bool(striking & self._used) or self._newer_format_strikes

    def read(self, kind: int, record: memoryview) -> None:
        if kind == _RULE:
            self._used.add(number_at(record, 8, 4))
        elif kind == _RULE_FORMAT:
            self._format_strikes.append(_strikes(record[6:]))
        elif kind == _RULE_FORMAT_OF_2010:
            self._newer_format_strikes |= _strikes(record[10:])


def _strikes(properties: memoryview) -> bool:
    at = 0
    while at + 4 < len(properties):
        kind, size = struct.unpack_from("<HH", properties, at)
        if kind == _STRIKE:
            return bool(properties[at + 4])
        at += max(size, 4)
    return False


def _mend_record(kind: int, record: memoryview, prepared: Prepared) -> None:
    if kind == _ROW:
        record[11] &= ~0x10
    elif kind == _COLUMNS:
        record[16] &= ~0x01
    elif kind == _FONT:
        prepared.left_out += lost_with_font(flags=record[2], script=record[6])
    elif kind == _FORMAT:
        struct.pack_into("<I", record, 2, len(revealing(next(_strings(record, 2), "")).encode("utf-16-le")) // 2)
    elif kind == _SHEET:
        name = "".join(list(_strings(record, 8))[1:2])
        prepared.sheets.append(name)
        if record[0]:
            record[0] = 0
            prepared.hidden_sheets.append(name)
    elif kind == _MARGINS:
        prepared.margins += map(margin_text, _strings(record, 2))
    elif kind == _FILE_VERSION and len(record) < _SHORTEST_FILE_VERSION:
        raise too_old("a beta version of Excel 2007")


def _close_gaps(part: memoryview, used_rows: list[int], used_columns: list[int]) -> None:
    """One stray cell far from the others would make a table of billions of cells."""
    for kind, record in _records(part):
        if kind == _ROW or kind in _CELLS:
            struct.pack_into("<I", record, 0, bisect_left(used_rows if kind == _ROW else used_columns, _place(record)))
        elif kind == _MERGE:
            record[:] = bytes(len(record))


def _place(record: memoryview) -> int:
    return number_at(record, 0, 4)


def _records(part: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(part):
        kind, at = _number(part, at)
        size, at = _number(part, at)
        yield kind, part[at : at + size]
        at += size


def _number(part: memoryview, start: int) -> tuple[int, int]:
    """Seven bits to a byte. Also gives where it ends."""
    value = 0
    for index in range(4):
        value |= (part[start + index] & 0x7F) << 7 * index
        if part[start + index] < 0x80:
            break
    return value, start + index + 1


def _strings(record: memoryview, at: int) -> Iterator[str]:
    while at + 4 <= len(record):
        (length,) = struct.unpack_from("<I", record, at)
        end = at + 4 + (0 if length == _NO_STRING else 2 * length)
        yield str(record[at + 4 : end], "utf-16-le", "replace")
        at = end

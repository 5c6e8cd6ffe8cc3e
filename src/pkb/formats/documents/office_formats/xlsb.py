"""Prepares an `.xlsb` file, Excel's binary workbook since 2007. The names of its records are those of [MS-XLSB]."""

import struct
from bisect import bisect_left
from collections.abc import Iterator

from pkb.formats.documents.office_formats.errors import too_old
from pkb.formats.documents.office_formats.excel_codes import (
    cell_name,
    header_footer_text,
    lost_font_effects,
    visible_format,
)
from pkb.formats.documents.office_formats.integers import uint_at
from pkb.formats.documents.office_formats.package import Package
from pkb.formats.documents.office_formats.prepared import STRUCK_BY_RULE, Prepared
from pkb.formats.documents.office_formats.sparse_sheets import is_mostly_empty

# Types of records.
_ROW = 0  # BrtRowHdr
_FONT = 43  # BrtFont
_FORMAT = 44  # BrtFmt
_COLUMNS = 60  # BrtColInfo
_FILE_VERSION = 128  # BrtFileVersion
_SHEET = 156  # BrtBundleSh
_MERGE = 176  # BrtMergeCell
_RULE = 463  # BrtBeginCFRule
_HEADER_FOOTER = 479  # BrtBeginHeaderFooter
_DXF = 507  # BrtDXF: a format that conditional formatting can apply.
_COMMENT = 635  # BrtBeginComment
_COMMENT_TEXT = 637  # BrtCommentText
_DXF_14 = 1171  # BrtDXF14: the same, since Excel 2010.
_CELLS = {*range(2, 12), 62}  # BrtCellRk to BrtFmlaError, and BrtCellRString

# Fields of records. A name that ends in `_AT` is an offset in the record.
_ROW_FLAGS_AT = 11
_ROW_IS_HIDDEN = 0x10
_COLUMNS_FLAGS_AT = 16
_COLUMNS_ARE_HIDDEN = 0x01
_FONT_FLAGS_AT = 2
_FONT_SCRIPT_AT = 6
_FORMAT_CODE_AT = 2
_SHEET_STATE_AT = 0
_SHEET_IS_VISIBLE = 0
_SHEET_STRINGS_AT = 8  # The id of its relationship, then its name.
_HEADER_FOOTER_STRINGS_AT = 2
_COMMENT_ROW_AT = 4
_COMMENT_COLUMN_AT = 12
_COMMENT_TEXT_AT = 1
_RULE_DXF_ID_AT = 8
_DXF_PROPERTIES_AT = 6
_DXF_14_PROPERTIES_AT = 10
_SHORTEST_FILE_VERSION = 32

_PROPERTY_HEADER = struct.Struct("<HH")
"""The type of an XFProp, and its size with this header."""
_STRIKEOUT_PROPERTY = 29
_NO_STRING = 0xFFFF_FFFF


def patch_workbook(package: Package, prepared: Prepared) -> None:
    """Unhides the rows, columns, sheets and values of the package, and adds its side text to `prepared`."""
    rules = _ConditionalFormats()
    for name in package.names(r"(?:workbook|styles|worksheets/sheet[^/]*)\.bin"):
        part = bytearray(package.read(name))
        rows, columns = set(), set()
        for kind, record in _records(memoryview(part)):
            if kind in _CELLS:
                columns.add(_row_or_column(record))
                continue
            if kind == _ROW:
                rows.add(_row_or_column(record))
            else:
                rules.read(kind, record)
            _patch_record(kind, record, prepared)
        if is_mostly_empty(max(rows, default=0), max(columns, default=0), len(part)):
            _close_gaps(memoryview(part), sorted(rows), sorted(columns))
        package.replace(name, bytes(part))
    if rules.can_strike_out:
        prepared.left_out.append(STRUCK_BY_RULE)
    for name in package.names(r"comments\d*\.bin"):
        _add_comments(memoryview(package.read(name)), prepared)


def _add_comments(part: memoryview, prepared: Prepared) -> None:
    cell = ""
    for kind, record in _records(part):
        if kind == _COMMENT:
            cell = cell_name(row=uint_at(record, _COMMENT_ROW_AT, 4), column=uint_at(record, _COMMENT_COLUMN_AT, 4))
        elif kind == _COMMENT_TEXT:
            prepared.add_comment(cell, next(_strings(record, _COMMENT_TEXT_AT), ""))


class _ConditionalFormats:
    """Collects the rules of conditional formatting and their formats, to tell whether one strikes text out."""

    def __init__(self) -> None:
        self._dxf_strikes_out: list[bool] = []
        self._used_dxfs: set[int] = set()
        self._any_dxf_14_strikes_out = False

    @property
    def can_strike_out(self) -> bool:
        striking = {number for number, strikes in enumerate(self._dxf_strikes_out) if strikes}
        return bool(striking & self._used_dxfs) or self._any_dxf_14_strikes_out

    def read(self, kind: int, record: memoryview) -> None:
        if kind == _RULE:
            self._used_dxfs.add(uint_at(record, _RULE_DXF_ID_AT, 4))
        elif kind == _DXF:
            self._dxf_strikes_out.append(_has_strikeout(record[_DXF_PROPERTIES_AT:]))
        elif kind == _DXF_14:
            self._any_dxf_14_strikes_out |= _has_strikeout(record[_DXF_14_PROPERTIES_AT:])


def _has_strikeout(properties: memoryview) -> bool:
    at = 0
    while at + _PROPERTY_HEADER.size < len(properties):
        kind, size = _PROPERTY_HEADER.unpack_from(properties, at)
        if kind == _STRIKEOUT_PROPERTY:
            return bool(properties[at + _PROPERTY_HEADER.size])
        at += max(size, _PROPERTY_HEADER.size)
    return False


def _patch_record(kind: int, record: memoryview, prepared: Prepared) -> None:
    if kind == _ROW:
        record[_ROW_FLAGS_AT] &= ~_ROW_IS_HIDDEN
    elif kind == _COLUMNS:
        record[_COLUMNS_FLAGS_AT] &= ~_COLUMNS_ARE_HIDDEN
    elif kind == _FONT:
        prepared.left_out += lost_font_effects(flags=record[_FONT_FLAGS_AT], script=record[_FONT_SCRIPT_AT])
    elif kind == _FORMAT:
        visible = visible_format(next(_strings(record, _FORMAT_CODE_AT), ""))
        utf16_length = len(visible.encode("utf-16-le")) // 2
        # It is a prefix of the code, so only the length changes.
        struct.pack_into("<I", record, _FORMAT_CODE_AT, utf16_length)
    elif kind == _SHEET:
        strings = list(_strings(record, _SHEET_STRINGS_AT))
        name = strings[1] if len(strings) > 1 else ""
        prepared.sheets.append(name)
        if record[_SHEET_STATE_AT] != _SHEET_IS_VISIBLE:
            record[_SHEET_STATE_AT] = _SHEET_IS_VISIBLE
            prepared.hidden_sheets.append(name)
    elif kind == _HEADER_FOOTER:
        prepared.headers_and_footers += map(header_footer_text, _strings(record, _HEADER_FOOTER_STRINGS_AT))
    elif kind == _FILE_VERSION and len(record) < _SHORTEST_FILE_VERSION:
        raise too_old("a beta version of Excel 2007")


def _close_gaps(part: memoryview, used_rows: list[int], used_columns: list[int]) -> None:
    """Renumbers the rows and columns without gaps, and drops all merges.

    One stray cell far from the others would otherwise make a table of billions of cells.
    """
    for kind, record in _records(part):
        if kind == _ROW or kind in _CELLS:
            used = used_rows if kind == _ROW else used_columns
            struct.pack_into("<I", record, 0, bisect_left(used, _row_or_column(record)))
        elif kind == _MERGE:
            record[:] = bytes(len(record))


def _row_or_column(record: memoryview) -> int:
    """The number with which a record begins: that of a row, or that of a cell's column."""
    return uint_at(record, 0, 4)


def _records(part: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The type and the content of each record."""
    at = 0
    while at < len(part):
        kind, at = _varint(part, at)
        size, at = _varint(part, at)
        yield kind, part[at : at + size]
        at += size


def _varint(part: memoryview, start: int) -> tuple[int, int]:
    """Reads an integer of up to four bytes with seven bits in each. Returns it and the offset after it."""
    value = 0
    for index in range(4):
        value |= (part[start + index] & 0x7F) << 7 * index
        if part[start + index] < 0x80:
            break
    return value, start + index + 1


def _strings(record: memoryview, at: int) -> Iterator[str]:
    """The strings (XLWideString) from an offset to the end of the record. Each has its length, then UTF-16."""
    while at + 4 <= len(record):
        (length,) = struct.unpack_from("<I", record, at)
        end = at + 4 + (0 if length == _NO_STRING else 2 * length)
        yield str(record[at + 4 : end], "utf-16-le", "replace")
        at = end

"""Prepares an `.xls` file of Excel 5 to 2003. The names of its records are those of [MS-XLS]."""

import struct
from bisect import bisect_left
from collections.abc import Iterator

from pkb.formats.documents.office_formats.compound import CompoundFile, count_pictures
from pkb.formats.documents.office_formats.errors import locked
from pkb.formats.documents.office_formats.excel_codes import (
    cell_name,
    header_footer_text,
    lost_font_effects,
    visible_format,
)
from pkb.formats.documents.office_formats.integers import uint_at
from pkb.formats.documents.office_formats.prepared import EMBEDDED_OBJECTS, STRUCK_BY_RULE, Prepared
from pkb.formats.documents.office_formats.word_art import word_art_texts
from pkb.formats.documents.office_formats.xls_charts import CHART_RECORDS, ChartReader
from pkb.formats.text import decode

_RECORD_HEADER = struct.Struct("<HH")
"""A record's type and size."""

# Types of records.
_FORMULA = 0x06
_HEADER = 0x14
_FOOTER = 0x15
_NOTE = 0x1C  # The cell of a comment.
_FILE_PASS = 0x2F  # Encryption.
_FONT = 0x31
_CONTINUE = 0x3C
_OBJ = 0x5D
_COL_INFO = 0x7D
_BOUND_SHEET = 0x85
_MERGE_CELLS = 0xE5
_MSO_DRAWING = 0xEC
_CF = 0x1B1  # A rule of conditional formatting.
_TXO = 0x1B6  # The text of an object.
_ROW = 0x208
_FORMAT = 0x41E
_CF12 = 0x87A  # A rule of conditional formatting, since Excel 2007.
_CELLS = {_FORMULA, 0xBD, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
"""Formula, MulRk, RString (of Excel 5), LabelSst, Number, Label, BoolErr and RK. Each begins with its row."""

# Fields of records. A name that ends in `_AT` is an offset in the record.
_BOF_VERSION_AT = 4  # In the stream, which begins with the record BOF.
_EXCEL_97 = 0x600
_FORMULA_RESULT = slice(6, 14)
_EMPTY_RESULT = b"\3\0\0\0\0\0\xff\xff"
_OBJ_TYPE_AT = 4
_OBJ_IS_COMMENT = 0x19
_OBJ_ID_AT = 6
_TXO_LENGTH_AT = 10
_ROW_FLAGS_AT = 12
_ROW_IS_HIDDEN = 0x20
_COL_INFO_FLAGS_AT = 8
_COL_INFO_IS_HIDDEN = 0x01
_SHEET_STATE_AT = 4
_SHEET_IS_HIDDEN = 0x03
_SHEET_NAME_AT = 6
_FONT_FLAGS_AT = 2
_FONT_SCRIPT_AT = 8
_FORMAT_CODE_AT = 2
_CF_FORMAT_AT = 6
_CF12_FORMAT_SIZE_AT = 18
_CF12_FORMAT_AT = 22
_STRING_HAS_HIGH_BYTES = 0x01

# The format that a rule applies (DXFN) has flags, then a number format and a font (DXFFntD), each of them optional.
_DXF_FLAGS_BYTES = 6
_DXF_HAS_NUMBER_FORMAT = 1 << 25
_DXF_HAS_FONT = 1 << 26
_DXF_HAS_FORMAT_CODE = 1 << 32
_DXF_FONT_STYLE_AT = 68
_DXF_FONT_IGNORED_STYLE_AT = 88
_DXF_STRIKEOUT = 0x80

_MAX_EMPTY_ROWS = 10_000


def prepare(data: bytes) -> Prepared:
    file = CompoundFile(data)
    name = "Workbook" if "workbook" in file.paths else "Book"
    stream = bytearray(file.read(name))
    prepared = Prepared(data, pictures=count_pictures(data))
    _Workbook(stream, prepared).patch()
    prepared.data = file.with_stream(name, stream)
    if any(path.startswith("mbd") for path in file.paths):  # The storages of embedded objects.
        prepared.left_out.append(EMBEDDED_OBJECTS)
    return prepared


class _Workbook:
    """Patches the records of a workbook's stream in place, and collects its side text."""

    def __init__(self, stream: bytearray, prepared: Prepared) -> None:
        self._stream = memoryview(stream)
        self._prepared = prepared
        self._is_unicode = uint_at(stream, _BOF_VERSION_AT, 2) == _EXCEL_97
        self._texts = prepared.text_boxes
        """The list to which the text of the current object goes."""
        self._characters_to_come = 0
        self._comment_of_object: dict[int, int] = {}
        """From an object's id to its index in `prepared.comments`."""
        self._charts = ChartReader(prepared, self._read_string)

    def patch(self) -> None:
        rows, has_results = set(), set()
        for kind, record in self._records():
            if kind in CHART_RECORDS or (self._charts.is_open and kind in _CELLS):
                self._charts.read(kind, record)
            elif kind in _CELLS:
                rows.add(record[0] | record[1] << 8)  # Faster than `uint_at`, and done for every cell.
                if kind == _FORMULA:
                    has_results.add(record[_FORMULA_RESULT] != _EMPTY_RESULT)
            elif kind in (_OBJ, _TXO, _CONTINUE, _NOTE):
                self._read_object(kind, record)
            else:
                self._patch_record(kind, record)
        if has_results == {False}:
            self._prepared.left_out.append("formulas, none of which has a stored result")
        if max(rows, default=0) > len(rows) + _MAX_EMPTY_ROWS:
            self._close_gaps(sorted(rows))

    def _read_object(self, kind: int, record: memoryview) -> None:
        """Reads a comment or a text box.

        Obj gives its type, TxO the length of its text, and Continue records the text.
        """
        if not self._is_unicode:
            if kind in (_OBJ, _NOTE):
                self._prepared.left_out.append("comments and drawings")
        elif kind == _OBJ:
            is_comment = uint_at(record, _OBJ_TYPE_AT, 2) == _OBJ_IS_COMMENT
            self._texts = self._prepared.comments if is_comment else self._prepared.text_boxes
            self._characters_to_come = 0
            if is_comment:
                self._comment_of_object[uint_at(record, _OBJ_ID_AT, 2)] = len(self._texts)
        elif kind == _NOTE:
            self._name_cell_of_comment(record)
        elif kind == _TXO:
            self._characters_to_come = uint_at(record, _TXO_LENGTH_AT, 2)
            self._texts.append("")
        elif kind == _CONTINUE and self._characters_to_come > 0:
            self._texts[-1] += self._read_string(record, 0, self._characters_to_come)
            bytes_per_character = 2 if record[0] & _STRING_HAS_HIGH_BYTES else 1
            self._characters_to_come -= (len(record) - 1) // bytes_per_character

    def _name_cell_of_comment(self, note: memoryview) -> None:
        row, column, object_id = struct.unpack_from("<HH2xH", note)
        comments = self._prepared.comments
        index = self._comment_of_object.pop(object_id, len(comments))
        if index < len(comments) and comments[index]:
            comments[index] = f"{cell_name(row, column)}: {comments[index]}"

    def _patch_record(self, kind: int, record: memoryview) -> None:
        """Unhides rows, columns, sheets and values, and collects what anydoc would drop of the other records."""
        length_bytes = 2 if self._is_unicode else 1
        if kind == _FILE_PASS:
            raise locked()
        if kind == _ROW:
            record[_ROW_FLAGS_AT] &= ~_ROW_IS_HIDDEN
        elif kind == _COL_INFO:
            record[_COL_INFO_FLAGS_AT] &= ~_COL_INFO_IS_HIDDEN
        elif kind == _BOUND_SHEET:
            name = self._read_string(record, _SHEET_NAME_AT + 1, length=record[_SHEET_NAME_AT])
            self._prepared.sheets.append(name)
            if record[_SHEET_STATE_AT] & _SHEET_IS_HIDDEN:
                record[_SHEET_STATE_AT] &= ~_SHEET_IS_HIDDEN
                self._prepared.hidden_sheets.append(name)
        elif kind == _MSO_DRAWING:
            self._prepared.text_boxes += word_art_texts(bytes(record))
        elif kind == _FONT:
            self._prepared.left_out += lost_font_effects(flags=record[_FONT_FLAGS_AT], script=record[_FONT_SCRIPT_AT])
        elif kind == _FORMAT:
            after_length = _FORMAT_CODE_AT + length_bytes
            code = self._read_string(record, after_length, length=uint_at(record, _FORMAT_CODE_AT, length_bytes))
            visible = visible_format(code)
            if visible != code:  # It is a prefix of the code, so only the length changes.
                record[_FORMAT_CODE_AT:after_length] = len(visible).to_bytes(length_bytes, "little")
        elif kind in (_HEADER, _FOOTER) and record:
            code = self._read_string(record, length_bytes, length=uint_at(record, 0, length_bytes))
            self._prepared.headers_and_footers.append(header_footer_text(code))
        elif kind in (_CF, _CF12) and _has_strikeout(_format_of_rule(kind, record)):
            self._prepared.left_out.append(STRUCK_BY_RULE)

    def _close_gaps(self, used_rows: list[int]) -> None:
        """Renumbers the rows without gaps, and drops all merges.

        One stray cell far below the others would otherwise make a table of millions of cells.
        """
        for kind, record in self._records():
            if kind in _CELLS:  # The row need not be a used one: a chart stores what it plots in such records too.
                struct.pack_into("<H", record, 0, bisect_left(used_rows, uint_at(record, 0, 2)))
            elif kind == _MERGE_CELLS:
                struct.pack_into("<H", record, 0, 0)

    def _records(self) -> Iterator[tuple[int, memoryview]]:
        """The type and the content of each record."""
        at = 0
        while at + _RECORD_HEADER.size <= len(self._stream):
            kind, size = _RECORD_HEADER.unpack_from(self._stream, at)
            at += _RECORD_HEADER.size
            yield kind, self._stream[at : at + size]
            at += size

    def _read_string(self, record: memoryview, at: int, length: int) -> str:
        """Reads `length` characters. Since Excel 97, a first byte says whether UTF-16's high bytes are stored."""
        if not length:
            return ""
        if not self._is_unicode:
            return decode(bytes(record[at : at + length])).text
        if record[at] & _STRING_HAS_HIGH_BYTES:
            return str(record[at + 1 : at + 1 + 2 * length], "utf-16-le", "replace")
        return str(record[at + 1 : at + 1 + length], "latin-1")


def _format_of_rule(kind: int, rule: memoryview) -> memoryview:
    if kind == _CF:
        return rule[_CF_FORMAT_AT:]
    size = uint_at(rule, _CF12_FORMAT_SIZE_AT, 4)
    return rule[_CF12_FORMAT_AT : _CF12_FORMAT_AT + size]


def _has_strikeout(dxf: memoryview) -> bool:
    flags = int.from_bytes(dxf[:_DXF_FLAGS_BYTES], "little")
    if not flags & _DXF_HAS_FONT:
        return False
    at = _DXF_FLAGS_BYTES
    if flags & _DXF_HAS_NUMBER_FORMAT:  # Either a code that begins with its size, or an id of two bytes.
        at += uint_at(dxf, at, 2) if flags & _DXF_HAS_FORMAT_CODE else 2
    style, ignored = dxf[at + _DXF_FONT_STYLE_AT], dxf[at + _DXF_FONT_IGNORED_STYLE_AT]
    return bool(style & ~ignored & _DXF_STRIKEOUT)

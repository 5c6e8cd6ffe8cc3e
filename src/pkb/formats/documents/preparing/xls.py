"""Excel 5 to 2003, as [MS-XLS] describes it."""

import struct
from collections.abc import Iterator

from pkb.formats.documents.preparing.compound import CompoundFile, count_pictures, number_at
from pkb.formats.documents.preparing.excel import cell_name, lost_with_font, margin_text, revealing
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, STRUCK_BY_RULE, Prepared
from pkb.formats.documents.preparing.word_art import word_art
from pkb.formats.documents.preparing.xls_charts import CHART_RECORDS, Charts
from pkb.formats.documents.refusals import locked
from pkb.formats.text import decode

_FORMULA = 0x06
_HEADER = 0x14
_FOOTER = 0x15
_NOTE = 0x1C
_PASSWORD = 0x2F
_FONT = 0x31
_CONTINUE = 0x3C
_OBJECT = 0x5D
_COLUMNS = 0x7D
_SHEET = 0x85
_MERGES = 0xE5
_DRAWING = 0xEC
_RULE = 0x1B1
_TEXT_OBJECT = 0x1B6
_ROW = 0x208
_FORMAT = 0x41E
_RULE_OF_2007 = 0x87A
_CELLS = {_FORMULA, 0xBD, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_EXCEL_97 = 0x600
_COMMENT = 0x19
_EMPTY_RESULT = b"\3\0\0\0\0\0\xff\xff"
_MAX_EMPTY_ROWS = 10_000
_HAS_NUMBER_FORMAT = 1 << 25
_HAS_FONT = 1 << 26
_HAS_FORMAT_CODE = 1 << 32
_STRIKE = 0x80


def prepare(data: bytes) -> Prepared:
    file = CompoundFile(data)
    name = "Workbook" if "workbook" in file.paths else "Book"
    stream = bytearray(file.read(name))
    prepared = Prepared(data, pictures=count_pictures(data))
    _Workbook(stream, prepared).mend()
    prepared.data = file.with_stream(name, stream)
    if any(path.startswith("mbd") for path in file.paths):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    return prepared


class _Workbook:
    def __init__(self, stream: bytearray, prepared: Prepared) -> None:
        self._stream = memoryview(stream)
        self._prepared = prepared
        self._is_unicode = number_at(stream, 4, 2) == _EXCEL_97
        self._texts = prepared.text_boxes
        self._awaited = 0
        self._comment_of_object: dict[int, int] = {}
        self._charts = Charts(prepared, self._text)

    def mend(self) -> None:
        rows, has_results = set(), set()
        for kind, record in self._records():
            if kind in CHART_RECORDS or (self._charts.is_open and kind in _CELLS):
                self._charts.read(kind, record)
            elif kind in _CELLS:
                rows.add(record[0] | record[1] << 8)
                if kind == _FORMULA:
                    has_results.add(record[6:14] != _EMPTY_RESULT)
            elif kind in (_OBJECT, _TEXT_OBJECT, _CONTINUE, _NOTE):
                self._read_object(kind, record)
            else:
                self._mend_record(kind, record)
        if has_results == {False}:
            self._prepared.left_out.append("formulas, none of which has a stored result")
        if max(rows, default=0) > len(rows) + _MAX_EMPTY_ROWS:
            self._close_gaps(sorted(rows))

    def _read_object(self, kind: int, record: memoryview) -> None:
        """An object tells its type, its text object the length, and the records that continue it the text."""
        if not self._is_unicode:
            if kind in (_OBJECT, _NOTE):
                self._prepared.left_out.append("comments and drawings")
        elif kind == _OBJECT:
            is_comment = number_at(record, 4, 2) == _COMMENT
            self._texts = self._prepared.comments if is_comment else self._prepared.text_boxes
            self._awaited = 0
            if is_comment:
                self._comment_of_object[number_at(record, 6, 2)] = len(self._texts)
        elif kind == _NOTE:
            self._name_cell_of_comment(record)
        elif kind == _TEXT_OBJECT:
            self._awaited = number_at(record, 10, 2)
            self._texts.append("")
        elif kind == _CONTINUE and self._awaited > 0:
            self._texts[-1] += self._text(record, 0, self._awaited)
            self._awaited -= (len(record) - 1) // (2 if record[0] & 1 else 1)

    def _name_cell_of_comment(self, note: memoryview) -> None:
        row, column, object_id = struct.unpack_from("<HH2xH", note)
        comments = self._prepared.comments
        index = self._comment_of_object.pop(object_id, len(comments))
        if index < len(comments) and comments[index]:
            comments[index] = f"{cell_name(row, column)}: {comments[index]}"

    def _mend_record(self, kind: int, record: memoryview) -> None:
        length_size = 2 if self._is_unicode else 1
        if kind == _PASSWORD:
            raise locked()
        if kind == _ROW:
            record[12] &= ~0x20
        elif kind == _COLUMNS:
            record[8] &= ~0x01
        elif kind == _SHEET:
            name = self._text(record, 7, record[6])
            self._prepared.sheets.append(name)
            if record[4] & 0x03:
                record[4] &= ~0x03
                self._prepared.hidden_sheets.append(name)
        elif kind == _DRAWING:
            self._prepared.text_boxes += word_art(bytes(record))
        elif kind == _FONT:
            self._prepared.left_out += lost_with_font(flags=record[2], script=record[8])
        elif kind == _FORMAT:
            code = self._text(record, 2 + length_size, number_at(record, 2, length_size))
            if (shorter := revealing(code)) != code:
                record[2 : 2 + length_size] = len(shorter).to_bytes(length_size, "little")
        elif kind in (_HEADER, _FOOTER) and record:
            code = self._text(record, length_size, number_at(record, 0, length_size))
            self._prepared.margins.append(margin_text(code))
        elif kind in (_RULE, _RULE_OF_2007) and _strikes(_format_of_rule(kind, record)):
            self._prepared.left_out.append(STRUCK_BY_RULE)

    def _close_gaps(self, used_rows: list[int]) -> None:
        """One stray cell far below the others would make a table of millions of cells."""
        numbers = {row: number for number, row in enumerate(used_rows)}
        for kind, record in self._records():
            if kind in _CELLS:
                struct.pack_into("<H", record, 0, numbers[number_at(record, 0, 2)])
            elif kind == _MERGES:
                struct.pack_into("<H", record, 0, 0)

    def _records(self) -> Iterator[tuple[int, memoryview]]:
        at = 0
        while at + 4 <= len(self._stream):
            kind, size = struct.unpack_from("<HH", self._stream, at)
            yield kind, self._stream[at + 4 : at + 4 + size]
            at += 4 + size

    def _text(self, record: memoryview, at: int, length: int) -> str:
        """Since Excel 97, a first byte tells whether the high bytes of UTF-16 are stored."""
        if not length:
            return ""
        if not self._is_unicode:
            return decode(bytes(record[at : at + length])).text
        if record[at] & 1:
            return str(record[at + 1 : at + 1 + 2 * length], "utf-16-le", "replace")
        return str(record[at + 1 : at + 1 + length], "latin-1")


def _format_of_rule(kind: int, rule: memoryview) -> memoryview:
    return rule[6:] if kind == _RULE else rule[22 : 22 + number_at(rule, 18, 4)]


def _strikes(format: memoryview) -> bool:
    flags = int.from_bytes(format[:6], "little")
    if not flags & _HAS_FONT:
        return False
    font = 6
    if flags & _HAS_NUMBER_FORMAT:
        font += number_at(format, font, 2) if flags & _HAS_FORMAT_CODE else 2
    style, ignored = format[font + 68], format[font + 88]
    return bool(style & ~ignored & _STRIKE)

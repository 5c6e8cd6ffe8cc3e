"""The charts of Excel 5 to 2003: their words, and whether what they plot is in the workbook's cells."""

import struct
from collections.abc import Callable

from pkb.formats.documents.preparing.compound import number_at
from pkb.formats.documents.preparing.prepared import CHART_VALUES, Prepared

_END = 0x0A
_SHEET_LIST = 0x17
_WORKBOOK_LINK = 0x1AE
_NUMBER = 0x203
_CHART = 0x1002
_TEXT = 0x100D
_SOURCE = 0x1051
_STORED = 0x1065
_VALUES = 1
_THIS_WORKBOOK = b"\1\4"
_NO_SHEET = 0xFFFE
_TOKEN_KIND = 0x1F
_CELLS_OF_A_SHEET = (0x1A, 0x1B)
_DELETED_CELLS = (0x1C, 0x1D)

CHART_RECORDS = {_END, _SHEET_LIST, _WORKBOOK_LINK, _CHART, _TEXT, _SOURCE, _STORED}


class Charts:
    """A series names its cells by a place in the list of sheets, which names a place in the list of workbooks."""

    def __init__(self, prepared: Prepared, text_at: Callable[[memoryview, int, int], str]) -> None:
        self.is_open = False
        """Within a chart, the records of cells hold a copy of what it plots."""
        self._prepared = prepared
        self._text_at = text_at
        self._is_this_workbook: list[bool] = []
        self._foreign_sheets: set[int] = set()
        self._labels: list[str] = []
        self._series_lacks_cells: list[bool] = []
        self._values_follow = False

    def read(self, kind: int, record: memoryview) -> None:
        if kind == _WORKBOOK_LINK:
            self._is_this_workbook.append(record[2:4] == _THIS_WORKBOOK)
        elif kind == _SHEET_LIST and self._is_this_workbook:
            self._read_sheet_list(record)
        elif kind == _CHART:
            self.is_open = True
        elif self.is_open:
            self._read_in_chart(kind, record)

    def _read_in_chart(self, kind: int, record: memoryview) -> None:
        if kind == _TEXT:
            self._labels.append(self._text_at(record, 3, record[2]))
        elif kind == _SOURCE and record[0] == _VALUES:
            self._series_lacks_cells.append(self._lacks_cells(formula=record[8:]))
        elif kind == _STORED:
            self._values_follow = record[0] == _VALUES
        elif kind == _NUMBER and self._values_follow:
            series = number_at(record, 2, 2)
            if any(self._series_lacks_cells[series : series + 1]):
                self._prepared.left_out.append(CHART_VALUES)
        elif kind == _END:
            self._prepared.add_chart(self._labels)
            self._labels, self._series_lacks_cells = [], []
            self.is_open = self._values_follow = False

    def _read_sheet_list(self, record: memoryview) -> None:
        own = {number for number, is_this in enumerate(self._is_this_workbook) if is_this}
        for number, at in enumerate(range(2, len(record) - 5, 6)):
            workbook, sheet = struct.unpack_from("<HH", record, at)
            if workbook not in own or sheet >= _NO_SHEET:
                self._foreign_sheets.add(number)

    def _lacks_cells(self, formula: memoryview) -> bool:
        if not formula:
            return True
        if formula[0] & _TOKEN_KIND in _CELLS_OF_A_SHEET:
            return number_at(formula, 1, 2) in self._foreign_sheets
        return formula[0] & _TOKEN_KIND in _DELETED_CELLS

"""Reads the labels of an `.xls` file's charts, and whether they plot values that are not in its cells.

The names of the records are those of [MS-XLS].
"""

import struct
from collections.abc import Callable

from pkb.formats.documents.office_formats.integers import uint_at
from pkb.formats.documents.office_formats.prepared import CHART_VALUES, Prepared

# Types of records.
_EOF = 0x0A
_EXTERN_SHEET = 0x17  # The sheets to which formulas refer.
_SUP_BOOK = 0x1AE  # A workbook to which formulas refer.
_NUMBER = 0x203
_CHART = 0x1002
_SERIES_TEXT = 0x100D
_BRAI = 0x1051  # The formula that gives a part of a series.
_SI_INDEX = 0x1065  # Announces the stored copy of a part of each series.

# Fields of records. A name that ends in `_AT` is an offset in the record.
_VALUES = 1  # In the first byte of BRAI and SIIndex: the part is the values, not the name or the categories.
_SUP_BOOK_KIND = slice(2, 4)
_THIS_WORKBOOK = b"\1\4"
_EXTERN_SHEET_LIST_AT = 2
_XTI = struct.Struct("<HH2x")  # An entry of that list: the numbers of a workbook and of a sheet.
_NO_SHEET = 0xFFFE
_SERIES_TEXT_AT = 2
_BRAI_FORMULA_AT = 8
_NUMBER_SERIES_AT = 2

# The first token (Ptg) of a formula.
_TOKEN_KIND = 0x1F
_CELLS_OF_A_SHEET = (0x1A, 0x1B)  # PtgRef3d and PtgArea3d
_DELETED_CELLS = (0x1C, 0x1D)  # PtgRefErr3d and PtgAreaErr3d

CHART_RECORDS = {_EOF, _EXTERN_SHEET, _SUP_BOOK, _CHART, _SERIES_TEXT, _BRAI, _SI_INDEX}


class ChartReader:
    """Takes the records of charts in their order, and adds each chart to `prepared`.

    A series names its cells by an index into the list of sheets, whose entry has an index into the list of workbooks.
    """

    def __init__(self, prepared: Prepared, read_string: Callable[[memoryview, int, int], str]) -> None:
        self.is_open = False
        """Whether the records are those of a chart. Its cell records hold a copy of what it plots."""
        self._prepared = prepared
        self._read_string = read_string
        self._is_this_workbook: list[bool] = []
        self._foreign_sheets: set[int] = set()
        self._labels: list[str] = []
        self._series_lacks_cells: list[bool] = []
        self._values_follow = False

    def read(self, kind: int, record: memoryview) -> None:
        if kind == _SUP_BOOK:
            self._is_this_workbook.append(record[_SUP_BOOK_KIND] == _THIS_WORKBOOK)
        elif kind == _EXTERN_SHEET and self._is_this_workbook:
            self._read_sheet_list(record)
        elif kind == _CHART:
            self.is_open = True
        elif self.is_open:
            self._read_in_chart(kind, record)

    def _read_in_chart(self, kind: int, record: memoryview) -> None:
        if kind == _SERIES_TEXT:
            self._labels.append(self._read_string(record, _SERIES_TEXT_AT + 1, record[_SERIES_TEXT_AT]))
        elif kind == _BRAI and record[0] == _VALUES:
            self._series_lacks_cells.append(self._lacks_cells(formula=record[_BRAI_FORMULA_AT:]))
        elif kind == _SI_INDEX:
            self._values_follow = record[0] == _VALUES
        elif kind == _NUMBER and self._values_follow:
            series = uint_at(record, _NUMBER_SERIES_AT, 2)
            if series < len(self._series_lacks_cells) and self._series_lacks_cells[series]:
                self._prepared.left_out.append(CHART_VALUES)
        elif kind == _EOF:
            self._prepared.add_chart(self._labels)
            self._labels, self._series_lacks_cells = [], []
            self.is_open = self._values_follow = False

    def _read_sheet_list(self, record: memoryview) -> None:
        own = {number for number, is_this in enumerate(self._is_this_workbook) if is_this}
        for number, at in enumerate(range(_EXTERN_SHEET_LIST_AT, len(record) - _XTI.size + 1, _XTI.size)):
            workbook, sheet = _XTI.unpack_from(record, at)
            if workbook not in own or sheet >= _NO_SHEET:
                self._foreign_sheets.add(number)

    def _lacks_cells(self, formula: memoryview) -> bool:
        """Whether a series was typed into the chart, or comes from another workbook or from deleted cells."""
        if not formula:
            return True
        if formula[0] & _TOKEN_KIND in _CELLS_OF_A_SHEET:
            return uint_at(formula, 1, 2) in self._foreign_sheets
        return formula[0] & _TOKEN_KIND in _DELETED_CELLS

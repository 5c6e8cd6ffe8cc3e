"""Removes the empty rows and columns of a sheet that is mostly empty.

One stray cell far from the others would otherwise turn the sheet into a table of billions of cells.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from pkb.formats.documents.office_formats.excel_codes import column_name
from pkb.formats.documents.office_formats.xml_patterns import attribute, element, start_tag

_REFERENCE = re.compile(r' r="([A-Z]{0,3})(\d{1,7})"(?=[^<>]{0,999}>)')
"""The column's letters and the row's number in the tag of a cell. In the tag of a row, the letters are empty."""
_MAX_COLUMNS = 16_384
_THREE_LETTER_COLUMN = re.compile(r' r="[A-Z]{3}')
_TWO_LETTER_COLUMN = re.compile(r' r="[A-Z]{2}')
_COLUMNS_TO_Z = 26
_COLUMNS_TO_ZZ = 702
_MAX_DIGITS = 9
_MAX_CELLS = 1_000_000
_MANY_EMPTY_ROWS = re.compile(r'rows-repeated="\d{3,}"(?P<rest>[^<>]{0,999}>(?:\s*<table:table-cell[^<>]*/>)*\s*</)')
_CELL_AFTER_WIDE_GAP = re.compile(
    r'columns-repeated="\d{3,}"[^<>]{0,999}/>(?:<[^<>]*/>){0,9}<table:table-cell[^<>]*[^/]>'
)
_ROW_OR_CELL = re.compile(r"<table:(?:(?P<row>table-row)|(?:covered-)?table-cell)(?=[\s/>])[^<>]*+>")
_SPANNED = re.compile(r' table:number-\w{4,7}-spanned="\d+"')


def is_mostly_empty(rows: int, columns: int, stored_length: int) -> bool:
    """Whether a large sheet spans more cells than it has bytes in the file."""
    return rows * columns > max(_MAX_CELLS, stored_length)


def compacted_xlsx(xml: str) -> str:
    """The XML of a sheet without its empty rows and columns, if it is mostly empty."""
    if not _is_sparse(xml):
        return xml
    xml = start_tag("c").sub(lambda cell: "" if cell[0].endswith("/>") and " r=" in cell[0] else cell[0], xml)
    references = _REFERENCE.findall(xml)
    used_columns = sorted({column for column, _ in references} | {""}, key=lambda name: (len(name), name))
    used_rows = sorted({row for _, row in references}, key=int)
    columns = {column: column_name(number) for number, column in enumerate(used_columns)}
    rows = {row: number for number, row in enumerate(used_rows, 1)}
    xml = _REFERENCE.sub(lambda reference: f' r="{columns[reference[1]]}{rows[reference[2]]}"', xml)
    return element("mergeCells").sub("", xml)


def compacted_ods(xml: str) -> str:
    """The XML of a spreadsheet with its long runs of empty rows and columns shortened."""
    xml = _MANY_EMPTY_ROWS.sub(r'rows-repeated="1"\g<rest>', xml)
    if not _CELL_AFTER_WIDE_GAP.search(xml):
        return xml
    xml = _SPANNED.sub("", xml).replace("table:covered-table-cell", "table:table-cell")
    filled = (columns for tag, columns in _cells(xml) if not _is_empty(tag[0]))
    used = sorted({column for columns in filled for column in columns})
    pieces, copied = [], 0
    for tag, columns in _cells(xml):
        if _is_empty(tag[0]):
            kept = bisect_left(used, columns.stop) - bisect_left(used, columns.start)
            gap = f'<table:table-cell table:number-columns-repeated="{kept}"/>' if kept else ""
            pieces += [xml[copied : tag.start()], gap]
            copied = tag.end()
    return "".join([*pieces, xml[copied:]])


def _cells(xml: str) -> Iterator[tuple[re.Match[str], range]]:
    """The start tag of each cell of an `.ods` file, and the columns that the cell fills."""
    column = 0
    for tag in _ROW_OR_CELL.finditer(xml):
        if tag["row"]:
            column = 0
            continue
        repeated = attribute(tag[0], "number-columns-repeated")[:_MAX_DIGITS]
        count = int(repeated) if repeated.isdecimal() else 1
        end = min(column + count, _MAX_COLUMNS)
        yield tag, range(column, end)
        column = end


def _is_empty(cell: str) -> bool:
    return cell.endswith("/>") and "value-type" not in cell


def _is_sparse(xml: str) -> bool:
    last = _REFERENCE.search(xml, max(xml.rfind(' r="'), 0))
    if not last:
        return False
    rows = int(last[2])
    if _THREE_LETTER_COLUMN.search(xml):
        columns = _MAX_COLUMNS
    elif _TWO_LETTER_COLUMN.search(xml):
        columns = _COLUMNS_TO_ZZ
    else:
        columns = _COLUMNS_TO_Z
    return is_mostly_empty(rows, columns, len(xml))

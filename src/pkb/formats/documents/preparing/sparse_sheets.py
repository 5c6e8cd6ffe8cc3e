"""One stray cell far from the others would turn a sheet into a table of billions of cells."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from pkb.formats.documents.preparing.excel import column_name
from pkb.formats.documents.preparing.markup import attribute, element, start_tag

_PLACE = re.compile(r' r="([A-Z]{0,3})(\d{1,7})"(?=[^<>]{0,999}>)')
_MAX_COLUMNS = 16_384
_WIDTHS = {re.compile(r' r="[A-Z]{3}'): _MAX_COLUMNS, re.compile(r' r="[A-Z]{2}'): 702}
_MAX_CELLS = 1_000_000
_MANY_EMPTY_ROWS = re.compile(r'rows-repeated="\d{3,}"(?P<rest>[^<>]{0,999}>(?:\s*<table:table-cell[^<>]*/>)*\s*</)')
_CELL_AFTER_WIDE_GAP = re.compile(
    r'columns-repeated="\d{3,}"[^<>]{0,999}/>(?:<[^<>]*/>){0,9}<table:table-cell[^<>]*[^/]>'
)
_ROW_OR_CELL = re.compile(r"<table:(?:(?P<row>table-row)|(?:covered-)?table-cell)(?=[\s/>])[^<>]*+>")
_SPAN = re.compile(r' table:number-\w{4,7}-spanned="\d+"')


def is_mostly_empty(rows: int, columns: int, stored_length: int) -> bool:
    return rows * columns > max(_MAX_CELLS, stored_length)


def compacted_xlsx(xml: str) -> str:
    """Without its empty rows and columns, if it is mostly those."""
    if not _is_sparse(xml):
        return xml
    xml = start_tag("c").sub(lambda cell: "" if cell[0].endswith("/>") and " r=" in cell[0] else cell[0], xml)
    places = _PLACE.findall(xml)
    used_columns = sorted({column for column, _ in places} | {""}, key=lambda name: (len(name), name))
    used_rows = sorted({row for _, row in places}, key=int)
    columns = {column: column_name(number) for number, column in enumerate(used_columns)}
    rows = {row: number for number, row in enumerate(used_rows, 1)}
    xml = _PLACE.sub(lambda place: f' r="{columns[place[1]]}{rows[place[2]]}"', xml)
    return element("mergeCells").sub("", xml)


def compacted_ods(xml: str) -> str:
    xml = _MANY_EMPTY_ROWS.sub(r'rows-repeated="1"\g<rest>', xml)
    if not _CELL_AFTER_WIDE_GAP.search(xml):
        return xml
    xml = _SPAN.sub("", xml).replace("table:covered-table-cell", "table:table-cell")
    used = sorted({column for tag, columns in _cells(xml) if not _is_empty(tag[0]) for column in columns})
    pieces, copied = [], 0
    for tag, columns in _cells(xml):
        if _is_empty(tag[0]):
            kept = bisect_left(used, columns.stop) - bisect_left(used, columns.start)
            gap = f'<table:table-cell table:number-columns-repeated="{kept}"/>' if kept else ""
            pieces += [xml[copied : tag.start()], gap]
            copied = tag.end()
    return "".join([*pieces, xml[copied:]])


def _cells(xml: str) -> Iterator[tuple[re.Match[str], range]]:
    """The start tag of each, and the columns that it fills."""
    column = 0
    for tag in _ROW_OR_CELL.finditer(xml):
        if tag["row"]:
            column = 0
            continue
        repeated = attribute(tag[0], "number-columns-repeated")[:9]
        end = min(column + (int(repeated) if repeated.isdecimal() else 1), _MAX_COLUMNS)
        yield tag, range(column, end)
        column = end


def _is_empty(cell: str) -> bool:
    return cell.endswith("/>") and "value-type" not in cell


def _is_sparse(xml: str) -> bool:
    last = _PLACE.search(xml, max(xml.rfind(' r="'), 0))
    if not last:
        return False
    rows = int(last[2])
    columns = next((width for letters, width in _WIDTHS.items() if letters.search(xml)), 26)
    return is_mostly_empty(rows, columns, len(xml))

"""The charts of a spreadsheet. What they plot is read in its cells, so only their words are needed."""

import re

from pkb.formats.documents.preparing import ooxml
from pkb.formats.documents.preparing.markup import contents, element, without_tags
from pkb.formats.documents.preparing.package import Package
from pkb.formats.documents.preparing.prepared import CHART_VALUES, Prepared

_NOT_IN_THESE_CELLS = re.compile(r"\[(?!0\])[^\[\]]+\][^\[\]!]*!|#REF!|^\{")
"""`[0]` is this workbook."""


def add_ooxml_charts(package: Package, prepared: Prepared) -> None:
    for xml in package.texts(r"charts/chart[^/]*\.xml"):
        labels = [_label(text) for text in contents(xml, "tx")]
        for categories in filter(_is_not_in_cells, contents(xml, "cat|strDim")):
            labels += map(without_tags, contents(categories, "pt"))
        prepared.add_chart(labels)
        if any(map(_is_not_in_cells, contents(xml, "val|yVal|numDim"))):
            prepared.left_out.append(CHART_VALUES)


def _label(xml: str) -> str:
    """It is typed, or copied from a cell. A field only holds a name, such as `[VALUE]`."""
    typed = ooxml.paragraphs(element("fld").sub("", xml))
    return " ".join(typed or map(without_tags, contents(xml, "v")))


def _is_not_in_cells(xml: str) -> bool:
    """The points were typed into the chart, or come from another workbook or from deleted cells."""
    source = element("f").search(xml)
    if source and not _NOT_IN_THESE_CELLS.search(source["content"]):
        return False
    return bool(element("pt").search(xml))

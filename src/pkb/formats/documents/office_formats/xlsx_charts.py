"""Reads the labels of the charts in an `.xlsx` or `.xlsb` file. The values that they plot are read in the cells."""

import re

from pkb.formats.documents.office_formats import ooxml
from pkb.formats.documents.office_formats.package import Package
from pkb.formats.documents.office_formats.prepared import CHART_VALUES, Prepared
from pkb.formats.documents.office_formats.xml_patterns import contents, element, without_tags

_NOT_IN_THESE_CELLS = re.compile(r"\[(?!0\])[^\[\]]+\][^\[\]!]*!|#REF!|^\{")
"""A reference to another workbook (`[0]` is this one), a reference to deleted cells, or typed values."""


def add_ooxml_charts(package: Package, prepared: Prepared) -> None:
    for xml in package.texts(r"charts/chart[^/]*\.xml"):
        labels = [_label(text) for text in contents(xml, "tx")]
        for categories in filter(_is_not_in_cells, contents(xml, "cat|strDim")):
            labels += map(without_tags, contents(categories, "pt"))
        prepared.add_chart(labels)
        if any(map(_is_not_in_cells, contents(xml, "val|yVal|numDim"))):
            prepared.left_out.append(CHART_VALUES)


def _label(xml: str) -> str:
    """The text of a label, whether typed or copied from a cell.

    Fields are skipped: they hold only names, like `[VALUE]`.
    """
    typed = ooxml.paragraphs(element("fld").sub("", xml))
    return " ".join(typed or map(without_tags, contents(xml, "v")))


def _is_not_in_cells(xml: str) -> bool:
    """Whether the points were typed into the chart, or come from another workbook or from deleted cells."""
    source = element("f").search(xml)
    if source and not _NOT_IN_THESE_CELLS.search(source["content"]):
        return False
    return bool(element("pt").search(xml))

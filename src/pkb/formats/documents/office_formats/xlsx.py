"""Prepares an `.xlsx` file of Excel 2007 or later (SpreadsheetML). An `.xlsb` file passes through here too."""

import re
from html import escape

from pkb.formats.documents.office_formats import ooxml, xlsb
from pkb.formats.documents.office_formats.excel_codes import header_footer_text, visible_format
from pkb.formats.documents.office_formats.package import Package
from pkb.formats.documents.office_formats.prepared import EMBEDDED_OBJECTS, STRUCK_BY_RULE, STRUCK_CELLS, Prepared
from pkb.formats.documents.office_formats.sparse_sheets import compacted_xlsx
from pkb.formats.documents.office_formats.xlsx_charts import add_ooxml_charts
from pkb.formats.documents.office_formats.xml_patterns import (
    PREFIX,
    attribute,
    contents,
    element,
    start_tag,
    without_tags,
)

_SHEETS = r"worksheets/[^/]*\.xml|xl/sheet[^/]*\.xml"
_WORKBOOK = r"workbook\d*\.xml"
_HIDDEN = re.compile(r""" hidden=["'](?:1|true)["'](?=[^<>]{0,999}>)""")
_HIDDEN_STATE = re.compile(r"""\sstate=["'](?:hidden|veryHidden)["']""")
_ESCAPE = re.compile("_x00([01][0-9A-Fa-f]|5[Ff])_")
_FORMAT_CODE = re.compile(r"""formatCode=(["'])([^<]*?)\1""")
_FORMULA = rf"(?P<formula><{PREFIX}f(?:\s[^<>]*+)?(?:(?<=/)>|/>|>[^<]*+</{PREFIX}f>))\s*+"
_FORMULA_CELL = rf"(?P<start><(?P<prefix>{PREFIX})c(?:\s[^<>]*+)?>)\s*+{_FORMULA}"
_NO_RESULT = rf"(?P<empty><{PREFIX}v\s*/>|<{PREFIX}v></{PREFIX}v>)?\s*+</{PREFIX}c>"
_WITHOUT_RESULT = re.compile(_FORMULA_CELL + _NO_RESULT)
_MAY_LACK_RESULT = re.compile(rf"f>\s*+(?:</|<{PREFIX}v(?:\s*/>|></))")
_RESULT = re.compile(rf"({_FORMULA})<{PREFIX}v>(?P<value>[^<]*+)</{PREFIX}v>")


def prepare(data: bytes) -> Prepared:
    package, prepared = Package(data), Prepared(data)
    if package.names(r"workbook\.bin"):
        xlsb.patch_workbook(package, prepared)
    else:
        _patch_workbook(package, prepared)
    for xml in package.texts(r"drawings/[^/]*\.xml"):
        prepared.text_boxes += [" ".join(ooxml.paragraphs(box)) for box in contents(xml, "txBody")]
        prepared.pictures += xml.count(":blip ")
    add_ooxml_charts(package, prepared)
    if ooxml.has_embedded_objects(package):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    package.finish(prepared)
    chart_sheets = package.names(r"chartsheets/[^/]*\.(?:xml|bin)")
    if prepared.sheets and len(chart_sheets) >= len(prepared.sheets):
        prepared.data = b""  # anydoc takes a workbook of nothing but charts for a damaged one.
    return prepared


def _patch_workbook(package: Package, prepared: Prepared) -> None:
    """Unhides the rows, columns, sheets and values of the package, and adds its side text to `prepared`."""
    workbook = "".join(package.texts(_WORKBOOK))
    sheets = start_tag("sheet").findall(workbook)
    prepared.sheets = [attribute(sheet, "name") for sheet in sheets]
    prepared.hidden_sheets = [attribute(sheet, "name") for sheet in sheets if _HIDDEN_STATE.search(sheet)]
    package.rewrite(_WORKBOOK, lambda xml: _HIDDEN_STATE.sub("", xml))
    package.rewrite(r"styles\.xml", lambda xml: _FORMAT_CODE.sub(_visible_format_code, xml))
    package.rewrite(r"sharedStrings\.xml", _marked)
    if "fullCalcOnLoad" in workbook and _all_results_are_zero(package):
        package.rewrite(_SHEETS, lambda xml: _RESULT.sub(r"\1", xml))
    package.rewrite(_SHEETS, _patch_sheet)
    strikeout_dxf_ids = _strikeout_dxf_ids(package)
    for xml in package.texts(_SHEETS):
        after_cells = xml[max(xml.rfind("sheetData"), 0) :]
        codes = contents(after_cells, "(?:odd|even|first)(?:Header|Footer)")
        prepared.headers_and_footers += [header_footer_text(without_tags(code)) for code in codes]
        if _has_strikeout_rule(after_cells, strikeout_dxf_ids):
            prepared.left_out.append(STRUCK_BY_RULE)
        if ' ph="1"' in xml:
            prepared.left_out.append("furigana")
    if _has_struck_cells(package):
        prepared.left_out.append(STRUCK_CELLS)
    for xml in package.texts(r"comments?\d*\.xml"):
        for comment in element("comment").finditer(xml):
            paragraphs = ooxml.paragraphs(_unescaped(comment[0]))
            prepared.add_comment(attribute(comment["start"], "ref"), " ".join(paragraphs))


def _patch_sheet(xml: str) -> str:
    xml = _HIDDEN.sub("", xml)
    xml = _with_formulas(xml)
    xml = _marked(xml)
    return compacted_xlsx(xml)


def _visible_format_code(found: re.Match[str]) -> str:
    code = without_tags(found[2])
    visible = visible_format(code)
    return found[0] if visible == code else f'formatCode="{escape(visible)}"'


def _marked(xml: str) -> str:
    return ooxml.mark_struck_runs(ooxml.mark_runs(_unescaped(xml)))


def _unescaped(xml: str) -> str:
    """Replaces Excel's escapes: `_x000D_` for a control character, and `_x005F_` for a literal underscore."""
    if "_x00" not in xml:
        return xml
    return _ESCAPE.sub(lambda found: "_" if found[1].upper() == "5F" else " ", xml)


def _has_struck_cells(package: Package) -> bool:
    """Whether the format of any cell has a font that is struck out."""
    styles = "".join(package.texts(r"styles\.xml"))
    if "strike" not in styles:
        return False
    fonts = start_tag("font").split("".join(contents(styles, "fonts")))[1:]
    struck = {str(number) for number, font in enumerate(fonts) if ooxml.is_struck(font)}
    formats = start_tag("xf").findall("".join(contents(styles, "cellXfs")))
    used = {str(number) for number, format in enumerate(formats) if attribute(format, "fontId") in struck}
    cells = (cell for xml in package.texts(_SHEETS) for cell in element("c").finditer(xml))
    return bool(used) and any(attribute(cell["start"], "s") in used for cell in cells)


def _strikeout_dxf_ids(package: Package) -> set[str]:
    """The ids of the formats for conditional formatting (`dxf`) that strike text out."""
    styles = "".join(package.texts(r"styles\.xml"))
    if "strike" not in styles:
        return set()
    listed = "".join(contents(styles, "dxfs")[:1])
    formats = start_tag("dxf").split(listed)[1:]
    return {str(number) for number, format in enumerate(formats) if ooxml.is_struck(format)}


def _has_strikeout_rule(xml: str, strikeout_dxf_ids: set[str]) -> bool:
    """Whether a rule strikes text out. It names its format by id, or since Excel 2010 may hold the format itself."""
    if any(attribute(rule, "dxfId") in strikeout_dxf_ids for rule in start_tag("cfRule").findall(xml)):
        return True
    return any(map(ooxml.is_struck, contents(xml, "dxf")))


def _all_results_are_zero(package: Package) -> bool:
    """Whether there are formulas, and the stored result of each is 0.

    Libraries that cannot calculate store that, and ask Excel to calculate on loading.
    """
    with_formulas = [xml for xml in package.texts(_SHEETS) if "f>" in xml]
    values = (result["value"] for xml in with_formulas for result in _RESULT.finditer(xml))
    return next(values, None) == "0" and all(value == "0" for value in values)


def _with_formulas(xml: str) -> str:
    """Writes the formula itself into each cell that has no stored result."""
    if not _MAY_LACK_RESULT.search(xml):
        return xml
    shared: dict[str, str] = {}

    def as_text(cell: re.Match[str]) -> str:
        if cell["empty"] and attribute(cell["start"], "t") == "str":
            return cell[0]
        cell_name, group = attribute(cell["start"], "r"), attribute(cell["formula"], "si")
        if formula := without_tags(cell["formula"]):
            shared[group] = f"{formula} (filled from {cell_name})"
        text = escape("=" + (formula or shared.get(group, "(a shared formula)")))
        reference = f' r="{cell_name}"' if cell_name else ""
        prefix = cell["prefix"]
        return f'<{prefix}c{reference} t="str"><{prefix}v>{text}</{prefix}v></{prefix}c>'

    return _WITHOUT_RESULT.sub(as_text, xml)

"""Excel since 2007."""

import re
from html import escape

from pkb.formats.documents.preparing import ooxml, xlsb
from pkb.formats.documents.preparing.charts import add_ooxml_charts
from pkb.formats.documents.preparing.excel import margin_text, revealing
from pkb.formats.documents.preparing.markup import PREFIX, attribute, contents, element, start_tag, without_tags
from pkb.formats.documents.preparing.package import Package
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, STRUCK_BY_RULE, STRUCK_CELLS, Prepared
from pkb.formats.documents.preparing.sparse_sheets import compacted_xlsx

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
        xlsb.mend(package, prepared)
    else:
        _mend(package, prepared)
    for xml in package.texts(r"drawings/[^/]*\.xml"):
        prepared.text_boxes += [" ".join(ooxml.paragraphs(box)) for box in contents(xml, "txBody")]
        prepared.pictures += xml.count(":blip ")
    add_ooxml_charts(package, prepared)
    if ooxml.has_embedded_objects(package):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    package.finish(prepared)
    if len(package.names(r"chartsheets/[^/]*\.(?:xml|bin)")) >= len(prepared.sheets) > 0:
        prepared.data = b""  # anydoc takes a workbook of nothing but charts for a damaged one.
    return prepared


def _mend(package: Package, prepared: Prepared) -> None:
    workbook = "".join(package.texts(_WORKBOOK))
    sheets = start_tag("sheet").findall(workbook)
    prepared.sheets = [attribute(sheet, "name") for sheet in sheets]
    prepared.hidden_sheets = [attribute(sheet, "name") for sheet in sheets if _HIDDEN_STATE.search(sheet)]
    package.rewrite(_WORKBOOK, lambda xml: _HIDDEN_STATE.sub("", xml))
    package.rewrite(r"styles\.xml", lambda xml: _FORMAT_CODE.sub(_revealing_format, xml))
    package.rewrite(r"sharedStrings\.xml", _marked)
    if "fullCalcOnLoad" in workbook and _all_results_are_zero(package):
        package.rewrite(_SHEETS, lambda xml: _RESULT.sub(r"\1", xml))
    package.rewrite(_SHEETS, _mended_sheet)
    striking_formats = _striking_formats(package)
    for xml in package.texts(_SHEETS):
        after_cells = xml[max(xml.rfind("sheetData"), 0) :]
        codes = contents(after_cells, "(?:odd|even|first)(?:Header|Footer)")
        prepared.margins += [margin_text(without_tags(code)) for code in codes]
        if _has_striking_rule(after_cells, striking_formats):
            prepared.left_out.append(STRUCK_BY_RULE)
        if ' ph="1"' in xml:
            prepared.left_out.append("furigana")
    if _has_struck_cells(package):
        prepared.left_out.append(STRUCK_CELLS)
    for xml in package.texts(r"comments?\d*\.xml"):
        for comment in element("comment").finditer(xml):
            paragraphs = ooxml.paragraphs(_unescaped(comment[0]))
            prepared.add_comment(attribute(comment["start"], "ref"), " ".join(paragraphs))


def _mended_sheet(xml: str) -> str:
    xml = _HIDDEN.sub("", xml)
    xml = _with_formulas(xml)
    xml = _marked(xml)
    return compacted_xlsx(xml)


def _revealing_format(found: re.Match[str]) -> str:
    code = without_tags(found[2])
    shorter = revealing(code)
    return found[0] if shorter == code else f'formatCode="{escape(shorter)}"'


def _marked(xml: str) -> str:
    return ooxml.mark_struck_runs(ooxml.mark_runs(_unescaped(xml)))


def _unescaped(xml: str) -> str:
    """Excel writes a control character as `_x000D_`, and an underscore that would begin such a code as `_x005F_`."""
    if "_x00" not in xml:
        return xml
    return _ESCAPE.sub(lambda found: "_" if found[1].upper() == "5F" else " ", xml)


def _has_struck_cells(package: Package) -> bool:
    styles = "".join(package.texts(r"styles\.xml"))
    if "strike" not in styles:
        return False
    fonts = start_tag("font").split("".join(contents(styles, "fonts")))[1:]
    struck = {str(number) for number, font in enumerate(fonts) if ooxml.is_struck(font)}
    formats = start_tag("xf").findall("".join(contents(styles, "cellXfs")))
    used = {str(number) for number, format in enumerate(formats) if attribute(format, "fontId") in struck}
    cells = (cell for xml in package.texts(_SHEETS) for cell in element("c").finditer(xml))
    return bool(used) and any(attribute(cell["start"], "s") in used for cell in cells)


def _striking_formats(package: Package) -> set[str]:
    """The numbers of those that conditional formatting can apply."""
    styles = "".join(package.texts(r"styles\.xml"))
    if "strike" not in styles:
        return set()
    listed = "".join(contents(styles, "dxfs")[:1])
    formats = start_tag("dxf").split(listed)[1:]
    return {str(number) for number, format in enumerate(formats) if ooxml.is_struck(format)}


def _has_striking_rule(xml: str, striking_formats: set[str]) -> bool:
    """Since Excel 2010, a rule may also hold its format itself."""
    if any(attribute(rule, "dxfId") in striking_formats for rule in start_tag("cfRule").findall(xml)):
        return True
    return any(map(ooxml.is_struck, contents(xml, "dxf")))


def _all_results_are_zero(package: Package) -> bool:
    """Libraries that cannot calculate store 0 for each formula, and ask Excel to calculate on loading."""
    with_formulas = [xml for xml in package.texts(_SHEETS) if "f>" in xml]
    values = (result["value"] for xml in with_formulas for result in _RESULT.finditer(xml))
    return next(values, None) == "0" and all(value == "0" for value in values)


def _with_formulas(xml: str) -> str:
    """A formula stands in for a result that was not stored."""
    if not _MAY_LACK_RESULT.search(xml):
        return xml
    shared: dict[str, str] = {}

    def as_text(cell: re.Match[str]) -> str:
        if cell["empty"] and attribute(cell["start"], "t") == "str":
            return cell[0]
        place, group = attribute(cell["start"], "r"), attribute(cell["formula"], "si")
        if formula := without_tags(cell["formula"]):
            shared[group] = f"{formula} (filled from {place})"
        text = escape("=" + (formula or shared.get(group, "(a shared formula)")))
        reference, prefix = f' r="{place}"' if place else "", cell["prefix"]
        return f'<{prefix}c{reference} t="str"><{prefix}v>{text}</{prefix}v></{prefix}c>'

    return _WITHOUT_RESULT.sub(as_text, xml)

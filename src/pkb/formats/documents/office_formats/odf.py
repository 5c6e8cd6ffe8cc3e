"""Prepares an OpenDocument file: a text (`.odt`), a spreadsheet (`.ods`) or a presentation (`.odp`)."""

import re

from pkb.formats.documents.office_formats.errors import locked
from pkb.formats.documents.office_formats.odf_styles import TextStyles, with_line_styles
from pkb.formats.documents.office_formats.package import Package
from pkb.formats.documents.office_formats.prepared import (
    CHART_VALUES,
    EMBEDDED_OBJECTS,
    STRUCK_BY_RULE,
    STRUCK_CELLS,
    Prepared,
)
from pkb.formats.documents.office_formats.sparse_sheets import compacted_ods
from pkb.formats.documents.office_formats.xml_patterns import attribute, contents, element, start_tag, without_tags

_SHAPES = "custom-shape|rect|ellipse|circle|polygon|path|line|connector|caption"
_ANY_SHAPE = re.compile(f"</draw:(?:{_SHAPES}|text-box)>")
_NEGATIVE = re.compile(r'(value="-[\d.eE+-]+"[^<>]{0,999}>\s*<text:p(?: [^<>]*)?>)([^<]*)')
_WITHOUT_RESULT = re.compile(
    r'table:formula="(?:\w+:)?(?P<formula>[^"<]*)"(?P<rest>[^<>]{0,999}?)(?:/>|>(?:<text:p/>)?</table:table-cell>)'
)
_SIGN = re.compile(
    r"""[−▲△▼↓] | \b[CD]R\b
    | ^\D*[-–] | (?<![.,])[-–](?![^\W\d])  # After the number, `T-shirts` and `45,-` have none.
    | ^[^\d(]*\([^()\d]*\d  # Brackets around the number.
    """,
    re.I | re.X,
)
_SHEET = re.compile(r"<table:table\s[^<>]*>")
_VALUE = re.compile(r'office:value="-?\d')
_PAGE_NAME = re.compile(r'master-page-name="([^"<]*)"')
_OBJECT = re.compile(r'full-path="[^"/]+/"[^<>]{0,99}opendocument\.(\w+)|oleobject')


def prepare(data: bytes) -> Prepared:
    package, prepared = Package(data), Prepared(data)
    manifest = package.text("META-INF/manifest.xml")
    if "encryption-data" in manifest:
        raise locked()
    media_type = package.read("mimetype")
    is_sheet = b"spreadsheet" in media_type
    content, styles_xml = package.text("content.xml"), package.text("styles.xml")
    styles = TextStyles(styles_xml, content)
    content = styles.mark_text(content)
    content = _extract_comments(content, prepared, styles)
    if b"presentation" in media_type:
        prepared.headers_and_footers += map(without_tags, contents(content, "header-decl|footer-decl"))
    else:
        content = _extract_shapes(content, prepared, styles, is_sheet=is_sheet)
    if is_sheet:
        if styles.has_struck_cells(content):
            prepared.left_out.append(STRUCK_CELLS)
        if styles.has_strikeout_rule(content):
            prepared.left_out.append(STRUCK_BY_RULE)
        _add_charts(package, prepared)
        prepared.sheets = [attribute(sheet, "name") for sheet in _SHEET.findall(content)]
        content = with_line_styles(content)
        content = _WITHOUT_RESULT.sub(_formula_as_text, content)
        content = _NEGATIVE.sub(_with_sign, content)
        content = compacted_ods(content)
    package.rewrite(r"^content\.xml", lambda _: content)
    pages = _master_pages_in_use(styles_xml, content, is_sheet=is_sheet)
    prepared.headers_and_footers += _headers_and_footers(pages, styles)
    prepared.hidden_sheets = _hidden_sheets(content)
    prepared.pictures = content.count('href="Pictures/')
    readable_objects = {"formula", "chart"} if is_sheet else {"formula"}
    if set(_OBJECT.findall(manifest)) - readable_objects:
        prepared.left_out.append(EMBEDDED_OBJECTS)
    return package.finish(prepared)


def _extract_comments(xml: str, prepared: Prepared, styles: TextStyles) -> str:
    """Moves the comments to `prepared`, and returns the XML without them.

    anydoc would drop them, or run their author, date and text into the sentence.
    """

    def take(comment: re.Match[str]) -> str:
        author = without_tags("".join(contents(comment[0], "creator")))
        prepared.add_comment(author, " ".join(_paragraphs(styles.mark_struck(comment[0]))))
        return ""

    return element("annotation").sub(take, xml) if "annotation" in xml else xml


def _extract_shapes(xml: str, prepared: Prepared, styles: TextStyles, *, is_sheet: bool) -> str:
    """Moves the text of shapes to `prepared`, and returns the XML without them.

    anydoc would run that text into the sentence, and drop it from a sheet.
    """

    def take(shape: re.Match[str]) -> str:
        prepared.text_boxes.append(" ".join(_paragraphs(styles.mark_struck(shape[0]))))
        return ""

    if not _ANY_SHAPE.search(xml):
        return xml
    shapes = f"{_SHAPES}|text-box" if is_sheet else _SHAPES
    return element(shapes).sub(take, xml)


def _add_charts(package: Package, prepared: Prepared) -> None:
    """Adds the labels of each chart.

    A chart ends in a table of what it plots. That is only a copy, unless a series names it as its source.
    """
    for xml in package.texts(r"[^/]+/content\.xml"):
        if "<chart:chart" not in xml:
            continue
        chart, _, table = xml.partition("<table:table ")
        styles = TextStyles(chart)
        prepared.add_chart(_paragraphs(styles.mark_struck(styles.mark_text(chart))))
        sources = [attribute(series, "values-cell-range-address") for series in start_tag("series").findall(chart)]
        if any(source.startswith("local-table") for source in sources) and _VALUE.search(table):
            prepared.left_out.append(CHART_VALUES)


def _formula_as_text(cell: re.Match[str]) -> str:
    """Writes the formula itself into a cell that has no stored result."""
    start = cell.string[cell.string.rfind("<", 0, cell.start()) : cell.end()]
    if "value=" in start or 'value-type="string"' in start:
        return cell[0]
    return f"{cell['rest']}><text:p>{cell['formula']}</text:p></table:table-cell>"


def _with_sign(cell: re.Match[str]) -> str:
    """Adds a minus to the text of a negative cell that lacks one. The sheet may show the sign only by a colour."""
    tags, shown = cell.groups()
    lacks_sign = re.search("[1-9]", shown) and not _SIGN.search(shown.lower().replace("e-", ""))
    return f"{tags}-{shown}" if lacks_sign else cell[0]


def _master_pages_in_use(styles_xml: str, content: str, *, is_sheet: bool) -> str:
    """The XML of the page styles. Every spreadsheet has an unused one with a header, which is left out."""
    pages = element("master-page").finditer(styles_xml, max(styles_xml.find("master-styles"), 0))
    used = set(_PAGE_NAME.findall(content))
    return "".join(page[0] for page in pages if not is_sheet or attribute(page["start"], "name") in used)


def _headers_and_footers(master_pages: str, styles: TextStyles) -> list[str]:
    regions = element("(?:header|footer)(?:-left|-first)?").finditer(master_pages)
    shown = "".join(region[0] for region in regions if attribute(region["start"], "display") != "false")
    return _paragraphs(styles.mark_struck(styles.mark_text(shown)))


def _hidden_sheets(xml: str) -> list[str]:
    if 'table:display="false"' not in xml:
        return []
    styles = (style for style in element("style").finditer(xml) if 'table:display="false"' in style[0])
    hidden = {attribute(style["start"], "name") for style in styles}
    sheets = start_tag("table").findall(xml)
    return [attribute(sheet, "name") for sheet in sheets if attribute(sheet, "style-name") in hidden]


def _paragraphs(xml: str) -> list[str]:
    return [without_tags(start_tag("s|tab|line-break").sub(" ", text)) for text in contents(xml, "p|h")]

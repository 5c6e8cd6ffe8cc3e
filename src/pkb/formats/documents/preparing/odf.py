"""OpenDocument: texts, spreadsheets and slides."""

import re

from pkb.formats.documents.preparing.markup import attribute, contents, element, start_tag, without_tags
from pkb.formats.documents.preparing.odf_looks import Looks, with_line_styles
from pkb.formats.documents.preparing.package import Package
from pkb.formats.documents.preparing.prepared import (
    CHART_VALUES,
    EMBEDDED_OBJECTS,
    STRUCK_BY_RULE,
    STRUCK_CELLS,
    Prepared,
)
from pkb.formats.documents.preparing.sparse_sheets import compacted_ods
from pkb.formats.documents.refusals import locked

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
    content, styles = package.text("content.xml"), package.text("styles.xml")
    looks = Looks(styles, content)
    content = looks.marked(content)
    content = _without_comments(content, prepared, looks)
    if b"presentation" in media_type:
        prepared.margins += map(without_tags, contents(content, "header-decl|footer-decl"))
    else:
        content = _without_shapes(content, prepared, looks, is_sheet=is_sheet)
    if is_sheet:
        if looks.strikes_cells(content):
            prepared.left_out.append(STRUCK_CELLS)
        if looks.strikes_by_rule(content):
            prepared.left_out.append(STRUCK_BY_RULE)
        _add_charts(package, prepared)
        prepared.sheets = [attribute(sheet, "name") for sheet in _SHEET.findall(content)]
        content = with_line_styles(content)
        content = _WITHOUT_RESULT.sub(_formula_as_text, content)
        content = _NEGATIVE.sub(_with_sign, content)
        content = compacted_ods(content)
    package.rewrite(r"^content\.xml", lambda _: content)
    pages = _pages_in_use(styles, content, is_sheet=is_sheet)
    prepared.margins += _margins(pages, looks)
    prepared.hidden_sheets = _hidden_sheets(content)
    prepared.pictures = content.count('href="Pictures/')
    read_otherwise = {"formula", "chart"} if is_sheet else {"formula"}
    if set(_OBJECT.findall(manifest)) - read_otherwise:
        prepared.left_out.append(EMBEDDED_OBJECTS)
    return package.finish(prepared)


def _without_comments(xml: str, prepared: Prepared, looks: Looks) -> str:
    """anydoc drops them, or runs their author, date and text into the sentence."""

    def take(comment: re.Match[str]) -> str:
        author = without_tags("".join(contents(comment[0], "creator")))
        prepared.add_comment(author, " ".join(_paragraphs(looks.with_struck(comment[0]))))
        return ""

    return element("annotation").sub(take, xml) if "annotation" in xml else xml


def _without_shapes(xml: str, prepared: Prepared, looks: Looks, *, is_sheet: bool) -> str:
    """anydoc runs their text into the sentence, and drops it from a sheet."""

    def take(shape: re.Match[str]) -> str:
        prepared.text_boxes.append(" ".join(_paragraphs(looks.with_struck(shape[0]))))
        return ""

    return element(f"{_SHAPES}|text-box" if is_sheet else _SHAPES).sub(take, xml) if _ANY_SHAPE.search(xml) else xml


def _add_charts(package: Package, prepared: Prepared) -> None:
    """Each ends in a table of what it plots, which is a copy if it names the cells."""
    for xml in package.texts(r"[^/]+/content\.xml"):
        if "<chart:chart" not in xml:
            continue
        chart, _, table = xml.partition("<table:table ")
        looks = Looks(chart)
        prepared.add_chart(_paragraphs(looks.with_struck(looks.marked(chart))))
        sources = [attribute(series, "values-cell-range-address") for series in start_tag("series").findall(chart)]
        if any(source.startswith("local-table") for source in sources) and _VALUE.search(table):
            prepared.left_out.append(CHART_VALUES)


def _formula_as_text(cell: re.Match[str]) -> str:
    start = cell.string[cell.string.rfind("<", 0, cell.start()) : cell.end()]
    if "value=" in start or 'value-type="string"' in start:
        return cell[0]
    return f"{cell['rest']}><text:p>{cell['formula']}</text:p></table:table-cell>"


def _with_sign(cell: re.Match[str]) -> str:
    """A cell holds its text as it is shown, where only a colour may tell that it is negative."""
    lacks_sign = re.search("[1-9]", cell[2]) and not _SIGN.search(cell[2].lower().replace("e-", ""))
    return f"{cell[1]}-{cell[2]}" if lacks_sign else cell[0]


def _pages_in_use(styles: str, content: str, *, is_sheet: bool) -> str:
    """Every spreadsheet has a spare style of page, with a header."""
    pages = element("master-page").finditer(styles, max(styles.find("master-styles"), 0))
    used = set(_PAGE_NAME.findall(content))
    return "".join(page[0] for page in pages if not is_sheet or attribute(page["start"], "name") in used)


def _margins(styles: str, looks: Looks) -> list[str]:
    margins = element("(?:header|footer)(?:-left|-first)?").finditer(styles)
    shown = "".join(margin[0] for margin in margins if attribute(margin["start"], "display") != "false")
    return _paragraphs(looks.with_struck(looks.marked(shown)))


def _hidden_sheets(xml: str) -> list[str]:
    if 'table:display="false"' not in xml:
        return []
    styles = (style for style in element("style").finditer(xml) if 'table:display="false"' in style[0])
    hidden = {attribute(style["start"], "name") for style in styles}
    sheets = start_tag("table").findall(xml)
    return [attribute(sheet, "name") for sheet in sheets if attribute(sheet, "style-name") in hidden]


def _paragraphs(xml: str) -> list[str]:
    return [without_tags(start_tag("s|tab|line-break").sub(" ", text)) for text in contents(xml, "p|h")]

"""What a spreadsheet holds besides its cells: names, comments, charts and conditional formatting."""

import random
import struct
from contextlib import suppress

import pytest
from office_samples import (
    DRAWING,
    OPEN_DOCUMENT,
    SHEET,
    biff,
    brt,
    mutated,
    odf,
    relationships,
    unzipped,
    with_parts,
    xls,
    xlsb,
    xlsx,
)

from pkb.errors import InvalidInput
from pkb.formats.documents import office
from pkb.formats.format import RawFile


def read(data):
    return office.read(RawFile("file", data))


def ooxml_chart(source="<c:f>Costs!$A$1</c:f>", more=""):
    def title(text):
        runs = f'<a:r><a:t>{text}</a:t></a:r><a:fld type="VALUE"><a:t>[VALUE]</a:t></a:fld>'
        return f"<c:title><c:tx><c:rich><a:p>{runs}</a:p></c:rich></c:tx></c:title>"

    values = f'<c:val>{source}<c:pt idx="0"><c:v>80</c:v></c:pt></c:val>'
    axis = "<c:title><c:tx><c:strRef><c:f>Costs!$B$1</c:f><c:v>Euro</c:v></c:strRef></c:tx></c:title>"
    return {"xl/charts/chart1.xml": f"<c:chartSpace {DRAWING}>{title('Repairs')}{values}{axis}{more}</c:chartSpace>"}


def open_chart(source="Costs.A1:Costs.A1"):
    titles = "".join(f"<chart:title><text:p>{text}</text:p></chart:title>" for text in ("Repairs", "Euro"))
    series = f'<chart:series chart:values-cell-range-address="{source}"/>'
    cell = '<table:table-cell office:value="80"><text:p>80</text:p></table:table-cell>'
    table = f'<table:table table:name="local-table">{cell}</table:table>'
    chart = f"<chart:chart {OPEN_DOCUMENT}>{titles}{series}{table}</chart:chart>"
    return with_parts(odf("spreadsheet", ""), {"Object 1/content.xml": chart})


def binary_chart(formula=b"\x3b\0\0", stored_series=0, cells=b""):
    """Sheet 0 of the list is in this workbook, and sheet 1 in another. The second series is a trend line."""
    workbooks = biff(0x1AE, "HH", 1, 0x401) + biff(0x1AE, "HH", 1, 5) + biff(0x17, "7H", 2, 0, 0, 0, 1, 0, 0)
    sources = biff(0x1051, "B7x", 1, tail=formula) + biff(0x1051, "B7x", 1)
    titles = b"".join(biff(0x100D, "2xBx", len(text), tail=text) for text in (b"Repairs", b"Euro"))
    stored = biff(0x1065, "H", 1) + biff(0x203, "3Hd", 0, stored_series, 0, 80)
    chart = biff(0x809, "HH12x", 0x600, 0x20) + biff(0x1002) + sources + titles + stored + biff(0x0A)
    return xls(workbooks + cells + chart)


CHARTS = {
    "xlsx": xlsx("", parts=ooxml_chart()),
    "xlsx, of a named range": xlsx("", parts=ooxml_chart("<c:f>[0]!costs</c:f>")),
    "xlsb": with_parts(xlsb(b""), ooxml_chart()),
    "ods": open_chart(),
    "xls": binary_chart(),
}
CHARTS_WITHOUT_CELLS = {
    "xlsx, typed": xlsx("", parts=ooxml_chart("")),
    "xlsx, as an array": xlsx("", parts=ooxml_chart("<c:f>{80}</c:f>")),
    "xlsx, another workbook": xlsx("", parts=ooxml_chart("<c:f>'[1]Last year'!$A$1</c:f>")),
    "xlsx, deleted": xlsx("", parts=ooxml_chart("<c:f>Costs!#REF!</c:f>")),
    "ods": open_chart("local-table.$B$2:.$B$2"),
    "xls, typed": binary_chart(stored_series=1),
    "xls, another workbook": binary_chart(b"\x3b\1\0"),
    "xls, deleted": binary_chart(b"\x3d\0\0"),
}


def xlsx_rule(strikes):
    formats = '<dxfs><dxf/><dxf><font><strike val="0"/></font></dxf><dxf><font><strike/></font></dxf></dxfs>'
    rule = f'<conditionalFormatting><cfRule dxfId="{2 if strikes else 1}"/></conditionalFormatting>'
    return xlsx("", after=rule, parts={"xl/styles.xml": f"<styleSheet {SHEET}>{formats}</styleSheet>"})


def xlsx_rule_of_2010(strikes):
    return xlsx("", after=f'<cfRule><dxf><font><strike val="{strikes:d}"/></font></dxf></cfRule>')


def xlsb_rule(strikes):
    formats = b"".join(brt(507, "4xH3HHHB", 2, 25, 6, 700, 29, 5, is_struck) for is_struck in (0, 1))
    return with_parts(xlsb(brt(463, "3I", 1, 0, strikes)), {"xl/styles.bin": formats})


def xlsb_rule_of_2010(strikes):
    return with_parts(xlsb(b""), {"xl/styles.bin": brt(1171, "8xHHHB", 1, 29, 5, strikes)})


def binary_format(strikes):
    """A number format comes before the font, whose line counts only if it is not to be ignored."""
    return struct.pack("<IH2x68xB19xB29x", 3 << 25, 0, 0x80, 0 if strikes else 0x80)


def xls_rule(strikes):
    return xls(biff(0x1B1, "6x", tail=binary_format(strikes)))


def xls_rule_of_2007(strikes):
    return xls(biff(0x87A, "18xI", len(binary_format(strikes)), tail=binary_format(strikes)))


def open_styles(strikes):
    line = '<style:text-properties style:text-line-through-style="{}"/>'
    own = "" if strikes else line.format("none")
    return (
        f'<style:style style:name="Old">{line.format("solid")}</style:style>'
        '<style:style style:name="Paid_20_up" style:display-name="Paid up" style:parent-style-name="Old">'
        f"{own}</style:style>"
    )


def ods_rule(strikes):
    rule = '<style:style style:name="a"><style:map style:apply-style-name="Paid_20_up"/></style:style>'
    return odf("spreadsheet", "", open_styles(strikes) + rule)


def ods_rule_of_libreoffice(strikes):
    rule = '<calcext:condition xmlns:calcext="calc" calcext:apply-style-name="Paid up"/>'
    return odf("spreadsheet", f"<table:table>{rule}</table:table>", open_styles(strikes))


RULES = [xlsx_rule, xlsx_rule_of_2010, xlsb_rule, xlsb_rule_of_2010, xls_rule, xls_rule_of_2007]
RULES += [ods_rule, ods_rule_of_libreoffice]


@pytest.mark.parametrize("name", CHARTS)
def test_the_words_of_a_chart_are_read(name):
    extracted = read(CHARTS[name])
    assert (extracted.text, extracted.problem) == ("## Charts\n\n- Repairs; Euro", None)


def test_an_xls_file_with_a_chart_and_a_stray_cell_far_below_is_read():
    cells = biff(0x203, "3Hd", 4, 0, 0, 12) + biff(0x203, "3Hd", 60_000, 0, 0, 34)
    text = read(binary_chart(cells=cells)).text
    assert "| 12 |" in text and "| 34 |" in text and "80" not in text
    assert text.endswith("## Charts\n\n- Repairs; Euro")


def test_categories_that_were_typed_into_a_chart_are_read():
    typed = "<c:cat><c:strLit><c:pt><c:v>Roof</c:v></c:pt></c:strLit></c:cat>"
    extracted = read(xlsx("", parts=ooxml_chart(more=typed)))
    assert extracted.text.endswith("Euro; Roof") and extracted.problem is None


@pytest.mark.parametrize("name", CHARTS_WITHOUT_CELLS)
def test_values_that_only_a_chart_holds_are_named(name):
    assert "values of a chart" in read(CHARTS_WITHOUT_CELLS[name]).problem


@pytest.mark.parametrize("with_rule", RULES)
def test_only_a_rule_that_strikes_is_named(with_rule):
    assert "conditional formatting" in read(with_rule(True)).problem
    assert read(with_rule(False)).problem is None


def test_a_cell_that_inherits_its_line_is_named():
    row = '<table:table-row><table:table-cell table:style-name="Paid_20_up"><text:p>80</text:p></table:table-cell>'
    sheet = f"<table:table>{row}</table:table-row></table:table>"
    assert "struck out as a whole" in read(odf("spreadsheet", sheet, open_styles(True))).problem
    assert read(odf("spreadsheet", sheet, open_styles(False))).problem is None


def test_a_workbook_of_nothing_but_a_chart_is_read():
    links = relationships(("chartsheet", "chartsheets/sheet1.xml"))
    parts = {"xl/_rels/workbook.xml.rels": links, "xl/chartsheets/sheet1.xml": f"<chartsheet {SHEET}/>"}
    assert read(xlsx("", parts=parts | ooxml_chart())).text == "## Charts\n\n- Repairs; Euro"


@pytest.mark.parametrize(("name", "is_shown"), [("March 2024", True), ("Sheet1", False), ("Лист1", False)])
def test_the_only_sheet_keeps_a_name_that_it_was_given(name, is_shown):
    excel = xlsx("<row><c><v>80</v></c></row>")
    workbook = unzipped(excel)["xl/workbook.xml"].replace(b"Costs", name.encode())
    row = "<table:table-row><table:table-cell><text:p>80</text:p></table:table-cell></table:table-row>"
    open_document = odf("spreadsheet", f'<table:table table:name="{name}">{row}</table:table>')
    for data in (with_parts(excel, {"xl/workbook.xml": workbook}), open_document):
        assert read(data).text.startswith(f"## {name}\n\n|" if is_shown else "|")


def test_a_comment_in_a_binary_workbook_names_its_cell():
    text = biff(0x1B6, "10xH6x", 8) + biff(0x3C, "x", tail=b"Too d") + biff(0x3C, "x", tail=b"ear")
    old = xls(biff(0x5D, "4H", 0x15, 0x12, 0x19, 7) + text + biff(0x1C, "4H", 2, 27, 0, 7))
    comments = brt(635, "5I", 0, 2, 2, 27, 27) + brt(637, "B", 0, strings=["Too dear"])
    new = with_parts(xlsb(b""), {"xl/comments1.bin": comments})
    assert read(old).text == read(new).text == "## Comments\n\n- AB3: Too dear"


def test_an_empty_header_is_no_damage():
    assert read(xls(biff(0x14, "H", 0))).problem is None


def test_the_codes_of_control_characters_are_not_text():
    cell = '<c t="inlineStr"><is><t>Roof_x000D_Door _x005F_x000D_</t></is></c>'
    assert "Roof Door _x000D_" in read(xlsx(f"<row>{cell}</row>")).text.replace("\\", "")


def test_damaged_charts_and_rules_are_read_or_refused():
    chance, notices = random.Random(1), 0
    samples = [*CHARTS_WITHOUT_CELLS.values(), *(with_rule(True) for with_rule in RULES)]
    for data in samples * 60:
        with suppress(InvalidInput):
            notices += bool(read(mutated(data, chance)).problem)
    assert notices > 300

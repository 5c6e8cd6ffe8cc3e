import random
import struct
from contextlib import suppress

import pytest
from clients import call, connect, fill, found
from office_samples import (
    DRAWING,
    SHEET,
    SLIDE,
    WORD,
    atom,
    biff,
    brt,
    compound,
    doc,
    docx,
    epub,
    mutated,
    odf,
    ppt,
    pptx,
    relationships,
    run,
    shape,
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


def rows_of(data):
    lines = [line for line in read(data).text.splitlines() if line.startswith("|")]
    rows = [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]
    return [row for row in rows if any(row) and row[0] != "---"]


def slide_run(text, properties=""):
    return f"<a:r><a:rPr {properties}/><a:t>{text}</a:t></a:r>"


def open_cell(value, text):
    start = f'<table:table-cell office:value-type="float" office:value="{value}">'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


RED = "0;[Red]0"
RAISED, LOWERED = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
POSITIONS = (
    '<style:style style:name="up" style:family="text"><style:text-properties style:text-position="super 58%"/>'
    '</style:style><style:style style:name="down" style:family="text">'
    '<style:text-properties style:text-position="-33% 58%"/></style:style>'
)
SPANS = (
    '<text:p>10<text:span text:style-name="up"><text:span>6</text:span></text:span> '
    'H<text:span text:style-name="down">2</text:span>O</text:p>'
)
BINARY_RUNS = [("10", b""), ("6", b"\x48\x2a\1"), (" H", b""), ("2", b"\x48\x2a\2"), ("O\r", b"")]
SCRIPTS = {
    "docx": docx(f"<w:p>{run('10')}{run('6', RAISED)}{run(' H')}{run('2', LOWERED)}{run('O')}</w:p>"),
    "docx by style": docx(
        "<w:p>" + run("10") + run("6", '<w:rStyle w:val="Up"/>') + run(" H₂O") + "</w:p>",
        {"word/styles.xml": f'<w:styles {WORD}><w:style w:styleId="Up"><w:rPr>{RAISED}</w:rPr></w:style></w:styles>'},
    ),
    "docx by distance": docx("<w:p>" + run("10") + run("6", '<w:position w:val="8"/>') + run(" H₂O") + "</w:p>"),
    "doc by distance": doc([("10", b""), ("6", b"\x45\x48\x08\0"), *BINARY_RUNS[2:]]),
    "rtf by distance": rb"{\rtf1 10{\super\up0 6} H\dn6 2\dn0 O}",
    "doc": doc(BINARY_RUNS),
    "doc in Unicode": doc(BINARY_RUNS, wide=True),
    "rtf": rb"{\rtf1 10{\super 6} H\sub 2\nosupersub O}",
    "odt": odf("text", SPANS, POSITIONS),
    "odp": odf(
        "presentation",
        f"<draw:page><draw:frame><draw:text-box>{SPANS}</draw:text-box></draw:frame></draw:page>",
        POSITIONS,
    ),
    "pptx": pptx(
        shape(
            slide_run("10")
            + slide_run("6", 'baseline="30000"')
            + slide_run(" H", 'baseline="0"')
            + slide_run("2", 'baseline="-25000"')
            + slide_run("O")
        )
    ),
    "ppt": ppt([("10", 0), ("6", 30), (" H", 0), ("2", -25), ("O", 0)]),
    "epub": epub('<p>10<sup>6</sup> H<span class="low">2</span>O</p>', ".low { vertical-align: sub }"),
}
HIDDEN = {
    "xlsx": xlsx(
        '<row r="1"><c r="A1"><v>1</v></c><c r="B1"><v>2</v></c></row>'
        '<row r="2" hidden="1"><c r="A2"><v>3</v></c><c r="B2" s="1"><v>-45</v></c></row>',
        formats=[RED],
        before='<cols><col min="1" max="1" hidden="true"/></cols>',
        state="veryHidden",
    ),
    "xls": xls(
        biff(0x7D, "6H", 0, 0, 9, 0, 1, 0)
        + biff(0x208, "H10xI", 1, 0x20)
        + b"".join(biff(0x203, "3Hd", *divmod(n, 2), 0, value) for n, value in enumerate([1, 2, 3, -45])),
        RED,
        hidden=True,
    ),
    "xlsb": xlsb(
        brt(60, "4IH", 0, 0, 9, 0, 1)
        + (brt(0, "I13x", 0) + brt(5, "IId", 0, 0, 1) + brt(5, "IId", 1, 0, 2))
        + (brt(0, "I7xB5x", 1, 0x10) + brt(5, "IId", 0, 0, 3) + brt(5, "IId", 1, 0, -45)),
        RED,
        hidden=True,
    ),
    "ods": odf(
        "spreadsheet",
        '<table:table table:name="Empty"/><table:table table:name="Costs" table:style-name="off">'
        '<table:table-column table:visibility="collapse"/>'
        f"<table:table-row>{open_cell(1, 1)}{open_cell(2, 2)}</table:table-row>"
        f'<table:table-row table:visibility="filter">{open_cell(3, 3)}{open_cell(-45, 45)}</table:table-row>'
        "</table:table>",
        '<style:style style:name="off"><style:table-properties table:display="false"/></style:style>',
    ),
}
FAR = {
    "xlsx": xlsx('<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>2</v></c></row>'),
    "xls": xls(biff(0x203, "3Hd", 0, 0, 0, 1) + biff(0x203, "3Hd", 65535, 255, 0, 2)),
    "xlsb": xlsb(brt(0, "I13x", 0) + brt(5, "IId", 0, 0, 1) + brt(0, "I13x", 1048575) + brt(5, "IId", 16383, 0, 2)),
    "ods": odf(
        "spreadsheet",
        f"<table:table><table:table-row>{open_cell(1, 1)}</table:table-row>"
        '<table:table-row table:number-rows-repeated="1048574"><table:table-cell/></table:table-row>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="16383"/>{open_cell(2, 2)}</table:table-row>'
        "</table:table>",
    ),
}
ANNOTATION = "<office:annotation><dc:date>2020-01-01</dc:date><text:p>Too dear</text:p></office:annotation>"
SIDE_TEXT = {
    "docx": docx(
        f"<w:p>{run('Body')}</w:p>",
        {
            "word/header1.xml": f"<w:hdr {WORD}><w:p>{run('Case ')}{run('4471')}</w:p></w:hdr>",
            "word/header2.xml": f"<w:hdr {WORD}><w:p>{run('Case 4471')}</w:p></w:hdr>",
            "word/footer1.xml": f"<w:ftr {WORD}><w:p>{run('Page 1 of 2')}</w:p></w:ftr>",
            "word/comments.xml": f"<w:comments {WORD}><w:comment><w:p>{run('Too dear')}</w:p></w:comment></w:comments>",
        },
    ),
    "doc": doc([("Body\r", b"")], margins="Case 4471\r\x13 PAGE \x141\x15\r", comments="\x05Too dear\r"),
    "rtf": rb"{\rtf1{\header\pard Case {4471}\par}Body{\*\annotation Too dear}}",
    "odt": odf(
        "text",
        f"<text:p>Body{ANNOTATION}</text:p>",
        pages="<style:master-page><style:footer><text:p>Case<text:s/>4471</text:p></style:footer></style:master-page>",
    ),
    "pptx": pptx(
        shape(slide_run("Body")) + shape(slide_run("Case 4471"), '<p:ph type="ftr"/>'),
        {"ppt/comments/modernComment_1.xml": f"<cmLst {SLIDE}><cm><a:p>{slide_run('Too dear')}</a:p></cm></cmLst>"},
    ),
    "ppt": ppt(
        [("Body", 0)],
        atom(4057, atom(4026, "Case 4471".encode("utf-16-le"), 2), version=0xF)
        + atom(5003, atom(12000, atom(4026, "Too dear".encode("utf-16-le"), 1), version=0xF)),
    ),
    "xlsx": xlsx(
        '<row><c t="str"><v>Body</v></c></row>',
        after='<headerFooter><oddHeader>&amp;L&amp;"Arial,Bold"Case 4471&amp;R&amp;P</oddHeader></headerFooter>',
        parts={"xl/comments1.xml": f"<comments {SHEET}><comment><text><t>Too dear</t></text></comment></comments>"},
    ),
    "xls": xls(
        biff(0x14, "Hx", 11, tail=b"&CCase 4471")
        + biff(0x204, "4Hx", 0, 0, 0, 4, tail=b"Body")
        + (biff(0x5D, "4H", 0x15, 0x12, 0x19, 1) + biff(0x1B6, "10xH6x", 8) + biff(0x3C, "x", tail=b"Too dear")),
    ),
    "xlsb": with_parts(
        xlsb(brt(0, "I13x", 0) + brt(6, "II", 0, 0, strings=["Body"]) + brt(479, "H", 0, strings=["&CCase 4471", ""])),
        {"xl/comments1.bin": brt(637, "B", 0, strings=["Too dear"])},
    ),
}
SHAPE_PROPERTIES = atom(0xF00B, struct.pack("<HIHI", 4, 0, 0xC0C0, 12) + "Boxed\0".encode("utf-16-le"), 2, version=3)
WORD_ART = {
    "WordArt in doc": doc([("Body\r", b"")], drawings=SHAPE_PROPERTIES),
    "WordArt in ppt": ppt([("Body", 0)], SHAPE_PROPERTIES),
    "WordArt in xls": xls(biff(0xEC, tail=SHAPE_PROPERTIES)),
    "WordArt in docx": docx("", {f"word/header{n}.xml": '<hdr><v:textpath string="Boxed"/></hdr>' for n in (1, 2)}),
}
RUBY = f"<w:r><w:ruby><w:rt>{run('きょう')}{run('と')}</w:rt><w:rubyBase>{run('京都')}</w:rubyBase></w:ruby></w:r>"
FURIGANA = {
    "docx": docx(f"<w:p>{RUBY}{run('へ')}</w:p>"),
    "odt": odf(
        "text",
        "<text:p><text:ruby><text:ruby-base>京都</text:ruby-base><text:ruby-text>きょうと</text:ruby-text></text:ruby>へ</text:p>",
    ),
    "epub": epub("<p><ruby>京都<rp>(</rp><rt>きょうと</rt><rp>)</rp></ruby>へ</p>"),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_raised_and_lowered_digits_stay_apart(name):
    extracted = read(SCRIPTS[name])
    assert (extracted.text, extracted.problem) == ("10^6 H₂O", None)


@pytest.mark.parametrize(
    "data",
    [
        docx(f"<w:p>{run('80', '<w:strike/>')}{run('60')}</w:p>"),
        docx(f"<w:p>{run('80', '<w:dstrike/>')}{run('60')}</w:p>"),
        doc([("80", b"\0\x08\1"), ("60\r", b"")]),
        rb"{\rtf1{\deleted 80}60}",
        xlsx('<row><c t="inlineStr"><is><r><rPr><strike/></rPr><t>80</t></r><r><t>60</t></r></is></c></row>'),
    ],
    ids=["struck", "struck twice", "deleted in doc", "deleted in rtf", "in a cell"],
)
def test_a_struck_number_stays_apart_from_its_successor(data):
    assert "~~80~~ 60" in read(data).text


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (run("Chim", "<w:b/>") + run("ney"), "Chimney"),
        (run("Chim", "<w:b/>") + run("ney", "<w:i/>") + run(" ") + run("pot", "<w:b/>"), "Chimney **pot**"),
        (run("a") + run("b c", "<w:b/><w:i/>") + run(" d"), "ab c d"),
        (run("Note:", "<w:b/>") + run(" 2*3*4"), r"**Note:** 2\*3*4"),
    ],
    ids=["start", "two styles", "end", "arithmetic"],
)
def test_emphasis_splits_no_word(runs, text):
    assert read(docx(f"<w:p>{runs}</w:p>")).text == text


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (docx("<w:p><w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>20</w:t></w:r></w:p>"), "10-20"),
        (docx('<w:p><w:r><w:t>10</w:t><w:sym w:font="Symbol" w:char="F0B4"/><w:t>20</w:t></w:r></w:p>'), "10×20"),
        (doc([("10\x1e20\r", b"")]), "10-20"),
        (rb"{\rtf1 10\_20}", "10-20"),
    ],
    ids=["docx", "symbol", "doc", "rtf"],
)
def test_a_special_character_keeps_two_numbers_apart(data, text):
    assert read(data).text == text


def test_a_row_in_a_content_control_is_read():
    row = f"<w:tr><w:tc><w:p>{run('1')}</w:p></w:tc></w:tr>"
    control = f"<w:sdt><w:sdtPr><w:id/></w:sdtPr><w:sdtContent>{row}</w:sdtContent></w:sdt>"
    assert rows_of(docx(f"<w:tbl>{row}{control}</w:tbl>")) == [["1"], ["1"]]


@pytest.mark.parametrize("name", HIDDEN)
def test_hidden_cells_are_read_and_a_red_number_keeps_its_sign(name):
    assert rows_of(HIDDEN[name]) == [["1", "2"], ["3", "-45"]]
    assert read(HIDDEN[name]).text.startswith("## Costs (hidden)\n")


@pytest.mark.parametrize("name", FAR)
def test_one_far_cell_makes_no_huge_table(name):
    (first, *_), (under_first, *_, far) = rows_of(FAR[name])
    assert (first, under_first, far) == ("1", "", "2")
    assert len(read(FAR[name]).text) < 5000


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ('#,##0.00 "€";[Red]#,##0.00 "€"', -1234.5, "-1,234.50 €"),
        ("[$£-809]#,##0.00_);[Red][$£-809]#,##0.00_)", -45, "-£45.00"),
        ("0.0%;[Color10]0.0%;0", -0.125, "-12.5%"),
        ("0;;", -45, "-45"),
        (";;;", 45, "45"),
        ('[<0]"";0%', -0.5, "-0.5"),
        ('[=0]"";0%', 0.5, "50%"),
        ("[>0]dd/mm/yy;", 45356, "2024-03-05"),
        ("0;[Red]-0", -45, "-45"),
        ("$0.00;($0.00)", -45, "($45.00)"),
        ('0 "N";0 "S"', -45, "45 S"),
        ('"a;b"0', 1, "a;b1"),
        ("00000", 1234, "01234"),
        ("dd/mm/yy;@", 45356, "2024-03-05"),
        ("h:mm", 0.5, "12:00:00"),
        ("General", 0.1 + 0.2, "0.3"),
        ("General", 4006381333931, "4006381333931"),
    ],
)
def test_a_number_format_hides_neither_value_nor_sign(code, value, shown):
    assert rows_of(xlsx(f'<row><c s="1"><v>{value}</v></c></row>', formats=[code])) == [[shown]]


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        ("<c><f>A2&amp;B2</f></c><c><f>1+1</f><v/></c><c><f>1+2</f><v>3</v></c>", ["=A2&B2", "=1+1", "3"]),
        ('<c r="A1"><f t="shared" si="0">A2</f></c><c><f t="shared" si="0"/></c>', ["=A2", "=A2 (filled from A1)"]),
        ('<c t="str"><f>T(1)</f><v></v></c><c><f>1-1</f><v>0</v></c><c><v>1</v></c>', ["0", "1"]),
    ],
    ids=["plain", "shared", "stored"],
)
def test_a_formula_stands_in_for_a_missing_result(cells, shown):
    assert rows_of(xlsx(f"<row>{cells}</row>")) == [shown]


def test_a_formula_stands_in_for_a_missing_result_in_open_document():
    cells = '<table:table-cell table:formula="of:=1+1"/><table:table-cell table:formula="of:=1+2" '
    cells += 'office:value-type="float" office:value="3"/>'
    sheet = odf("spreadsheet", f"<table:table><table:table-row>{cells}</table:table-row></table:table>")
    assert rows_of(sheet) == [["=1+1", "3"]]


def test_zeros_that_a_library_stored_for_all_formulas_are_no_results():
    calculate = '<calcPr fullCalcOnLoad="1"/>'
    assert rows_of(xlsx("<row><c><f>1+1</f><v>0</v></c></row>", workbook=calculate)) == [["=1+1"]]
    both = "<row><c><f>1-1</f><v>0</v></c><c><f>1+1</f><v>2</v></c></row>"
    assert rows_of(xlsx(both, workbook=calculate)) == [["0", "2"]]


@pytest.mark.parametrize("name", SIDE_TEXT)
def test_headers_and_comments_follow_the_text(name):
    extracted = read(SIDE_TEXT[name])
    body, _, rest = extracted.text.partition("\n\n## Headers and footers\n\n")
    assert "Body" in body and "dear" not in body
    assert (rest, extracted.problem) == ("- Case 4471\n\n## Comments\n\n- Too dear", None)


@pytest.mark.parametrize(
    "data",
    [
        doc([("Body\r", b"")], boxes="Boxed\r"),
        odf("text", "<text:p>Body<draw:custom-shape><text:p>Boxed</text:p></draw:custom-shape></text:p>"),
        xlsx("", parts={"xl/drawings/drawing1.xml": f"<x {DRAWING}><txBody>{slide_run('Boxed')}</txBody></x>"}),
        *WORD_ART.values(),
    ],
    ids=["doc", "odt", "xlsx", *WORD_ART],
)
def test_text_boxes_are_read(data):
    assert read(data).text.endswith("## Text boxes\n\n- Boxed")


@pytest.mark.parametrize("name", FURIGANA)
def test_furigana_follow_their_words(name):
    assert read(FURIGANA[name]).text == "京都へ(きょうと)"


def with_inserted(name, content):
    links = relationships(("aFChunk", name))
    body = f'<w:p>{run("Body")}</w:p><w:altChunk r:id="r1"/>'
    return docx(body, {"word/_rels/document.xml.rels": links, f"word/{name}": content})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<p>Roof"),
        ("a.mht", "Content-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n\n<p>Roof\n--b--"),
        ("a.rtf", r"{\rtf1 Roof}"),
        ("a.txt", "Roof"),
        ("a.docx", docx(f"<w:p>{run('Roof')}</w:p>")),
    ],
    ids=lambda value: value if value[:2] == "a." else "",
)
def test_an_inserted_document_is_read(name, content):
    assert read(with_inserted(name, content)).text == "Body\n\nRoof"


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (docx("", {"word/_rels/document.xml.rels": relationships(("oleObject", "a.bin"))}), "embedded files"),
        (pptx("", {"ppt/slides/_rels/slide1.xml.rels": relationships(("package", "a.xlsx"))}), "embedded files"),
        (odf("text", "", manifest='<e media-type="application/vnd.sun.star.oleobject"/>'), "embedded files"),
        (rb"{\rtf1 a{\object{\*\objdata 00}}}", "embedded files"),
        (ppt([("a", 0)], atom(4044, b"", version=0xF)), "embedded files"),
        (with_inserted("a.docx", b"PK\3\4"), "inserted"),
        (doc([("\x13 EQ \\f(1,2)\x15\r", b"")]), "equation fields"),
        (xls(biff(0x06, "3H8s8x", 0, 0, 0, b"\3\0\0\0\0\0\xff\xff")), "formulas"),
        (SIDE_TEXT["docx"].replace(b"Too dear", b"Too deaf"), "damaged"),
        (docx(f'<w:p>{run("Receipts")}<a:blip {DRAWING} r:embed="r1"/></w:p>'), "mostly pictures"),
        (xlsx("", state="hidden", parts={"xl/worksheets/sheet2.xml": "<worksheet><sheetDa"}), "damaged"),
        (epub('<img src="a.png"/>'), "mostly pictures"),
        (rb"{\rtf1{\pict\pngblip 00}}", "mostly pictures"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_left_out_is_named(data, problem):
    assert problem in read(data).problem


def test_an_empty_box_on_a_slide_is_no_damage():
    unstyled = atom(3999, bytes(4)) + atom(4008, b"Roof")
    empty = atom(3999, bytes(4)) + atom(4001, struct.pack("<IHIII", 1, 0, 0, 1, 0))
    extracted = read(ppt([("10", 0), ("6", 30)], unstyled + empty))
    assert extracted.text.startswith("10^6") and extracted.problem is None


def test_a_style_that_is_counted_but_not_written_is_no_damage():
    data = doc(BINARY_RUNS).replace(struct.pack("<4H", 4, 1, 10, 16), struct.pack("<4H", 4, 2, 10, 16))
    assert data != doc(BINARY_RUNS)
    assert (read(data).text, read(data).problem) == ("10^6 H₂O", None)


def test_a_picture_in_a_page_of_text_is_no_problem():
    assert read(docx(f'<w:p>{run("Some words. " * 30)}<a:blip {DRAWING} r:embed="r1"/></w:p>')).problem is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (compound({"EncryptedPackage": b"", "EncryptionInfo": b""}), "password"),
        (doc([("a\r", b"")], flags=0x100), "password"),
        (xls(biff(0x2F, "H", 1)), "password"),
        (ppt([("a", 0)], streams={"Current User": struct.pack("<12xI", 0xF3D1C4DF)}), "password"),
        (odf("text", "", manifest="<encryption-data/>"), "password"),
        (epub("", parts={"META-INF/encryption.xml": '<CipherReference URI="a.xhtml"/>'}), "DRM"),
        (doc([("a\r", b"")], magic=0xA5DC), "old format of Word 6"),
        (ppt([("a", 0)], streams={"Header": b""}), "old format of PowerPoint 95"),
        (b"\x09\4\6\0\0\0\x10\0", "old format of Excel 4"),
        (b"\xffWPC\x10\0\0\0", "old format of WordPerfect"),
        (compound({"Other": b""}), "unknown format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_gives_the_true_cause(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(data)


def test_a_damaged_file_is_read_or_refused():
    chance, texts = random.Random(1), 0
    samples = [data for kind in (SCRIPTS, HIDDEN, SIDE_TEXT, WORD_ART, FURIGANA) for data in kind.values()]
    for data in [*samples, FAR["xlsx"], FAR["xlsb"]] * 40:
        with suppress(InvalidInput):
            texts += bool(read(mutated(data, chance)).text)
    assert texts > 400


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("xlsx-hidden-rows/filtered.xlsx", "| Glazier | paid |"),
        ("xlsx-red-negative/formats.xlsx", "| zip | 01234 |\n| long | 4006381333931 |\n| neg | -45 |"),
        ("xlsx-formula-uncached/formula-uncached.xlsx", "| total | =SUM(B2:B3) |"),
        ("docx-bold-inside-word/partbold.docx", "The Chimney sweep"),
        ("office-side-text/letterhead.docx", "Harbour Dental, case HD-4471"),
        ("office-side-text/ruby.docx", "Trip to 京都(きょうと) in May"),
        ("tika-side-text/testAltChunkHTML.docx", "Simple paragraph"),
        ("tika-side-text/testAltChunkMHT.docx", "Simple paragraph"),
        ("tika-side-text/testComment.doc", "Here is a comment"),
        ("tika-side-text/testComment.pptx", "Here is a comment"),
        ("tika-side-text/testEXCEL_textbox.xlsx", "some autoshape text"),
        ("tika-side-text/testRTFBoldPlain.rtf", "Animal Hospital"),
        ("tika-side-text/testRTFIgnoredControlWord.rtf", "The quick brown fox"),
        ("tika-side-text/testWORD_phonetic.docx", "東京(とうきょう)"),
    ],
)
def test_real_files_are_read_whole(data, name, expected):
    extracted = read((data / "fault-inputs" / name).read_bytes())
    assert expected in extracted.text and extracted.problem is None


def test_real_files_that_are_locked_or_old_say_so(data):
    files = list((data / "fault-inputs/tika-locked-and-old").iterdir())
    assert files
    for file in files:
        with pytest.raises(InvalidInput, match="password" if "protected" in file.name else "old format"):
            read(file.read_bytes())


@pytest.mark.anyio
async def test_a_client_finds_side_text_and_learns_what_is_left_out(vault, era):
    files = {
        "bold.docx": docx(f"<w:p>{run('Chim', '<w:b/>')}{run('ney')}</w:p>"),
        "costs.xls": HIDDEN["xls"],
        "letter.doc": SIDE_TEXT["doc"],
        "scans.rtf": rb"{\rtf1 Receipts{\pict\pngblip 00}}",
        "claim.rtf": rb"{\rtf1 %b{\pict\pngblip 00}}" % (b"The receipt is below. " * 20),
        "old.xls": b"\x09\4\6\0\0\0\x10\0",
    }
    async with connect(fill(vault, files), era) as client:
        assert await found(client, "chimney") == ["bold.docx"]
        assert await found(client, "4471") == ["letter.doc"]
        assert "| 3 | -45 |" in (await call(client, "fetch", id="costs.xls"))["text"]
        assert "mostly pictures" in (await call(client, "fetch", id="scans.rtf"))["notice"]
        assert (await call(client, "fetch", id="claim.rtf"))["notice"] == "Pictures on its pages are not read."
        problems = {problem["id"]: str(problem) for problem in (await call(client, "status"))["problems"]}
        assert problems.keys() == {"scans.rtf", "old.xls"} and "Excel 4" in problems["old.xls"]


@pytest.mark.parametrize(("flags", "script", "said"), [(0, 1, "raised or lowered"), (8, 0, "struck out"), (2, 0, None)])
def test_a_binary_workbook_says_that_its_fonts_may_change_a_number(flags, script, said):
    old = xls(biff(0x31, "HHHHH8x", 200, flags, 0, 400, script))
    new = xlsb(brt(43, "HHHH17x", 200, flags, 400, script))
    for data in (old, new):
        problem = office.read(RawFile("a.xls", data)).problem
        assert said in problem if said else problem is None

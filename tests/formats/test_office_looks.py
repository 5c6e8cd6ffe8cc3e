"""Formatting that changes what a number means: struck and hidden text, styles, and the font Symbol."""

import random
from contextlib import suppress

import pytest
from office_samples import SHEET, WORD, doc, docx, epub, odf, ppt, run, xlsx

from pkb.errors import InvalidInput
from pkb.formats.documents import office
from pkb.formats.format import RawFile


def read(data):
    return office.read(RawFile("file", data))


def with_header(runs, styles=""):
    header = f"<w:hdr {WORD}><w:p>{runs}</w:p></w:hdr>"
    parts = {"word/header1.xml": header, "word/styles.xml": f"<w:styles {WORD}>{styles}</w:styles>"}
    return docx(f"<w:p>{run('Text')}</w:p>", parts)


def style(properties, family="text"):
    start = f'<style:style style:name="a" style:family="{family}">'
    return f"{start}<style:text-properties {properties}/></style:style>"


def spanned(before, text, after):
    return f'<text:p>{before}<text:span text:style-name="a">{text}</text:span>{after}</text:p>'


def sheet(content, attributes="", styles=""):
    cell = f"<table:table-cell {attributes}>{content}</table:table-cell>"
    return odf("spreadsheet", f"<table:table><table:table-row>{cell}</table:table-row></table:table>", styles)


def with_struck_font(cell):
    styles = '<fonts><font/><font><strike/></font></fonts><cellXfs><xf fontId="0"/><xf fontId="1"/></cellXfs>'
    return xlsx(f"<row>{cell}</row>", parts={"xl/styles.xml": f"<styleSheet {SHEET}>{styles}</styleSheet>"})


LINE_THROUGH = 'style:text-line-through-style="solid"'
OLD_AND_NEW = spanned("was ", "80", "60")
STRUCK = {
    "docx header": with_header(run("was ") + run("80", "<w:strike/>") + run("60", '<w:strike w:val="0"/>')),
    "docx header, doubly": with_header(run("was ") + run("80", "<w:dstrike/>") + run("60")),
    "docx header, by style": with_header(
        run("was ") + run("80", '<w:rStyle w:val="Old"/>') + run("60"),
        '<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>',
    ),
    "doc header": doc([("Text\r", b""), ("was ", b""), ("80", b"\x37\x08\1"), ("60\r", b"")], margin_runs=3),
    "odt header": odf(
        "text",
        "<text:p>Text</text:p>",
        style(LINE_THROUGH),
        f"<style:master-page><style:header>{OLD_AND_NEW}</style:header></style:master-page>",
    ),
    "odt comment": odf(
        "text", f"<text:p>Text<office:annotation>{OLD_AND_NEW}</office:annotation></text:p>", style(LINE_THROUGH)
    ),
    "ods cell, by type": sheet(OLD_AND_NEW, styles=style('style:text-line-through-type="single"')),
    "ods cell": sheet(OLD_AND_NEW, styles=style(LINE_THROUGH)),
}
HIDDEN = {
    "docx": docx(f"<w:p>{run('5')}{run('7', '<w:vanish/>')}{run('9')}</w:p>"),
    "doc": doc([("5", b""), ("7", b"\x3c\x08\1"), ("9\r", b"")]),
    "odt": odf("text", spanned("5", "7", "9"), style('text:display="none"')),
    "rtf": rb"{\rtf1 5{\v 7}9}",
}
FONTS = rb"{\rtf1{\fonttbl{\f0 Arial;}{\f3\fcharset2{\*\panose 05}Symbol;}}"
TIMES = {
    "docx": docx("<w:p>" + run("5") + run("\uf0b4", '<w:rFonts w:ascii="Symbol"/>') + run("3") + "</w:p>"),
    "docx header": with_header(run("is 5") + '<w:r><w:sym w:font="Symbol" w:char="F0B4"/></w:r>' + run("3")),
    "doc, inserted": doc([("5", b""), ("(", b"\x09\x6a\0\0\xb4\xf0"), ("3\r", b"")]),
    "doc, by font": doc([("5", b""), ("\uf0b4", b"\x4f\x4a\0\0"), ("3\r", b"")], wide=True),
    "odt": odf("text", spanned("5", "\uf0b4", "3"), style('style:font-name="Symbol1"')),
    "rtf, by font": FONTS + rb"5{\f3\fs24 \'b4}3}",
    "rtf, in Unicode": FONTS + rb"5\f3 \u-3916\'3f\f0 3}",
    "rtf, as a field": FONTS + rb'5{\field{\*\fldinst SYMBOL 180 \\f "Symbol" \\s 12}{\fldrslt\f3\fs24}}3}',
}
RAISED = {
    "doc by style": doc([("$13", b""), ("49", b"\x30\x4a\0\0"), ("\r", b"")], style=b"\x48\x2a\1"),
    "doc header": doc([("Text\r", b""), ("is $13", b""), ("49", b"\x48\x2a\1"), ("\r", b"")], margin_runs=3),
    "epub": epub('<p>$13<small class="c">49</small></p>', "small.c { vertical-align: super }"),
}


@pytest.mark.parametrize(
    ("data", "text"),
    [
        pytest.param(data, text, id=f"{text} in {name}")
        for text, files in {"was ~~80~~ 60": STRUCK, "5 7 9": HIDDEN, "5×3": TIMES, "$13^49": RAISED}.items()
        for name, data in files.items()
    ],
)
def test_formatting_runs_no_numbers_together(data, text):
    extracted = read(data)
    assert text in extracted.text and extracted.problem is None


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ([("2", 0), ("n", 1)], "2^n"),
        ([("3", 0), ("R", 1)], "3^R"),
        ([("2", 0), ("n ", 1), ("+ 1", 1), (" is", 0)], "2^(n + 1) is"),
        ([("x", 0), ("max", -1)], "x_max"),
        ([("1", 0), ("st", 1)], "1st"),
    ],
)
def test_letters_off_the_line_are_marked_in_the_binary_formats(runs, text):
    positions = {0: b"", 1: b"\x48\x2a\1", -1: b"\x48\x2a\2"}
    word = [(part, positions[shift]) for part, shift in [*runs, ("\r", 0)]]
    for data in (doc(word), doc(word, wide=True), ppt(runs)):
        assert (read(data).text, read(data).problem) == (text, None)


def test_a_raised_link_keeps_its_address():
    link = '\x13HYPERLINK "https://a.example/1"\x14n\x15'
    extracted = read(doc([("2", b""), (link, b"\x48\x2a\1"), ("\r", b"")]))
    assert (extracted.text, extracted.problem) == ("2[^n](https://a.example/1)", None)


def test_a_line_that_cannot_be_marked_costs_no_other_its_marks():
    raised = b"\x48\x2a\1"
    extracted = read(doc([("1.", raised), (" Note\r2", b""), ("n", raised), ("\r", b"")]))
    assert extracted.text.endswith("2^n") and "raised or lowered" in extracted.problem


def test_a_letter_in_the_font_symbol_is_greek():
    assert read(FONTS + rb"50 {\f3 m}g}").text == "50 μg"


def test_words_around_a_sign_stay_latin():
    assert read(FONTS + rb"{\f3 take 50 \u-3987?g}}").text == "take 50 μg"


def test_emphasis_splits_no_word_in_a_header():
    assert "Chimney 100" in read(rb"{\rtf1{\header {\b Chim}ney 1{\i 00}}Text}").text
    assert "- Hank 240*60*4 [x]" in read(rb"{\rtf1{\header {\b Hank} 240*60*4 [x]}Text}").text


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (with_struck_font('<c s="1"><v>80</v></c>'), "struck out"),
        (sheet("<text:p>80</text:p>", 'table:style-name="a"', style(LINE_THROUGH, "table-cell")), "struck out"),
        (odf("text", "<text:p>\uf02d33</text:p>"), "symbols"),
        (doc([("5", b""), ("(", b"\x09\x6a\0\0\xb3\xf0"), ("3\r", b"")]), "symbols"),
        (doc([('5\x13SYMBOL 180 \\f "Symbol"\x153\r', b"")]), "symbols"),
    ],
    ids=["xlsx cell", "ods cell", "unknown font", "no room", "field"],
)
def test_formatting_that_is_not_read_is_named(data, problem):
    assert problem in read(data).problem


def test_a_struck_font_that_no_value_has_is_no_problem():
    assert read(with_struck_font('<c s="0"><v>80</v></c><c s="1"/>')).problem is None


@pytest.mark.parametrize(
    ("shown", "lacks_sign"),
    [
        *((shown, True) for shown in ("45 (net)", "(net) 45", "45 (m2)", "45 T-shirts", "45,- €")),
        *((shown, False) for shown in ("(45)", "$ (45.00)", "45.00-", "EUR-45", "Fr.-45", "45 kg-", "45 CR")),
    ],
)
def test_only_a_true_sign_tells_that_a_number_is_negative(shown, lacks_sign):
    text = read(sheet(f"<text:p>{shown}</text:p>", 'office:value-type="float" office:value="-45"')).text
    assert shown in text and (f"-{shown}" in text) == lacks_sign


def test_damaged_formatting_is_read_or_refused():
    chance = random.Random(1)
    files = [data for files in (STRUCK, HIDDEN, TIMES, RAISED) for data in files.values() if data[:2] != b"PK"]
    for original in files:
        filled = [at for at, byte in enumerate(original) if byte not in (0, 255) and (at > 1536 or len(original) < 512)]
        for _ in range(50):
            data = bytearray(original)
            for at in chance.choices(filled, k=3):
                data[at] = chance.randrange(256)
            with suppress(InvalidInput):
                assert not set(read(bytes(data)).text) & set("\ufdd0\ufdd1\ufdd2\ufdd4\ufdd5")

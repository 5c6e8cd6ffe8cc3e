import json

import pytest
from samples import Scan, make_docx, make_pdf, make_xlsx
from servers import require_program

from pkb.errors import InvalidInput
from pkb.formats.format import RawFile
from pkb.formats.table import is_document, read, recognise_attachment
from pkb.index.catalog.failures import WorkerFailed
from pkb.index.ingest.ocr import read_scanned_page


def extract(name, data):
    return read(recognise_attachment(name, data), RawFile(name, data))


def test_every_phrase_of_the_real_documents_is_found(data):
    folder, missed = data / "documents", []
    for entry in json.loads((folder / "manifest.json").read_bytes()):
        name = entry["file"]
        assert is_document(name)
        if name != "pdf-password.pdf":
            found = extract(name, (folder / name).read_bytes())
            assert found.problem is None, name
            missed += [] if entry["phrase"] in " ".join(found.text.split()) else [(name, found.scanned)]
    assert missed == [("pdf-scanned-brochure.pdf", [1])]


def test_a_real_scan_gives_its_phrase_to_tesseract(data):
    require_program("tesseract")
    scan = (data / "documents/pdf-scanned-brochure.pdf").read_bytes()
    assert "32 Track MIDI Sequence Recorder" in read_scanned_page(scan, 1, 120).text


def test_a_pdf_with_a_password_says_so(data):
    with pytest.raises(InvalidInput, match="password"):
        extract("a.pdf", (data / "documents/pdf-password.pdf").read_bytes())


def test_a_pdf_keeps_its_pages_and_names_the_scanned_ones():
    found = extract("a.pdf", make_pdf("Café one", Scan("The roof leaks"), "", "four"))
    assert (found.text.split("\f"), found.pages, found.scanned) == (["Café one", "", "", "four"], 4, [2])


def test_a_scanned_page_is_read_by_its_number():
    require_program("tesseract")
    data = make_pdf("one", Scan("The roof leaks"))
    assert read_scanned_page(data, 2, 120).text == "The roof leaks"
    with pytest.raises(WorkerFailed, match="Page 3"):
        read_scanned_page(data, 3, 120)


def test_a_word_broken_at_the_end_of_a_line_is_whole():
    assert extract("a.pdf", make_pdf("the insu-\nlation of Saint-\nDenis")).text == "the insulation of Saint-Denis"


def test_comments_are_part_of_the_text():
    assert extract("a.pdf", make_pdf("Quote", comment="Too dear")).text == "Quote\nComment: Too dear"
    assert extract("a.docx", make_docx("Quote", comments=["Too dear"])).text.endswith("- Reviewer: Too dear")


def test_identifiers_in_an_office_file_stay_as_typed():
    words = "max_size INV-204 C++ alice@example.com R&D"
    assert extract("a.docx", make_docx(words)).text == words


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.pdf", make_pdf("one")[:200], "cut off"),
        ("a.docx", make_docx("one")[:200], "cut off"),
        ("a.pdf", b"", "empty"),
        ("a.pdf", b"Not found", "not what its name says"),
        ("a.csv", bytes(range(256)), "not what its name says"),
    ],
    ids=["pdf", "docx", "empty", "text", "binary"],
)
def test_an_unreadable_file_says_why(name, data, reason):
    with pytest.raises(InvalidInput, match=reason):
        extract(name, data)


def test_a_small_file_that_expands_past_the_limits_is_refused():
    with pytest.raises(InvalidInput, match="safety limit"):
        extract("a.docx", make_docx("a" * 140_000_000))


def test_a_pdf_that_lacks_only_its_end_is_read_with_a_warning():
    found = extract("a.pdf", make_pdf("one").removesuffix(b"%%EOF\n"))
    assert found.text == "one" and "cut off" in found.problem


@pytest.mark.parametrize(
    ("name", "data"), [("a.doc", make_docx("Roof")), ("a.docx", make_pdf("Roof")), ("a.xls", b"<table><td>Roof")]
)
def test_the_content_counts_and_not_the_name(name, data):
    assert extract(name, data).text == "Roof"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.xlsx", make_xlsx([["Budget"], [], [], ["Item", "Note", "Price"], ["Roof", None, 12.5]])),
        ("a.csv", b"Budget\n\n,,\nItem,Note,Price\nRoof,,12.5\n"),
    ],
    ids=["xlsx", "csv"],
)
def test_a_title_above_a_table_invents_no_headers(name, data):
    lines = extract(name, data).text.splitlines()
    rows = [[cell.strip() for cell in line.strip("| ").split("|")] for line in lines]
    assert rows == [[""], ["---"] * 3, ["Budget"], ["Item", "Note", "Price"], ["Roof", "", "12.5"]]


@pytest.mark.parametrize(
    "data",
    [
        'Town,Price\nZürich,"1,5"\n'.encode(),
        "Town;Price\r\nZürich;1,5\r\n".encode("cp1252"),
        "Town\tPrice\r\nZürich\t1,5".encode("utf-16"),
        "sep=;\rTown;Price\rZürich;1,5\r".encode("utf-8-sig"),
    ],
)
def test_csv_is_read_however_a_spreadsheet_saved_it(data):
    assert extract("a.csv", data).text == "| Town | Price |\n| --- | --- |\n| Zürich | 1,5 |"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<title>Roof</title><style>p{}</style><script>a<b</script><p>Caf&eacute;", "# Roof\n\nCafé"),
        ("<h2>Top</h2>a <b>bold</b> w<i>or</i>d<br>next", "## Top\n\na **bold** word\nnext"),
        ("<ol><li>a<ul><li>b</ul><li>c</ol>", "1. a\n   - b\n2. c"),
        ('<a href="https://example.org/">a</a> <img alt="b" src="c">', "[a](https://example.org/) b"),
        ("<blockquote>a<br>b</blockquote><pre>c\n  d</pre>", "> a\n> b\n\n```\nc\n  d\n```"),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ("<table><tr><td><p>a<p>b<td>c</table>", "a\n\nb\n\nc"),
        ("<![if !mso]>1 < 2<![endif]><!-- no --> R&D", "1 < 2 R&D"),
        ('cut off <a href="https://exa', "cut off"),
        ("<div><b>" * 500 + "deep", "**deep**"),
    ],
    ids=lambda value: value[:20],
)
def test_html_becomes_markdown(html, markdown):
    assert extract("a.html", html.encode()).text == markdown


@pytest.mark.parametrize("encoding", ["koi8-r", "utf-8"])
def test_a_declared_charset_counts_unless_the_bytes_contradict_it(encoding):
    assert extract("a.html", '<meta charset="koi8-r">Чай'.encode(encoding)).text == "Чай"

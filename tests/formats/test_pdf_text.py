import random
from contextlib import suppress

import pytest
from clients import call, connect, fill, found
from drawn import lettering
from pdfs import image, pdf, rows, text
from servers import require_program

from pkb.errors import InvalidInput
from pkb.formats.documents.pdf.pdf import read
from pkb.formats.format import RawFile
from pkb.index.ingest.ocr import read_scanned_page

TENANT = "The tenant pays for the\nwater and the heating of\nthe flat every month."
OWNER = "The owner repairs the\nroof and the windows\nwhen they are broken."
AGENT = "The agent holds the keys\nand keeps the deposit in\nan account of its own."
MIETER = "Der Mieter zahlt für das\nWasser und auch für die\nHeizung der Wohnung."
STAMP = "Signed by the tenant on 2026-03-14 at 10:42\nEnvelope ID: 3F2A9C10-77B1-4E0D-9A55-0C1D2E3F4A5B"
GLYPH_NUMBERS = "".join(chr(ord(letter) - 29) for letter in "The boiler warranty lasts seven years")


def extract(data):
    return read(RawFile("a.pdf", data))


def words(*pages):
    return [" ".join(page.split()) for page in extract(pdf(*pages)).text.split("\f")]


@pytest.mark.anyio
async def test_a_client_finds_what_a_pdf_hides_or_is_told_of_it(vault):
    require_program("tesseract")
    scan = lettering("The gutter was cleaned", mode="L")
    files = {
        "signed.pdf": pdf(image(612, 200, 300) + text(STAMP, y=770, size=8), picture=scan),
        "lease.pdf": pdf(rows(TENANT, OWNER) + text("The scaf-", y=300), text("folding stays.")),
        "bundle.pdf": pdf(text("See inside."), files=["terms.txt"]),
    }
    async with connect(fill(vault, files)) as client:
        assert await found(client, "gutter") == ["signed.pdf"]
        assert await found(client, '"pays for the water" "scaffolding"') == ["lease.pdf"]
        assert "terms.txt" in (await call(client, "fetch", id="bundle.pdf"))["notice"]


def test_the_files_inside_a_pdf_are_named_as_left_out():
    found = extract(pdf(text("Cover"), text("End"), files=["Mietvertrag für März.pdf"], pinned=["sums.xlsx"]))
    assert found.text == "Cover\fEnd"
    assert "left out: Mietvertrag für März.pdf, sums.xlsx." in found.problem


def test_a_long_list_of_files_is_counted_and_hides_no_other_problem():
    problem = extract(pdf(text("Cover"), files=[f"{n}.pdf" for n in range(25)]).removesuffix(b"%%EOF\n")).problem
    assert "cut off" in problem and ", 9.pdf, and 15 more" in problem


@pytest.mark.parametrize(
    ("page", "is_scan"),
    [
        (image() + text(STAMP, y=770), True),
        (image() + text(STAMP, y=400) + text(STAMP, y=100), True),
        (image(in_form=True) + text(STAMP), True),
        (image(300, 400, 200) + text(STAMP, y=40), True),
        (image(300, 400, 200) + text("Figure 1. The roof from the north", y=180), True),
        (image(216, 168, 500) + text(TENANT), True),
        (image(100, 50, 700) + text(STAMP, y=40), False),
        (image() + text("\n".join([TENANT] * 12)), False),
        (image() + b"3 Tr " + text(TENANT), False),
    ],
    ids=["stamp", "stamps", "in a form", "small scan", "figure", "receipt", "logo", "letter paper", "layer"],
)
def test_a_stamp_does_not_hide_that_a_page_is_a_scan(page, is_scan):
    found = extract(pdf(page))
    assert found.text and found.scanned == ([1] if is_scan else [])


def widget(entries, x=72, y=718):
    return b"<< /Subtype /Widget /Rect [%d %d %d %d] %b >>" % (x, y, x + 12, y + 12, entries)


def test_what_was_filled_into_a_form_is_given_with_its_field_and_a_tick_with_its_row():
    labels = text("Female", 88) + text("Male", 148) + text("Insured", y=690)
    widgets = [
        widget(b"/FT /Tx /T (Name) /V (Alice) /AS /N", y=600),
        widget(b"/T (Empty)", y=580),
        widget(b"/T (sex) /AS /2", x=130),
        widget(b"/T (sex) /AS /Off"),
        widget(b"/T (Box 7) /AS /Yes", x=115, y=688),
        widget(b"/T (Pets) /AS /Cat", y=300),
    ]
    lines = extract(pdf(labels, annotation=b" ".join(widgets))).text.splitlines()
    assert lines[-4:] == ["Name: Alice", "sex: [ ] Female [x] Male", "Box 7: Insured [x]", "Pets: [x] Cat"]


def test_a_dynamic_form_says_that_its_fields_are_not_read():
    form = b"/Type /Catalog /NeedsRendering true /AcroForm << /Fields [] /XFA 6 0 R >>"
    assert "dynamic form" in extract(pdf(text("Please wait...")).replace(b"/Type /Catalog", form)).problem


def test_the_values_of_a_real_form_have_their_names(data):
    assert "First Name: Alice" in extract((data / "documents/pdf-form.pdf").read_bytes()).text


def test_text_in_a_font_that_names_no_letters_is_dropped_and_left_to_ocr():
    found = extract(pdf(text(TENANT), text("Warranty") + text(GLYPH_NUMBERS, y=600, font="U")))
    assert (found.text, found.scanned) == (f"{TENANT}\fWarranty", [2])


def test_letters_that_are_numbered_in_the_order_of_their_use_are_left_to_ocr():
    order = list(dict.fromkeys(TENANT.replace("\n", " ")))
    found = extract(pdf(text("".join(chr(33 + order.index(letter)) for letter in TENANT.replace("\n", " ")))))
    assert (found.text, found.scanned) == ("", [1])


@pytest.mark.parametrize("signs", ["#12 $1,204.50 (12%) -3.5% *", f"{TENANT}\nA password may hold !\"#$%&'()*+,-./"])
def test_signs_that_are_meant_stay(signs):
    found = extract(pdf(text(signs)))
    assert (found.text, found.scanned) == (signs, [])


@pytest.mark.parametrize("unnamed", [TENANT, "****** ******"], ids=["numbered as in ASCII", "symbols"])
def test_such_a_font_is_kept_where_it_gives_no_gibberish(unnamed):
    found = extract(pdf(text(unnamed, font="U")))
    assert (found.text, found.scanned) == (unnamed, [])


@pytest.mark.parametrize(
    ("lines", "joined"),
    [
        ("the venti\u2010\nlation", "the ventilation"),
        ("the venti\xad\nlation", "the ventilation"),
        ("the venti- \nlation", "the ventilation"),
        ("a well-\nknown leak", "a well-known leak"),
        ("for well-\nness", "for wellness"),
        ("a day-to-\nday job, day to day", "a day-to-day job, day to day"),
        ("Ein-\nund Ausgang", "Ein- und Ausgang"),
        ("re-\nsign or re-sign", "re-sign or re-sign"),
        ("of COVID-\n19", "of COVID-19"),
        ("from 10 -\n20", "from 10 - 20"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_only_if_it_belongs(lines, joined):
    assert words(text(lines)) == [joined]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("The scaf-", "folding stays.", ["The scaffolding", "stays."]),
        ("The scaf\u2010\n1", "folding stays.\n2", ["The scaffolding 1", "stays. 2"]),
        (
            "Lease\nThe scaf-\nPage 1 of 2",
            "Lease\nfolding, too.\nPage 2 of 2",
            ["Lease The scaffolding, Page 1 of 2", "Lease too. Page 2 of 2"],
        ),
        ("Grade A-", "The next day", ["Grade A-", "The next day"]),
        ("Due: 45-", "less tax", ["Due: 45-", "less tax"]),
    ],
)
def test_a_word_that_two_pages_share_is_whole(first, second, expected):
    assert words(text(first), text(second)) == expected


@pytest.mark.parametrize(
    ("page", "order"),
    [
        (rows(TENANT, OWNER), [TENANT, OWNER]),
        (rows(TENANT, MIETER), [TENANT, MIETER]),
        (rows(TENANT, OWNER, AGENT), [TENANT, OWNER, AGENT]),
        (rows(TENANT, OWNER, width=132), [TENANT, OWNER]),
        (rows(f"{TENANT}\n{AGENT}", OWNER), [TENANT, AGENT, OWNER]),
        (rows(f"{TENANT}\n\n{AGENT}", f"{OWNER}\n{TENANT}"), [TENANT, AGENT, OWNER, TENANT]),
        (text("The duties of both sides, as they were agreed in March", y=734) + rows(TENANT, OWNER), [TENANT, OWNER]),
        (text("Lease\nMarch", y=770) + rows(TENANT, OWNER), [TENANT, OWNER]),
        (rows(TENANT.replace("\nwater", " wa-\nter"), OWNER.replace("\nwhen", " wh-\nen")), [TENANT, OWNER]),
        (rows(f"{TENANT}\nRent\nWater", f"{OWNER}\n950.00\n42.10"), [TENANT, OWNER, "Rent 950.00 Water 42.10"]),
        (
            b"".join(
                text(left, y=720 - 14 * row) + text(right, 250, 711 - 14 * row)
                for row, (left, right) in enumerate(zip(TENANT.split("\n"), OWNER.split("\n"), strict=True))
            ),
            [TENANT, OWNER],
        ),
    ],
    ids=[
        "two",
        "nouns",
        "three",
        "narrow",
        "uneven",
        "paragraphs",
        "title",
        "head",
        "hyphens",
        "table below",
        "staggered",
    ],
)
def test_columns_drawn_row_by_row_are_read_one_after_the_other(page, order):
    assert words(page)[0].endswith(" ".join(" ".join(order).split()))


@pytest.mark.parametrize(
    "columns",
    [
        ("Repair of the roof\nCleaning of the gutter\nPainting of the door", "950.00\n42.10\n310.00"),
        (
            "Who pays for the water?\nWho repairs the roof?\nWho holds the keys?",
            "The tenant does.\nThe owner does.\nIt is the agent.",
        ),
        (
            "roof tiles, red clay\ngutter pipe, zinc plated\nfront door, oak wood",
            "ordered from the yard\nin stock at the depot\nwaiting for a quote",
        ),
        ("roof tiles, red clay\ngutter pipe, zinc plated\nfront door, oak wood", OWNER),
        (
            "Roof repair, incl. tiles\nGutter, approx. ten feet\nDoor paint, excl. primer",
            "Paid by the owner. Done\nPaid by the tenant. Open\nPaid by the agent. Open",
        ),
        (TENANT, OWNER, "950.00\n42.10\n310.00"),
    ],
    ids=["amounts", "sentences", "phrases", "remarks", "abbreviations", "prose with amounts"],
)
def test_the_rows_of_a_table_stay_rows(columns):
    expected = [" ".join(row) for row in zip(*(column.split("\n") for column in columns), strict=True)]
    assert extract(pdf(rows(*columns))).text.split("\n") == expected


@pytest.mark.anyio
async def test_a_number_after_an_empty_cell_stays_in_its_column(vault):
    table = rows("Item\nRent\nSalary", "Debit\n950.00", "Credit\n\n2100.00", "Balance\n50.00\n2150.00", width=100)
    page = text("Statement 3", y=750) + table + text("Thank you.", y=670)
    async with connect(fill(vault, {"bank.pdf": pdf(page)})) as client:
        await found(client, "salary")
        fetched = await call(client, "fetch", id="bank.pdf")
    assert fetched["text"].splitlines()[-5:] == [
        "Statement 3",
        "| Item | Debit | Credit | Balance |",
        "| Rent | 950.00 |  | 50.00 |",
        "| Salary |  | 2100.00 | 2150.00 |",
        "Thank you.",
    ]


@pytest.mark.anyio
@pytest.mark.parametrize(
    "table",
    [
        ["Item Sent Back", "Nails 3 12", "Glue 14 5", "Paint 7 8"],
        ["No Item Cost", "1 Nails 30", "2 Glue 31", "3 Paint 32"],
    ],
)
async def test_a_cell_of_one_digit_stays_in_its_row_on_a_page_that_is_only_a_table(vault, table):
    columns = map("\n".join, zip(*map(str.split, table), strict=True))
    async with connect(fill(vault, {"sheet.pdf": pdf(rows(*columns))})) as client:
        await found(client, "nails")
        assert (await call(client, "fetch", id="sheet.pdf"))["text"].splitlines() == table


def test_a_comment_is_told_from_the_words_of_the_page_and_from_text_that_was_typed_on_it():
    notes = (b"/Text /T (Ann) /Contents (It is 700.)", b"/FreeText /T (Ann) /Contents (Paid in full)")
    annotations = b" ".join(b"<< /Rect [9 9 29 29] /Subtype %b >>" % note for note in notes)
    lines = extract(pdf(text("The rent is 900."), annotation=annotations)).text.splitlines()
    assert lines == ["The rent is 900.", "Comment by Ann: It is 700.", "Paid in full"]


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("pdf-hyphens/hyphen.pdf", ["insulation", "well-known", "отопления", "ventilation", "scaffolding"]),
        ("pdf-columns-rowwise/columns-rowwise.pdf", ["pays for the water", "repairs the roof"]),
        ("pdf-embedded-file/embedded.pdf", ["left out: terms.txt"]),
        ("tika-side-text/testPDFPackage.pdf", ["left out: PDF1.pdf, PDF2.pdf"]),
    ],
)
def test_the_reported_files_are_read_or_say_what_is_missing(data, name, phrases):
    found = extract((data / "fault-inputs" / name).read_bytes())
    said = " ".join(f"{found.text} {found.problem}".split())
    assert [phrase for phrase in phrases if phrase not in said] == []


def test_the_reported_files_that_need_ocr_get_it(data):
    require_program("tesseract")
    stamped = (data / "fault-inputs/pdf-stamped-scan/scan-stamped.pdf").read_bytes()
    unmapped = (data / "fault-inputs/pdf-no-tounicode/no-tounicode.pdf").read_bytes()
    assert extract(stamped).scanned == extract(unmapped).scanned == [1]
    assert extract(unmapped).text == ""
    assert "boiler warranty" in read_scanned_page(unmapped, 1, 120).text


def test_a_mutated_pdf_is_read_or_refused():
    chance = random.Random(1)
    pages = rows(TENANT, OWNER) + text("scaf-", y=99), text("fold") + text(GLYPH_NUMBERS, font="U"), image(in_form=True)
    original = pdf(*pages, files=["a.txt"], pinned=["b.txt"])
    for _ in range(300):
        data = bytearray(original)
        for _ in range(chance.randint(1, 12)):
            data[chance.randrange(len(data))] = chance.choice(b"0123456789 -.ADF<>/\0\xff")
        with suppress(InvalidInput):
            found = extract(bytes(data))
            assert found.text.count("\f") == found.pages - 1
            assert "\ufffe" not in found.text and "\0" not in found.text

import pytest
from clients import call, connect, fill, found
from pdfs import pdf, rows, text

from pkb.formats.documents.pdf.pdf import read
from pkb.formats.format import RawFile


def line(before, shifted, after="", *, size=7, rise=4, matrix=b"1 0 0 1 72 700"):
    parts = ((11, 0, before), (size, rise, shifted), (11, 0, after))
    shown = b" ".join(b"/F %d Tf %f Ts (%b) Tj" % (size, rise, words.encode("cp1252")) for size, rise, words in parts)
    return b"BT %b Tm %b ET\n" % (matrix, shown)


def extracted(content):
    return read(RawFile("a.pdf", pdf(content))).text


@pytest.mark.anyio
async def test_a_price_with_raised_cents_is_not_a_hundred_times_as_high(vault):
    async with connect(fill(vault, {"a.pdf": pdf(line("Screws $12", "99", " each"))})) as client:
        assert await found(client, "screws 12") == ["a.pdf"]
        assert await found(client, "1299") == []
        assert "$12^99 each" in (await call(client, "fetch", id="a.pdf"))["text"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (line("10", "-3", " m"), "10^-3 m"),
        (line("10", "n"), "10^n"),
        (line("10", "3", "kg"), "10^3 kg"),
        (line("It rose in 1999.", "12"), "It rose in 1999.^12"),
        (line("", "3", "2024 was dry"), "^3 2024 was dry"),
        (line("101", "2", rise=-1), "101₂"),
        (line("$14", "59", size=11, rise=3), "$14^59"),
        (line("$12", "99", matrix=b"0 1 -1 0 300 300"), "$12^99"),
        (line("$12", "99", matrix=b"3 0 0 3 72 700"), "$12^99"),
        (line("the 21", "st", " day"), "the 21st day"),
        (line("12", "99", size=11, rise=0), "1299"),
        (line("12", "99", size=11, rise=0.5), "1299"),
        (line("12", "99", size=11, rise=0, matrix=b".8 .6 -.6 .8 72 300"), "1299"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_what_leaves_the_line_is_parted_from_a_number(content, expected):
    assert extracted(content) == expected


def test_a_raised_number_keeps_its_place_when_columns_are_put_in_order():
    left = "The tenant pays for the\nwater and the heating of\nthe flat every month."
    right = "The owner repairs the\nroof and the windows\nwhen they are broken."
    result = extracted(text("Lease", y=760) + rows(left, right) + line("Rent $12", "99", matrix=b"1 0 0 1 72 300"))
    assert result.split("\n") == ["Lease", *left.split("\n"), *right.split("\n"), "Rent $12^99"]


def test_the_powers_in_a_real_book_are_kept(data):
    book = (data / "documents/pdf-german-book.pdf").read_bytes()
    assert "7^2" in read(RawFile("a.pdf", book)).text

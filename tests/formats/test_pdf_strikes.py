from random import Random

import pytest
from clients import call, connect, fill, found
from pdfs import pdf, text

from pkb.formats.documents.pdf.pdf import read
from pkb.formats.format import RawFile

DIGIT = 5.56
"""Its width in Helvetica at 10 points."""
CROWD = b"300 300 9 9 re f\n" * 400


def pieces(*words):
    return b"BT /F 10 Tf 100 700 Td %b ET\n" % b" ".join(b"(%b) Tj" % word.encode() for word in words)


def stroke(left, right, above=3):
    return b"0.5 w %f %f m %f %f l S\n" % (100 + left, 700 + above, 100 + right, 700 + above)


def extracted(content, **options):
    return read(RawFile("a.pdf", pdf(content, **options)))


@pytest.mark.anyio
async def test_a_struck_price_does_not_run_into_the_new_one(vault, era):
    async with connect(
        fill(vault, {"a.pdf": pdf(pieces("80", "60", " pounds") + stroke(0, 2 * DIGIT))}), era
    ) as client:
        assert await found(client, '"60 pounds"') == ["a.pdf"]
        assert (await call(client, "fetch", id="a.pdf"))["text"] == "~~80~~ 60 pounds"


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (stroke(0, 2 * DIGIT), "~~80~~ 60"),
        (stroke(2 * DIGIT, 4 * DIGIT), "80 ~~60~~"),
        (b"100 702.7 11.1 0.6 re f\n", "~~80~~ 60"),
        (stroke(0, 2 * DIGIT, 2.5) + stroke(0, 2 * DIGIT, 4), "~~80~~ 60"),
        (stroke(0, 2 * DIGIT) + CROWD, "~~80~~ 60"),
        (stroke(0, 2 * DIGIT, -1), "8060"),
        (stroke(0, 2 * DIGIT, 8), "8060"),
        (stroke(-50, 200), "8060"),
        (stroke(0, 200), "8060"),
        (b"100 697 11.1 12 re f\n", "8060"),
    ],
    ids=["first", "last", "filled", "double", "crowded", "under", "over", "grid", "leader", "highlight"],
)
def test_only_a_line_through_the_letters_strikes_them(drawn, expected):
    assert extracted(pieces("80", "60") + drawn).text == expected


def test_a_line_between_two_labels_strikes_neither():
    labels = text("1", 100, 700, size=10) + text("2", 200, 700, size=10)
    assert extracted(labels + stroke(0, 100 + DIGIT)).text == "1 2"


def test_what_a_reviewer_struck_out_is_struck_on_any_page():
    struck = b"<< /Subtype /StrikeOut /Rect [100 698 111 709] /QuadPoints [100 709 111 709 100 698 111 698] >>"
    assert extracted(pieces("no delay") + CROWD, annotation=struck).text == "~~no~~ delay"


def test_any_lines_over_a_text_lose_none_of_it():
    random = Random(14)
    for _ in range(60):
        lines = [stroke(random.uniform(-9, 90), random.uniform(-9, 90), random.uniform(-3, 9)) for _ in range(9)]
        marked = extracted(pieces("Was 80", "60, now 1.", "5 m") + b"".join(lines)).text
        assert marked.replace("~~", "").replace(" ", "") == "Was8060,now1.5m"


@pytest.mark.parametrize(("font", "sign", "has_notice"), [(b"S", "×", False), (b"D", "\uf0b4", True)])
def test_a_sign_of_the_font_symbol_is_read_and_that_of_another_is_reported(font, sign, has_notice):
    page = extracted(b"BT 100 700 Td /F 10 Tf (5) Tj /%b 10 Tf <B4> Tj /F 10 Tf (3) Tj ET" % font)
    assert page.text.replace(" ", "") == f"5{sign}3"
    assert ("A sign beside a number" in (page.problem or "")) == has_notice

import base64
import datetime
import io
import random
import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import numpy as np
import pytest
from drawn import clouds, crumpled, encoded, font, lettering, photographed, purchases, receipt, shadowed
from pdfs import pdf, text
from PIL import ExifTags, Image, ImageDraw, ImageOps
from samples import make_pdf
from servers import require_program

from pkb.errors import InvalidInput, NotFound
from pkb.formats.format import RawFile
from pkb.formats.pictures import picture
from pkb.formats.pictures.viewing import encode_page
from pkb.index.catalog.failures import WorkerFailed
from pkb.index.ingest.ocr import read_scanned_page
from pkb.index.ingest.ocr_words import OcrResult

SENTENCE = "The roof leaks"
LINE = lettering(SENTENCE)
BOUGHT = purchases(1)
FORMATS = ("png", "jpeg", "webp", "tiff", "gif", "bmp", "avif")


def read(data):
    return picture.read(RawFile("a.png", data))


def recognised(data, page=1):
    require_program("tesseract")
    return read_scanned_page(data, page, 120).text


def shown(data, page=1):
    return Image.open(io.BytesIO(encode_page(data, page).data))


def exif(**tags):
    found = Image.Exif()
    for name, value in tags.items():
        place = found if name in ("Orientation", "DateTime", "Make") else found.get_ifd(ExifTags.IFD.Exif)
        place[ExifTags.Base[name]] = value
    return found


def photo(paper=None, **options):
    return encoded(photographed(paper or receipt(BOUGHT), **options), "jpeg", quality=85)


def landscape(seed):
    bands = (Image.blend(clouds((800, 600), 9, seed + n), clouds((800, 600), 200, seed), 0.3) for n in range(3))
    return Image.merge("RGB", list(bands))


@pytest.mark.parametrize("format", FORMATS)
def test_a_picture_with_text_waits_for_ocr_whatever_its_name(format):
    data = encoded(LINE, format)
    found = read(data)
    assert picture.has_signature("a.pdf", data)
    assert (found.text, found.pages, found.scanned, found.problem) == ("", 0, [1], None)


@pytest.mark.parametrize(
    "head", [b"BMI,Weight,Height\n22,70,178\n", b"%!PS-Adobe-3.0 EPSF-3.0\n", b"\0\0\0\x18ftypmp42"]
)
def test_no_other_file_is_opened_as_a_picture(head):
    assert not picture.has_signature("a.png", head)
    with pytest.raises(InvalidInput, match="not what its name says"):
        read(head)


@pytest.mark.parametrize("image", [landscape(1), landscape(2), Image.new("RGB", (1, 1)), Image.linear_gradient("L")])
def test_a_picture_without_text_is_spared_ocr(image):
    found = read(encoded(image, "jpeg"))
    assert (found.scanned, found.problem) == ([], None)


@pytest.mark.parametrize(
    "options",
    [{"angle": 33, "tilt": 0.08}, {"angle": 92}, {"angle": 183, "light": (0.25, 0.9)}],
    ids=["skewed", "sideways", "upside down in uneven light"],
)
def test_each_amount_of_a_photographed_receipt_stays_beside_its_name(options):
    data = photo(**options)
    assert read(data).scanned == [1]
    lines = recognised(data).splitlines()
    assert [row for row in BOUGHT if not any(" ".join(row) in line for line in lines)] == []


def test_a_reading_with_surer_letters_does_not_win_if_it_parts_the_amounts_from_their_names():
    bought = purchases(1)
    assert " ".join(bought[-1]) in recognised(encoded(photographed(receipt(bought), angle=185), "jpeg"))


def test_amounts_in_a_shadow_are_read_too():
    assert " ".join(BOUGHT[-1]) in recognised(encoded(shadowed(photographed(receipt(BOUGHT), angle=4)), "jpeg"))


@pytest.mark.parametrize(
    "paper",
    [crumpled(receipt(BOUGHT), 1), receipt(BOUGHT, ink=180), lettering("No parking", 90, ink="white", ground="#14a")],
    ids=["crumpled", "faded", "sign"],
)
def test_text_that_is_hard_to_see_is_passed_on(paper):
    assert read(photo(paper, share=0.5, angle=8, light=(0.5, 0.8))).scanned == [1]


@pytest.mark.parametrize(
    "data",
    [
        encoded(lettering(SENTENCE, 13, ink="#aaa", ground="#1e1e1e")),
        encoded(lettering(SENTENCE, 300)),
        encoded(lettering(SENTENCE, ground=(0, 0, 0, 0), mode="RGBA")),
        encoded(lettering(SENTENCE, ink="white", ground=(255, 255, 255, 0), mode="RGBA")),
        encoded(Image.fromarray(np.asarray(LINE.convert("L"), np.uint16) * 200 + 5000)),
        encoded(LINE.convert("CMYK"), "jpeg"),
        encoded(ImageOps.mirror(LINE), "jpeg", exif=exif(Orientation=2)),
    ],
    ids=["small and dark", "large", "transparent", "white on transparent", "16 bits", "CMYK", "mirrored"],
)
def test_a_line_of_text_is_read_however_it_is_stored(data):
    assert read(data).scanned == [1]
    assert recognised(data) == SENTENCE


def test_a_screenshot_is_read_in_its_light_and_its_dark_parts():
    screen = Image.new("RGB", (500, 200), "white")
    screen.paste(lettering("Payment received\nOrder 20417 shipped", 16), (0, 0))
    screen.paste(lettering("Track parcel", 16, ink="white", ground="#14a"), (16, 120))
    assert recognised(encoded(screen)) == "Payment received\nOrder 20417 shipped\nTrack parcel"


def test_a_large_bold_total_among_small_print_is_read():
    screen = Image.new("L", (500, 260), "white")
    screen.paste(lettering("Thank you for your payment\nYour balance is now", 14), (0, 0))
    ImageDraw.Draw(screen).text((14, 120), "1,204.50", "black", font(64), stroke_width=2)
    assert recognised(encoded(screen)).endswith("1,204.50")


@pytest.mark.parametrize("image", [clouds((400, 300), 70, 1), Image.new("L", (50, 50), 255), Image.new("L", (1, 900))])
def test_ocr_makes_up_no_text(image):
    assert recognised(encoded(image)) == ""


def test_a_doubtful_number_is_marked_and_noise_is_dropped():
    lines = [
        [("~", 20), ("TOTAL", 95), ("42.50", 41), ("i", 12)],
        [("ee", 35), ("Sas", 20)],
        [("Cash", 96), ("5000", 96)],
    ]
    rows = [f"5\t1\t1\t1\t{n}\t1\t0\t0\t9\t30\t{sure}\t{word}" for n, line in enumerate(lines) for word, sure in line]
    assert OcrResult("\n".join(["level", *rows])).text == "TOTAL 42.50(?)\nCash 5000(?)"


def text_of_words(*lines):
    """Each word is its text, Tesseract's confidence, its left edge and its height. A letter is 20 wide."""
    rows = [
        f"5\t1\t1\t1\t{number}\t1\t{left}\t0\t{20 * len(text)}\t{height}\t{confidence}\t{text}"
        for number, line in enumerate(lines)
        for text, confidence, left, height in line
    ]
    return OcrResult("\n".join(["level", *rows])).text


def test_a_label_that_touches_a_rule_stays_with_its_amount():
    assert text_of_words([("eeee", 10, 0, 70), ("Total", 13, 100, 70), ("42.50", 95, 400, 30)]) == "Total 42.50"


@pytest.mark.parametrize(("whole", "cents"), [("42", ".50"), ("42.", "50")])
def test_an_amount_that_is_split_at_its_point_is_joined_unless_a_whole_space_parts_it(whole, cents):
    start, end = [("Total", 95, 0, 30), (whole, 90, 200, 30)], 200 + 20 * len(whole)
    assert text_of_words([*start, (cents, 90, end + 10, 30)]) == "Total 42.50"
    assert text_of_words([*start, (cents, 40, end + 10, 30)]) == "Total 42.50(?)"
    assert text_of_words([*start, (cents, 90, end + 30, 30)]) == f"Total {whole} {cents}"


def test_an_unknown_name_is_kept_among_legible_lines_of_its_size():
    name, rule, bar_code = [("Quarnby", 5, 0, 32)], [("wwewewee", 5, 0, 30)], [("IMUANTL", 5, 0, 90)]
    legible = [("Thanks", 95, 0, 30), ("for", 95, 140, 30), ("shopping", 95, 220, 30), ("with", 95, 400, 30)]
    assert text_of_words(name, rule, legible, legible, bar_code).split("\n") == [
        "Quarnby",
        *["Thanks for shopping with"] * 2,
    ]
    assert text_of_words(name, name, legible[:1]) == "Thanks"


def test_a_tiff_has_pages():
    pages = [lettering("First page"), Image.new("RGB", (90, 90), "white"), LINE.convert("1", dither=Image.Dither.NONE)]
    data = encoded(pages[0], "tiff", save_all=True, append_images=pages[1:])
    found = read(data)
    assert (found.text, found.pages, found.scanned) == ("\f\f", 3, [1, 3])
    assert recognised(data, 3) == SENTENCE
    assert encode_page(data, 2)[2:] == (90, 90, 3)
    with pytest.raises(WorkerFailed, match="Page 4"):
        recognised(data, 4)


def test_a_tiff_that_is_cut_off_keeps_its_earlier_pages():
    found = read(encoded(LINE, "tiff", save_all=True, append_images=[LINE])[:-500])
    assert found.scanned == [1] and "page 2" in found.problem


def test_a_fax_is_as_tall_as_its_paper():
    assert shown(encoded(Image.new("1", (400, 300)), "tiff", dpi=(200, 100), compression="group4")).size == (400, 600)


def test_an_animation_says_that_frames_were_left_out():
    assert "only one was read" in read(encoded(LINE, "gif", save_all=True, append_images=[LINE.rotate(180)])).problem


@pytest.mark.parametrize(
    ("tags", "date"),
    [
        ({"DateTimeOriginal": "2019:07:04 10:00:00", "DateTime": "2024:01:01 09:00:00"}, datetime.date(2019, 7, 4)),
        ({"DateTimeOriginal": "0000:00:00 00:00:00", "DateTime": "2024:01:01 09:00:00"}, datetime.date(2024, 1, 1)),
        ({"Make": "Camera"}, None),
    ],
)
def test_a_photo_is_dated_by_when_it_was_taken(tags, date):
    assert read(encoded(LINE, "jpeg", exif=exif(**tags))).date == date


def png_that_claims(width, height):
    data = encoded(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def jpeg_that_claims(width, height, **options):
    data = encoded(Image.new("L", (77, 77)), "jpeg", **options)
    return data.replace(struct.pack(">HH", 77, 77), struct.pack(">HH", height, width))


@pytest.mark.parametrize(
    "data",
    [
        png_that_claims(50_000, 50_000),
        png_that_claims(1, 60_000_000),
        jpeg_that_claims(60_000, 60_000),
        jpeg_that_claims(15_000, 15_000, progressive=True),
        encoded(LINE, "gif").replace(struct.pack("<HH", *LINE.size), b"\xff" * 4),
    ],
    ids=["png", "thin", "jpeg", "progressive", "gif"],
)
def test_a_huge_picture_is_refused_before_it_is_decoded(data):
    with pytest.raises(InvalidInput, match="too large"):
        read(data)
    with pytest.raises(InvalidInput, match="too large"):
        encode_page(data, 1)


def test_a_phones_largest_jpeg_is_decoded_small():
    assert encode_page(jpeg_that_claims(16_320, 12_240), 1)[2:] == (1568, 1176, 1)


def test_a_picture_that_is_cut_off_says_so():
    with pytest.raises(InvalidInput, match="cut off"):
        read(encoded(landscape(1), "jpeg")[:9000])


def test_heic_without_its_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(InvalidInput, match=r'uv tool install --reinstall "\.\[heic\]"'):
        read(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")


@pytest.mark.parametrize("format", ["jpeg", "png", "webp", "tiff", "avif"])
def test_a_view_is_upright_and_has_no_metadata(format):
    upright = Image.new("RGB", (60, 100), "white")
    upright.paste("black", (0, 0, 60, 50))
    tags = exif(Orientation=6, Make="Secret")
    data = encoded(upright.rotate(90, expand=True), format, exif=tags.tobytes(), comment="Secret")
    image = shown(data).convert("L")
    assert image.size == (60, 100) and image.getpixel((30, 10)) < 30 < 220 < image.getpixel((30, 90))
    assert b"Secret" not in encode_page(data, 1).data


def test_a_view_of_the_noisiest_picture_still_fits():
    seen = encode_page(encoded(Image.frombytes("RGB", (1600, 1600), random.Random(1).randbytes(7_680_000)), "bmp"), 1)
    assert len(base64.b64encode(seen.data)) < 750_000
    assert (seen.media_type, Image.open(io.BytesIO(seen.data)).size) == ("image/jpeg", (seen.width, seen.height))


def test_a_long_screenshot_stays_wide_enough_to_read():
    assert shown(encoded(Image.new("L", (1200, 9000)))).size == (600, 4500)


def test_a_page_of_a_pdf_is_shown_legibly():
    seen = encode_page(pdf(text("one"), text(SENTENCE, size=8)), 2)
    assert seen[1:] == ("image/png", 1212, 1568, 2)
    assert recognised(seen.data) == SENTENCE


@pytest.mark.parametrize(
    ("data", "page", "error", "reason"),
    [
        (make_pdf("one", "two"), 3, NotFound, "pages 1 to 2"),
        (make_pdf("one"), 0, NotFound, "no page 0"),
        (encoded(LINE), 2, NotFound, "only one page"),
        (b"<svg/>", 1, InvalidInput, "neither a PDF nor"),
        (make_pdf("one")[:200], 1, InvalidInput, "cut off"),
    ],
    ids=["past the end", "zero", "picture", "svg", "damaged"],
)
def test_what_cannot_be_shown_says_why(data, page, error, reason):
    with pytest.raises(error, match=reason):
        encode_page(data, page)


def test_a_real_page_in_two_columns_is_read_from_its_view_column_by_column(data):
    page = Image.open(io.BytesIO(encode_page((data / "documents/pdf-multicolumn.pdf").read_bytes(), 1).data))
    top = encoded(page.crop((0, 0, page.width, page.height // 2)))
    assert "with two columns filled with Lorem Ipsum text" in " ".join(recognised(top).split())


@pytest.mark.parametrize("format", FORMATS)
def test_a_mutated_picture_is_read_or_refused(format):
    chance = random.Random(format)
    original = encoded(LINE.resize((40, 16)), format, exif=exif(Orientation=6, DateTime="2024:01:01").tobytes())
    for _ in range(40):
        data = bytearray(original)
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(min(len(data), 400))] = chance.randrange(256)
        with suppress(InvalidInput):
            assert read(bytes(data)).text.strip("\f") == ""
            assert encode_page(bytes(data), 1).width > 0


def test_naming_the_formats_loads_no_imaging_library():
    script = "import sys, pkb.formats.pictures.viewing, pkb.formats.table, pkb.index.ingest.ocr; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"PIL", "numpy", "pypdfium2"} & set(loaded)

"""Pictures that are very tall, or in a script that Tesseract lacks."""

import os
import re
from random import Random

import numpy as np
import pytest
from clients import fill, pkb
from drawn import clouds, encoded, lettering, photographed, purchases, receipt
from pdfs import image, pdf, text
from PIL import Image, ImageDraw
from servers import require_program

from pkb import KnowledgeBase
from pkb.errors import InvalidInput
from pkb.formats.documents.pdf.rendering import render_for_ocr
from pkb.formats.pictures import strips
from pkb.formats.pictures.cleaning import detect_text_thoroughly, look_like_text
from pkb.formats.pictures.decoding import PictureFile
from pkb.index.ingest.ocr import read_scanned_page


def bill(lines):
    return lettering("\n".join(f"Line item {number} costs {number}.50" for number in range(10, 10 + lines)), 28)


def items(picture):
    require_program("tesseract")
    read = read_scanned_page(encoded(picture), 1, 120).text
    return [int(number) for number in re.findall(r"item (\d+) costs \1\.50", read)]


def unknown_script():
    """Three lines of words, whose letters are strokes between the points of a grid."""
    chance, page = Random(1), Image.new("L", (760, 260), "white")
    for row in range(3):
        for column in (column for column in range(24) if column % 6 != 5):
            points = [(40 + 28 * column + 10 * x, 40 + 70 * row + 15 * y) for x in range(3) for y in range(3)]
            ImageDraw.Draw(page).line(chance.sample(points, 5), "black", 3)
    return page


def test_a_tall_picture_keeps_its_size_and_is_cut_between_its_lines():
    page = Image.new("L", (1900, 15_000), "white")
    page.paste(bill(330))
    parts = PictureFile(encoded(page)).strips(1, 6_000_000)
    assert len(parts) > 1 and np.array_equal(np.vstack(parts), page)
    assert all(np.asarray(part)[[0, -1]].min() == 255 for part in parts)


@pytest.mark.parametrize("angle", [0, 180])
def test_the_strips_of_a_tall_picture_are_read_in_order(monkeypatch, angle):
    monkeypatch.setattr(strips, "_WHOLE_ROWS", 600)
    monkeypatch.setattr(strips, "_MOST_ROWS", 600)
    assert items(bill(28).rotate(angle)) == list(range(10, 38))


def test_letters_that_line_up_in_columns_are_not_read_as_lines():
    assert items(bill(24).rotate(90, expand=True)) == list(range(10, 34))


def test_text_that_cannot_be_read_is_reported_and_a_photo_without_text_is_not(vault):
    require_program("tesseract")
    files = {"a.png": unknown_script(), "b.png": photographed(Image.new("L", (400, 400), "white")), "c.png": bill(3)}
    with KnowledgeBase.open(fill(vault, {name: encoded(files[name]) for name in files}), watch=False) as kb:
        [problem] = kb.status().problems
        assert problem.id == "a.png" and "could not read" in problem.reason and "language pack" in problem.reason
        with pytest.raises(InvalidInput, match="seems to hold text"):
            kb.fetch("a.png")
        assert "No text was found" in kb.fetch("b.png").notice


def test_a_scanned_page_that_cannot_be_read_is_reported_and_can_be_read_again(vault, tmp_path):
    require_program("tesseract")
    bill(3).save(fill(vault, {"a.md": ""}) / "a.pdf", append_images=[unknown_script()], save_all=True, resolution=150)
    with KnowledgeBase.open(vault, watch=False) as kb:
        [problem] = kb.status().problems
        assert "page 2 seems to hold text" in problem.reason and "move the file out" in problem.reason
        fetched = kb.fetch("a.pdf")
        assert "costs 11.50" in fetched.text and problem.reason in fetched.notice and "from OCR" in fetched.notice
    (vault / "a.pdf").rename(tmp_path / "a.pdf")
    pkb("sync", "--folder", vault)
    (tmp_path / "a.pdf").rename(vault / "a.pdf")
    without_tesseract = os.environ | {"PATH": ""}
    assert "Install Tesseract" in pkb("status", "--folder", vault, env=without_tesseract).stdout


def test_a_doubtful_number_on_a_scanned_page_is_marked():
    require_program("tesseract")
    page = lettering("Bread costs 12.50\nButter costs 7414\nCheese costs 31.20", 28)
    read = read_scanned_page(encoded(page, "PDF"), 1, 120).text
    assert [line.endswith("(?)") for line in read.splitlines()] == [False, True, False]


def test_amounts_whose_last_digit_a_crease_hides_are_marked():
    require_program("tesseract")
    paper = receipt([("Brushes", "64.15"), ("Bread", "89.2"), ("Paint", "1.7"), ("TOTAL", "155.1")])
    assert re.findall(r"(\w+) \S+\(\?\)", read_scanned_page(encoded(paper), 1, 120).text) == ["Bread", "Paint", "TOTAL"]


def under_a_dark_lid(paper):
    page = Image.new("L", (1700, 2200), 40)
    page.paste(paper, (200, 200))
    return page


@pytest.mark.parametrize("taken", [lambda paper: photographed(paper, angle=4, light=(1, 0.7)), under_a_dark_lid])
def test_a_receipt_in_a_pdf_keeps_its_amounts_beside_their_names(taken):
    require_program("tesseract")
    read = read_scanned_page(encoded(taken(receipt(purchases(1))), "PDF", resolution=200), 1, 120).text
    assert {" ".join(row) for row in purchases(1)} <= set(read.splitlines())


@pytest.mark.parametrize(
    ("page", "drawings"),
    [
        (image(216, 168, 500) + image(216, 168, 200) + text("Receipts"), 2),
        (image(612, 396, 396) + image(612, 396, 0), 1),
        (image(216, 168, 500) + image(216, 168, 200) + b"300 100 50 10 re f", 1),
    ],
    ids=["pasted", "strips of a scan", "beside letters that are drawn as shapes"],
)
def test_pasted_pictures_are_read_one_by_one(page, drawings):
    assert len(render_for_ocr(pdf(page), 1, lambda width, height: 1)) == drawings


def test_a_picture_under_a_caption_is_read_and_one_amid_much_text_is_mentioned(vault):
    require_program("tesseract")
    paper, pasted = receipt(purchases(1)), image(216, 168, 300)
    files = {
        "claim.pdf": pdf(pasted + text("Lunch with the roofer, and a tip of 3.20"), picture=paper),
        "report.pdf": pdf(pasted + text("The roof was mended in the spring.\n" * 20), picture=paper),
        "slide.pdf": pdf(image() + text("Holidays"), picture=clouds((600, 800), 60, 1)),
    }
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        claim, report, slide = map(kb.fetch, files)
        assert " ".join(purchases(1)[-1]) in claim.text and claim.text.count("3.20") == 1
        assert "from OCR" in claim.notice and "not read" not in claim.notice
        assert report.notice == "Pictures on its pages are not read. `view_image` shows a page."
        assert (slide.text, slide.notice) == ("Holidays", None)
        assert not kb.status().problems


def test_a_few_sightings_do_not_make_text_of_the_many_letters_that_ocr_imagines():
    seen = detect_text_thoroughly(bill(3).convert("L"))
    assert look_like_text(seen, letters=60) and not look_like_text(seen, letters=6000)

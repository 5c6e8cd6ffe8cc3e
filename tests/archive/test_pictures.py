"""Pictures from the folder to the answer: listed, read by OCR after all else, and shown to the model."""

import base64
import io
import json
from datetime import datetime
from random import Random

import pytest
from clients import call, connect, fill, found, refusal
from PIL import Image, ImageDraw, ImageFont
from samples import make_mbox, make_message, make_pdf
from servers import require_program

from pkb import KnowledgeBase
from pkb.index.ingest import scheduler

pytestmark = pytest.mark.anyio
ORIENTATION, TAKEN, EXIF = 0x0112, 0x9003, 0x8769


def receipt(*lines, format="JPEG", sideways=False, taken=None):
    picture = Image.new("RGB", (900, 600), "ivory")
    ImageDraw.Draw(picture).text((60, 60), "\n".join(lines), "black", ImageFont.load_default(44), spacing=24)
    exif = Image.Exif()
    if sideways:
        picture, exif[ORIENTATION] = picture.rotate(90, expand=True), 6
    if taken:
        exif.get_ifd(EXIF)[TAKEN] = taken
    return saved(picture, format, exif=exif)


def saved(picture, format, **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def sky():
    return saved(Image.linear_gradient("L").resize((800, 600)), "JPEG")


def ids(kb, query):
    return [hit.id for hit in kb.search(query).results]


async def test_photos_of_receipts_in_a_second_source_are_listed_and_read(vault, tmp_path, configure, era):
    require_program("tesseract")
    files = {
        "Receipts/a.pdf": make_pdf("Plumber total 285.00"),
        "Receipts/b.jpg": receipt("Harbour Hardware", "Total 431.50", sideways=True),
        "Receipts/c.png": receipt("Corner Bakery", "Total 199.50", format="PNG"),
        "Receipts/sky.jpg": sky(),
    }
    configure(sources={"notes": {"url": str(vault)}, "docs": {"url": str(fill(tmp_path / "docs", files))}})
    async with connect(None, era) as client:
        assert await found(client, "bakery") == ["docs:Receipts/c.png"]
        assert len(await found(client, "total")) == 3
        listing = await call(client, "browse", folder="docs:Receipts")
        documents = await call(client, "find_documents", folder="docs:Receipts")
        photo, plain = [await call(client, "fetch", id=f"docs:Receipts/{name}.jpg") for name in ("b", "sky")]
        status = await call(client, "status")
    assert len(listing["items"] + listing["other_files"]) == len(documents["documents"]) == 4
    assert "431.50" in photo["text"] and "OCR" in photo["notice"] and photo["metadata"]["format"] == "image"
    assert plain["text"] == "" and "No text was found" in plain["notice"]
    assert (status["files"]["read"], status["problems"]) == (4, [])


def test_a_moved_or_mailed_picture_keeps_its_text_and_is_not_read_again(vault, extractions):
    require_program("tesseract")
    photo = receipt("Harbour Hardware", "Total 431.50", taken="2019:05:04 12:30:00")
    with KnowledgeBase.open(fill(vault, {"a.jpg": photo}), watch=False) as kb:
        assert extractions("documents") == 1
        kb.move("a.jpg", "Kept/b.jpg")
        fill(vault, {"Inbox": make_mbox(make_message(attachments={"c.jpg": photo}))})
        kb.sync()
        assert sorted(ids(kb, "hardware")) == ["Kept/b.jpg", "mail:one@example.org/c.jpg"]
        assert extractions("documents") == 0
        assert datetime.fromisoformat(kb.fetch("Kept/b.jpg").metadata["date"]).date().isoformat() == "2019-05-04"
        assert ids(kb, "hardware after:2026-01-01") == ["mail:one@example.org/c.jpg"]


def test_without_tesseract_status_names_the_pictures_that_may_hold_text(vault, without_tesseract):
    with KnowledgeBase.open(fill(vault, {"a.jpg": receipt("Corner Bakery"), "sky.jpg": sky()}), watch=False) as kb:
        [problem] = kb.status().problems
        assert problem.id == "a.jpg" and "Install Tesseract" in problem.reason
        assert "Install Tesseract" in kb.fetch("a.jpg").notice and not kb.status().indexing
        assert "in 1 file are not searched" in kb.search("bakery").notice


def test_many_pictures_wait_for_a_sync_and_are_listed_meanwhile(vault, monkeypatch):
    monkeypatch.setattr(scheduler, "_FEW_PICTURES", 1)
    with KnowledgeBase.open(fill(vault, {"a.md": "boiler", "a.jpg": sky(), "b.jpg": sky()}), watch=False) as kb:
        assert ids(kb, "boiler") == ["a.md"] and kb.status().files.waiting == 2 and kb.search("x").indexing
        assert kb.browse().other_files == ["a.jpg", "b.jpg"] and len(kb.find_documents().documents) == 2
        assert "No text was found" in kb.fetch("a.jpg").notice
        kb.sync()
        assert kb.status().files.read == 3 and not kb.search("x").indexing


def test_a_source_turns_pictures_off_and_on(vault, configure):
    require_program("tesseract")
    photo = receipt("Corner Bakery", "Total 199.50")
    fill(vault, {"till.jpg": photo, "Inbox": make_mbox(make_message(attachments={"c.jpg": photo}))})
    for pictures in (False, True, False):
        configure(sources={"notes": {"url": str(vault), "pictures": pictures}})
        with KnowledgeBase.open(watch=False) as kb:
            assert len(ids(kb, "bakery")) == (2 if pictures else 0) and ids(kb, "till") == ["till.jpg"]
            assert ("pictures = false" in kb.fetch("till.jpg").notice) != pictures
            assert kb.status().files.not_read_by_type == (None if pictures else {".jpg": 1})
            assert kb.view_image("till.jpg").width == 900


async def test_view_image_shows_a_picture_a_mailed_photo_and_a_page(vault, era, without_tesseract):
    noise = saved(Image.frombytes("RGB", (1800, 1200), Random(1).randbytes(1800 * 1200 * 3)), "PNG", compress_level=0)
    mail = make_message(attachments={"photo.jpg": receipt("x", sideways=True)})
    async with connect(
        fill(vault, {"noise.png": noise, "a.eml": mail, "a.pdf": make_pdf("one", "two")}), era
    ) as client:
        await found(client, "two")
        for arguments, is_wide in (
            ({"id": "noise.png"}, True),
            ({"id": "mail:one@example.org/photo.jpg"}, True),
            ({"id": "a.pdf", "page": 2}, False),
        ):
            result = await client.call_tool("view_image", arguments)
            image, text = result.content
            width, height = Image.open(io.BytesIO(base64.b64decode(image.data))).size
            assert result.structured_content is None and len(image.data) < 750_000
            assert (width > height) == is_wide
            assert json.loads(text.text).items() >= {**arguments, "width": width, "media_type": image.mime_type}.items()


async def test_view_image_names_what_it_cannot_show(vault, era, configure):
    configure(sources={"notes": {"url": str(vault), "exclude": ["Private/"]}})
    fill(vault, {"a.md": "x", "a.pdf": make_pdf("one"), "cut.jpg": sky()[:40], "Private/a.jpg": sky()})
    async with connect(None, era) as client:
        assert "'a.md' cannot be shown" in await refusal(client, "view_image", id="a.md")
        assert "damaged" in await refusal(client, "view_image", id="cut.jpg")
        assert "exclude" in await refusal(client, "view_image", id="Private/a.jpg")
        for page in (0, 2):
            assert f"page {page}" in await refusal(client, "view_image", id="a.pdf", page=page)

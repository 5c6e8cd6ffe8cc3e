import json
import os
import sys

import pytest
from clients import call, connect, fill, found, pkb, refusal
from samples import Scan, make_docx, make_message, make_pdf, make_xlsx
from servers import require_program
from systems import IS_WINDOWS

from pkb import KnowledgeBase
from pkb.errors import InvalidInput

pytestmark = [pytest.mark.anyio, pytest.mark.own_workers]


def opened(vault):
    return KnowledgeBase.open(vault, watch=False)


def ids(kb, query):
    return [hit.id for hit in kb.search(query).results]


def problems(kb):
    return {problem.id: problem.reason for problem in kb.status().problems}


async def test_one_search_finds_the_note_the_thread_and_the_page_of_the_attachment(vault, era):
    quote = make_pdf("Dear customer", "Our terms", "Quote for the roof: 18,400 in slate")
    answer = make_message("The board decided to accept.", message_id="<two@x>", in_reply_to="<one@example.org>")
    files = {"Board.md": "The board decided to mend the roof.", "Soup.md": "Leeks.", "Mail/cur/2:2,S": answer}
    fill(vault, files | {"Mail/cur/1:2,S": make_message("Here it is.", attachments={"Offer.pdf": quote})})
    async with connect(vault, era) as client:
        await found(client, "")
        query = "what did the board decide about the roof, and where is the quote?"
        hits = {hit["id"]: hit for hit in (await call(client, "search", query=query))["results"]}
        attachment = "mail:one@example.org/Offer.pdf"
        assert hits.keys() == {"Board.md", "mail:two@x", "mail:one@example.org", attachment}
        assert hits[attachment]["page"] == 3
        assert (await call(client, "fetch", id=attachment, page=3))["text"] == "Quote for the roof: 18,400 in slate"
        assert "pages 1 to 3" in await refusal(client, "fetch", id=attachment, page=4)
        assert "18,400" in (await call(client, "summarize", id=attachment))["summary"]


def test_every_phrase_of_the_real_documents_is_found_but_the_locked_and_the_scanned(data, without_tesseract):
    manifest = json.loads((data / "documents/manifest.json").read_bytes())
    with opened(data / "documents") as kb:
        missed = {entry["file"] for entry in manifest if entry["file"] not in ids(kb, f'"{entry["phrase"]}"')}
        assert missed == {"pdf-password.pdf", "pdf-scanned-brochure.pdf"}
        assert problems(kb).keys() - missed == {"pdf-german-book.pdf"}  # One of its pages is a figure with a caption.


def test_a_scanned_page_is_named_until_tesseract_is_installed_and_is_then_found(vault, without_tesseract):
    fill(vault, {"Lease.pdf": make_pdf("Typed cover", Scan("The tenant pays for the chimney"))})
    with opened(vault) as kb:
        assert ids(kb, "cover") == ["Lease.pdf"] and not ids(kb, "chimney") and not kb.progress
        assert "not read yet: 2. Install Tesseract" in problems(kb)["Lease.pdf"]
    without_tesseract()
    require_program("tesseract")
    assert "Lease.pdf, page 2" in pkb("search", "chimney", "--folder", vault).stdout
    with opened(vault) as kb:
        assert not problems(kb) and not kb.progress
        assert "these pages is from OCR: 2. " in kb.fetch("Lease.pdf").notice


def test_a_cursor_from_before_ocr_is_refused_afterwards(vault, configure, without_tesseract):
    configure(limits={"page_chars": 1000})
    with opened(fill(vault, {"Lease.pdf": make_pdf(Scan("The tenant pays"), *["Typed clause " * 4] * 30)})) as kb:
        cursor = kb.fetch("Lease.pdf").next_cursor
        assert "clause" in kb.fetch("Lease.pdf", cursor=cursor).text
        without_tesseract()
        require_program("tesseract")
        kb.sync()
        with pytest.raises(InvalidInput, match="has changed since"):
            kb.fetch("Lease.pdf", cursor=cursor)


async def test_a_server_reads_an_attached_scan_in_the_background(vault):
    require_program("tesseract")
    fill(vault, {"a.eml": make_message(attachments={"Scan.pdf": make_pdf(Scan("The gutter is blocked"))})})
    async with connect(vault) as client:
        assert await found(client, "gutter") == ["mail:one@example.org/Scan.pdf"]


def test_a_command_that_only_reads_does_not_wait_for_a_long_scan_and_says_so(vault):
    require_program("tesseract")
    fill(vault, {"Book.pdf": make_pdf(*[Scan("Chapter")] * 11), "a.md": "Chapter"})
    with opened(vault) as kb:
        hits = kb.search("chapter")
        assert [hit.id for hit in hits.results] == ["a.md"] and hits.indexing


def test_a_bad_file_is_named_with_its_reason_and_the_others_are_indexed(vault):
    whole = make_docx("Minutes about the boiler", comments=["Ask the plumber"])
    bad = {"cut.docx": whole[:200], "cut.pdf": make_pdf("x")[:60], "empty.pdf": b"", "empty.eml": b"", "x.mbox": "Hi"}
    sheet = make_xlsx([["Budget"], [], [], ["Item", "Cost"], ["Boiler", 120]])
    with opened(fill(vault, bad | {"whole.docx": whole, "sheet.xlsx": sheet, "~$whole.docx": b"\5Zoe\0"})) as kb:
        assert problems(kb).keys() == bad.keys()
        assert sorted(ids(kb, "boiler")) == ["sheet.xlsx", "whole.docx"] and ids(kb, "plumber") == ["whole.docx"]
        assert "| Item | Cost |" in (text := kb.fetch("sheet.xlsx").text) and "NaN" not in text
        with pytest.raises(InvalidInput, match="cut off"):
            kb.fetch("cut.pdf")


@pytest.mark.parametrize(
    ("order", "setting"),
    [
        ("HANG", "extract_seconds"),
        ("CRASH", "extract_memory_mb"),
        pytest.param(
            "SWELL",
            "extract_memory_mb",
            marks=[pytest.mark.wine, pytest.mark.skipif(sys.platform == "darwin", reason="no limit")],
        ),
    ],
)
def test_a_file_that_hangs_or_kills_its_worker_costs_only_itself(vault, configure, extractions, order, setting):
    memory_mb = 300 if IS_WINDOWS else 2048
    configure(limits={"extract_seconds": 3 if order == "HANG" else 60, "extract_memory_mb": memory_mb})
    with opened(fill(vault, {"a.csv": "boiler,1", "b.csv": order, "c.csv": "boiler,2"})) as kb:
        assert sorted(ids(kb, "boiler")) == ["a.csv", "c.csv"]
        assert list(problems(kb)) == ["b.csv"] and setting in problems(kb)["b.csv"]
        while "too busy" in problems(kb)["b.csv"]:  # A starved worker rightly gets another try.
            kb.sync()
        extractions("documents")
        kb.sync()
        assert "b.csv" in problems(kb) and not extractions("documents")


def test_an_attachment_that_kills_its_worker_costs_neither_its_message_nor_the_others(vault, extractions):
    message = make_message("boiler", attachments={"a.csv": b"boiler,1", "b.csv": b"CRASH", "c.csv": b"boiler,2"})
    with opened(fill(vault, {"a.eml": message})) as kb:
        assert sorted(ids(kb, "boiler")) == [f"mail:one@example.org{name}" for name in ("", "/a.csv", "/c.csv")]
        assert list(problems(kb)) == ["mail:one@example.org/b.csv"]


def test_what_is_over_a_limit_names_it_and_is_read_once_it_is_raised(vault, configure):
    filler = "word " * 3000
    files = {"big.csv": f"{filler * 2},boiler", "big.eml": make_message(f"boiler {filler * 2}")}
    fill(vault, files | {"swells.docx": make_docx(filler, "boiler")})
    configure(limits={"document_mb": 0.02, "text_mb": 0.01})
    with opened(vault) as kb:
        assert not ids(kb, "boiler") and ids(kb, "word") == ["swells.docx"]
        assert problems(kb)["big.csv"] == problems(kb)["big.eml"] and "`limits.document_mb`" in problems(kb)["big.csv"]
        assert "`limits.text_mb`" in problems(kb)["swells.docx"]
    configure()
    with opened(vault) as kb:
        assert len(ids(kb, "boiler")) == 3 and not problems(kb)


def test_a_content_is_extracted_once_wherever_it_is_copied_moved_or_attached(vault, extractions):
    pdf = make_pdf("The boiler")
    with opened(fill(vault, {"a.pdf": pdf, "b.pdf": pdf})) as kb:
        assert extractions("documents") == 1
        fill(vault, {"mail.eml": make_message(attachments={"c.pdf": pdf})})
        (vault / "a.pdf").rename(vault / "moved.pdf")
        os.utime(vault / "b.pdf", (1e9, 1e9))
        kb.sync()
        assert sorted(ids(kb, "boiler")) == ["b.pdf", "mail:one@example.org/c.pdf", "moved.pdf"]
        assert extractions("documents") == 0


def test_a_changed_document_is_fetched_as_it_is_now(vault):
    with opened(fill(vault, {"a.pdf": make_pdf("old")})) as kb:
        fill(vault, {"a.pdf": make_pdf("new")})
        assert kb.fetch("a.pdf").text == "new" and not ids(kb, "old")


def test_a_note_keeps_its_links_when_a_copy_of_it_was_attached_first(vault):
    with opened(fill(vault, {"a.eml": make_message(attachments={"Plan.md": b"See [[Roof]]."}), "Roof.md": ""})) as kb:
        kb.write("Plan", "See [[Roof]].")
        assert [link.id for link in kb.links("Roof").backlinks] == ["Plan.md"]

"""Filling in the scanned pages of documents, one page at a time, so that an interruption costs little."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pkb.config import Limits
from pkb.errors import PkbError
from pkb.index.catalog.catalog import Catalog, Stored
from pkb.index.catalog.recording import Recorder
from pkb.index.ingest.ocr import read_scanned_page, tesseract_installed
from pkb.index.ingest.originals import original_chunks
from pkb.index.ingest.workers import WorkerFailed, Workers
from pkb.sources.base import Skipped, content_version
from pkb.sources.ids import Sources

_WAITING = """
    digest IN (SELECT digest FROM contents WHERE scanned NOT NULL)
    AND source NOT IN (SELECT source FROM scans WHERE problem NOT NULL)
    AND EXISTS (SELECT 1 FROM files WHERE (source, path) = (items.source, items.path) AND version != '')
"""
"""The items with scanned pages whose file can be had."""


class _Page(NamedTuple):
    digest: str
    document: bytes
    number: int


def pages_waiting(catalog: Catalog) -> int:
    sql = "SELECT total(json_array_length(scanned)) FROM contents WHERE digest IN"
    [(pages,)] = catalog.run(f"{sql} (SELECT digest FROM items WHERE {_WAITING})")
    return int(pages) if pages and tesseract_installed() else 0


def read_scans(
    catalog: Catalog, sources: Sources, workers: Workers, limits: Limits, must_yield: Callable[[], bool]
) -> None:
    """The newest documents first. It stops when `must_yield`, because everything else comes before this."""
    record = Recorder(catalog, sources)

    def pages() -> Iterator[_Page]:
        failing: set[str] = set()
        for item in catalog.items(f"{_WAITING} GROUP BY digest ORDER BY moment DESC"):
            if must_yield():
                return
            if item.source in failing:
                continue
            if (document := _original(catalog, sources, item)) is not None:
                numbers = json.loads(catalog.content(item.digest).scanned or "[]")
                yield from (_Page(item.digest, document, number) for number in numbers if not must_yield())
            elif sources[item.source].remote:
                failing.add(item.source)

    def read(page: _Page) -> tuple[str, str | None]:
        try:
            # Tesseract must end before its worker is killed, or it would run on.
            return workers.call(read_scanned_page, page.document, page.number, 0.9 * limits.extract_seconds), None
        except WorkerFailed as failure:
            return "", f"OCR failed on page {page.number}. {failure}"

    for page, (text, problem) in workers.map(read, pages(), ahead=1):
        with catalog.transaction():
            _fill_in(catalog, record, page, text, problem)


def _original(catalog: Catalog, sources: Sources, item: Stored) -> bytes | None:
    """A file that cannot be had, or has changed, is left alone until a sync has read it again."""
    try:
        document = b"".join(original_chunks(catalog, sources[item.source], item))
        if item.digest.startswith(content_version(document)):
            return document
        reason = "It changed before OCR came to it, and will be read again."
    except PkbError as error:
        reason = f"OCR could not get it. {error}"
    with catalog.transaction():
        if catalog.run(
            "SELECT 1 FROM files WHERE source = ?1 AND path = ?2 AND queue IS NULL"
            " AND EXISTS (SELECT 1 FROM items WHERE digest = ?3 AND (source, path) = (?1, ?2))",
            [item.source, item.path, item.digest],
        ):
            Recorder(catalog, sources).skipped(item.source, Skipped(item.path, reason, temporary=True))
    return None


def _fill_in(catalog: Catalog, record: Recorder, page: _Page, text: str, problem: str | None) -> None:
    content = catalog.content(page.digest)
    waiting = json.loads(content.scanned or "[]")
    if page.number not in waiting:
        return
    waiting.remove(page.number)
    pages = content.text.split("\f")
    if page.number <= len(pages):
        pages[page.number - 1] = f"{pages[page.number - 1]}\n\n{text.replace(chr(12), ' ')}".strip()
    if not (waiting or any(pages)):
        problem = problem or "Its pages are pictures, in which OCR found no text."
    scanned = json.dumps(waiting) if waiting else None
    filled = content._replace(text="\f".join(pages), scanned=scanned, problem=content.problem or problem)
    record.content(page.digest, filled)

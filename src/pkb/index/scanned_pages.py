"""Filling in the scanned pages of documents, one page at a time, so that an interruption costs one page."""

import json

from pkb.config import Limits
from pkb.errors import PkbError
from pkb.index.catalog import Catalog, Stored
from pkb.index.ocr import read_scanned_page
from pkb.index.originals import original_chunks
from pkb.index.recording import Recorder
from pkb.index.workers import WorkerFailed, Workers
from pkb.sources.ids import Sources

WITH_SCANS = "digest IN (SELECT digest FROM contents WHERE scanned IS NOT NULL)"


def read_scans(catalog: Catalog, sources: Sources, workers: Workers, limits: Limits) -> None:
    for item in catalog.items(f"{WITH_SCANS} GROUP BY digest ORDER BY moment DESC"):
        try:
            data = b"".join(original_chunks(catalog, sources[item.source], item))
        except PkbError:
            continue  # Its source is away, which `status` says.
        for page in json.loads(catalog.content(item.digest).scanned or "[]"):
            if catalog.run("SELECT 1 FROM files WHERE queue IS NOT NULL AND source = ? LIMIT 1", [item.source]):
                return  # Everything else comes first.
            try:
                text, problem = workers.call(read_scanned_page, data, page, limits.extract_seconds), None
            except WorkerFailed as failure:
                text, problem = "", f"OCR failed on page {page}. {failure}"
            _record(catalog, Recorder(catalog, sources), item, page, text, problem)


def _record(catalog: Catalog, record: Recorder, item: Stored, page: int, text: str, problem: str | None) -> None:
    with catalog.transaction():
        content = catalog.content(item.digest)
        pages = content.text.split("\f")
        if page <= len(pages):
            pages[page - 1] = f"{pages[page - 1]}\n\n{text.replace(chr(12), ' ')}".strip()
        left = [other for other in json.loads(content.scanned or "[]") if other != page]
        if not (left or any(pages)):
            problem = problem or "Its pages are pictures, in which OCR found no text."
        scanned = json.dumps(left) if left else None
        record.content(
            item.digest, content._replace(text="\f".join(pages), scanned=scanned, problem=content.problem or problem)
        )

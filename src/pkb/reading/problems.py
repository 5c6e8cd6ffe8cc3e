"""Why something is not in the index, or is there only in part."""

import json

from pkb.index.index import Index
from pkb.index.ingest.ocr import tesseract_installed
from pkb.index.ingest.scanning import is_junk
from pkb.model import Problem
from pkb.sources.base import Source

_TROUBLED = (
    "SELECT id, source, path, problem, scanned FROM contents JOIN items USING (digest) WHERE digest IN"
    " (SELECT digest FROM contents WHERE problem NOT NULL UNION SELECT digest FROM contents WHERE scanned NOT NULL)"
)


def all_problems(index: Index) -> list[Problem]:
    """Whole sources first."""
    catalog = index.catalog
    found = {f"{name}:": why for name, why in catalog.run("SELECT source, problem FROM scans WHERE problem NOT NULL")}
    for source, path, why in catalog.run("SELECT source, path, problem FROM files WHERE problem NOT NULL"):
        found[index.sources.id_of(source, path)] = why
    for id, _, _, problem, scanned in sorted(catalog.run(_TROUBLED)):
        found.setdefault(id, content_problem(problem, scanned))
    return [Problem(id=id, reason=reason) for id, reason in found.items()]


def content_problem(problem: str | None, scanned: str | None) -> str | None:
    if not scanned:
        return problem
    pages = json.loads(scanned)
    listed = ", ".join(map(str, pages[:20])) + ", ..." * (len(pages) > 20)
    remedy = "OCR will read them after everything else." if tesseract_installed() else "Install Tesseract for OCR."
    return f"{problem or ''} These pages are scanned pictures with no text: {listed}. {remedy}".lstrip()


def why_not_indexed(index: Index, source: Source, path: str) -> str:
    if hidden := source.guards.hides(path):
        return f"It is outside the knowledge base: {hidden}."
    catalog = index.catalog
    sql = "SELECT path, queue, problem FROM files WHERE source = ? AND path = ?"
    parts = path.split("/")
    for length in range(len(parts), 0, -1):
        for known, queue, problem in catalog.run(sql, [source.name, "/".join(parts[:length])]):
            if problem:
                return str(problem if known == path else f"It is inside {known!r}. {problem}")
            if queue:
                return "It is waiting to be indexed."
            if catalog.items("source = ? AND path = ? LIMIT 1", source.name, known):
                return "It is a mailbox. `browse` lists its messages, which have ids of their own."
            if is_junk(source, path):
                return "Mail in Junk and Trash is skipped. Set `junk = true` for this source to index it."
            return "It is not a note, a document or mail, so only links to it are followed."
    for (problem,) in catalog.run("SELECT problem FROM scans WHERE source = ? AND problem NOT NULL", [source.name]):
        return str(problem)
    if catalog.paths_under(source.name, path):
        return "It is a folder. `browse` lists what is indexed in it."
    return "No such file has been seen in the source. Check the path."

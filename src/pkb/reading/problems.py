"""Why something is not in the index, or is there only in part."""

from collections.abc import Sequence

from pkb.formats.names import with_parents
from pkb.index.catalog import Failure, FailureCode, FileState
from pkb.index.catalog.failures import MAY_PASS
from pkb.index.snapshot import Snapshot
from pkb.model import Problem
from pkb.sources.base import Source

_KEEP_OLD_TEXT = (*MAY_PASS, FailureCode.IN_CLOUD)


def all_problems(snapshot: Snapshot) -> list[Problem]:
    """Whole sources first. Placeholders are only counted, since there can be very many."""
    found = {f"{source.name}:": snapshot.files.outage(source.name) for source in snapshot.sources}
    for file in snapshot.files.failed(with_placeholders=False):
        found[snapshot.sources.id_of(file.source, file.path)] = file.failure and file.failure.reason
    for item in snapshot.items.incomplete():
        found.setdefault(item.id, content_problem(snapshot, item.failure, item.scanned))
    return [Problem(id=id, reason=reason) for id, reason in found.items() if reason]


def content_problem(snapshot: Snapshot, failure: Failure | None, scanned: Sequence[int]) -> str | None:
    reasons = [failure.reason] if failure else []
    if scanned:
        listed = ", ".join(map(str, scanned[:20])) + (", ..." if len(scanned) > 20 else "")
        remedy = "OCR will read them after everything else." if snapshot.has_ocr else "Install Tesseract for OCR."
        reasons.append(f"These pages are scanned pictures with no text: {listed}. {remedy}")
    return " ".join(reasons) or None


def why_stale(snapshot: Snapshot, source: Source, path: str) -> str | None:
    """Where a file has changed, and what the index has of it is from before."""
    file = snapshot.files.get(source.name, path)
    if file and file.state is FileState.WAITING:
        return snapshot.files.outage(source.name) or "The file has just changed again."
    if file and file.state is FileState.FAILED and file.failure and file.failure.code in _KEEP_OLD_TEXT:
        return file.failure.reason
    return None


def why_not_indexed(snapshot: Snapshot, source: Source, path: str) -> str:
    if hidden := source.guards.hides(path):
        return f"It is outside the knowledge base: {hidden}."
    around = (snapshot.files.get(source.name, place) for place in with_parents(path))
    if file := next(filter(None, around), None):
        if file.state is FileState.FAILED and file.failure:
            return file.failure.reason if file.path == path else f"It is inside {file.path!r}. {file.failure.reason}"
        if file.state is FileState.WAITING:
            return "It is waiting to be indexed."
        if file.state is FileState.READ:
            return "It is a mailbox. `browse` lists its messages, which have ids of their own."
        if source.guards.skips_mail_in(path):
            return "Mail in Junk and Trash is skipped. Set `junk = true` for this source to index it."
        return "It is not a note, a document or mail, so only links to it are followed."
    if outage := snapshot.files.outage(source.name):
        return outage
    if snapshot.files.is_folder(source.name, path):
        return "It is a folder. `browse` lists what is indexed in it."
    return "No such file has been seen in the source. Check the path."

"""Explains why something is not in the index, or is there only in part."""

from collections.abc import Iterator, Sequence

from pkb.formats.names import with_parents
from pkb.formats.table import PICTURE, is_picture
from pkb.formats.unsupported import WORKAROUNDS, is_never_read, suffix_of, why_unread
from pkb.index.catalog import Content, Failure, FailureCode, FileState, StoredItem
from pkb.index.catalog.failures import TEMPORARY_FAILURES
from pkb.index.snapshot import Snapshot
from pkb.model import Problem
from pkb.sources.base import Source
from pkb.sources.skipping import MAX_SNIFFED_BYTES, why_mail_skipped, why_skipped

_LIMITS_OF_OCR = "It may misread a digit and miss handwriting. `(?)` marks a doubtful number."
_MOST_PAGES = 20
_FAILURES_THAT_KEEP_TEXT = (*TEMPORARY_FAILURES, FailureCode.IN_CLOUD)


def all_problems(snapshot: Snapshot) -> list[Problem]:
    """Lists whole sources first, and pictures last. Cloud placeholders are left out, since there can be very many."""
    stored = {name: snapshot.files.source(name) for name in snapshot.sources.names}
    found = {f"{name}:": source.outage or source.backlog for name, source in stored.items()}
    for file in snapshot.files.failed(with_placeholders=False):
        found[snapshot.sources.id_of(file.source, file.path)] = file.failure and file.failure.reason
    for ignored in snapshot.files.ignored():
        if workaround := WORKAROUNDS.get(suffix_of(ignored.path)):
            found[snapshot.sources.id_of(ignored.source, ignored.path)] = workaround
    for item in sorted(snapshot.items.incomplete(), key=lambda item: item.format == PICTURE.name):
        found.setdefault(item.id, content_problem(snapshot, item.format, item.failure, item.scanned))
    return [Problem(id=id, reason=reason) for id, reason in found.items() if reason]


def content_problem(
    snapshot: Snapshot, format: str | None, failure: Failure | None, scanned: Sequence[int]
) -> str | None:
    """Says what of an item's text is missing: what failed, and the `scanned` pages that wait for OCR."""
    reasons = [failure.reason] if failure else []
    if scanned and format == PICTURE.name:
        remedy = "OCR will read it after everything else." if snapshot.has_ocr else "Install Tesseract for OCR."
        reasons.append(f"This picture may hold text that is not read yet. {remedy} `view_image` shows it.")
    elif scanned:
        remedy = "OCR will read them after everything else." if snapshot.has_ocr else "Install Tesseract for OCR."
        reasons.append(f"These pages are scans or have pictures that are not read yet: {_page_list(scanned)}. {remedy}")
    return " ".join(reasons) or None


def document_notice(snapshot: Snapshot, item: StoredItem, content: Content) -> str | None:
    """Says what a reader should know about a document's text, besides its `content_problem`."""
    if not item.format:
        return f"{why_by_name_alone(snapshot, item)} `download_document` saves the file."
    is_image = item.format == PICTURE.name
    has_text = bool(content.text.strip())
    if has_text and is_image:
        return f"This text is from OCR. {_LIMITS_OF_OCR} `view_image` shows the picture."
    if has_text:
        return " ".join(_picture_notices(content)) or None
    if content.failure or content.scanned:
        return None
    if is_image:
        return "No text was found in it. `view_image` shows the picture."
    return "It holds no text. `download_document` saves the file."


def _picture_notices(content: Content) -> Iterator[str]:
    if content.recognised:
        yield f"Text on these pages is from OCR: {_page_list(content.recognised)}. {_LIMITS_OF_OCR}"
    if content.has_unread_pictures:
        yield f"Pictures on {'other' if content.recognised or content.scanned else 'its'} pages are not read."
    if content.pages and (content.recognised or content.has_unread_pictures):
        yield "`view_image` shows a page."


def is_attached_message(name: str) -> bool:
    return suffix_of(name) == ".msg"


def why_by_name_alone(snapshot: Snapshot, item: StoredItem) -> str:
    """Says why an item has no text, and is found only by its name."""
    if item.message_id and is_attached_message(item.title):
        return "What could be read of it is part of its message's text."
    return _why_unread(snapshot.sources[item.source], item.title, 0 if item.message_id else item.size)


def why_stale(snapshot: Snapshot, source: Source, path: str) -> str | None:
    """Says why the index may have only an earlier text of a file. Returns None if it is current."""
    if outage := snapshot.files.outage(source.name):
        return outage
    file = snapshot.files.get(source.name, path)
    if file and file.state is FileState.WAITING:
        return "The file has just changed again."
    if file and file.state is FileState.FAILED and file.failure and file.failure.code in _FAILURES_THAT_KEEP_TEXT:
        return file.failure.reason
    return None


def why_not_indexed(snapshot: Snapshot, source: Source, path: str) -> str:
    if hidden := source.guards.why_hidden(path):
        return f"It is outside the knowledge base: {hidden}."
    itself_or_container = (snapshot.files.get(source.name, one) for one in with_parents(path))
    if file := next(filter(None, itself_or_container), None):
        if file.state is FileState.FAILED and file.failure:
            return file.failure.reason if file.path == path else f"It is inside {file.path!r}. {file.failure.reason}"
        if file.state is FileState.WAITING:
            stored = snapshot.files.source(source.name)
            return f"It is waiting to be indexed. {stored.outage or stored.backlog or ''}".strip()
        if file.state is FileState.READ:
            return "It is a mailbox or an export. `browse` lists its items, which have ids of their own."
        if snapshot.items.first_in(source.name, file.path):
            return _why_unread(source, path, file.size)
        return (why_skipped(source, path) or why_mail_skipped(path)).reason
    if outage := snapshot.files.outage(source.name):
        return outage
    if snapshot.files.is_folder(source.name, path):
        return "It is a folder. `browse` lists what is indexed in it."
    return "No such file has been seen in the source. Check the path."


def _why_unread(source: Source, path: str, size: int) -> str:
    if is_picture(path) and not source.settings.pictures:
        return "This source has `pictures = false`, so no text is looked for in it. `view_image` shows it."
    if size > MAX_SNIFFED_BYTES and not (source.local_path(path) or is_never_read(path)):
        return f"It is over {MAX_SNIFFED_BYTES >> 20} MB and its name tells no format, so it is not downloaded."
    return "It is too small to hold text." if is_picture(path) else why_unread(path)


def _page_list(pages: Sequence[int]) -> str:
    return ", ".join(map(str, pages[:_MOST_PAGES])) + (", ..." if len(pages) > _MOST_PAGES else "")

"""One item's text: all of it, or a section, a page, or as much as fits one result."""

import json
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pkb.changes.draft import Draft
from pkb.changes.notices import joined
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput, NotFound, Unavailable
from pkb.formats.note.markdown import Heading
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.note.sections import find_part
from pkb.formats.table import PICTURE, check_is_text, is_note
from pkb.formats.text import break_before, decode, line_number
from pkb.index.catalog import FileState, StoredItem, dated
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import Fetched, OutlineEntry
from pkb.reading.metadata import common_metadata, metadata_of, note_metadata
from pkb.reading.naming import Target, resolve, url_of
from pkb.reading.problems import content_problem, document_notice, why_not_indexed, why_stale
from pkb.sources.base import NoteStore, content_version

_MOST_OUTLINED = 80
_PARSED_HERE_BYTES = 256 << 10


class Whole(NamedTuple):
    fetched: Fetched
    headings: Callable[[], Sequence[Heading]]
    pages: Sequence[str] = ()
    section: str | None = None
    """The one that a wikilink named."""


def part_of(whole: Whole, section: str | None, page: int | None, cursor: str | None, page_chars: int) -> Fetched:
    fetched, headings, pages, linked_section = whole
    text, start, end = fetched.text, 0, len(fetched.text)
    if page is not None:
        if not 1 <= page <= max(len(pages), 1) or (section and not pages):
            has = f"has pages 1 to {len(pages)}" if pages else "has no pages. Use `section` or `cursor`"
            raise NotFound(f"There is no page {page}: {fetched.id!r} {has}.")
        if pages:
            text, end = pages[page - 1], len(pages[page - 1])
    elif section := section or linked_section:
        start, end = find_part(text, headings(), section)
    about = fetched.version, len(text), section, page  # OCR adds to the text of one version.
    begin = max(start, position_of(cursor, *about))
    cut = _cut(text, begin, end, page_chars)
    fetched.text = text[begin:cut]
    if cut < end:
        fetched.next_cursor = cursor_at(cut, *about)
        fetched.outline = None if pages else _outline(text, [h for h in headings() if start <= h.start < end])
    return fetched


def read_whole(index: Index, draft: Draft | None, id: str) -> Whole:
    target, whole = _whole(index, draft, id)
    return whole._replace(section=target.section)


def stored_item(snapshot: Snapshot, target: Target) -> StoredItem:
    item = snapshot.items.get(target.id) or snapshot.items.first_in(target.source.name, target.path)
    file = snapshot.files.get(target.source.name, target.path)
    has_failed = item and not item.format and not item.message_id and file and file.state is not FileState.IGNORED
    if item is None or has_failed or (item.span and not target.is_contained):
        reason = why_not_indexed(snapshot, target.source, target.path)
        raise InvalidInput(f"{target.id!r} has no text to read. {reason}")
    return item


def _whole(index: Index, draft: Draft | None, id: str) -> tuple[Target, Whole]:
    """As it is now, even if the index has not come to it yet."""
    cause: object = None
    with index.snapshot() as snapshot:
        target = resolve(snapshot, draft, id)
        if target.is_contained and target.id.startswith("mail:"):
            return target, _indexed(snapshot, stored_item(snapshot, target))
        if is_note(target.path) and isinstance(target.source, NoteStore):
            try:
                if found := _from_store(snapshot, draft, target, target.source):
                    return target, found
            except (Unavailable, NotFound) as error:
                cause = error if isinstance(error, Unavailable) else snapshot.files.outage(target.source.name)
                if not (cause and snapshot.items.get(target.id)):
                    raise
    index.read_now(target.source, target.path, only_if_small=target.is_contained)
    with index.snapshot(fresh=False) as snapshot:
        if target.is_contained and not snapshot.items.get(target.id):
            raise NotFound(f"{target.id!r} is no longer in {target.path!r}, which has changed.")
        cause = cause or why_stale(snapshot, target.source, target.path)
        notice = f"This is the indexed copy, which may be stale. {cause}" if cause else None
        return target, _indexed(snapshot, stored_item(snapshot, target), notice)


def _from_store(snapshot: Snapshot, draft: Draft | None, target: Target, store: NoteStore) -> Whole | None:
    """Its `version` is what a write compares. None for a long note that a worker has yet to parse."""
    file, most = store.stat(target.path), snapshot.config.limits.text_mb
    if file and file.size > most * 2**20:
        raise InvalidInput(f"{target.id!r} is larger than {most:g} MB. Raise `limits.text_mb` to read it.")
    draft = draft if draft is not None and store is draft.store else None
    data = store.read(target.path) if draft is None else draft.read(target.path)
    if data is None:
        raise NotFound(f"{target.id!r} does not exist.")
    item = snapshot.items.get(target.id)
    if item and item.digest.startswith(content_version(data)):
        return _indexed(snapshot, item)
    if len(data) > _PARSED_HERE_BYTES and not (draft and target.path in draft):
        return None
    return parsed_note(snapshot, target, data, file.modified if file else time.time())


def parsed_note(snapshot: Snapshot, target: Target, data: bytes, modified: float) -> Whole:
    """From bytes that the index does not hold."""
    check_is_text(target.path, data)
    conventions = snapshot.files.conventions(target.source.name)
    decoded = decode(data, conventions.encoding)
    note = Note(target.path, decoded.text, conventions.daily_format)
    format = "markdown" if is_markdown(target.path) else "text"
    common = common_metadata("note", format, dated(note.date, modified).date, modified, decoded.legacy_encoding)
    properties = json.loads(json.dumps(note.properties))  # In the plain types that the index gives.
    fetched = Fetched(
        id=target.id,
        title=note.titles[0],
        text=note.text,
        url=target.source.url(target.path),
        version=content_version(data),
        metadata=common | note_metadata(note.tags, note.aliases, properties),
        notice=note.problem,
    )
    return Whole(fetched, lambda: note.structure.headings)


def _indexed(snapshot: Snapshot, item: StoredItem, staleness: str | None = None) -> Whole:
    content = snapshot.items.content(item.digest)
    problem = content_problem(snapshot, item.format, content.failure, content.scanned)
    is_awaited_picture = item.format == PICTURE.name and not content.failure
    if problem and not (content.text.strip() or item.kind == "message" or is_awaited_picture):
        raise InvalidInput(f"{item.id!r} has no text to read. {problem}")
    notices = [staleness, problem, document_notice(snapshot, item, content) if item.kind == "document" else None]
    pages = content.text.split("\f") if content.pages else []
    fetched = Fetched(
        id=item.id,
        title=item.title,
        text="\n\n".join(f"## Page {n}\n\n{page}" for n, page in enumerate(pages, 1)) if pages[1:] else content.text,
        url=url_of(snapshot.sources[item.source], item),
        version=item.digest[:20],
        metadata=metadata_of(snapshot, item, content),
        notice=joined(*notices),
    )
    return Whole(fetched, lambda: content.headings, pages)


def _cut(text: str, start: int, end: int, most: int) -> int:
    if end - start <= most:
        return end
    return break_before(text, start + most * 4 // 5, start + most)


def _outline(text: str, headings: list[Heading]) -> list[OutlineEntry]:
    """Lower levels are left out until it is short enough."""
    while len(headings) > _MOST_OUTLINED and len(levels := {heading.level for heading in headings}) > 2:
        headings = [heading for heading in headings if heading.level < max(levels)]
    return [
        OutlineEntry(section=heading.text[:200], level=heading.level, line=line_number(text, heading.start))
        for heading in headings[:_MOST_OUTLINED]
    ]

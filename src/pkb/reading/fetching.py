"""The operation `fetch`: reads one item's text, and cuts out a section, a page, or as much as fits one result."""

import json
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pkb.changes.draft import Draft
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput, NotFound, Unavailable
from pkb.formats.note.markdown import Heading
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.note.sections import find_part
from pkb.formats.table import PICTURE, check_is_text, is_note
from pkb.formats.text import break_before, decode, line_number
from pkb.index.catalog import FileState, StoredItem, to_dated
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import Fetched, OutlineEntry
from pkb.notices import join_notices
from pkb.reading.metadata import common_metadata, metadata_of, note_metadata
from pkb.reading.naming import ResolvedItem, resolve, url_of
from pkb.reading.problems import content_problem, document_notice, why_not_indexed, why_stale
from pkb.sources.base import NoteStore, content_version

_MOST_OUTLINE_ENTRIES = 80
_LONGEST_HEADING = 200
_PARSED_HERE_BYTES = 256 << 10
"""A longer note is parsed by a worker, under its limits."""


class WholeItem(NamedTuple):
    """An item with all of its text, and what is needed to cut a part out of it."""

    fetched: Fetched
    headings: Callable[[], Sequence[Heading]]
    pages: Sequence[str] = ()
    section: str | None = None
    """The section that a wikilink named."""


def cut_part(whole: WholeItem, section: str | None, page: int | None, cursor: str | None, page_chars: int) -> Fetched:
    """Returns the part that was asked for. One that is cut short gets a cursor and an outline."""
    fetched, headings, pages, linked_section = whole
    text = fetched.text
    start, end = 0, len(text)
    if page is not None:
        if not 1 <= page <= max(len(pages), 1) or (section and not pages):
            has = f"has pages 1 to {len(pages)}" if pages else "has no pages. Use `section` or `cursor`"
            raise NotFound(f"There is no page {page}: {fetched.id!r} {has}.")
        if pages:
            text = pages[page - 1]
            end = len(text)
    else:
        section = section or linked_section
        if section:
            start, end = find_part(text, headings(), section)
    about = fetched.version, len(text), section, page  # OCR adds to the text of one version.
    begin = max(start, position_of(cursor, *about))
    cut = _end_of_part(text, begin, end, page_chars)
    fetched.text = text[begin:cut]
    if cut < end:
        fetched.next_cursor = cursor_at(cut, *about)
        if not pages:
            fetched.outline = _outline(text, [heading for heading in headings() if start <= heading.start < end])
    return fetched


def read_whole(index: Index, draft: Draft | None, id: str) -> WholeItem:
    target, whole = _read_current(index, draft, id)
    whole.fetched.notice = join_notices(target.notice, whole.fetched.notice)
    return whole._replace(section=target.section)


def stored_item(snapshot: Snapshot, target: ResolvedItem) -> StoredItem:
    """Returns the item as the index has it, or raises with the reason why it has no text there."""
    item = snapshot.items.get(target.id) or snapshot.items.first_in(target.source.name, target.path)
    file = snapshot.files.get(target.source.name, target.path)
    has_failed = item and not item.format and not item.message_id and file and file.state is not FileState.IGNORED
    is_container = item and item.span and not target.is_contained
    if item is None or has_failed or is_container:
        reason = why_not_indexed(snapshot, target.source, target.path)
        raise InvalidInput(f"{target.id!r} has no text to read. {reason}")
    return item


def _read_current(index: Index, draft: Draft | None, id: str) -> tuple[ResolvedItem, WholeItem]:
    """Reads the item as it is now, even if the index has not come to it yet.

    If its source cannot be reached, the indexed copy is returned with a notice.
    """
    cause: str | None = None
    with index.snapshot() as snapshot:
        target = resolve(snapshot, draft, id)
        if target.is_contained and target.id.startswith("mail:"):
            outage = snapshot.files.outage(target.source.name)
            return target, _from_index(snapshot, stored_item(snapshot, target), outage)
        if is_note(target.path) and isinstance(target.source, NoteStore):
            try:
                if found := _from_store(snapshot, draft, target, target.source):
                    return target, found
            except (Unavailable, NotFound) as error:
                cause = str(error) if isinstance(error, Unavailable) else snapshot.files.outage(target.source.name)
                if not (cause and snapshot.items.get(target.id)):
                    raise
    index.read_now(target.source, target.path, only_if_small=target.is_contained)
    with index.snapshot(fresh=False) as snapshot:
        if target.is_contained and not snapshot.items.get(target.id):
            raise NotFound(f"{target.id!r} is no longer in {target.path!r}, which has changed.")
        cause = cause or why_stale(snapshot, target.source, target.path)
        return target, _from_index(snapshot, stored_item(snapshot, target), cause)


def _from_store(snapshot: Snapshot, draft: Draft | None, target: ResolvedItem, store: NoteStore) -> WholeItem | None:
    """Reads a note from its store, so that its `version` is what a write compares.

    Returns None for a long note that has changed, which a worker must parse first.
    """
    file = store.stat(target.path)
    most = snapshot.config.limits.text_mb
    if file and file.size > most * 2**20:
        raise InvalidInput(f"{target.id!r} is larger than {most:g} MB. Raise `limits.text_mb` to read it.")
    draft = draft if draft is not None and store is draft.store else None
    data = store.read(target.path) if draft is None else draft.read(target.path)
    if data is None:
        raise NotFound(f"{target.id!r} does not exist.")
    item = snapshot.items.get(target.id)
    if item and item.digest.startswith(content_version(data)):
        return _from_index(snapshot, item)
    if len(data) > _PARSED_HERE_BYTES and not (draft and target.path in draft):
        return None
    return parsed_note(snapshot, target, data, file.modified if file else time.time())


def parsed_note(snapshot: Snapshot, target: ResolvedItem, data: bytes, modified: float) -> WholeItem:
    """Parses bytes of a note that the index does not hold."""
    check_is_text(target.path, data)
    settings = snapshot.files.read_settings(target.source.name)
    decoded = decode(data, settings.encoding)
    note = Note(target.path, decoded.text, settings.daily_format)
    format = "markdown" if is_markdown(target.path) else "text"
    common = common_metadata("note", format, to_dated(note.date, modified).date, modified, decoded.legacy_encoding)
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
    return WholeItem(fetched, lambda: note.structure.headings)


def _from_index(snapshot: Snapshot, item: StoredItem, cause_of_staleness: str | None = None) -> WholeItem:
    content = snapshot.items.content(item.digest)
    problem = content_problem(snapshot, item.format, content.failure, content.scanned)
    is_awaited_picture = item.format == PICTURE.name and not content.failure
    if problem and not (content.text.strip() or item.kind == "message" or is_awaited_picture):
        raise InvalidInput(f"{item.id!r} has no text to read. {problem}")
    staleness = f"This is the indexed copy, which may be stale. {cause_of_staleness}" if cause_of_staleness else None
    notices = [staleness, problem, document_notice(snapshot, item, content) if item.kind == "document" else None]
    pages = content.text.split("\f") if content.pages else []
    text = content.text
    if len(pages) > 1:
        text = "\n\n".join(f"## Page {number}\n\n{page}" for number, page in enumerate(pages, 1))
    fetched = Fetched(
        id=item.id,
        title=item.title,
        text=text,
        url=url_of(snapshot.sources[item.source], item),
        version=item.digest[:20],
        metadata=metadata_of(snapshot, item, content),
        notice=join_notices(*notices),
    )
    return WholeItem(fetched, lambda: content.headings, pages)


def _end_of_part(text: str, start: int, end: int, most: int) -> int:
    """Returns where to cut so that at most `most` characters are shown, at a break in their last fifth."""
    if end - start <= most:
        return end
    return break_before(text, start + most * 4 // 5, start + most)


def _outline(text: str, headings: list[Heading]) -> list[OutlineEntry]:
    """Lists the headings. The lowest levels are left out until the list is short enough, but the top two stay."""
    levels = sorted({heading.level for heading in headings})
    while len(headings) > _MOST_OUTLINE_ENTRIES and len(levels) > 2:
        lowest = levels.pop()
        headings = [heading for heading in headings if heading.level < lowest]
    entries = []
    for heading in headings[:_MOST_OUTLINE_ENTRIES]:
        section = heading.text[:_LONGEST_HEADING]
        entries.append(OutlineEntry(section=section, level=heading.level, line=line_number(text, heading.start)))
    return entries

"""One item's text: all of it, or a section, a page, or as much as fits one result."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pkb.changes.draft import Draft
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput, NotFound, Unavailable
from pkb.formats.note.markdown import Heading
from pkb.formats.note.note import Note, is_note
from pkb.formats.note.sections import find_section
from pkb.formats.text import decode, line_number
from pkb.index.catalog.catalog import Stored, headings_of
from pkb.index.catalog.entries import dated
from pkb.index.index import Index
from pkb.model import Fetched, OutlineEntry
from pkb.reading.naming import Target, url_of
from pkb.reading.problems import content_problem, why_not_indexed
from pkb.sources.base import NoteStore, content_version

_MOST_OUTLINED = 80


class Whole(NamedTuple):
    fetched: Fetched
    headings: Callable[[], Sequence[Heading]]
    pages: Sequence[str] = ()


def fetch(
    index: Index, draft: Draft | None, target: Target, section: str | None, page: int | None, cursor: str | None
) -> Fetched:
    fetched, headings, pages = whole(index, draft, target)
    text, start, end = fetched.text, 0, len(fetched.text)
    if page is not None:
        if not 1 <= page <= max(len(pages), 1) or (section and not pages):
            has = f"has pages 1 to {len(pages)}" if pages else "has no pages. Use `section` or `cursor`"
            raise NotFound(f"There is no page {page}: {target.id!r} {has}.")
        if pages:
            text, end = pages[page - 1], len(pages[page - 1])
    elif section := section or target.section:
        heading, end = find_section(headings(), section, len(text))
        start = heading.start
    about = fetched.version, section, page
    begin = max(start, position_of(cursor, *about))
    cut = _cut(text, begin, end, index.config.limits.page_chars)
    fetched.text = text[begin:cut]
    if cut < end:
        fetched.next_cursor = cursor_at(cut, *about)
        fetched.outline = None if pages else _outline(text, [h for h in headings() if start <= h.start < end])
    return fetched


def whole(index: Index, draft: Draft | None, target: Target) -> Whole:
    notice = None
    if is_note(target.path) and not target.is_mail and isinstance(target.source, NoteStore):
        try:
            return _note(index, draft, target, target.source)
        except (Unavailable, NotFound) as error:
            cause = error if isinstance(error, Unavailable) else index.catalog.outage(target.source.name)
            if not (cause and index.catalog.item(target.id)):
                raise
            notice = f"This is the indexed copy, which may be stale. {cause}"
    return _indexed(index, stored_item(index, target), notice)


def stored_item(index: Index, target: Target) -> Stored:
    """As it is now, even if the index has not come to it yet."""
    if not target.is_mail:
        index.read_now(target.source, target.path)
    in_file = "source = ? AND path = ? AND span = '' ORDER BY item LIMIT 1"
    item = index.catalog.item(target.id) or next(
        iter(index.catalog.items(in_file, target.source.name, target.path)), None
    )
    if item is None:
        raise InvalidInput(f"{target.id!r} has no text to read. {why_not_indexed(index, target.source, target.path)}")
    return item


def _note(index: Index, draft: Draft | None, target: Target, store: NoteStore) -> Whole:
    """From the store itself: its `version` is what a write compares."""
    file, most = store.stat(target.path), index.config.limits.text_mb
    if file and file.size > most * 2**20:
        raise InvalidInput(f"{target.id!r} is larger than {most:g} MB. Raise `limits.text_mb` to read it.")
    data = draft.read(target.path) if draft is not None and store is draft.store else store.read(target.path)
    if data is None:
        raise NotFound(f"{target.id!r} does not exist.")
    note, version = Note(target.path, decode(data).text), content_version(data)
    item = index.catalog.item(target.id)
    # Parsing is most of a fetch, and the catalog has done it unless the note has just changed.
    if item and item.digest.startswith(version):
        title, problem, metadata = item.title, index.catalog.problem(item.digest), _note_metadata(item)
    else:
        title, problem = note.titles[0], note.frontmatter.problem
        metadata = {
            "kind": "note",
            "date": dated(note.date, file.modified if file else None)[0],
            "tags": note.tags,
            "aliases": note.aliases,
            "properties": note.frontmatter.properties,
        }
    url = store.url(target.path)
    fetched = Fetched(
        id=target.id, title=title, text=note.text, url=url, version=version, metadata=metadata, notice=problem
    )
    return Whole(fetched, lambda: note.structure.headings)


def _note_metadata(item: Stored) -> dict[str, Any]:
    details = item.details
    known = {"aliases": details.get("aliases", []), "properties": details.get("properties", {})}
    return {"kind": "note", "date": item.date, "tags": item.tags, **known}


def _indexed(index: Index, item: Stored, notice: str | None) -> Whole:
    content, details = index.catalog.content(item.digest), item.details
    problem = content_problem(content.problem, content.scanned)
    if problem and not content.text.strip() and item.kind != "message":
        raise InvalidInput(f"{item.id!r} has no text to read. {problem}")
    metadata: dict[str, Any] = {"kind": item.kind, "date": item.date}
    if item.kind == "note":
        metadata = _note_metadata(item)
    elif item.kind == "message":
        metadata |= details | {
            "attachments": [{"id": f"{item.id}/{name}", "name": name} for name in details["attachments"]]
        }
    else:
        metadata |= {"size_bytes": item.size} | ({"pages": content.pages} if content.pages else {})
        metadata |= {"message": item.id.removesuffix(f"/{item.title}")} if item.message_id else {}
        problem = problem or (None if content.text else "It holds no text. `download_document` saves the file.")
    pages = content.text.split("\f") if content.pages else []
    fetched = Fetched(
        id=item.id,
        title=item.title,
        text="\n\n".join(f"## Page {n}\n\n{page}" for n, page in enumerate(pages, 1)) if pages[1:] else content.text,
        url=url_of(index.sources[item.source], item),
        version=item.digest[:20],
        metadata=metadata,
        notice=notice or problem,
    )
    return Whole(fetched, lambda: headings_of(content), pages)


def _cut(text: str, start: int, end: int, most: int) -> int:
    """After a paragraph, a line or a word, where there is one near the limit."""
    if end - start <= most:
        return end
    for boundary in ("\n\n", "\n", " "):
        if (at := text.rfind(boundary, start + most * 4 // 5, start + most)) >= 0:
            return at + len(boundary)
    return start + most


def _outline(text: str, headings: list[Heading]) -> list[OutlineEntry]:
    """Lower levels are left out until it is short enough."""
    while len(headings) > _MOST_OUTLINED and len(levels := {heading.level for heading in headings}) > 2:
        headings = [heading for heading in headings if heading.level < max(levels)]
    return [
        OutlineEntry(section=heading.text[:200], level=heading.level, line=line_number(text, heading.start))
        for heading in headings[:_MOST_OUTLINED]
    ]

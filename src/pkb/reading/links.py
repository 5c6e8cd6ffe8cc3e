"""The operation `links`: the links of one item, or the broken links and orphans of a folder, a source or all."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pkb.changes.draft import Draft
from pkb.changes.names import is_folder
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.note import is_markdown
from pkb.formats.text import line_number
from pkb.index.catalog.records import CitationRow
from pkb.index.index import Index
from pkb.index.link_graph import with_fragment
from pkb.index.snapshot import Snapshot
from pkb.model import BrokenLink, Link, Links
from pkb.reading.browsing import locate_folder
from pkb.reading.naming import ResolvedItem, resolve
from pkb.sources.ids import Sources

_PAGE_SIZE = 100
_CONTEXT_CHARS = 200


class _Folder(NamedTuple):
    source: str
    path: str
    """Empty for a whole source."""

    def holds(self, sources: Sources, id: str) -> bool:
        source, path = sources.locate(id)
        return source.name == self.source and (not self.path or path.startswith(f"{self.path}/"))


def links_of(index: Index, draft: Draft | None, id: str | None, cursor: str | None) -> Links:
    with index.snapshot() as snapshot:
        target = _item_or_folder(snapshot, draft, id) if id else None
        about = "links", target.id if isinstance(target, ResolvedItem) else target
        start = position_of(cursor, *about)
        page = slice(start, start + _PAGE_SIZE)
        if isinstance(target, ResolvedItem):
            links, longest = _links_of_item(snapshot, draft, target, page)
        else:
            links, longest = _broken_links_and_orphans(snapshot, draft, target, page)
        links.next_cursor = cursor_at(page.stop, *about) if longest > page.stop else None
        return links


def link_resolver(index: Index, id: str) -> Callable[[str, str], str | None]:
    """Returns a function from the target and style of a link in that item to the id that it leads to, or None."""
    with index.snapshot() as snapshot:
        origin = resolve(snapshot, None, id)
        graph = snapshot.link_graph(origin.source)
        citations = snapshot.citations(None)

    def id_of(target: str, style: str) -> str | None:
        if style == "url":
            return next(iter(citations.resolve(target)), None)
        found = None if origin.is_contained else graph.resolve(target, style, origin.path)
        return index.sources.id_of(origin.source.name, found.path) if found else None

    return id_of


def citation_rows(snapshot: Snapshot, draft: Draft | None = None) -> list[CitationRow]:
    """Returns the links by URL that lead to an item, or that should and are broken."""
    citations = snapshot.citations(draft)
    rows = []
    for source, note, _, line, url in citations.all_citations():
        reached = citations.resolve(url)
        if reached or citations.is_broken(url):
            rows.append(CitationRow(snapshot.sources.id_of(source, note), line, url, next(iter(reached), None)))
    return rows


def _item_or_folder(snapshot: Snapshot, draft: Draft | None, id: str) -> ResolvedItem | _Folder:
    """A name that an item shares with a folder or source means the item, unless it ends with `/` or `:`."""
    if id.endswith(("/", ":")) and (folder := _folder_named(snapshot, draft, id)):
        return folder
    try:
        return resolve(snapshot, draft, id)
    except NotFound:
        if folder := _folder_named(snapshot, draft, id):
            return folder
        raise


def _folder_named(snapshot: Snapshot, draft: Draft | None, id: str) -> _Folder | None:
    with suppress(NotFound, InvalidInput):
        source, path = locate_folder(snapshot, id)
        return _Folder(source.name, path)
    source, path = snapshot.sources.locate(id.rstrip("/"))
    is_staged = draft and draft.store is source and is_folder(draft, path)
    return _Folder(source.name, path) if is_staged else None


def _links_of_item(snapshot: Snapshot, draft: Draft | None, item: ResolvedItem, page: slice) -> tuple[Links, int]:
    """Returns one page, and the length of the longest list. A note is listed once, with its first link and a count."""
    graph = snapshot.link_graph(item.source, draft)
    outgoing, unresolved = ({}, []) if item.is_contained else _outgoing(snapshot, draft, item)
    text = graph.text_of(item.path) if outgoing else ""
    backlinks = list(backlink_offsets(snapshot, draft, item).items())
    links = Links(
        id=item.id,
        outgoing=[
            _counted(Link(id=id, line=line_number(text, offsets[0])), offsets)
            for id, offsets in list(outgoing.items())[page]
        ],
        backlinks=[
            _counted(backlink_at(snapshot, draft, source, note, offsets[0]), offsets)
            for (source, note), offsets in backlinks[page]
        ],
        unresolved=unresolved[page],
        **snapshot.completeness.caveats(item.notice, _unread_notes_notice(snapshot)),
    )
    return links, max(len(outgoing), len(backlinks), len(unresolved))


def _counted(first: Link, offsets: list[int]) -> Link:
    if len(offsets) > 1:
        first.count = len(offsets)
    return first


def _outgoing(snapshot: Snapshot, draft: Draft | None, file: ResolvedItem) -> tuple[dict[str, list[int]], list[str]]:
    """Returns the offsets of the links to each id, and the targets that lead nowhere."""
    graph = snapshot.link_graph(file.source, draft)
    citations = snapshot.citations(draft)
    reached: list[tuple[int, str]] = []
    unresolved: list[str] = []
    for link in graph.links_of(file.path):
        if not (found := graph.resolve(link.target, link.style, file.path)):
            unresolved.append(link.target)
            continue
        reached.append((link.offset, snapshot.sources.id_of(file.source.name, found.path)))
        if graph.has_broken_fragment(link, found.path):
            unresolved.append(with_fragment(link))
    unresolved += graph.broken_self_links(file.path)
    for citation in citations.in_note(file.source, file.path):
        reached += [(citation.offset, id) for id in citations.resolve(citation.url)[:1]]
        if citations.is_broken(citation.url):
            unresolved.append(citation.url)
    outgoing: dict[str, list[int]] = {}
    for offset, id in sorted(reached):
        outgoing.setdefault(id, []).append(offset)
    return outgoing, list(dict.fromkeys(unresolved))


def backlink_offsets(snapshot: Snapshot, draft: Draft | None, item: ResolvedItem) -> dict[tuple[str, str], list[int]]:
    """Returns the offsets of the links to `item`, by the source and path of the note that has them."""
    places = [(each.source, each.note, each.offset) for each in snapshot.citations(draft).of_item(item.id)]
    if not item.is_contained:
        linking = snapshot.link_graph(item.source, draft).backlinks([item.path])
        places += [(item.source.name, note, link.offset) for note, links in linking.items() for link in links]
    offsets: dict[tuple[str, str], list[int]] = {}
    for source, note, offset in sorted(places):
        offsets.setdefault((source, note), []).append(offset)
    offsets.pop((item.source.name, item.path), None)
    return offsets


def _broken_links_and_orphans(
    snapshot: Snapshot, draft: Draft | None, folder: _Folder | None, page: slice
) -> tuple[Links, int]:
    """Returns one page, and the length of the longer list. A note with a link from outside `folder` is no orphan."""
    id_of = snapshot.sources.id_of
    broken: list[tuple[str, str]] = []
    orphans: list[str] = []
    sources = [snapshot.sources[folder.source]] if folder else list(snapshot.sources)
    for source in sources:
        report = snapshot.link_graph(source, draft).report()
        broken += [(id_of(source.name, note), target) for note, target in report.broken]
        orphans += [id_of(source.name, note) for note in report.orphans]
    citations = citation_rows(snapshot, draft)
    broken += dict.fromkeys((row.id, row.target) for row in citations if not row.target_id)
    cited = {row.target_id for row in citations if row.target_id != row.id}
    orphans = [id for id in orphans if id not in cited]
    if folder:
        broken = [(id, target) for id, target in broken if folder.holds(snapshot.sources, id)]
        orphans = [id for id in orphans if folder.holds(snapshot.sources, id)]
    links = Links(
        broken=[BrokenLink(id=id, target=target) for id, target in broken[page]],
        orphans=orphans[page],
        **snapshot.completeness.caveats(_unread_notes_notice(snapshot)),
    )
    return links, max(len(broken), len(orphans))


def _unread_notes_notice(snapshot: Snapshot) -> str | None:
    """Counts the notes that have failed for good. Those that are tried again have a notice in every answer."""
    failures = [file.failure for file in snapshot.files.failed(with_placeholders=False) if is_markdown(file.path)]
    if count := sum(not failure.is_temporary for failure in failures if failure):
        return f"Notes that could not be read, and may hold further links: {count:,}. `status` lists them."
    return None


def backlink_at(snapshot: Snapshot, draft: Draft | None, source: str, note: str, offset: int) -> Link:
    """Describes the link at `offset` in a note, with the part of its line around it."""
    id = snapshot.sources.id_of(source, note)
    text = snapshot.link_graph(snapshot.sources[source], draft).text_of(note)
    before = text[max(0, offset - _CONTEXT_CHARS) : offset].replace("\r", "\n").rpartition("\n")[2]
    after = text[offset : offset + _CONTEXT_CHARS].replace("\r", "\n").partition("\n")[0]
    return Link(id=id, line=line_number(text, offset), context=(before + after).strip())

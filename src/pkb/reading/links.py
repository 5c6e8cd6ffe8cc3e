"""The links of one file, and the broken links and orphans of the whole base."""

from collections.abc import Callable

from pkb.changes.draft import Draft
from pkb.cursors import cursor_at, position_of
from pkb.formats.text import line_number
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import BrokenLink, Link, Links
from pkb.reading.naming import Target, resolve

_PAGE = 100
_CONTEXT_CHARS = 200


def links_of(index: Index, draft: Draft | None, id: str | None, cursor: str | None) -> Links:
    with index.snapshot() as snapshot:
        target = resolve(snapshot, draft, id) if id else None
        about = "links", target and target.id
        start = position_of(cursor, *about)
        page = slice(start, start + _PAGE)
        links, longest = _of_file(snapshot, draft, target, page) if target else _of_base(snapshot, draft, page)
        links.next_cursor = cursor_at(page.stop, *about) if longest > page.stop else None
        return links


def link_resolver(index: Index, id: str) -> Callable[[str, str], str | None]:
    with index.snapshot() as snapshot:
        origin = resolve(snapshot, None, id)
        graph = snapshot.link_graph(origin.source)

    def id_of(target: str, style: str) -> str | None:
        found = None if origin.is_contained else graph.resolve(target, style, origin.path)
        return index.sources.id_of(origin.source.name, found.path) if found else None

    return id_of


def _of_file(snapshot: Snapshot, draft: Draft | None, file: Target, page: slice) -> tuple[Links, int]:
    """With the length of its longest list. A note that is linked several times is listed once, with its first link."""
    if file.is_contained:
        return Links(id=file.id, **snapshot.completeness.caveats()), 0
    graph = snapshot.link_graph(file.source, draft)
    outgoing: dict[str, int] = {}
    unresolved: dict[str, None] = {}
    for link in graph.links_of(file.path):
        if found := graph.resolve(link.target, link.style, file.path):
            outgoing.setdefault(found.path, link.offset)
        else:
            unresolved[link.target] = None
    backlinks = [(note, links) for note, links in graph.backlinks([file.path]).items() if note != file.path]
    text = graph.text_of(file.path) if outgoing else ""

    def id_of(path: str) -> str:
        return snapshot.sources.id_of(file.source.name, path)

    links = Links(
        id=file.id,
        outgoing=[Link(id=id_of(to), line=line_number(text, offset)) for to, offset in list(outgoing.items())[page]],
        backlinks=[_backlink(id_of(note), graph.text_of(note), links[0].offset) for note, links in backlinks[page]],
        unresolved=list(unresolved)[page],
        **snapshot.completeness.caveats(),
    )
    return links, max(len(outgoing), len(backlinks), len(unresolved))


def _of_base(snapshot: Snapshot, draft: Draft | None, page: slice) -> tuple[Links, int]:
    broken: list[tuple[str, str, str]] = []
    orphans: list[tuple[str, str]] = []
    for source in snapshot.sources:
        survey = snapshot.link_graph(source, draft).survey()
        broken += [(source.name, note, target) for note, target in survey.broken]
        orphans += [(source.name, note) for note in survey.orphans]
    id_of = snapshot.sources.id_of
    links = Links(
        broken=[BrokenLink(id=id_of(source, note), target=target) for source, note, target in broken[page]],
        orphans=[id_of(source, note) for source, note in orphans[page]],
        **snapshot.completeness.caveats(),
    )
    return links, max(len(broken), len(orphans))


def _backlink(id: str, text: str, offset: int) -> Link:
    before = text[max(0, offset - _CONTEXT_CHARS) : offset].replace("\r", "\n").rpartition("\n")[2]
    after = text[offset : offset + _CONTEXT_CHARS].replace("\r", "\n").partition("\n")[0]
    return Link(id=id, line=line_number(text, offset), context=(before + after).strip())

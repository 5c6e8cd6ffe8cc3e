"""The links of one file, and the broken links and orphans of the whole base."""

from pkb.errors import InvalidInput
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.text import line_number
from pkb.index.index import Index
from pkb.index.link_graph import LinkGraph, Overlay
from pkb.model import BrokenLink, Link, Links
from pkb.sources.base import Source

_PAGE = 100
_CONTEXT_CHARS = 200


def links_of(index: Index, draft: Overlay | None, source: Source, path: str, cursor: str | None = None) -> Links:
    """A note that is linked several times is listed once, with its first link."""
    graph, page = _graph(index, draft, source), _page(cursor)
    text = graph.text_of(path) if is_markdown(path) else ""
    outgoing: dict[str, int] = {}
    unresolved: dict[str, None] = {}
    for link in Note(path, text).links:
        if found := graph.resolve(link.target, link.style, path):
            outgoing.setdefault(found.path, link.start)
        else:
            unresolved[link.target] = None
    backlinks = [(note, links) for note, links in graph.backlinks([path]).items() if note != path]

    def id_of(path: str) -> str:
        return index.sources.id_of(source.name, path)

    return Links(
        id=id_of(path),
        outgoing=[Link(id=id_of(to), line=line_number(text, offset)) for to, offset in list(outgoing.items())[page]],
        backlinks=[
            _backlink(id_of(note), graph.text_of(note), min(link.offset for link in links))
            for note, links in backlinks[page]
        ],
        unresolved=list(unresolved)[page],
        next_cursor=_next_cursor(page, len(outgoing), len(backlinks), len(unresolved)),
        **index.state(),
    )


def links_of_base(index: Index, draft: Overlay | None, cursor: str | None = None) -> Links:
    """An orphan is a Markdown note that no other note links to."""
    page = _page(cursor)
    broken: dict[tuple[str, str], None] = {}
    orphans: list[str] = []
    for source in index.sources:
        graph, linked = _graph(index, draft, source), set()
        for note, links in sorted(graph.links().items()):
            for link in links:
                if not (found := graph.resolve(link.target, link.style, note)):
                    broken[index.sources.id_of(source.name, note), link.target] = None
                elif found.path != note:
                    linked.add(found.path)
        orphans += [index.sources.id_of(source.name, p) for p in graph.files() if is_markdown(p) and p not in linked]
    return Links(
        broken=[BrokenLink(id=id, target=target) for id, target in list(broken)[page]],
        orphans=orphans[page],
        next_cursor=_next_cursor(page, len(broken), len(orphans)),
        **index.state(),
    )


def _graph(index: Index, draft: Overlay | None, source: Source) -> LinkGraph:
    return LinkGraph(index.catalog, source, draft if source is index.sources.first else None)


def _backlink(id: str, text: str, offset: int) -> Link:
    before = text[max(0, offset - _CONTEXT_CHARS) : offset].replace("\r", "\n").rpartition("\n")[2]
    after = text[offset : offset + _CONTEXT_CHARS].replace("\r", "\n").partition("\n")[0]
    return Link(id=id, line=line_number(text, offset), context=(before + after).strip())


def _page(cursor: str | None) -> slice:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 18):
        raise InvalidInput("That is not a cursor of `links`. Pass `next_cursor` as it was given, or leave it out.")
    return slice(start := int(cursor or 0), start + _PAGE)


def _next_cursor(page: slice, *lengths: int) -> str | None:
    return str(page.stop) if max(lengths) > page.stop else None

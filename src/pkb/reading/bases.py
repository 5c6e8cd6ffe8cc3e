"""The operation `read_base`, which gives a view of one of Obsidian's Bases as a table."""

from secrets import randbelow

from pkb.bases.table import BrowserOptions, TableRequest, evaluate
from pkb.bases.vault import VaultSettings
from pkb.errors import InvalidInput
from pkb.formats.base.base_file import is_base
from pkb.formats.note.note import is_markdown
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import BaseTable
from pkb.reading.fetching import stored_item
from pkb.reading.naming import ResolvedItem, resolve
from pkb.reading.paging import Paging
from pkb.sources.obsidian import property_types


def read_base(
    index: Index, id: str, view: str | None, cursor: str | None, page_chars: int | None, screen: BrowserOptions | None
) -> BaseTable:
    target = _index_now(index, id)
    source, view = target.source, view or target.section
    page_chars = page_chars or index.config.limits.page_chars
    folder = source.settings.folder
    settings = VaultSettings(source.name, property_types(source), str(folder) if folder else None)
    with index.snapshot(fresh=False) as snapshot:
        _check_readable(snapshot, target)
        paging = Paging(snapshot, cursor, target.id, view, *(screen or ()))
        # The cursor carries the seed of `random()`, so that the pages agree.
        start, seed = paging.place or (0, randbelow(1000))
        request = TableRequest(target.path, view, start, page_chars, seed, screen)
        table = snapshot.run_in_worker(evaluate, settings, request)
        has_more = start + len(table.rows) < table.total
        return BaseTable(
            views=table.views,
            view=table.view,
            columns=table.columns,
            properties=table.properties,
            rows=[row.cells for row in table.rows],
            ids=[snapshot.sources.id_of(source.name, row.path) for row in table.rows],
            group_by=table.group_by,
            groups=[row.group for row in table.rows] if table.group_by else None,
            summaries=table.summaries or None,
            total=table.total,
            matching=table.matching if table.matching > table.total else None,
            next_cursor=paging.cursor_at(start + len(table.rows), seed) if has_more else None,
            **snapshot.completeness.caveats(paging.notice, *table.notices, _unread_notes_notice(snapshot, source.name)),
        )


def _index_now(index: Index, id: str) -> ResolvedItem:
    """Finds the file, and has it and the bases that it links to indexed at once, so that they count as they are."""
    with index.snapshot() as snapshot:
        target = resolve(snapshot, None, id)
    if target.is_contained or not (is_base(target.path) or is_markdown(target.path)):
        raise InvalidInput(f"{target.id!r} has no base. Name a `.base` file, or a note that embeds or holds a base.")
    index.read_now(target.source, target.path)
    with index.snapshot(fresh=False) as snapshot:
        graph = snapshot.link_graph(target.source)
        links = [link for link in graph.links_of(target.path) if is_base(link.target)]
        found = [graph.resolve(link.target, link.style, target.path) for link in links]
    for path in {base.path for base in found if base}:
        index.read_now(target.source, path)
    return target


def _unread_notes_notice(snapshot: Snapshot, source: str) -> str | None:
    if count := len(snapshot.texts.notes_with_problems(source)):
        return f"Notes that could not be read in full, and may lack properties: {count:,}. `status` lists them."
    return None


def _check_readable(snapshot: Snapshot, target: ResolvedItem) -> None:
    """Raises if the file has no text in the index. An empty file passes, since Obsidian makes a new base as one."""
    file = snapshot.files.get(target.source.name, target.path)
    if file is None or file.size:
        stored_item(snapshot, target)

"""A view of a base as a table of pieces of text, some of which lead somewhere."""

import html
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import nh3

from pkb.bases.table import Screen
from pkb.browser.views.results import BaseRow, Column, Piece, ShownBase
from pkb.errors import InvalidInput, NotFound
from pkb.formats.base.base_file import Base, Order, qualified
from pkb.formats.note.queries import query_blocks
from pkb.formats.text import decode
from pkb.knowledge_base import KnowledgeBase
from pkb.model import BaseTable

_PAGE_CHARS = 15_000
_MOST_BASE_BYTES = 1_000_000
_LONGEST_SOURCE = 6_000
_BLOCK = re.compile(r"block ([0-9]{1,6})")
_WEB = re.compile(r"https?://", re.IGNORECASE)


def shown_base(
    kb: KnowledgeBase,
    id: str,
    label: str | None,
    view: str | None,
    sort: str | None,
    is_descending: bool,
    cursor: str | None,
) -> ShownBase:
    """With a `label`, `id` is a note, and that is the base's name in an embed or `block 2`."""
    order = Order(sort, is_descending) if sort else None
    shown, source = ShownBase(), ""
    try:
        source = _source(kb, id, label)
        base = Base(source)
        shown.views = base.view_names
        shown.view = _view_called(base, view)
        listed_as = f"{label}#{shown.view}" if label else shown.view
        table = kb.read_base(id, listed_as, cursor, page_chars=_PAGE_CHARS, screen=Screen(order))
    except (InvalidInput, NotFound) as error:
        if cursor:
            raise
        shown.problem = str(error)
        shown.source = source if len(source) <= _LONGEST_SOURCE else f"{source[:_LONGEST_SOURCE]}\n…"
        return shown
    pieces = partial(_pieces, partial(kb.id_of, kb.locate(id)[0]))
    shown.columns = _columns(base, shown.view, table)
    shown.rows = [BaseRow(cells=list(map(pieces, cells))) for cells in table.rows]
    for row, group in zip(shown.rows, table.groups or [], strict=False):
        row.group = pieces(group)
    shown.group_by = table.group_by and _label(base, table.group_by)
    shown.total, shown.matching, shown.next_cursor = table.total or 0, table.matching, table.next_cursor
    shown.indexing, shown.notice = table.indexing, table.notice
    return shown


def _source(kb: KnowledgeBase, id: str, label: str | None) -> str:
    if label and (block := _BLOCK.fullmatch(label)):
        codes = [fence.code for fence in query_blocks(kb.whole(id).text) if fence.language == "base"]
        if not 1 <= int(block[1]) <= len(codes):
            raise NotFound(f"The note has no such base as {label}.")
        return codes[int(block[1]) - 1]
    file = kb.link_resolver(id)(label, "wiki") if label else id
    if file is None:
        raise NotFound(f"The base {label!r} does not exist.")
    return decode(kb.file_bytes(file, _MOST_BASE_BYTES)).text


def _view_called(base: Base, name: str | None) -> str:
    if not name:
        return base.view_names[0]
    in_any_case = (view for view in base.view_names if view.lower() == name.lower())
    return name if name in base.view_names else next(in_any_case, name)


def _columns(base: Base, view: str, table: BaseTable) -> list[Column]:
    """A summary of a property that is no column has no place."""
    columns = {qualified(name): Column(property=name, label=_label(base, name)) for name in table.properties}
    for property, summary in base.view(view).summaries.items():
        if column := columns.get(qualified(property)):
            value = (table.summaries or {}).get(property)
            column.summary = summary
            column.summary_value = ", ".join(piece.text for piece in _pieces(str, value))[:500]
    return [columns[qualified(name)] for name in table.properties]


def _label(base: Base, property: str) -> str:
    label = base.display_name(property)
    return qualified(property)[1] if label == property else label


def _pieces(id_of: Callable[[str], str], cell: Any) -> list[Piece]:
    match cell:
        case None | "":
            return []
        case list():
            return [piece for item in cell for piece in _pieces(id_of, item)]
        case bool():
            return [Piece(text="Yes", kind="checked") if cell else Piece(text="No", kind="unchecked")]
        case int() | float():
            return [Piece(text=str(cell), kind="number")]
        case {"html": markup}:
            return _pieces(id_of, html.unescape(nh3.clean(markup[:_PAGE_CHARS], tags=set())))
        case {"text": text, "url": url}:
            return [Piece(text=text, url=url if _WEB.match(url) and len(url) < _PAGE_CHARS else None)]
        case {"text": text, "tag": True}:
            return [Piece(text=text, kind="tag")]
        case {"text": text, "path": None}:
            return [Piece(text=text, kind="missing")]
        case {"text": text, "path": path}:
            return [Piece(text=text, id=id_of(path), section=cell.get("section") or None)]
    return [Piece(text=str(cell))]

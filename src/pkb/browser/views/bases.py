"""Shows one view of an Obsidian base as a table whose cells are HTML."""

import re
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import nh3

from pkb.bases.table import BrowserOptions, shortened_cell
from pkb.browser.markdown.links import LinkTarget
from pkb.browser.markdown.markup import element
from pkb.browser.reader.originals import locate
from pkb.browser.views.results import BaseRow, Column, ShownBase
from pkb.errors import InvalidInput, NotFound
from pkb.formats.base.base_file import BaseFile, Order, is_base, scope_and_name
from pkb.formats.note.note import is_markdown
from pkb.formats.note.queries import query_blocks
from pkb.formats.text import decode
from pkb.knowledge_base import KnowledgeBase
from pkb.model import BaseTable

_PAGE_CHARS = 15_000
_MOST_BASE_BYTES = 1_000_000
_LONGEST_SOURCE = 6_000
_LONGEST_SUMMARY = 500
_BLOCK = re.compile(r"block ([0-9]{1,6})")


def shown_base(
    kb: KnowledgeBase,
    id: str,
    label: str | None,
    view: str | None,
    sort: str | None,
    is_descending: bool,
    cursor: str | None,
) -> ShownBase:
    """Evaluates the base `id`.

    With a `label`, `id` is the note that holds the base, and the label is the base's name in an embed, or names a code
    block, as `block 2` does.
    """
    order = Order(sort, is_descending) if sort else None
    shown, source = ShownBase(), ""
    try:
        if label and not is_markdown(id):  # Only a note can be a base's `this`.
            id, label = _file_called(kb, id, label), None
        source = _source(kb, id, label)
        base = BaseFile(source)
        shown.views = base.view_names
        shown.view = _view_called(base, view)
        listed_as = f"{label}#{shown.view}" if label else shown.view
        table = kb.read_base(id, listed_as, cursor, page_chars=_PAGE_CHARS, screen=BrowserOptions(order))
    except (InvalidInput, NotFound) as error:
        if cursor:
            raise
        shown.problem = str(error)
        shown.source = source if len(source) <= _LONGEST_SOURCE else f"{source[:_LONGEST_SOURCE]}\n…"
        return shown
    source_name = kb.index.sources.locate(id)[0].name
    html_of = partial(_cell_html, partial(kb.index.sources.id_of, source_name))
    shown.columns = _columns(base, shown.view, table, html_of)
    shown.rows = [BaseRow(cells=list(map(html_of, cells))) for cells in table.rows]
    for row, group in zip(shown.rows, table.groups or [], strict=False):
        row.group = html_of(group)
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
    file = _file_called(kb, id, label) if label else id
    # The page shows the source of a broken base, so this must not read other files, such as a private key.
    if not is_base(file):
        raise InvalidInput(f"{file!r} is not a base.")
    return decode(kb.file_bytes(locate(kb, file).document.id, _MOST_BASE_BYTES)).text


def _file_called(kb: KnowledgeBase, origin: str, name: str) -> str:
    if id := kb.link_resolver(origin)(name, "wiki"):
        return id
    raise NotFound(f"The base {name!r} does not exist.")


def _view_called(base: BaseFile, name: str | None) -> str:
    if not name:
        return base.view_names[0]
    in_any_case = (view for view in base.view_names if view.lower() == name.lower())
    return name if name in base.view_names else next(in_any_case, name)


def _columns(base: BaseFile, view: str, table: BaseTable, html_of: Callable[[Any], str]) -> list[Column]:
    """Builds the columns with their summaries. The summary of a property that has no column is left out."""
    columns = {scope_and_name(name): Column(property=name, label=_label(base, name)) for name in table.properties}
    for property, summary in base.view(view).summaries.items():
        if column := columns.get(scope_and_name(property)):
            value = (table.summaries or {}).get(property)
            column.summary = summary
            column.summary_value = html_of(shortened_cell(value, _LONGEST_SUMMARY))
    return [columns[scope_and_name(name)] for name in table.properties]


def _label(base: BaseFile, property: str) -> str:
    label = base.display_name(property)
    return scope_and_name(property)[1] if label == property else label


def _cell_html(id_of: Callable[[str], str], cell: Any) -> str:
    match cell:
        case None:
            return ""
        case list():
            are_tags = all(isinstance(item, dict) and "tag" in item for item in cell)
            return (" " if are_tags else ", ").join(_cell_html(id_of, item) for item in cell)
        case bool():
            return element("span", "☑" if cell else "☐", role="img", aria_label="Yes" if cell else "No")
        case {"html": markup}:
            return nh3.clean(markup, tags=set())
        case {"tag": tag}:
            return element("span", f"#{escape(tag)}", data_tag=tag)
        case {"text": text, "url": url}:
            return element("a", escape(text), **LinkTarget(url=url).attributes)
        case {"text": text, "path": path}:
            target = LinkTarget(text, path and id_of(path), cell.get("section", ""))
            return element("a", escape(text), **target.attributes)
    return escape(str(cell))

"""The worker's entry point: evaluates one view of a base, and returns one page of its table."""

import random
from typing import Any, NamedTuple

from pkb.bases.query import ViewQuery
from pkb.bases.screen_cells import names_file, screen_cell
from pkb.bases.values import cell_of
from pkb.bases.vault import Vault, VaultFile, VaultSettings
from pkb.bases.view_choice import choose_view
from pkb.errors import InvalidInput, NotFound, explained
from pkb.formats.base.base_file import BaseView, Order
from pkb.index.catalog import Catalog
from pkb.questions.paging import first_page

_CUT = "The longest cells of a row that does not fit a page are cut, and end in …."


class Row(NamedTuple):
    path: str
    cells: list[Any]
    group: Any
    is_cut: bool
    """Whether its longest cells were shortened to fit a page."""


class BrowserOptions(NamedTuple):
    """Asks for a table for the browser. Its cells keep their links, and one column names each row's file."""

    order: Order | None = None
    """The order that the person has picked. It applies within each group."""


class TableRequest(NamedTuple):
    path: str
    """The base, or the note that shows it."""
    view: str | None
    start: int
    """The index of the page's first row."""
    page_chars: int
    seed: int
    """The seed of `random()`. All pages of one table have the same, so that they agree on its order."""
    screen: BrowserOptions | None = None
    """Set if the table is for the browser's screen, and None if it is for a tool's result."""


class TablePage(NamedTuple):
    views: list[str]
    view: str
    columns: list[str]
    properties: list[str]
    group_by: str | None
    rows: list[Row]
    total: int
    """The number of rows on all pages."""
    matching: int
    """The number of files that pass the filters, before the view's limit."""
    summaries: dict[str, Any]
    notices: list[str]


def evaluate(catalog: Catalog, settings: VaultSettings, request: TableRequest) -> TablePage:
    file = catalog.files.get(settings.source, request.path)
    if file is None:
        raise NotFound(f"{request.path!r} is not in the index.")
    random.seed(request.seed)
    try:
        return _table(Vault(catalog, settings).file(file.number), request)
    except RecursionError:
        raise InvalidInput("An expression or a value of the base is nested too deeply.") from None


def _table(this: VaultFile, request: TableRequest) -> TablePage:
    chosen = choose_view(this, request.view)
    with explained(f"The view {chosen.view!r} of {chosen.label} cannot be evaluated. "):
        view = chosen.base.view(chosen.view)
        if request.screen and not any(map(names_file, view.columns)):
            view = view._replace(columns=["file.name", *view.columns])
        query = ViewQuery(chosen.base, view, this)
        matching = query.matching()
        files = query.arranged(matching, request.screen.order if request.screen else None)
        remaining = map(this.vault.file, files[request.start :])
        rows, _ = first_page((_row(query, view, file, request) for file in remaining), request.page_chars)
        summaries = query.summaries(files)
    cuts = [_CUT] if any(row.is_cut for row in rows) else []
    return TablePage(
        views=chosen.views,
        view=chosen.listed_as,
        columns=[chosen.base.display_name(column) for column in view.columns],
        properties=view.columns,
        group_by=view.group_by.property if view.group_by else None,
        rows=rows,
        total=len(files),
        matching=len(matching),
        summaries=summaries,
        notices=[*([] if request.screen else chosen.notices), *query.notices(), *cuts],
    )


def _row(query: ViewQuery, view: BaseView, file: VaultFile, request: TableRequest) -> Row:
    def cell_in(property: str) -> Any:
        value = query.value(property, file)
        return screen_cell(property, value, file) if request.screen else cell_of(value)

    cells = [cell_in(view.group_by.property) if view.group_by else None, *map(cell_in, view.columns)]
    is_cut = len(str(cells)) > request.page_chars
    if is_cut:
        cells = [shortened_cell(cell, request.page_chars // len(cells)) for cell in cells]
    group, *columns = cells
    return Row(file.path, columns, group, is_cut)


def shortened_cell(cell: Any, most_chars: int) -> Any:
    if isinstance(cell, str) and len(cell) > most_chars:
        return f"{cell[:most_chars]}…"
    if isinstance(cell, list):
        for count, item in enumerate(cell):
            most_chars -= len(repr(item)) + len(", ")
            if most_chars < 0:
                return [*cell[:count], "…"]
    return cell

"""One page of the rows of a statement."""

from typing import Any, NamedTuple

from pkb.index.catalog import Catalog
from pkb.index.catalog.statement_check import Checked
from pkb.index.catalog.statements import ViewSettings, running
from pkb.questions.paging import Page, first_page


class Answer(NamedTuple):
    columns: list[str]
    page: Page[list[Any]]
    total: int | None
    checked: Checked


def answer(catalog: Catalog, text: str, settings: ViewSettings, start: int, most_chars: int) -> Answer:
    """The first page counts all rows, so a statement that never ends gets no page."""
    with running(catalog, text, settings) as statement:
        page = first_page(statement.rows(start), most_chars)
        total = None if start else len(page.rows) + page.has_more + statement.count_rest()
        return Answer(statement.columns, page, total, statement.checked)

"""Runs a caller's statement, and takes one page of its rows."""

from typing import Any, NamedTuple

from pkb.index.catalog import Catalog
from pkb.index.catalog.statement_check import CheckedStatement
from pkb.index.catalog.statements import ViewSettings, run_statement
from pkb.questions.paging import RowPage, first_page


class SqlPage(NamedTuple):
    columns: list[str]
    page: RowPage[list[Any]]
    total: int | None
    """The number of all rows. Only the first page has it."""
    checked: CheckedStatement


def sql_page(catalog: Catalog, text: str, settings: ViewSettings, start: int, most_chars: int) -> SqlPage:
    """Returns the rows from `start` on. The first page counts all rows, so a statement that never ends gets no page."""
    with run_statement(catalog, text, settings) as statement:
        page = first_page(statement.rows(start), most_chars)
        consumed = len(page.rows) + 1 if page.has_more else len(page.rows)
        total = None if start else consumed + statement.count_rest()
        return SqlPage(statement.columns, page, total, statement.checked)

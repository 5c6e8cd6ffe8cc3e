"""`pkb sql` and `pkb grep`, which print every page of their answer."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter
from rich.cells import cell_len

from pkb.cli.options import AsJson, Folders, open_base
from pkb.cli.output import print_caveats, print_json, strip_controls
from pkb.model import MatchingLines, Table

Paged = TypeVar("Paged", Table, MatchingLines)
Within = Annotated[
    str | None,
    Parameter(
        help="Use only the items that meet this query's filters and hold all its words.", allow_leading_hyphen=True
    ),
]
_PAGE_CHARS = 20_000_000
_WIDEST_PADDING = 60


def sql(
    statement: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    within: Within = None,
    folders: Folders = (),
    as_json: AsJson = False,
) -> None:
    """Ask in SQL: `pkb sql "SELECT tag, count(*) FROM tags GROUP BY tag"`.

    Args:
        statement: One SELECT over the views items, properties, tags, links, tasks, messages and recipients.
    """
    with open_base(folders) as kb:
        table, *later = _pages(partial(kb.sql, statement, within))
    for page in later:
        table.rows += page.rows
        table.notice = page.notice
    table.next_cursor = None
    if as_json:
        print_json(table)
        return
    _print_table(table)
    print_caveats(table)


def grep(
    pattern: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    regex: Annotated[bool, Parameter(name=["--regex", "-E"])] = False,
    ignore_case: Annotated[bool, Parameter(name=["--ignore-case", "-i"])] = False,
    within: Within = None,
    folders: Folders = (),
    as_json: AsJson = False,
) -> None:
    """Print every line that holds a string: `pkb grep INV-204 --within kind:message`.

    Args:
        pattern: The exact string to find, or with --regex a regular expression.
        regex: Take the pattern as a regular expression, in Python's syntax.
        ignore_case: Ignore letter case.
    """
    with open_base(folders) as kb:
        pages = list(_pages(partial(kb.grep, pattern, regex, ignore_case, within)))
    found = pages[-1]
    found.matches = [match for page in pages for match in page.matches]
    if as_json:
        print_json(found)
        return
    for match in found.matches:
        where = f"page {match.page}" if match.page else match.line
        print(strip_controls(f"{match.id}:{where}:{match.text}"))
    if not found.matches:
        print("Nothing matches.", file=sys.stderr)
    print_caveats(found)


def _pages(ask: Callable[..., Paged]) -> Iterator[Paged]:
    page = ask(None, page_chars=_PAGE_CHARS)
    yield page
    while page.next_cursor:
        page = ask(page.next_cursor, page_chars=_PAGE_CHARS)
        yield page


def _print_table(table: Table) -> None:
    header, *rows = [list(map(_cell, row)) for row in [table.columns, *table.rows]]
    widths = [min(max(map(cell_len, column)), _WIDEST_PADDING) for column in zip(header, *rows, strict=True)]
    for row in [header, ["-" * width for width in widths], *rows]:
        padded = [cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        print("  ".join(padded).rstrip())


def _cell(value: Any) -> str:
    return "" if value is None else strip_controls(" ".join(str(value).split()))

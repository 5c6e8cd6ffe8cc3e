"""Runs a caller's statement on the views.

This is done in a worker, whose time limit ends a statement that never would.
"""

import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.mail.folders import displayed_folder
from pkb.formats.names import displayed_format, file_id
from pkb.formats.note import logseq
from pkb.formats.unsupported import why_unread
from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.records import CitationRow
from pkb.index.catalog.statement_check import CheckedStatement, check
from pkb.index.catalog.statement_functions import LONGEST_VALUE_BYTES, add_functions
from pkb.index.catalog.views import VIEWS

_MEMORY_MB = 256
_SETTINGS = f"PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32000; PRAGMA hard_heap_limit = {_MEMORY_MB << 20}"


class ViewSettings(NamedTuple):
    """What the views depend on besides the catalog."""

    sources: Sequence[str]
    my_addresses: Sequence[str]
    task_statuses: Mapping[str, Mapping[str, str]]
    """The status of a task, by source and then by the mark in its checkbox."""
    within: Sequence[int] | None
    """The numbers of the only items to show."""
    citations: Sequence[CitationRow] = ()
    left_out: Sequence[int] = ()
    """The numbers of items not to show."""


class Statement:
    """A statement that has been checked, and has begun to run."""

    def __init__(self, connection: sqlite3.Connection, text: str, checked: CheckedStatement) -> None:
        self.checked = checked
        self._cursor = connection.execute(text)
        self.columns = [column[0] for column in self._cursor.description]

    def rows(self, start: int) -> Iterator[list[Any]]:
        return ([_as_json(value) for value in row] for row in islice(self._cursor, start, None))

    def count_rest(self) -> int:
        """Counts the rows that have not been taken."""
        count = 0
        while rows := self._cursor.fetchmany(100):
            count += len(rows)
        return count


@contextmanager
def run_statement(catalog: Catalog, text: str, settings: ViewSettings) -> Iterator[Statement]:
    checked = check(text)
    with closing(catalog.database.connect()) as connection:
        connection.text_factory = partial(bytes.decode, errors="replace")
        try:
            connection.executescript(_SETTINGS)
            connection.execute("BEGIN")
            add_functions(connection)
            _add_functions_of_views(connection, catalog, settings.sources)
            _add_settings(connection, settings)
            _add_views(connection, text, _condition_on_number(settings))
            connection.execute("PRAGMA query_only = ON")
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE_BYTES)
            yield Statement(connection, text, checked)
        except MemoryError:
            raise InvalidInput(f"The statement is too large: it needs over {_MEMORY_MB} MB of memory.") from None
        except sqlite3.DatabaseError as error:
            raise _explained(error, catalog) from None


def _add_functions_of_views(connection: sqlite3.Connection, catalog: Catalog, sources: Sequence[str]) -> None:
    """Adds the functions that the views use. A caller cannot: its statement was checked without them."""

    @cache
    def page_called(source: str, name: str) -> int | None:
        """A link in Logseq also reaches a page by its title or alias."""
        pages = filter(logseq.is_page, catalog.links.notes_called(source, name))
        file = catalog.files.get(source, min(pages, default=""))
        return file.number if file else None

    functions: dict[str, Callable[..., Any]] = {
        "file_id": partial(file_id, sources),
        "folder_of": lambda path: path.rpartition("/")[0],
        "name_of": lambda path: path.rpartition("/")[2],
        "mail_folder_of": lambda path, span: displayed_folder(path if span else path.rpartition("/")[0]),
        "displayed_format": displayed_format,
        "page_called": page_called,
        "why_unread": why_unread,
    }
    for name, function in functions.items():
        connection.create_function(name, -1, function, deterministic=True)


def _add_settings(connection: sqlite3.Connection, settings: ViewSettings) -> None:
    """Puts the settings into temporary tables, which the views join."""
    statuses = []
    for source, by_mark in settings.task_statuses.items():
        statuses += [(source, mark, status) for mark, status in by_mark.items()]
    connection.execute("CREATE TEMP TABLE statuses (source TEXT, mark TEXT, status, PRIMARY KEY (source, mark))")
    connection.executemany("INSERT INTO statuses VALUES (?, ?, ?)", statuses)
    connection.execute("CREATE TEMP TABLE me (address TEXT COLLATE NOCASE PRIMARY KEY)")
    connection.executemany("REPLACE INTO me VALUES (?)", zip(settings.my_addresses))
    connection.execute("CREATE TEMP TABLE cited (id TEXT, line INTEGER, target TEXT, target_id TEXT)")
    connection.executemany("INSERT INTO cited VALUES (?, ?, ?, ?)", settings.citations)
    connection.execute("CREATE TEMP TABLE within (number INTEGER PRIMARY KEY)")
    connection.executemany("REPLACE INTO within VALUES (?)", zip(settings.within or ()))
    connection.execute("CREATE TEMP TABLE left_out (number INTEGER PRIMARY KEY)")
    connection.executemany("REPLACE INTO left_out VALUES (?)", zip(settings.left_out))
    connection.execute("DELETE FROM within WHERE number IN left_out")


def _condition_on_number(settings: ViewSettings) -> str:
    if settings.within is not None:
        return "IN within"
    return "NOT IN left_out" if settings.left_out else "NOT NULL"


def _add_views(connection: sqlite3.Connection, text: str, condition_on_number: str) -> None:
    """Creates the views that the statement may name. Each hides the catalog's table of the same name."""
    for name, view in VIEWS.items():
        if name in text.lower():
            for step in view.preparation:
                connection.execute(step)
            select = view.select.replace("{within}", condition_on_number)
            connection.execute(f"CREATE TEMP VIEW {name} ({', '.join(view.columns)}) AS {select}")


def _explained(error: sqlite3.DatabaseError, catalog: Catalog) -> Exception:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_TOOBIG":
        return InvalidInput(
            f"The statement makes a value that is too large: the limit is {LONGEST_VALUE_BYTES:,} bytes."
        )
    is_from_python = not name
    if is_from_python or (name in ("SQLITE_ERROR", "SQLITE_MISMATCH") and not catalog.database.is_corruption(error)):
        cause = str(error).replace("user-defined function raised exception", "the pattern of a REGEXP is not valid")
        return InvalidInput(f"The statement failed: {cause[:300].rstrip('.')}.")
    return catalog.database.translate_error(error)


def _as_json(value: Any) -> Any:
    """JSON has no bytes and no infinity."""
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, float) and math.isinf(value) else value

"""The functions that a caller's statement has besides SQLite's own, or in their place."""

import re
import sqlite3
from contextlib import suppress
from functools import cache

from pkb.index.catalog.schema import placeholders

LONGEST_VALUE_BYTES = 1_000_000


def add_functions(connection: sqlite3.Connection) -> None:
    connection.create_function("regexp", 2, _regexp, deterministic=True)
    for name in ("printf", "format"):
        connection.create_function(name, -1, _printf, deterministic=True)


def _regexp(pattern: object, value: object) -> bool | None:
    return None if pattern is None or value is None else bool(re.search(str(pattern), str(value)))


def _printf(*arguments: object) -> str | None:
    """Calls SQLite's own `printf`, whose older versions silently give null for a result that is too long."""
    sql = f"SELECT printf({placeholders(len(arguments))})"
    text: str | None = None
    with suppress(sqlite3.DataError):
        text = _scratch().execute(sql, arguments).fetchone()[0]
    has_format = bool(arguments and arguments[0])
    if text is None and has_format:
        raise OverflowError  # It becomes SQLITE_TOOBIG.
    return text


@cache
def _scratch() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE_BYTES)
    return connection

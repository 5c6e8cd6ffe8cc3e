"""The functions that a caller's statement has besides SQLite's own, or in their place."""

import re
import sqlite3
from contextlib import suppress
from functools import cache

LONGEST_VALUE_BYTES = 1_000_000


def add_functions(connection: sqlite3.Connection) -> None:
    connection.create_function("regexp", 2, _regexp, deterministic=True)
    for name in ("printf", "format"):
        connection.create_function(name, -1, _printf, deterministic=True)


def _regexp(pattern: object, value: object) -> bool | None:
    return None if pattern is None or value is None else bool(re.search(str(pattern), str(value)))


def _printf(*arguments: object) -> str | None:
    """Older versions of SQLite's own give null in silence for a result that is too long."""
    sql = f"SELECT printf({', '.join('?' * len(arguments))})"
    text: str | None = None
    with suppress(sqlite3.DataError):
        text = _scratch().execute(sql, arguments).fetchone()[0]
    if text is None and any(arguments[:1]):
        raise OverflowError  # It becomes SQLITE_TOOBIG.
    return text


@cache
def _scratch() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE_BYTES)
    return connection

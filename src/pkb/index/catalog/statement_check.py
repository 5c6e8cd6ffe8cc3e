"""Checks that a caller's statement is one SELECT that reads nothing but the views.

SQLite's authorizer cannot keep a statement from the catalog's tables, since a `WITH` can take the name of a view. So
the statement is first compiled in a database that has only empty stand-ins for the views.
"""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.index.catalog.statement_functions import add_functions
from pkb.index.catalog.views import VIEWS

_LONGEST_STATEMENT = 100_000
_VERB = re.compile(r"(?:[\s;]|--[^\n]*|/\*.*?\*/)*+([a-zA-Z]+)", re.DOTALL)
"""The first word, after any comments."""
_QUOTED = re.compile(r"""'[^']*+'|--[^\n]*+|/\*.*?\*/|"([^"`]++)"(?!")|"(?:[^"]|"")*+["]""", re.DOTALL)
"""Strings, comments and names in double quotes. The group captures a name that can be put in backticks."""
_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_READ)
_WRITES = {sqlite3.SQLITE_INSERT: "INSERT", sqlite3.SQLITE_UPDATE: "UPDATE", sqlite3.SQLITE_DELETE: "DELETE"}
_TABLES_OF_SQLITE = ("sqlite_", "pragma_", "dbstat", "bytecode", "tables_used")
_UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_ONLY_SELECT = "`sql` is read-only, and runs one SELECT. To change a note, use `edit`."

ColumnsRead = set[tuple[str, str]]
"""The pairs of a view and a column that a statement reads."""


class CheckedStatement(NamedTuple):
    reads: ColumnsRead
    notice: str | None


def check(statement: str) -> CheckedStatement:
    if len(statement) > _LONGEST_STATEMENT:
        raise InvalidInput(f"The statement is too long: the limit is {_LONGEST_STATEMENT:,} characters.")
    verb = _VERB.match(statement)
    if not verb or verb[1].upper() not in ("SELECT", "WITH", "VALUES"):
        what = verb[1][:30].upper() if verb else "This statement"
        raise InvalidInput(f"{what} is refused. {_ONLY_SELECT} {_listed(VIEWS)}")
    authorizer = _Authorizer()
    with closing(_stand_ins()) as connection:
        connection.set_authorizer(authorizer)
        try:
            connection.execute(f"EXPLAIN {statement}")
        except (sqlite3.Error, ValueError) as error:
            raise InvalidInput(authorizer.refusal or _explained(error, statement)) from None
        return CheckedStatement(authorizer.reads, _notice_of_quotes(connection, statement))


def _notice_of_quotes(connection: sqlite3.Connection, statement: str) -> str | None:
    """Warns where SQLite took a double-quoted name for text, as it does if no column has that name.

    It finds them by compiling the statement with backticks instead, which SQLite never takes for text.
    """
    strict = _QUOTED.sub(lambda quoted: f"`{quoted[1]}`" if quoted[1] else quoted[0], statement)
    try:
        connection.execute(f"EXPLAIN {strict}")
    except sqlite3.Error as error:
        return f"A name in double quotes was read as text ({str(error)[:100]}). Text belongs in single quotes."
    return None


class _Authorizer:
    """Collects what a statement reads while SQLite compiles it, and refuses everything but reading."""

    def __init__(self) -> None:
        self.reads: ColumnsRead = set()
        self.refusal: str | None = None

    def __call__(self, action: int, first: str | None, second: str | None, *where: str | None) -> int:
        table = (first or "").lower()
        if action == sqlite3.SQLITE_READ and table in VIEWS:
            self.reads.add((table, second or ""))
        elif table.startswith(_TABLES_OF_SQLITE):
            self.refusal = f"PRAGMA and SQLite's own tables are refused. {_listed(VIEWS)}"
        elif action == sqlite3.SQLITE_FUNCTION and second in _UNSAFE_FUNCTIONS:
            self.refusal = f"{second}() is refused. {_ONLY_SELECT}"
        elif action not in _ALLOWED:
            self.refusal = f"{_WRITES.get(action, 'This statement')} is refused. {_ONLY_SELECT}"
        return sqlite3.SQLITE_DENY if self.refusal else sqlite3.SQLITE_OK


def _stand_ins() -> sqlite3.Connection:
    """Opens a database with an empty table for each view. Like the views they are temporary, so not in `main`."""
    connection = sqlite3.connect(":memory:")
    add_functions(connection)
    for name, view in VIEWS.items():
        connection.execute(f"CREATE TEMP TABLE {name} ({', '.join(view.columns)})")
    # The first use of such a function declares its table, which the authorizer would take for a write.
    connection.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')")
    return connection


def _explained(error: Exception, statement: str) -> str:
    """Words the error, with the columns of the views that the statement names, or else of all views."""
    words = set(re.findall(r"\w+", statement.lower()))
    named = [name for name in VIEWS if name in words]
    others = [name for name in VIEWS if name not in named]
    cause = str(error)[:300].rstrip(".")
    rest = f" The others are: {', '.join(others)}." if named and others else ""
    return f"The statement cannot be run: {cause}. {_listed(named or VIEWS)}{rest}"


def _listed(views: Iterable[str]) -> str:
    return "Views: " + "; ".join(f"{name}({', '.join(VIEWS[name].columns)})" for name in views) + "."

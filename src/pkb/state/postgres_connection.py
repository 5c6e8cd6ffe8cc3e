"""One connection to PostgreSQL, with a timeout on silence, and with psycopg's errors translated into pkb's."""

import functools
import itertools
import re
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from pkb import secrets
from pkb.errors import ConfigError, InvalidInput, PkbError, Unavailable
from pkb.state.database import LOCK_SECONDS, Row

SILENCE_TIMEOUT_SECONDS = LOCK_SECONDS + 10

# The address may overrule these.
_DEFAULTS = {"application_name": "pkb", "connect_timeout": 3, "tcp_user_timeout": 10_000}
_DEFAULTS |= {"keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3}
# The server's own keepalives free the locks of a machine that has vanished.
_SESSION_SETTINGS = f"""
    SET lock_timeout = '{LOCK_SECONDS}s'; SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
# libpq gives no SQLSTATE for a failed login, only text.
_REFUSAL = re.compile(r"authentication failed|no password supplied|does not exist|pg_hba\.conf|permission denied for")
# PostgreSQL's text cannot hold NUL. It is stored as this noncharacter and "0", and the noncharacter itself with "1".
_ESCAPE = "\uffff"


class ConnectionLost(Unavailable):
    """The connection has ended, and with it its transaction and its locks."""


class PostgresAddress:
    """A parsed URL. No message quotes the URL as it was given, since it may hold a password."""

    def __init__(self, url: str, password: str | None, user: str | None) -> None:
        malformed = ConfigError(
            "The PostgreSQL address is malformed. Write postgresql://USER@HOST:PORT/DATABASE, "
            "with `%40`, `%2F` or `%25` for a `@`, `/` or `%` in a name or password."
        )
        try:
            self._given = {key: str(value) for key, value in conninfo_to_dict(url, user=user).items()}
        except (psycopg.Error, ValueError):
            raise malformed from None
        host, port = self._given.get("host", ""), self._given.get("port", "5432")
        name = self._given.get("dbname") or self._given.get("user", "")
        # A stray `@` or `/` in a password moves the rest of it into these.
        if "@" in host + self._given.get("dbname", "") or not re.fullmatch(r"[\d,]+", port):
            raise malformed
        self._password = password
        self.location = f"postgresql://{quote(host, safe=',')}:{port}/{quote(name)}"

    def parameters(self) -> dict[str, Any]:
        """Returns the arguments for connecting. The password is looked up each time, because passwords rotate."""
        password = self._password or self._given.get("password")
        if self._password and secrets.is_reference(self._password):
            password = secrets.reveal(self._password, "password")
        return _DEFAULTS | self._given | {"password": password, "client_encoding": "UTF8"}


class _ConnectionWithTimeout(psycopg.Connection[Row]):
    """A connection that gives up when the server has been silent for `timeout` seconds.

    Keepalives notice a machine that is gone, but not a frozen server, or a proxy that has stopped forwarding.
    """

    timeout: float = SILENCE_TIMEOUT_SECONDS

    def wait(self, gen: Generator[Any, Any, Any], *arguments: Any, **options: Any) -> Any:
        return super().wait(self._until_silent(gen), *arguments, **options)

    def _until_silent(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Relays psycopg's generator, which is sent the socket's ready events, or a false value if there were none."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.timeout:
                    raise TimeoutError(f"no answer for {self.timeout:g} s")
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value


class PostgresConnection:
    def __init__(self, address: PostgresAddress) -> None:
        self._location = address.location
        try:
            self._raw = _ConnectionWithTimeout.connect(
                autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **address.parameters()
            )
        except psycopg.Error as error:
            if isinstance(error, psycopg.ProgrammingError) or _REFUSAL.search(str(error)):
                raise ConfigError(
                    f"{self._location} refused the login: {_cause(error)}. Mend the address, user or password."
                ) from None
            raise Unavailable(f"Cannot reach {self._location}: {_cause(error)}. Check the server.") from None
        if (encoding := self._raw.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            self.close()
            raise ConfigError(f"{self._location} is encoded in {encoding}. Create it with `ENCODING 'UTF8'`.")
        with self._translating_errors():
            self._raw.execute(_SESSION_SETTINGS)

    @property
    def idle(self) -> bool:
        """Whether the connection is open and in no transaction."""
        return self._raw.info.transaction_status == psycopg.pq.TransactionStatus.IDLE

    def run(self, sql: str, parameters: Sequence[Any] = (), timeout: float | None = None) -> list[Row]:
        with self._translating_errors(timeout):
            cursor = self._raw.execute(_number_placeholders(sql), _escaped(parameters), binary=True)
            return [tuple(map(_unescaped, row)) for row in cursor.fetchall()] if cursor.description else []

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        escaped = [_escaped(row) for row in rows]
        with self._translating_errors():
            self._raw.cursor().executemany(_number_placeholders(sql), escaped)

    def notified(self, seconds: float) -> bool:
        """Waits up to `seconds` for a notification, takes all that have come, and returns whether there were any."""
        with self._translating_errors():
            return bool(list(self._raw.notifies(timeout=seconds, stop_after=1)))

    def close(self) -> None:
        self._raw.close()

    @contextmanager
    def _translating_errors(self, timeout: float | None = None) -> Iterator[None]:
        self._raw.timeout = timeout or SILENCE_TIMEOUT_SECONDS
        try:
            yield
        except psycopg.IntegrityError:
            raise
        except (psycopg.Error, TimeoutError) as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> PkbError:
        # After a failover, the address may lead to another server than this connection does.
        if self._raw.closed or isinstance(error, TimeoutError | errors.ReadOnlySqlTransaction):
            self.close()
            return ConnectionLost(
                f"Lost the connection to {self._location}: {_cause(error)}. Try again when it is back."
            )
        if isinstance(error, errors.LockNotAvailable):
            return Unavailable(f"Another writer has held {self._location} for {LOCK_SECONDS} s. Try again.")
        if isinstance(error, errors.InsufficientPrivilege):
            return ConfigError(f"{self._location} says: {_cause(error)}. Make pkb's user the database's owner.")
        if isinstance(error, psycopg.DataError | errors.ProgramLimitExceeded):
            return InvalidInput(f"{self._location} cannot take that value: {_cause(error)}.")
        return Unavailable(f"Cannot use {self._location}: {_cause(error)}. Check the server.")


def _cause(error: Exception) -> str:
    """Returns the first line of an error. Further lines would quote the statement and its values."""
    return str(error).partition("\n")[0].removeprefix("connection failed: ").rstrip(".")


@functools.lru_cache(maxsize=256)
def _number_placeholders(sql: str) -> str:
    """Turns each `?` outside quotes into PostgreSQL's `$1`, `$2` and so on."""
    numbers = itertools.count(1)
    return re.sub(r"""'[^']*'|"[^"]*"|\?""", lambda found: f"${next(numbers)}" if found[0] == "?" else found[0], sql)


def _escaped(values: Sequence[Any]) -> list[Any]:
    return [
        value.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0") if isinstance(value, str) else value
        for value in values
    ]


def _unescaped(value: Any) -> Any:
    if isinstance(value, str) and _ESCAPE in value:
        return value.replace(f"{_ESCAPE}0", "\0").replace(f"{_ESCAPE}1", _ESCAPE)
    return value

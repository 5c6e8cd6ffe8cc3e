"""Expected failures. A message names the cause and the next step; any other exception is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager

from pkb.macos import describe_os_error


class PkbError(Exception):
    """Base of every expected failure. Each kind is also the builtin that a script would catch."""


class NotFound(PkbError, LookupError):
    """Nothing has that id, heading, page or number."""

    def __init__(self, *args: object, missing_id: str | None = None) -> None:
        super().__init__(*args)
        self.missing_id = missing_id
        """The id or name that led to no file, so that the facade can look for it in the history."""


class InvalidInput(PkbError, ValueError):
    """An argument or a file is malformed, ambiguous or over a limit."""


class Conflict(PkbError, ValueError):
    """The target exists already, or has changed since it was read."""


class Forbidden(PkbError, PermissionError):
    """A guard, a rule or the user said no."""


class Unavailable(PkbError, OSError):
    """A disk, server or model cannot be used right now."""


class ConfigError(PkbError, ValueError):
    """A setting is missing or wrong."""


def how_to_add_extra(extra: str) -> str:
    """Returns the next step for an error about an optional dependency that is not installed."""
    return (
        f'In your clone of pkb, run `uv tool install --reinstall ".[{extra}]"`, or the same with pipx or pip if you '
        "installed with those. Name every extra that you use, with commas between them."
    )


@contextmanager
def explained(before: str = "", after: str = "", only: type[PkbError] = PkbError) -> Iterator[None]:
    """Adds words around the message of an expected failure inside it, and keeps the failure's class and fields."""
    try:
        yield
    except only as error:
        reworded = type(error)(f"{before}{error}{after}")
        vars(reworded).update(vars(error))
        raise reworded from error


@contextmanager
def using_own_files() -> Iterator[None]:
    """Turns an `OSError` in the folders of pkb's settings, state and index into an `Unavailable` with its cause."""
    try:
        yield
    except OSError as error:
        if isinstance(error, PkbError) or not error.errno:
            raise
        what = error.filename or "pkb's own files"
        remedy = "Mend that, or set PKB_HOME to a writable folder."
        raise Unavailable(f"Cannot use {what}: {describe_os_error(error, remedy)}") from error

"""Keeps each login in an entry of the system keyring."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pkb import secrets
from pkb.errors import ConfigError, using_own_files
from pkb.own_folders import config_path, private_folder
from pkb.paths import quote_for_shell
from pkb.state.database import file_lock

_DIGEST_CHARS = 16


class StoredLogin:
    """The keyring entry of one source's or upstream server's login, whether or not it exists.

    The entry depends only on that name and on the path of `config.toml`, so it is found whatever else has changed.
    A marker file shows that it exists, because asking the keyring fails on some machines and opens a dialog on others.
    """

    def __init__(self, kind: Literal["source", "upstream"], name: str) -> None:
        self.kind = kind
        self.name = name
        self.settings_table = f"{'sources' if kind == 'source' else kind}.{name}.login"
        """The table of `config.toml` that holds its settings."""
        digest = hashlib.sha256(os.fsencode(f"{config_path()}\0{kind}\0{name}")).hexdigest()[:_DIGEST_CHARS]
        self._entry = f"login/{name}/{digest}"
        self._marker = _marker_folder() / digest

    def command(self, verb: str = "login") -> str:
        """The command that logs in or out, for use in a message."""
        option = " --upstream" if self.kind == "upstream" else ""
        return f"`pkb {verb} {quote_for_shell(self.name)}{option}`"

    @property
    def exists(self) -> bool:
        return os.path.exists(self._marker)

    def read(self) -> str | None:
        with self._explain_keyring_errors():
            return secrets.stored(self._entry) if self.exists else None

    def replace(self, expected: str | None, value: str | None) -> bool:
        """Stores `value`, or erases for None, if the entry still holds `expected`. This is atomic among processes."""
        with self._lock():
            if self.read() != expected:
                return False
            if value is None:
                self._erase()
            else:
                self._write(value)
            return True

    def write(self, value: str) -> None:
        with self._lock():
            self._write(value)

    def erase(self) -> str | None:
        """Returns what was stored."""
        with self._lock():
            value = self.read()
            self._erase()
            return value

    def check_keyring(self) -> None:
        """Tries the keyring before the user takes the trouble to log in. Some accept a secret and keep nothing."""
        probe = f"{self._entry}/probe"
        with self._lock(), self._explain_keyring_errors():
            secrets.store(probe, "probe")
            if not secrets.stored(probe):
                raise ConfigError  # `_explain_keyring_errors` gives it a message.
            secrets.discard(probe)

    def _write(self, value: str) -> None:
        if not self.exists:
            self._marker.write_text(f"{self.kind} {self.name}", encoding="utf-8")
        with self._explain_keyring_errors():
            secrets.store(self._entry, value)

    def _erase(self) -> None:
        with self._explain_keyring_errors():
            secrets.discard(self._entry)
        self._marker.unlink(missing_ok=True)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """All logins share one lock, since a write to Windows' keyring moves the entry written before it."""
        with using_own_files(), file_lock(private_folder(self._marker.parent) / "lock"):
            yield

    @contextmanager
    def _explain_keyring_errors(self) -> Iterator[None]:
        try:
            yield
        except ConfigError:
            raise ConfigError(
                f"The login of {self.name} belongs in the system keyring, which is missing, locked or refuses it. "
                "Unlock it, or see docs/accounts.md for a machine with no desktop."
            ) from None


def stored_logins() -> list[StoredLogin]:
    """Every login that exists, including those whose name is no longer in the settings."""
    logins = []
    for marker in sorted(_marker_folder().glob("?" * _DIGEST_CHARS)):
        with suppress(OSError, ValueError):
            kind, name = marker.read_text(encoding="utf-8").split(" ", 1)
            logins.append(StoredLogin("upstream" if kind == "upstream" else "source", name))
    return [login for login in logins if login.exists]


def _marker_folder() -> Path:
    return config_path().parent / "logins"

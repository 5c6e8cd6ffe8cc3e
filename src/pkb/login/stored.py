"""Where a login is kept: one entry of the system keyring."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pkb import secrets
from pkb.errors import ConfigError, using_own_files
from pkb.own_folders import config_path, private_folder
from pkb.state.database import file_lock

_DIGEST_CHARS = 16


class StoredLogin:
    """It belongs to a name in one `config.toml`, so that it can be found whatever else in the settings has changed.

    A file with its name marks it, because asking the keyring fails on some machines and opens a dialog on others.
    """

    def __init__(self, kind: Literal["source", "upstream"], name: str) -> None:
        self.kind = kind
        self.name = name
        self.table = f"{'sources' if kind == 'source' else kind}.{name}.login"
        """Where its settings are."""
        digest = hashlib.sha256(os.fsencode(f"{config_path()}\0{kind}\0{name}")).hexdigest()[:_DIGEST_CHARS]
        self._entry = f"login/{name}/{digest}"
        self._marker = _markers() / digest

    def command(self, verb: str = "login") -> str:
        name = f'"{self.name}"' if " " in self.name else self.name
        return f"`pkb {verb} {name}{' --upstream' if self.kind == 'upstream' else ''}`"

    @property
    def was_made(self) -> bool:
        return os.path.exists(self._marker)

    def read(self) -> str | None:
        with self._keyring():
            return secrets.stored(self._entry) if self.was_made else None

    def replace(self, expected: str | None, value: str | None) -> bool:
        """Among processes, only the first who expects a value replaces it."""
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
        """Gives what was stored."""
        with self._lock():
            value = self.read()
            self._erase()
            return value

    def check_keyring(self) -> None:
        """Before the user takes the trouble to log in. Some keyrings take a secret and keep nothing."""
        probe = f"{self._entry}/probe"
        with self._lock(), self._keyring():
            secrets.store(probe, "probe")
            if not secrets.stored(probe):
                raise ConfigError
            secrets.discard(probe)

    def _write(self, value: str) -> None:
        if not self.was_made:
            self._marker.write_text(f"{self.kind} {self.name}", encoding="utf-8")
        with self._keyring():
            secrets.store(self._entry, value)

    def _erase(self) -> None:
        with self._keyring():
            secrets.discard(self._entry)
        self._marker.unlink(missing_ok=True)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """One for all logins, since a write to Windows' keyring moves the entry that was written before it."""
        with using_own_files(), file_lock(private_folder(self._marker.parent) / "lock"):
            yield

    @contextmanager
    def _keyring(self) -> Iterator[None]:
        try:
            yield
        except ConfigError:
            raise ConfigError(
                f"The login of {self.name} belongs in the system keyring, which is missing, locked or refuses it. "
                "Unlock it, or see docs/accounts.md for a machine with no desktop."
            ) from None


def stored_logins() -> list[StoredLogin]:
    """Also those whose name has gone from the settings."""
    logins = []
    for marker in sorted(_markers().glob("?" * _DIGEST_CHARS)):
        with suppress(OSError, ValueError):
            kind, name = marker.read_text(encoding="utf-8").split(" ", 1)
            logins.append(StoredLogin("upstream" if kind == "upstream" else "source", name))
    return [login for login in logins if login.was_made]


def _markers() -> Path:
    return config_path().parent / "logins"

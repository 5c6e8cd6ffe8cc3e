"""Keeps a process that runs for long up to date with `config.toml`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pkb.config import Config, parse_config, read_config
from pkb.own_folders import config_path
from pkb.paths import real_path

_EQUAL_READS_NEEDED = 8
_READING_PAUSE_SECONDS = 0.03


class _Loaded(NamedTuple):
    content: bytes
    config: Config


class ConfigFile:
    """Loads the settings as `Config.load` does, and again when the file has changed."""

    def __init__(self, folders: Sequence[str | Path] = ()) -> None:
        self.path = config_path()
        self.folders = [real_path(folder) for folder in folders]
        self._loaded: _Loaded | None = None

    def load(self, *, once_saved: bool = False) -> Config:
        """Gives the same object as the last time, unless the file has changed.

        After a change it waits until an editor has finished saving. `once_saved` makes it wait in any case.
        """
        content = read_config(self.path)
        if once_saved or (self._loaded and self._loaded.content != content):
            content = self._read_once_saved()
        if not self._loaded or self._loaded.content != content:
            self._loaded = _Loaded(content, parse_config(self.path, content, self.folders))
        return self._loaded.config

    def _read_once_saved(self) -> bytes:
        """Reads the file until several readings in a row agree.

        While an editor saves it, the file is missing or empty for a moment, and would seem to guard nothing.
        """
        readings = [read_config(self.path)]
        while len(readings) < _EQUAL_READS_NEEDED or len(set(readings[-_EQUAL_READS_NEEDED:])) > 1:
            time.sleep(_READING_PAUSE_SECONDS)
            readings.append(read_config(self.path))
        return readings[-1]

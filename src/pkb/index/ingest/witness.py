"""Others can share the index's scans of a source, instead of listing and watching it a second time."""

from collections.abc import Callable, Mapping
from typing import Protocol

from pkb.formats.vault_files import is_vault_text
from pkb.sources.base import File, Skipped

Suspects = Mapping[str, File | None]
"""By path, the notes, canvases and bases that are not listed as a witness knows them. None is not listed at all."""


class Witness(Protocol):
    def stamps(self, under: str) -> dict[str, str] | None:
        """By path, the versions that it knows at and below `under`. None if it does not care."""

    def saw(self, suspects: Suspects) -> None:
        """After each scan that is not for a write of pkb's own. The index may not have read the files yet."""


class Comparison:
    """Of the listings of one scan with a witness's stamps."""

    def __init__(self, stamps: Callable[[str], dict[str, str] | None]) -> None:
        self.away: list[str] = []
        """The files and folders that are there, but could not be listed."""
        self._stamps = stamps
        self._cares = False
        self._unlisted: dict[str, str] = {}
        self._differing: dict[str, File | None] = {}

    def begin(self, under: str) -> None:
        stamps = self._stamps(under)
        self._cares = stamps is not None
        self._unlisted |= stamps or {}

    def add(self, entry: File | Skipped) -> None:
        if isinstance(entry, Skipped):
            self.away += [entry.path] if entry.temporary else []
        elif self._cares and self._unlisted.pop(entry.path, None) != entry.version and is_vault_text(entry.path):
            self._differing[entry.path] = entry

    def suspects(self) -> Suspects:
        away = tuple(f"{path}/" for path in self.away)
        return self._differing | {path: None for path in self._unlisted if not f"{path}/".startswith(away)}

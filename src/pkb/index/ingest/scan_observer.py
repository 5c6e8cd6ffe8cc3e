"""Lets the outside history share the index's scans of a source, instead of listing and watching it a second time."""

from collections.abc import Callable, Mapping
from typing import Protocol

from pkb.formats.vault_files import is_vault_text
from pkb.sources.base import File, Skipped

ListingDifferences = Mapping[str, File | None]
"""By path, the notes, canvases and bases that are not listed as an observer knows them. None means not listed."""


class ScanObserver(Protocol):
    def stamps(self, under: str) -> dict[str, str] | None:
        """Returns the versions that it knows at and below `under`, by path, or None if it is not interested."""

    def on_scan(self, suspects: ListingDifferences) -> None:
        """Is called after each scan but those of pkb's own writes. The index may not have read the files yet."""


class ListingComparison:
    """Compares the listings of one scan with the versions that an observer knows."""

    def __init__(self, stamps: Callable[[str], dict[str, str] | None]) -> None:
        self.unreachable: list[str] = []
        """The files and folders that are there, but could not be listed."""
        self._stamps = stamps
        self._is_interested = False
        self._unlisted: dict[str, str] = {}
        self._differing: dict[str, File | None] = {}

    def begin(self, under: str) -> None:
        """Call this before adding the entries that are listed at and below `under`."""
        stamps = self._stamps(under)
        self._is_interested = stamps is not None
        self._unlisted |= stamps or {}

    def add(self, entry: File | Skipped) -> None:
        if isinstance(entry, Skipped):
            if entry.temporary:
                self.unreachable.append(entry.path)
        elif self._is_interested:
            known_version = self._unlisted.pop(entry.path, None)
            if known_version != entry.version and is_vault_text(entry.path):
                self._differing[entry.path] = entry

    def differences(self) -> ListingDifferences:
        away = tuple(f"{path}/" for path in self.unreachable)
        return self._differing | {path: None for path in self._unlisted if not f"{path}/".startswith(away)}

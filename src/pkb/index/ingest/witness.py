"""Others can share the index's scans of a source, instead of listing and watching it a second time."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from pkb.sources.base import File, Skipped


class Listed(NamedTuple):
    under: list[str]
    """The paths at and below which the source was listed."""
    files: list[File]
    away: list[str]
    """The files and folders that are there, but could not be listed."""

    def add(self, entry: File | Skipped, is_wanted: Callable[[str], bool]) -> None:
        if isinstance(entry, Skipped):
            if entry.temporary:
                self.away.append(entry.path)
        elif is_wanted(entry.path):
            self.files.append(entry)


class Witness(Protocol):
    def wants(self, path: str) -> bool: ...

    def saw(self, listed: Listed) -> None:
        """After each scan that is not for a write of pkb's own. The index may not have read the files yet."""

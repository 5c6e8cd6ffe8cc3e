"""What keeps the index from following its sources, where the catalog cannot record that."""

import logging
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pkb.errors import PkbError

log = logging.getLogger(__name__)
_UNNAMED = "Its disk may be full."


class Lag(NamedTuple):
    has_unseen: bool
    failure: str | None


class Health:
    """Other processes learn of a failure from a file, which can be made even on a full disk if it stays empty."""

    def __init__(self, folder: Path) -> None:
        self.unseen: set[str] = set()
        """The sources that may have changed while no pkb was running, and that this process has yet to look at."""
        self._marker = folder / "failing"
        self._failures: dict[str, str] = {}

    @property
    def failure(self) -> str | None:
        for cause in list(self._failures.values()):
            return cause
        with suppress(OSError):
            return self._marker.read_text("utf-8", "replace") or _UNNAMED
        return None

    def lag(self) -> Lag:
        """To be asked before the catalog's snapshot begins, which lacks what a scan stores after that."""
        return Lag(bool(self.unseen), self.failure)

    def failed(self, work: str, error: Exception) -> None:
        """The words of an unexpected error may quote a note."""
        cause = str(error) if isinstance(error, PkbError) else f"The log tells more of this {type(error).__name__}."
        if self._failures.get(work) != cause:
            log.error("Indexing failed, and is tried again: %s", cause, exc_info=not isinstance(error, PkbError))
        self._failures[work] = cause
        with suppress(OSError):
            self._marker.write_text(cause, "utf-8")

    def missed_changes(self, source: str, error: Exception) -> None:
        """The scheduler scans it until that succeeds."""
        self.failed(f"scan {source}", error)

    def has_missed_changes(self, source: str) -> bool:
        return f"scan {source}" in self._failures

    def recovered(self, work: str) -> None:
        if self._failures.pop(work, None):
            self.tell_if_well()

    def forget_all_but(self, wanted: Container[str]) -> None:
        """Another process may have done the work that failed here."""
        for work in list(self._failures):
            if work not in wanted:
                self.recovered(work)

    def tell_if_well(self) -> None:
        if not self._failures:
            with suppress(OSError):
                self._marker.unlink()

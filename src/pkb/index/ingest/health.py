"""Tracks why the index is behind its sources, in the cases that the catalog cannot record, such as a full disk."""

import logging
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pkb.errors import PkbError

log = logging.getLogger(__name__)
_CAUSE_IF_MARKER_IS_EMPTY = "Its disk may be full."


class Lag(NamedTuple):
    """The state of `Health` at one moment."""

    has_unscanned: bool
    """Whether a source may have changed while no pkb was running, and has not been scanned since."""
    failure: str | None


class Health:
    """Keeps the failure of each kind of background work, under the name that the scheduler gives that work.

    Other processes learn of a failure from a marker file, which can be made even on a full disk if it stays empty.
    """

    def __init__(self, folder: Path) -> None:
        self.unscanned: set[str] = set()
        """The sources that may have changed while no pkb was running, and that this process has yet to scan."""
        self._marker = folder / "failing"
        self._failures: dict[str, str] = {}

    def lag(self) -> Lag:
        """Call this before the catalog's snapshot begins, since the snapshot lacks what a scan stores later."""
        return Lag(bool(self.unscanned), self._first_failure())

    def failed(self, work: str, error: Exception) -> None:
        """Logs and publishes a failure. Only the type of an unexpected error is shown: its words may quote a note."""
        cause = str(error) if isinstance(error, PkbError) else f"The log tells more of this {type(error).__name__}."
        if self._failures.get(work) != cause:
            log.error("Indexing failed, and is tried again: %s", cause, exc_info=not isinstance(error, PkbError))
        self._failures[work] = cause
        with suppress(OSError):
            self._marker.write_text(cause, "utf-8")

    def missed_changes(self, source: str, error: Exception) -> None:
        """Records that a source's changes were not stored. The scheduler then scans it until that succeeds."""
        self.failed(f"scan {source}", error)

    def has_missed_changes(self, source: str) -> bool:
        return f"scan {source}" in self._failures

    def recovered(self, work: str) -> None:
        if self._failures.pop(work, None):
            self.clear_marker_if_healthy()

    def forget_all_but(self, wanted: Container[str]) -> None:
        """Drops the failures of work that is not `wanted` any more, since another process may have done it."""
        for work in list(self._failures):
            if work not in wanted:
                self.recovered(work)

    def clear_marker_if_healthy(self) -> None:
        if not self._failures:
            with suppress(OSError):
                self._marker.unlink()

    def _first_failure(self) -> str | None:
        """Returns a failure of this process, or else the one that another has published."""
        if causes := list(self._failures.values()):
            return causes[0]
        with suppress(OSError):
            return self._marker.read_text("utf-8", "replace") or _CAUSE_IF_MARKER_IS_EMPTY
        return None

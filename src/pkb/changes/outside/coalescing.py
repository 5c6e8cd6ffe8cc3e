"""Groups the differences that pkb has found into changes.

Successive saves of one note are one change, unless a save loses much text: the last good version must be kept. What
happens to many notes at once, or damages one note after another, is one change too, called a *bulk* change.
"""

import re
from collections import Counter
from collections.abc import Sequence

from pkb.state.change_log import LogEntry, Step, StepHeader
from pkb.state.outside_log import OutsideLog

SAVE_PAUSE_SECONDS = 30
LONGEST_SAVING_SECONDS = 600
BULK_PAUSE_SECONDS = 10
_MANY_WORDS = 20
_WORD = re.compile(rb"[\xe0-\xef]..|[^\s\xe0-\xef]+")
"""Matches a word in UTF-8. Scripts without spaces take three bytes a character, and each of those counts as a word."""


class Coalescer:
    """Adds steps to recent outside changes, or starts new ones. It reads the log once, so it serves one transaction."""

    def __init__(self, log: OutsideLog) -> None:
        self._log = log
        self._now = log.now()
        recent = log.recent_outside()
        self._open = {entry.number: entry for entry in recent if self._was_active(entry, SAVE_PAUSE_SECONDS)}
        headers = log.headers_from(min(self._open)) if self._open else []
        self._latest = {path: header for header in headers for path in header.paths}
        self._sizes = Counter(header.change for header in headers)

    def was_just_deleted(self, path: str) -> bool:
        """Whether a recent change deleted this path. Some editors save by deleting a file and making a new one."""
        header = self._extendable_step(path)
        return header is not None and header.deletes

    def record(self, steps: Sequence[Step], *, is_part_of_more: bool) -> None:
        """Logs the steps. `is_part_of_more` says that an earlier batch of the same comparison had differences too."""
        steps = [step for step in steps if not self._merge_into_last_save(step)]
        steps = [step for step in steps if step.origin or step.before is not None]  # A new note is no change.
        if not steps:
            return
        is_bulk = is_part_of_more or len(steps) > 1 or _is_destructive(steps[0])
        if is_bulk and (entry := self._bulk_to_join(steps)):
            self._log.append(entry.number, steps)
        else:
            self._log.add_outside(steps, is_bulk=is_bulk)

    def _merge_into_last_save(self, step: Step) -> bool:
        """Merges a further save into the file's previous step if it continues that step. Returns whether it did."""
        header = None if step.origin else self._extendable_step(step.path)
        earlier = self._log.step(header) if header else None
        if not (header and earlier and self._continues(earlier, step, header.change)):
            return False
        self._log.replace(header, earlier._replace(after=step.after))
        return True

    def _continues(self, earlier: Step, step: Step, change: int) -> bool:
        """Whether `step` can be merged into `earlier` without losing a version that is worth keeping."""
        is_back = step.after == earlier.before
        if step.before is None:
            # The file had been deleted. The new one may be another note, which an undo must not replace.
            return is_back or (self._sizes[change] == 1 and not _is_destructive(earlier._replace(after=step.after)))
        takes_back_typing = is_back and len(step.after or b"") < len(step.before)
        return not (takes_back_typing or _is_destructive(step))

    def _extendable_step(self, path: str) -> StepHeader | None:
        """Returns the latest step on this path, if it is a write in a change that can still grow."""
        header = self._latest.get(path)
        entry = self._open.get(header.change) if header and not header.origin else None
        return header if entry and self._now - entry.time < LONGEST_SAVING_SECONDS else None

    def _bulk_to_join(self, steps: Sequence[Step]) -> LogEntry | None:
        """Returns the recent bulk change that can take these steps, if there is one.

        A change holds each file once, and a step must not be placed before a later change to the same file.
        """
        bulks = [
            entry for entry in self._open.values() if entry.is_bulk and self._was_active(entry, BULK_PAUSE_SECONDS)
        ]
        if not bulks:
            return None
        # It is read again, since merging a save may have dropped its last step, and the change with it.
        entry = self._log.get(max(bulk.number for bulk in bulks))
        headers = [self._latest.get(path) for step in steps for path in step.paths]
        return entry if entry and all(header.change < entry.number for header in headers if header) else None

    def _was_active(self, entry: LogEntry, seconds: float) -> bool:
        return not (entry.is_closed or entry.undone) and 0 <= self._now - (entry.grown or entry.time) < seconds


def _is_destructive(step: Step) -> bool:
    """Whether a step loses more text than typing would between two saves."""
    if step.before is None:
        return False
    if step.after is None or 2 * len(step.after) < len(step.before):
        return True
    words = Counter(_WORD.findall(step.before))
    lost = (words - Counter(_WORD.findall(step.after))).total()
    return lost >= _MANY_WORDS or (lost > 1 and 2 * lost > words.total())

"""Why a file was not read, or not in full, and when it is tried again."""

from enum import StrEnum, auto
from typing import NamedTuple


class FailureCode(StrEnum):
    UNREACHABLE = auto()
    """The disk or server did not deliver the file."""
    CHANGED = auto()
    """The file changed while it was read."""
    INTERRUPTED = auto()
    """The worker was ended from outside, or got too little processor time."""
    TOO_LARGE = auto()
    TOO_SLOW = auto()
    CRASHED = auto()
    """The worker crashed, perhaps at the limit of memory."""
    DAMAGED = auto()
    NOT_A_FILE = auto()
    IN_CLOUD = auto()
    """The file is a cloud drive's placeholder, and opening it would download it."""


TEMPORARY_FAILURES = (FailureCode.UNREACHABLE, FailureCode.CHANGED, FailureCode.INTERRUPTED)
"""These are tried again soon, and then ever less often. What is known of the file stays meanwhile."""
OVER_A_LIMIT = (FailureCode.TOO_LARGE, FailureCode.TOO_SLOW, FailureCode.CRASHED)
"""These are tried again when a limit changes. With any other code, the file itself must change."""


class Failure(NamedTuple):
    code: FailureCode
    reason: str
    """A sentence for the user. No behaviour depends on its words."""

    @property
    def is_temporary(self) -> bool:
        return self.code in TEMPORARY_FAILURES


class WorkerFailed(Exception):
    """Carries a failure out of a worker."""

    def __init__(self, code: FailureCode, reason: str) -> None:
        super().__init__(code, reason)
        self.failure = Failure(code, reason)


def stored_failure(code: str | None, reason: str) -> Failure | None:
    return Failure(FailureCode(code), reason) if code else None


def too_large(setting: str, most_mb: float) -> Failure:
    return Failure(FailureCode.TOO_LARGE, f"It is larger than {most_mb:g} MB. Raise `limits.{setting}`.")

"""Why a file was not read, or not in full, and when it is tried again."""

from enum import StrEnum, auto
from typing import NamedTuple


class FailureCode(StrEnum):
    UNREACHABLE = auto()
    """Its disk or server would not give it."""
    CHANGED = auto()
    """While it was read."""
    INTERRUPTED = auto()
    """Its worker was ended from outside, or got too little of the processor."""
    TOO_LARGE = auto()
    TOO_SLOW = auto()
    CRASHED = auto()
    """Perhaps at the limit of memory."""
    DAMAGED = auto()
    NOT_A_FILE = auto()
    IN_CLOUD = auto()
    """It is a placeholder, which opening it would download."""


MAY_PASS = (FailureCode.UNREACHABLE, FailureCode.CHANGED, FailureCode.INTERRUPTED)
"""Tried again soon, and then ever less often. What is known of the file stays meanwhile."""
OVER_A_LIMIT = (FailureCode.TOO_LARGE, FailureCode.TOO_SLOW, FailureCode.CRASHED)
"""Tried again when a limit changes. With any other code, the file must change."""


class Failure(NamedTuple):
    code: FailureCode
    reason: str
    """For the user. Nothing depends on its words."""

    @property
    def may_pass(self) -> bool:
        return self.code in MAY_PASS


class Failed(Exception):
    """Carries a failure out of a worker."""

    def __init__(self, code: FailureCode, reason: str) -> None:
        super().__init__(code, reason)
        self.failure = Failure(code, reason)


def stored_failure(code: str | None, reason: str) -> Failure | None:
    return Failure(FailureCode(code), reason) if code else None


def too_large(setting: str, most_mb: float) -> Failure:
    return Failure(FailureCode.TOO_LARGE, f"It is larger than {most_mb:g} MB. Raise `limits.{setting}`.")

"""Why a file was not read, or not in full, and when it is tried again."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Retry(Enum):
    LATER = auto()
    """Soon, and then ever less often. What is known of the file stays meanwhile."""
    WITH_OTHER_LIMITS = auto()
    WHEN_CHANGED = auto()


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

    @property
    def retry(self) -> Retry:
        return _RETRIES[self]


_RETRIES = {
    FailureCode.UNREACHABLE: Retry.LATER,
    FailureCode.CHANGED: Retry.LATER,
    FailureCode.INTERRUPTED: Retry.LATER,
    FailureCode.TOO_LARGE: Retry.WITH_OTHER_LIMITS,
    FailureCode.TOO_SLOW: Retry.WITH_OTHER_LIMITS,
    FailureCode.CRASHED: Retry.WITH_OTHER_LIMITS,
    FailureCode.DAMAGED: Retry.WHEN_CHANGED,
    FailureCode.NOT_A_FILE: Retry.WHEN_CHANGED,
    FailureCode.IN_CLOUD: Retry.WHEN_CHANGED,
}


class Failure(NamedTuple):
    code: FailureCode
    reason: str
    """For the user. Nothing depends on its words."""

    @property
    def may_pass(self) -> bool:
        return self.code.retry is Retry.LATER


class Failed(Exception):
    """Carries a failure out of a worker."""

    def __init__(self, code: FailureCode, reason: str) -> None:
        super().__init__(code, reason)
        self.failure = Failure(code, reason)


def stored_failure(code: str | None, reason: str) -> Failure | None:
    return Failure(FailureCode(code), reason) if code else None


def too_large(setting: str, most_mb: float) -> Failure:
    return Failure(FailureCode.TOO_LARGE, f"It is larger than {most_mb:g} MB. Raise `limits.{setting}`.")

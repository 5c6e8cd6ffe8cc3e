"""The answers by which an IMAP server asks a client to slow down."""

import re

_BACKOFF = re.compile(r"Backoff Time: *([0-9]{1,12}) milliseconds", re.IGNORECASE)
_LONGEST_SECONDS = 86_400
_SECONDS_BY_ANSWER = (
    (re.compile(r"\[OVERQUOTA\]|bandwidth limits", re.IGNORECASE), 3600),
    (re.compile(r"\[(LIMIT|THROTTLED)\]|is throttled", re.IGNORECASE), 300),
    (re.compile(r"(too many simultaneous|maximum number of) connections", re.IGNORECASE), 300),
)


def pause_asked_in(answer: str) -> float | None:
    """In seconds. Microsoft's servers say how long, and have no response code for it."""
    if backoff := _BACKOFF.search(answer):
        return min(max(int(backoff[1]) / 1000, 1), _LONGEST_SECONDS)
    return next((seconds for pattern, seconds in _SECONDS_BY_ANSWER if pattern.search(answer)), None)

"""What extraction hands to the catalog. Workers import this, so it imports next to nothing."""

import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import NamedTuple


class Content(NamedTuple):
    """The text of some bytes. Equal bytes are extracted and stored once."""

    text: str
    outline: str = "[]"
    """JSON: the fields of each `Heading`."""
    links: str = "[]"
    """JSON: the fields of each `StoredLink`."""
    pages: int = 0
    scanned: str | None = None
    """JSON: the pages that still need OCR."""
    problem: str | None = None


class Entry(NamedTuple):
    """One note, document, message or attachment in a file."""

    kind: str
    title: str
    date: str
    moment: float
    size: int
    digest: str
    content: Content | None
    """None where the catalog has that digest already."""
    names: Sequence[str] = ()
    link_keys: Sequence[str] = ()
    tags: str = "[]"
    keys: str = "[]"
    details: str = "{}"
    message_id: str | None = None
    """Of a message, and of its attachments, which follow it."""
    references: Sequence[str] = ()


def name_key(path: str) -> str:
    """What a file, and every link that may point at it, have in common."""
    return fold_name(path.rstrip("/").rpartition("/")[2]).removesuffix(".md")


def fold_name(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def dated(when: date | float | None, fallback: float | None = 0) -> tuple[str, float]:
    """A date as results show it, in local time, and as seconds to sort by."""
    try:
        if isinstance(when, float | int):
            when = datetime.fromtimestamp(when)
        if isinstance(when, datetime):
            return when.astimezone().isoformat(timespec="seconds"), when.timestamp()
        if when:
            # Noon keeps a day the same day for someone who travels.
            return when.isoformat(), datetime.combine(when, time(12)).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    return dated(datetime.now() if fallback is None else fallback, 86_400)

"""The typed records that go into the catalog and come out of it."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple, Self

from pkb.formats.format import Details
from pkb.formats.literals import Markup
from pkb.formats.local_time import at_unix_time, in_local_zone
from pkb.formats.note.links import Style
from pkb.formats.note.markdown import Heading
from pkb.formats.note.tasks import NoteTask
from pkb.index.catalog.failures import Failure, FailureCode
from pkb.index.catalog.signatures import MAY_HOLD_ANYTHING

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_WORTH_COMPRESSING_CHARS = 500
_VALID_IN_EVERY_ZONE = 86_400
"""The last resort for a date: one day after the epoch, which no time zone turns into a negative time."""
_COMPRESSOR = zstd.ZstdCompressor(level=1)
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class FileState(StrEnum):
    WAITING = auto()
    READ = auto()
    FAILED = auto()
    IGNORED = auto()
    """The file is of a kind that is not read."""


class Task(StrEnum):
    """What a job does. `ingest/scheduler.py` decides the order of the tasks."""

    RESCAN = auto()
    """Look again at a file or a source that has failed."""
    WRITTEN = auto()
    """Read a note that pkb has written itself. Every read waits for these."""
    NOTE = auto()
    DOCUMENT = auto()
    """Read a document, or what may be mail."""
    DEFERRED = auto()
    """Wait until the daily budget has room for a message. Its job is then a DOCUMENT again."""
    REMOVE = auto()
    """Remove a file that has gone. It waits, so that moved or renumbered mail stays searchable until it is back."""
    OCR = auto()
    PICTURE = auto()
    """Tell whether a picture may hold text. If so, its next job is OCR."""


class ReadSettings(NamedTuple):
    """The settings of a source that decide how its files are read, besides the limits."""

    encoding: str | None = None
    pictures: bool = True
    daily_format: str | None = None


class ItemFacts(NamedTuple):
    """The facts about an item that tell whether a change of `ReadSettings` affects it."""

    path: str
    kind: str
    format: str | None
    title: str
    encoding: str | None


class StoredSource(NamedTuple):
    synced: float | None = None
    """When the last complete scan ended."""
    outage: str | None = None
    """Why the source could not be listed or read, the last time that was tried."""
    watch_problem: str | None = None
    backlog: str | None = None
    """What waits for a mail account's budget, in words for the user."""

    @property
    def is_scanned(self) -> bool:
        """Whether a scan has ended, in success or in an outage."""
        return bool(self.synced or self.outage)


class StoredFile(NamedTuple):
    number: int
    source: str
    path: str
    size: int
    modified: float
    state: FileState
    failure: Failure | None

    @property
    def is_in_cloud(self) -> bool:
        return self.failure is not None and self.failure.code is FailureCode.IN_CLOUD


class Job(NamedTuple):
    """The work that is queued for one file, with what its source has listed about it."""

    number: int
    """A file that changes gets a job with a new number, so that the outcome of the old job is dropped."""
    attempts: int
    file: int
    source: str
    path: str
    size: int
    modified: float
    identity: str | None = None
    """What Gmail gives all copies of one message."""
    label: str | None = None


class Span(NamedTuple):
    """Where one item lies in a container."""

    checksum: str
    """Identifies the item, even after the container has been compacted."""
    start: int
    length: int


class StoredLink(NamedTuple):
    target: str
    style: Style
    offset: int
    fragment: str = ""
    """The heading or block that the link names."""


class Citation(NamedTuple):
    """A link by URL."""

    source: str
    note: str
    offset: int
    line: int
    url: str


class CitationRow(NamedTuple):
    """A citation as the view `links` shows it."""

    id: str
    line: int
    target: str
    target_id: str | None


@dataclass
class Content:
    """The text of some bytes. Equal bytes are extracted and stored once."""

    packed: str | bytes = ""
    """The text, which is compressed unless it is short."""
    chars: int = 0
    outline: str = "[]"
    """The headings, as JSON."""
    pages: int = 0
    scanned: Sequence[int] = ()
    """The pages that still need OCR."""
    failure: Failure | None = None
    encoding: str | None = None
    """How the bytes were read, if they are not Unicode."""
    date: str | None = None
    """The date that a document gives itself, as ISO text."""
    recognised: Sequence[int] = ()
    """The pages in which OCR found text."""
    has_unread_pictures: bool = False
    packed_markup: str | bytes | None = None
    signature: bytes = MAY_HOLD_ANYTHING
    """Set only on a content that is about to be stored."""

    @classmethod
    def of(
        cls,
        text: str,
        headings: Sequence[Heading] = (),
        pages: int = 0,
        scanned: Sequence[int] = (),
        failure: Failure | None = None,
    ) -> Self:
        return cls(packed(text), len(text), to_json(headings), pages, scanned, failure)

    @cached_property
    def text(self) -> str:
        return unpacked(self.packed)

    @cached_property
    def headings(self) -> list[Heading]:
        return list(map(Heading._make, json.loads(self.outline)))

    @property
    def markup(self) -> Markup:
        return Markup.loads(unpacked(self.packed_markup)) if self.packed_markup else Markup()


class Dated(NamedTuple):
    date: str
    """ISO text in local time, as results show it."""
    moment: float
    """Unix time, to sort by."""


class NewLink(NamedTuple):
    """All links of one note that have the same target and style, packed into one row."""

    target: str
    style: Style
    key: int
    """The checksum of the target's `name_key`."""
    first: int
    """The offset of the first link."""
    later: str
    """The offsets after the first, with spaces between them."""
    lines: int | str
    """The line of the only link, or a JSON array with the line of each."""
    embeds: int
    """How many of them are embeds."""
    fragments: str | None
    """A JSON array with the fragment of each link. None if no link has one."""


class NewCitations(NamedTuple):
    urls: Sequence[tuple[int, int, str, int]] = ()
    """The offset, line, URL and key of each."""
    hosts: Sequence[int] = ()


class NewProperties(NamedTuple):
    """A note's rows in `properties`, held as columns, which pass between processes far faster than records."""

    keys: Sequence[str] = ()
    values: Sequence[str | float | None] = ()
    frontmatter: Sequence[str | None] = ()
    """Beside a key's first value, all that the frontmatter gives the key: JSON, or "" if just that value."""


class Person(NamedTuple):
    name: str | None
    address: str | None
    is_me: bool = False
    """Whether this is the sender of mail in a Sent folder."""


class NewItem(NamedTuple):
    """A note, document, message or attachment, ready to be stored."""

    kind: str
    format: str | None
    """None where only its name is known."""
    title: str
    dated: Dated
    size: int
    digest: str
    content: Content | None
    """None if the catalog has that digest already."""
    details_json: str
    labels_json: str
    """Its tags, and the keys of its properties."""
    names: Sequence[str]
    """Its folded title and aliases."""
    tags: Sequence[str] = ()
    links: Sequence[NewLink] = ()
    missing_anchors: Sequence[str] = ()
    """The fragments of its links to itself that name no place in it."""
    citations: NewCitations = NewCitations()
    properties: NewProperties = NewProperties()
    tasks: Sequence[NoteTask] = ()
    people: Sequence[Person] = ()
    """A message's sender, followed by its recipients."""
    key: str | None = None
    """Set for a document in a container, whose id is the container's id, a slash and this key."""
    message_id: str | None = None
    """Set for a message, and for the attachments that follow it."""
    references: Sequence[str] = ()
    fingerprint: str | None = None
    """Tells a copy of a message from a different message that reuses its Message-ID."""


@dataclass
class StoredItem:
    """One occurrence: a message in two folders is two items of one id."""

    number: int
    """The number of its id, by which the text index and the vectors know it."""
    id: str
    source: str
    path: str
    span: str
    """The checksum of its place in a container, if it is in one."""
    kind: str
    format: str | None
    """None where only its name is known."""
    title: str
    date: str
    moment: float
    modified: float
    """When its file was modified. A container changes with each new item, so its items use their dates."""
    size: int
    digest: str
    message_id: str | None
    thread: int | None
    details_json: str
    server_flags: str | None

    @cached_property
    def details(self) -> Details:
        return Details(*json.loads(self.details_json))

    @property
    def flags(self) -> Sequence[str] | None:
        return self.details.flags if self.server_flags is None else self.server_flags.split()


def packed(text: str) -> str | bytes:
    is_short = len(text) < _WORTH_COMPRESSING_CHARS
    return text if is_short else _COMPRESSOR.compress(text.encode(errors="replace"), _COMPRESSOR.FLUSH_FRAME)


def unpacked(text: str | bytes) -> str:
    return text if isinstance(text, str) else zstd.decompress(text).decode()


def joined_flags(flags: Sequence[str] | None) -> str | None:
    return None if flags is None else " ".join(sorted(flags))


def to_dated(when: date | float | None, fallback: float | None = 0) -> Dated:
    """Converts a date, a time or Unix time.

    If `when` is missing or out of range it uses `fallback`, where None is now.
    """
    try:
        if isinstance(when, float | int):
            when = at_unix_time(when)
        if isinstance(when, datetime):
            local = in_local_zone(when)
            return Dated(local.isoformat(timespec="seconds"), local.timestamp())
        if when:
            # Noon keeps a day the same day for someone who travels.
            return Dated(when.isoformat(), in_local_zone(datetime.combine(when, time(12))).timestamp())
    except (ValueError, OverflowError, OSError):
        pass
    return to_dated(datetime.now() if fallback is None else fallback, _VALID_IN_EVERY_ZONE)

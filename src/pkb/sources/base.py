"""The protocol that every source implements, and the part of it that only note stores do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from threading import Event
from typing import Any, NamedTuple
from urllib.parse import unquote

from pkb.config import SourceSettings
from pkb.errors import Conflict, Forbidden, NotFound, Unavailable
from pkb.formats.note.urls import without_extras
from pkb.sources.guards import Guards
from pkb.sources.versions import content_version as content_version
from pkb.state.database import Database


class File(NamedTuple):
    path: str
    """Relative to the source, with `/` between its parts."""
    version: str
    """Opaque. It differs whenever the content may differ."""
    size: int
    modified: float
    settled: bool = True
    """False while another save within the same clock tick could leave `version` as it is."""
    is_placeholder: bool = False
    """Its content is in a cloud drive: opening it would download it, or fail. Its `version` changes when it comes."""
    flags: tuple[str, ...] | None = None
    """Those that a mail server keeps beside a message, as in `Details.flags`. They are no part of `version`."""
    identity: str | None = None
    """What all copies of a message share, where its server says so."""
    label: str | None = None
    """The Gmail label that its folder stands for."""


class Skipped(NamedTuple):
    """A file or folder that is there, but could not be listed."""

    path: str
    reason: str
    temporary: bool = False
    """Whether what the index already knows at or below `path` should stay."""


class Interrupted(Unavailable):
    """A failure that may pass within seconds. `wait` is the pause that the server asked for."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class NotNow(Unavailable):
    """Nothing is wrong with the file or the source, but it must not be asked for now."""


class Throttled(NotNow):
    """The server asks to be left alone for `seconds`."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


def stale(path: str) -> Conflict:
    return Conflict(f"{path!r} was changed or deleted by someone else. Read it again.")


class Source(ABC):
    """Constructing a source touches no network. Methods may be called from several threads.

    A source that cannot be reached raises `Unavailable`; a refused login, `ConfigError`.
    """

    remote = True
    """Remote sources are refreshed in the background, and nothing waits for them."""
    watch_problem: str | None = None
    """While `watch` polls because file events have failed: the cause and the remedy, for the user."""

    def __init__(self, name: str, settings: SourceSettings) -> None:
        self.name = name
        self.settings = settings
        self.guards = Guards(settings)

    @property
    @abstractmethod
    def location(self) -> str:
        """Identifies the source on every machine and in every run. It holds no secret."""

    @abstractmethod
    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        """Every visible file at or below `under`, without reading any. It raises rather than stop short."""

    @abstractmethod
    def chunks(self, path: str) -> Iterator[bytes]:
        """A file's content, streamed. Raises `NotFound`."""

    @abstractmethod
    def url(self, path: str) -> str:
        """An address that opens the original."""

    @property
    def url_root(self) -> str:
        """What the `url` of a file begins with."""
        return self.url("")

    def path_at(self, url: str) -> str | None:
        """From a `url` back to the path, if it is one of this source's. The file need not exist."""
        root, address = unquote(self.url_root), without_extras(url)
        return address.removeprefix(root) if address.startswith(root) else None

    def read(self, path: str) -> bytes:
        return b"".join(self.chunks(path))

    def read_many(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Several small files, in one request where the source can. Files that have gone are left out."""
        return {path: data for path in paths if (data := self.read_if_present(path)) is not None}

    def read_if_present(self, path: str) -> bytes | None:
        try:
            return self.read(path)
        except NotFound:
            return None

    def local_path(self, path: str) -> str | None:
        """Where a worker process can read the file for itself."""
        return None

    def watch(self, stop: Event) -> Iterator[set[str]]:
        """Paths at or below which something may have changed; "" is the whole source.

        The first comes as soon as no change can be missed any more, and is "".
        """
        yield {""}
        while not stop.wait(self.settings.refresh_seconds):
            yield {""}

    def changed_just_now(self) -> set[str]:
        """Paths that another machine has written and `watch` may not have told yet. Asked before each read."""
        return set()

    def remember_place(self) -> None:  # noqa: B027 - only a folder can be mistaken for another
        """Called once the source is indexed, so that it can later tell an unmounted disk from an empty folder."""

    def close(self) -> None:  # noqa: B027 - most sources hold nothing
        pass

    def not_found(self, path: str) -> NotFound:
        return NotFound(f"{path!r} is not in the source {self.name}. It may have been moved or deleted.")


class NoteStore(Source):
    """A source that notes are written to.

    `expected` is the `content_version` that the file must still have, or None if it must not exist.
    Otherwise the call raises `Conflict` and changes nothing. A call that returns is durable.
    """

    database: Database | None = None
    """Where the notes are rows of a database, their history is kept in the same one."""

    @abstractmethod
    def write(self, path: str, data: bytes, expected: str | None, attributes: dict[str, Any] | None = None) -> None:
        """Replace or create one file atomically. A new file is given `attributes`."""

    @abstractmethod
    def delete(self, path: str, expected: str) -> None: ...

    def rename(self, path: str, to: str) -> None:
        """Raises `Conflict` if `to` exists."""
        data = self.read(path)
        self.write(to, data, None)
        try:
            self.delete(path, content_version(data))
        except (Conflict, Forbidden):
            self.delete(to, content_version(data))
            raise

    def stat(self, path: str) -> File | None:
        return next((file for file in self.listing(path) if isinstance(file, File) and file.path == path), None)

    def spelling(self, path: str) -> str:
        """`path` in the letter case and Unicode form of what exists there already, where the store can tell."""
        return path

    def check_writable(self, path: str) -> None:
        """Raise what writing to `path` is sure to raise, before anything is changed."""
        self.guards.check_writable(path)

    def attributes(self, path: str) -> dict[str, Any]:
        """What a deleted file needs, besides its bytes, to come back as it was. JSON data."""
        return {}

    def read_listed(self, file: File) -> tuple[bytes, dict[str, Any]]:
        """The bytes and `attributes` of a file that `listing` has just given."""
        return self.read(file.path), self.attributes(file.path)

    def write_lock(self) -> AbstractContextManager[object]:
        """Keeps out the writers that reach the same files with another state or by another root."""
        return nullcontext()

    def transaction(self, rewrites: Mapping[str, bytes] | None = None) -> AbstractContextManager[object]:
        """Joins the writes inside it into one, where the store can. It may prepare the `rewrites` that will come."""
        return nullcontext()

    def missing_folders(self, paths: Iterable[str]) -> set[str]:
        """The folders that writing to `paths` would create."""
        return set()

    def tidy(self, paths: Iterable[str], folders: Iterable[str]) -> None:
        """Remove what an interrupted write left beside `paths`, and those of `folders` that are empty."""

    def app_settings(self, path: str) -> bytes | None:
        """A file of the note-taking app's own, such as `.obsidian/daily-notes.json`."""
        return None

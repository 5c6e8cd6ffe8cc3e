"""The interface of a source: `Source` for every kind, and `NoteStore` for those that notes can be written to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from threading import Event
from typing import Any, NamedTuple
from urllib.parse import unquote

from pkb.config import SourceSettings
from pkb.errors import Conflict, Forbidden, NotFound, Unavailable
from pkb.formats.note.urls import without_query_and_fragment
from pkb.sources.guards import Guards
from pkb.sources.versions import content_version as content_version
from pkb.state.database import Database


class File(NamedTuple):
    """One file in a source's listing."""

    path: str
    """The path relative to the source, with `/` between its parts."""
    version: str
    """Any text that differs whenever the content may differ. A file is read again when its version changes."""
    size: int
    modified: float
    """The time of the last change, in seconds since 1970."""
    settled: bool = True
    """False while another save within the same clock tick could leave `version` as it is."""
    is_placeholder: bool = False
    """Whether the content is only in a cloud drive, so that opening the file would download it or fail.

    The `version` changes when the content arrives.
    """
    flags: tuple[str, ...] | None = None
    """The flags that a mail server keeps beside a message, as in `Details.flags`. They do not affect `version`."""
    identity: str | None = None
    """An id that all copies of a message share, if its server has one."""
    label: str | None = None
    """The Gmail label that the message's folder stands for."""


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


class Postponed(Unavailable):
    """Nothing is wrong with the file or the source, but the request has to wait, as when a budget is used up."""


class Throttled(Postponed):
    """The server asks for no requests during the next `seconds`."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


def version_conflict(path: str) -> Conflict:
    """Returns the error to raise when a file does not have the version that a write expects."""
    return Conflict(f"{path!r} was changed or deleted by someone else. Read it again.")


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. The folder "" holds everything."""
    return not folder or f"{path}/".startswith(f"{folder}/")


class Source(ABC):
    """A place that holds files, which pkb lists and reads.

    A subclass implements `location`, `listing`, `chunks` and `url`; the rest has defaults. It must obey the user's
    `exclude` patterns itself, in `listing` and in `chunks`.

    Constructing a source touches no network, and its methods may be called from several threads. A source that cannot
    be reached raises `Unavailable`, and one whose login is refused raises `ConfigError`.
    """

    remote = True
    """Remote sources are refreshed in the background, and nothing waits for them."""
    watch_problem: str | None = None
    """The cause and the remedy, for the user, while `watch` has to poll because file events have failed."""

    def __init__(self, name: str, settings: SourceSettings) -> None:
        self.name = name
        self.settings = settings
        self.guards = Guards(settings)

    @property
    @abstractmethod
    def location(self) -> str:
        """An address that identifies the source on every machine and in every run. It must hold no secret."""

    @abstractmethod
    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        """Yields every file at or below the path `under` that passes `should_list`, without reading any.

        It must raise rather than stop short, because a file that is not listed counts as deleted.
        """

    @abstractmethod
    def chunks(self, path: str) -> Iterator[bytes]:
        """Yields a file's content in pieces.

        It first calls `self.guards.check_readable(path)`, and raises `self.not_found(path)` if there is no such file.
        """

    @abstractmethod
    def url(self, path: str) -> str:
        """Returns an address that opens the original file."""

    @property
    def url_root(self) -> str:
        """The prefix of every file's `url`."""
        return self.url("")

    def path_at(self, url: str) -> str | None:
        """Returns the path whose `url` is given, or None if it is not in this source. The file need not exist."""
        root, address = unquote(self.url_root), without_query_and_fragment(url)
        return address.removeprefix(root) if address.startswith(root) else None

    def should_list(self, path: str, under: str) -> bool:
        """Whether the file `path` belongs in `listing(under)`: it lies at or below `under`, and no guard hides it."""
        return is_within(path, under.strip("/")) and not self.guards.why_hidden(path)

    def read(self, path: str) -> bytes:
        return b"".join(self.chunks(path))

    def read_many(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Reads several small files, in one request where the source can. Files that have gone are left out."""
        return {path: data for path in paths if (data := self.read_if_present(path)) is not None}

    def read_if_present(self, path: str) -> bytes | None:
        try:
            return self.read(path)
        except NotFound:
            return None

    def local_path(self, path: str) -> str | None:
        """Returns a path on this machine at which a worker process can read the file itself, if there is one."""
        return None

    def watch(self, stop: Event) -> Iterator[set[str]]:
        """Yields sets of paths at or below which something may have changed, until `stop` is set.

        The path "" stands for the whole source. The first set holds just that, and comes as soon as no later change can
        be missed.
        """
        yield {""}
        while not stop.wait(self.settings.refresh_seconds):
            yield {""}

    def unreported_changes(self) -> set[str]:
        """Returns the paths that another machine has written and that `watch` may not have reported yet.

        The index calls this before each read.
        """
        return set()

    def remember_mount(self) -> None:  # noqa: B027 - only a folder can be mistaken for another
        """Called once the source is indexed, so that it can later tell an unmounted disk from an empty folder."""

    def close(self) -> None:  # noqa: B027 - most sources hold nothing
        """Releases the source's connections."""

    def not_found(self, path: str) -> NotFound:
        """Returns the error to raise for a path that has no file."""
        return NotFound(f"{path!r} is not in the source {self.name}. It may have been moved or deleted.")


class NoteStore(Source):
    """A source that notes can be written to.

    In `write` and `delete`, `expected` is the `content_version` that the file must still have, or None if it must not
    exist. Otherwise the call raises `Conflict` and changes nothing. A change is durable once its call returns.
    """

    database: Database | None = None
    """The database that holds the notes, if they are rows of one. Their history is then kept there too."""

    @abstractmethod
    def write(self, path: str, data: bytes, expected: str | None, attributes: dict[str, Any] | None = None) -> None:
        """Replaces or creates one file atomically. A new file is given `attributes`."""

    @abstractmethod
    def delete(self, path: str, expected: str) -> None: ...

    def rename(self, path: str, to: str) -> None:
        """Moves a file to the path `to`. Raises `Conflict` if that exists."""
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
        """Returns `path` in the letter case and Unicode form of what exists already, where the store can tell."""
        return path

    def check_writable(self, path: str) -> None:
        """Raises the error that writing to `path` is sure to raise, so that it comes before any change."""
        self.guards.check_writable(path)

    def attributes(self, path: str) -> dict[str, Any]:
        """Returns, as JSON data, what is needed besides its bytes to restore the file after a deletion."""
        return {}

    def read_listed(self, file: File) -> tuple[bytes, dict[str, Any]]:
        """Returns the bytes and the `attributes` of a file that `listing` has just yielded."""
        return self.read(file.path), self.attributes(file.path)

    def write_lock(self) -> AbstractContextManager[object]:
        """Locks out the writers that reach the same files but use another state database or another root folder."""
        return nullcontext()

    def transaction(self, rewrites: Mapping[str, bytes] | None = None) -> AbstractContextManager[object]:
        """Joins the writes inside the block into one, where the store can.

        `rewrites` announces the new contents of existing files, so that the store can prepare them.
        """
        return nullcontext()

    def missing_folders(self, paths: Iterable[str]) -> set[str]:
        """Returns the folders that writing to `paths` would create."""
        return set()

    def remove_leftovers(self, paths: Iterable[str], folders: Iterable[str]) -> None:
        """Removes what an interrupted write left beside `paths`, and those of `folders` that are empty."""

    def erase_names(self, paths: Iterable[str]) -> None:
        """Erases the store's own record that files once had these paths, if it keeps one."""

    def app_settings(self, path: str) -> bytes | None:
        """Reads a settings file of the note-taking app, such as `.obsidian/daily-notes.json`, if it is there."""
        return None

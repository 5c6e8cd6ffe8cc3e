"""Lists, reads and watches a folder on this machine. It follows no symlink out of the folder."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from threading import Event
from urllib.parse import quote, unquote

from pkb.config import SourceSettings
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound, PkbError, Unavailable
from pkb.formats.names import with_parents
from pkb.formats.note.urls import obsidian_url, without_query_and_fragment
from pkb.held_files import is_surely_held, may_be_held, open_shared, read_when_free, retry_while_held
from pkb.macos import describe_os_error, is_refusal
from pkb.paths import spelled_name
from pkb.sources.base import File, Skipped, Source
from pkb.sources.folder.disk_paths import disk_prefix, is_impossible, is_link, may_be_alias, native_path
from pkb.sources.folder.file_events import watch_folder
from pkb.sources.folder.maildirs import is_maildir
from pkb.sources.folder.mounts import Mount, check_inner_mount
from pkb.sources.folder.placeholders import is_placeholder, stub_path, without_stub

_CLOCK_TICK_NS = 2_000_000_000  # FAT's, the coarsest in use
_CHUNK_BYTES = 1 << 20
_STUB_VERSION = "stub"
_INVALID_NAME = 123  # Windows' answer to a part of over 255 characters


class ReadableFolder(Source):
    remote = False

    def __init__(self, name: str, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        assert settings.folder
        self.root = settings.folder
        self._prefix = disk_prefix(self.root)
        self._mount = Mount(self.root)
        self._inner_mounts: dict[str, Mount] = {}
        self._mail_folders: set[str] = set()

    @property
    def location(self) -> str:
        return str(self.root)

    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        self._mount.check()
        if not under:
            with self._translating_errors(self.location):
                children = self._children("")
            yield from self._walk(children)
        elif self._is_reached_by_walk(under):
            yield from self._walk([under])

    def stat(self, path: str) -> File | None:
        try:
            status = os.lstat(self._on_disk(path))
        except (OSError, ValueError) as error:
            if is_refusal(error):
                with self._translating_errors(path):
                    raise
            self._check_mounted(path)
            return self._stub_file(path)
        return file_from_status(path, status) if stat.S_ISREG(status.st_mode) else None

    def chunks(self, path: str) -> Iterator[bytes]:
        with self._translating_errors(path):
            real = self._resolve(path)
            # The guards alone would refuse a Maildir's dot-folders, which are listed.
            if not self._may_list(path) or self.guards.excludes(path):
                self.guards.check_readable(path)
            if is_impossible(path):
                raise NotFound(f"{path!r} does not exist. Only `/` stands between folders.")
            try:
                status = os.stat(real)
            except FileNotFoundError:
                if self._stub_file(path):
                    raise Unavailable(f"{path!r} is only in iCloud. Download it in Finder first.") from None
                raise
            # Opening a pipe would block.
            if not stat.S_ISREG(status.st_mode):
                raise NotFound(f"{path!r} is not a file.")
            with retry_while_held(partial(open_shared, real, buffering=0), is_surely_held) as file:
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk

    def local_path(self, path: str) -> str:
        return self._on_disk(path)

    def url(self, path: str) -> str:
        if self._in_obsidian_vault and path.lower().endswith((".md", ".pdf")):
            whole = os.path.join(self.root, "") + native_path(path)
            return f"obsidian://open?path={quote(whole, safe='', errors='surrogateescape')}"
        return f"{self._root_uri}/{quote(path)}"

    def path_at(self, url: str) -> str | None:
        if in_obsidian := obsidian_url(url).path:
            return _relative_to(os.path.join(self.root, "").replace("\\", "/"), in_obsidian)
        address = without_query_and_fragment(url.replace("file://localhost/", "file:///", 1))
        return _relative_to(unquote(self.url_root), address)

    def watch(self, stop: Event) -> Iterator[set[str]]:
        for changes in watch_folder(self.root, stop, poll=self.settings.poll):
            self.watch_problem = changes.problem
            paths = map(without_stub, changes.paths)
            if seen := {path for path in paths if self._is_watched(path)}:
                yield seen

    def remember_mount(self) -> None:
        self._mount.remember()
        for mount in list(self._inner_mounts.values()):
            with suppress(Unavailable):  # The next walk reports it.
                mount.remember()

    def app_settings(self, path: str) -> bytes | None:
        with self._translating_errors(path):
            try:
                return read_when_free(self._on_disk(path))
            except OSError as error:
                if is_surely_held(error):  # Without the settings, a note would be put in the wrong place.
                    raise
                return None

    def _walk(self, paths: list[str]) -> Iterator[File | Skipped]:
        """Yields the files at and below `paths`, depth first.

        A move waits for this loop over the whole vault, so it is kept flat and has no recursion.
        """
        pending = paths[::-1]
        while pending:
            path = pending.pop()
            try:
                status = os.lstat(self._on_disk(path))
                is_folder = stat.S_ISDIR(status.st_mode)
                if self.guards.excludes(path + "/" if is_folder else path):
                    continue
                if not path.isascii() and _as_valid_utf8(path) != path:
                    yield Skipped(_as_valid_utf8(path), "Its name is not valid UTF-8. Rename it.")
                elif stat.S_ISREG(status.st_mode):
                    yield file_from_status(path, status)
                elif is_folder and not is_link(status):
                    pending += reversed(self._enter_subfolder(path, status))
                elif is_link(status):
                    yield Skipped(path, self._why_not_followed(path))
                else:
                    yield Skipped(path, "It is a device, pipe or socket, not a file.")
            except (FileNotFoundError, NotADirectoryError):
                self._mount.check()
                if (file := self._stub_file(path)) and not self.guards.excludes(path) and _as_valid_utf8(path) == path:
                    yield file
            except OSError as error:
                cause = describe_os_error(error) if error.strerror else str(error)
                yield Skipped(path, f"It is unavailable: {cause}", temporary=True)

    def _enter_subfolder(self, folder: str, status: os.stat_result) -> list[str]:
        """Returns the children of a subfolder. Raises `Unavailable` if it is the mount point of an absent disk."""
        children = self._children(folder + "/")
        if not children:
            check_inner_mount(Path(self._on_disk(folder)))
        elif status.st_dev != os.stat(os.path.dirname(self._on_disk(folder))).st_dev:
            self._inner_mounts.setdefault(folder, Mount(Path(self._on_disk(folder))))
        return children

    def _check_mounted(self, missing: str) -> None:
        """Raises `Unavailable` if a path is missing only because the disk that holds it is not mounted."""
        self._mount.check()
        folders = map(self._on_disk, with_parents(missing.rpartition("/")[0]))
        if nearest := max(filter(os.path.isdir, folders), key=len, default=None):
            with suppress(PermissionError, FileNotFoundError):
                check_inner_mount(Path(nearest))

    def _children(self, folder: str) -> list[str]:
        """Returns the sorted paths in `folder`, which is "" or ends in `/`. A stub counts as its original."""
        names = os.listdir(self._on_disk(folder))
        # During a download, a file and its stub are both there.
        originals = {without_stub(name) for name in names if name[0] == "."}
        if originals:
            names = list(originals.union(names))
        return [folder + name for name in sorted(names) if self._is_listed(folder, name)]

    def _stub_file(self, path: str) -> File | None:
        """Returns the file at `path` if only its iCloud stub is there."""
        try:
            status = os.lstat(self._on_disk(stub_path(path)))
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(status.st_mode) or os.path.lexists(self._on_disk(path)):
            return None
        return File(path, _STUB_VERSION, 0, status.st_mtime, is_placeholder=True)

    def _why_not_followed(self, path: str) -> str:
        link = Path(self._on_disk(path))
        try:
            target = link.resolve(strict=True)
        except (OSError, RuntimeError):
            return "This symlink is not followed: it is broken, or leads in a loop."
        if link.is_relative_to(target):
            return "This symlink is not followed: it leads in a loop."
        if target.is_relative_to(self._prefix):
            return "This symlink is not followed: what it points at goes by its own name in the source."
        return "This symlink is not followed: it leads out of the source. Add its target with `pkb add`."

    def _is_mail_folder(self, path: str) -> bool:
        """Whether a dot-folder is a Maildir. Maildir++ keeps its subfolders under names such as `.Sent`."""
        if is_maildir(self._on_disk(path)):
            self._mail_folders.add(path)
            return True
        return False

    def _is_watched(self, path: str) -> bool:
        """Whether an event at `path` matters. Mail folders are remembered, as a deleted one cannot be recognised."""
        return not path or self._may_list(path) or not self._mail_folders.isdisjoint(with_parents(path))

    def _may_list(self, path: str) -> bool:
        """Whether every part of `path` has a name that the walk lists."""
        folder = ""
        for name in path.split("/"):
            if not name or not self._is_listed(folder, name):
                return False
            folder += name + "/"
        return True

    def _is_listed(self, folder: str, name: str) -> bool:
        if name[0] == ".":
            return name not in (".", "..") and self._is_mail_folder(folder + name)
        return name.lower() != "node_modules"

    def _is_reached_by_walk(self, path: str) -> bool:
        """Whether a walk from the root would come to `path`."""
        if is_impossible(path):
            return False
        parent, folder = path.rpartition("/")[0], str(Path(self._on_disk(path)).parent)
        if not (self._may_list(path) and (self._is_direct(parent) or os.path.realpath(folder) == folder)):
            return False
        name = os.path.basename(stub_path(path) if self._stub_file(path) else path)
        return spelled_name(folder, name, only_if_present=True) == name

    def _resolve(self, path: str) -> str:
        """Returns the absolute path behind any symlinks. Raises `Forbidden` if that is outside the source or hidden."""
        if "\0" in path:
            raise Forbidden(f"{path!r} is not a path inside the source.")
        if self._is_direct(path) or is_impossible(path):
            return self._on_disk(path)
        real = os.path.realpath(self._on_disk(path))
        if not real.startswith(self._prefix):
            raise Forbidden(f"{path!r} leads out of the source, so it is refused.")
        inside = self._from_disk(real)
        if inside != path and (reason := self.guards.why_hidden(inside + "/" if os.path.isdir(real) else inside)):
            raise Forbidden(f"{path!r} is a symlink to something outside the knowledge base: {reason}.")
        return real

    def _is_direct(self, path: str) -> bool:
        """Whether no part of `path` is a link, an alias or `..`. This is far cheaper than resolving the path."""
        reached = self._prefix
        for part in path.split("/"):
            reached += native_path(part)
            if part in ("", ".", "..") or may_be_alias(reached):
                return False
            reached += os.sep
        return True

    def _on_disk(self, path: str) -> str:
        return self._prefix + native_path(path)

    def _from_disk(self, disk_path: str) -> str:
        """Returns the path in the source for a path on the disk. It is the inverse of `_on_disk`."""
        return disk_path.removeprefix(self._prefix).replace(os.sep, "/")

    @contextmanager
    def _translating_errors(self, path: str) -> Iterator[None]:
        """Turns the operating system's errors about `path` into pkb's."""
        try:
            yield
        except PkbError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            self._check_mounted(path)
            raise NotFound(f"{path!r} does not exist.") from None
        except FileExistsError:
            raise Conflict(f"{path!r} exists already, or a file has the name of its folder.") from None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG or getattr(error, "winerror", None) == _INVALID_NAME:
                raise InvalidInput(f"{path[:200]!r} is too long a name for this disk.") from None
            if may_be_held(error):
                remedy = "If another program has it open, close it there and try again."
                raise Unavailable(f"Cannot use {path!r}: {error.strerror}. {remedy}") from error
            raise Unavailable(f"Cannot use {path!r}: {describe_os_error(error)}") from error

    @cached_property
    def _in_obsidian_vault(self) -> bool:
        return any(os.path.isdir(folder / ".obsidian") for folder in (self.root, *self.root.parents))

    @cached_property
    def _root_uri(self) -> str:
        return self.root.as_uri().removesuffix("/")


def file_from_status(path: str, status: os.stat_result) -> File:
    # The change time and the inode notice what keeps both size and modification time, as `cp -p` does.
    version = f"{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_size}-{status.st_ino}"
    changed = status.st_ctime_ns
    if sys.platform == "win32":  # There that is the time of creation.
        changed = max(changed, status.st_mtime_ns)
    settled = abs(time.time_ns() - changed) > _CLOCK_TICK_NS
    if is_placeholder(status):
        return File(path, f"{version}-placeholder", status.st_size, status.st_mtime, settled, is_placeholder=True)
    return File(path, version, status.st_size, status.st_mtime, settled)


def _relative_to(root: str, address: str) -> str | None:
    """Returns what follows `root` in `address`, if that begins with it.

    On Windows, letter case is ignored, since programs write a drive's letter or a whole path in either case.
    """
    is_below = os.path.normcase(address[: len(root)]) == os.path.normcase(root)
    return address[len(root) :] if is_below else None


def _as_valid_utf8(path: str) -> str:
    """Returns `path` with a `?` for each byte that was not valid UTF-8."""
    return path.encode(errors="replace").decode()

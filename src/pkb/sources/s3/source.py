"""A source whose notes and documents lie below a prefix of an S3 bucket. Every write names the ETag it replaces."""

import mimetypes
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pkb.config import SourceSettings
from pkb.errors import ConfigError, Conflict, Forbidden, InvalidInput, NotFound, Unavailable, how_to_add_extra
from pkb.formats.names import fold_name
from pkb.sources import remote
from pkb.sources.base import File, NoteStore, Skipped, content_version, version_conflict

if TYPE_CHECKING:
    from obstore import GetResult

REFRESH_SECONDS = 30
"""The default pause between listings. It is short, because this is how replicas learn of each other's writes."""
_PARALLEL_READS = 8
_MAX_KEY_BYTES = 1024
# obstore refuses control characters, and some services read `\` as `/`, which would lead past the guards.
_NOT_IN_KEYS = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
_KEY_RULE = f"An S3 key holds at most {_MAX_KEY_BYTES} bytes, and no backslash or control character"
_WRITE_MARK = "pkb-write"
"""The metadata key for a random mark, by which a writer recognises its own write after a lost answer."""


class S3(NoteStore):
    def __init__(self, name: str, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        try:
            from pkb.sources.s3.bucket import Bucket
        except ImportError as error:
            raise ConfigError(f"S3 needs an extra. {how_to_add_extra('s3')}") from error
        self._account = account = remote.Account(name, settings)
        has_odd_part = any(part in ("", ".", "..") for part in account.folder.split("/"))
        if account.folder and (has_odd_part or not self._is_valid_key("")):
            raise account.setting_error("url", "The prefix is not a plain path")
        self._bucket = Bucket(account, settings)
        self._root = f"s3://{account.server}/{quote(account.folder)}".removesuffix("/")
        self._obeys_conditions: bool | None = None

    @property
    def location(self) -> str:
        return f"{self._root}?endpoint={self._bucket.endpoint}" if self._bucket.endpoint else self._root

    def url(self, path: str) -> str:
        return f"{self._root}/{quote(path)}"

    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        if under := under.strip("/"):
            if self.guards.why_name_hidden(under) or not self._is_valid_key(under):
                return
            if file := self.stat(under):
                yield file
        for file in self._account.retrying(lambda: self._bucket.files(under)):
            if file.path == under or self.guards.why_hidden(file.path):
                continue
            if not self._is_valid_key(file.path):
                yield Skipped(file.path, f"{_KEY_RULE}. Rename it.")
            # Consoles mark a folder with an empty object `name/`, which obstore lists as `name`.
            elif file.size or file.path.endswith(".md") or self.stat(file.path):
                yield file

    def stat(self, path: str) -> File | None:
        if self.guards.why_hidden(path) or not self._is_valid_key(path):
            return None
        return self._account.retrying(lambda: self._bucket.head(path))

    def chunks(self, path: str) -> Iterator[bytes]:
        yield from self._bucket.body(path, self._account.retrying(lambda: self._open(path)))

    def read(self, path: str) -> bytes:
        """Reads a whole object. Unlike `chunks`, this can start over when the body is cut off."""
        return self._account.retrying(lambda: b"".join(self._bucket.body(path, self._open(path))))

    def read_many(self, paths: Sequence[str]) -> dict[str, bytes]:
        with ThreadPoolExecutor(_PARALLEL_READS) as pool:
            contents = zip(paths, pool.map(self.read_if_present, paths), strict=True)
            return {path: data for path, data in contents if data is not None}

    def watch(self, stop: Event) -> Iterator[set[str]]:
        """Polls on a timer, and at once after a failed request, so that searches report an outage and its end."""
        is_set = "refresh_seconds" in self.settings.model_fields_set
        pause = self.settings.refresh_seconds if is_set else REFRESH_SECONDS
        while not stop.is_set():
            self._bucket.was_interrupted = False
            yield {""}
            due = time.monotonic() + pause
            while not (stop.wait(min(1, pause)) or self._bucket.was_interrupted or time.monotonic() >= due):
                pass

    def spelling(self, path: str) -> str:
        if not path or self.guards.why_name_hidden(path) or not self._is_valid_key(path) or self.stat(path):
            return path
        folder, _, name = path.rpartition("/")
        folder = self.spelling(folder)
        names = self._account.retrying(lambda: self._bucket.children(folder))
        if name not in names:
            name = min((other for other in names if fold_name(other) == fold_name(name)), default=name)
        return f"{folder}/{name}" if folder else name

    def check_writable(self, path: str) -> None:
        super().check_writable(path)
        if not self._is_valid_key(path):
            raise InvalidInput(f"{_KEY_RULE}. Choose another name than {path[:80]!r}.")
        if self._obeys_conditions is None:
            self._obeys_conditions = self._probe_conditions()
        if not self._obeys_conditions:
            raise Forbidden(
                f"The service of {self._root} ignores write conditions (If-Match, If-None-Match), so one writer could "
                "silently overwrite another. pkb only reads from it. Keep the notes on a service that obeys them."
            )

    def write(self, path: str, data: bytes, expected: str | None, attributes: dict[str, Any] | None = None) -> None:
        self.check_writable(path)
        if expected is None:
            self._check_no_folder_clash(path)
            etag, headers = None, {"Content-Type": mimetypes.guess_type(path)[0] or "application/octet-stream"}
        else:
            etag, headers = self._account.retrying(lambda: self._require_version(path, expected))
        mark = uuid.uuid4().hex
        attempts = 0

        def attempt() -> None:
            nonlocal attempts
            attempts += 1
            try:
                self._bucket.put(path, data, etag, headers | {_WRITE_MARK: mark})
            except Conflict:
                if attempts == 1:
                    raise
                # An attempt whose answer was lost may be what this one conflicts with.
                current = self._bucket.get(path)
                if not current or current.attributes.get(_WRITE_MARK) != mark:
                    raise Unavailable("Someone else has changed it meanwhile.") from None

        try:
            self._account.retrying(attempt)
        except Unavailable as error:
            raise Unavailable(f"{path!r} may or may not have been saved. {error}") from None

    def delete(self, path: str, expected: str) -> None:
        self.check_writable(path)
        etag, _ = self._account.retrying(lambda: self._require_version(path, expected))
        try:
            self._account.retrying(lambda: self._bucket.delete(path, etag))
        except (Conflict, NotFound):
            # If it is gone, an attempt whose answer was lost may have deleted it.
            if self.stat(path):
                raise version_conflict(path) from None

    def close(self) -> None:
        self._account.closed.set()

    def _open(self, path: str) -> "GetResult":
        self.guards.check_readable(path)
        if self._is_valid_key(path) and (result := self._bucket.get(path)):
            return result
        raise self.not_found(path)

    def _require_version(self, path: str, expected: str) -> tuple[str, dict[str, str]]:
        """Returns the object's ETag and headers. Raises `Conflict` unless its content has the version `expected`."""
        if result := self._bucket.get(path):
            etag, headers = result.meta["e_tag"], dict(result.attributes)
            if etag and content_version(b"".join(self._bucket.body(path, result))) == expected:
                return etag, headers
        raise version_conflict(path)

    def _check_no_folder_clash(self, path: str) -> None:
        """Refuses to make one name both a file and a folder. S3 allows that, but no disk could hold a copy."""
        parts = path.split("/")
        if self._account.retrying(lambda: self._bucket.files(path)):
            raise Conflict(f"{path!r} is a folder. Choose another name.")
        for folder in ("/".join(parts[:depth]) for depth in range(1, len(parts))):
            if self.stat(folder):
                raise Conflict(f"{folder!r} is a file, not a folder. Choose another name.")

    def _probe_conditions(self) -> bool:
        """Tests whether the service refuses both to create what exists and to replace what has changed."""
        keys: list[str] = []

        def refuses(key: str, etag: str | None) -> bool:
            with suppress(Conflict):
                self._bucket.put(key, b"wrong", etag, {})
                return False
            return True

        def attempt() -> bool:
            key = f".pkb-probe-{uuid.uuid4().hex}"
            keys.append(key)
            old_etag = self._bucket.put(key, b"first", None, {})
            self._bucket.put(key, b"second", old_etag, {})
            return refuses(key, None) and refuses(key, old_etag)

        try:
            return self._account.retrying(attempt)
        except Conflict:
            return False
        finally:
            for key in keys:
                with suppress(Unavailable, NotFound, Forbidden, ConfigError):
                    self._bucket.delete(key, None)

    def _is_valid_key(self, path: str) -> bool:
        key = f"{self._account.folder}/{path}"
        return not _NOT_IN_KEYS.search(key) and len(key.lstrip("/").encode()) <= _MAX_KEY_BYTES

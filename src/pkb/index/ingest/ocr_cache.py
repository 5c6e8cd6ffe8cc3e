"""Keeps attachments from a mail server on disk until OCR has read them, so that they are not downloaded twice."""

import shutil
from contextlib import suppress
from pathlib import Path

from pkb.sources.versions import content_version

_LEAST_FREE_BYTES = 2 << 30


class OcrCache:
    """Files named by the digests of their bytes. Any of them may be lost, at the price of a download."""

    def __init__(self, catalog: Path) -> None:
        self._folder = catalog.with_name("scans")

    def keep(self, data: bytes) -> None:
        with suppress(OSError):
            self._folder.mkdir(0o700, exist_ok=True)
            if shutil.disk_usage(self._folder).free > _LEAST_FREE_BYTES:
                self._path(content_version(data)).write_bytes(data)

    def get(self, digest: str) -> bytes | None:
        with suppress(OSError):
            data = self._path(digest).read_bytes()
            if digest.startswith(content_version(data)):
                return data
        return None

    def discard(self, digest: str) -> None:
        with suppress(OSError):
            self._path(digest).unlink()

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, digest: str) -> Path:
        return self._folder / digest.partition(".")[0]

"""Tells a damaged text index from one that cannot be used for a moment.

tantivy reports both as a ValueError or a panic, whether a file is corrupt, the disk is full or a virus scanner holds
a file. Its files carry checksums, and those decide.
"""

import json
import struct
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pkb.errors import PkbError
from pkb.index.errors import TextDamaged, TextUnavailable
from pkb.index.text.windows import windows_folder
from pkb.own_folders import cache_folder

T = TypeVar("T")
_PAUSES = (0.05, 0.2, 0.5, 1.0)
_PARTS_OF_SEGMENT = ("idx", "pos", "term", "store", "fast", "fieldnorm")
_TRAILER = struct.Struct("<II")
"""Ends each file: the length of the JSON footer before it, and a magic number."""


def with_retries(folder: Path, attempt: Callable[[], T]) -> T:
    """Calls `attempt` until tantivy stops failing, for about two seconds. Damage raises `TextDamaged` at once."""
    pauses = list(_PAUSES)
    while True:
        try:
            return attempt()
        except BaseException as error:
            if not may_come_from_tantivy(error):
                raise
            check_intact(folder)
            if not pauses:
                raise _unavailable(folder, error) from error
        time.sleep(pauses.pop(0))


def _unavailable(folder: Path, error: BaseException) -> TextUnavailable:
    """On Windows it names the likely cause, which no retry outlasts: a program that opens every new file.

    Each commit replaces `.managed.json` many times.
    """
    if sys.platform == "win32":
        return TextUnavailable(
            "Cannot use the text index. Unless the disk is full, a virus scanner or a similar program probably holds "
            f"its files: exclude the folder {cache_folder('index')} from that program. ({error})"
        )
    return TextUnavailable(f"Cannot use the text index in {folder}: {error}")


def may_come_from_tantivy(error: BaseException) -> bool:
    """A panic is told by its module, since its class cannot be imported."""
    is_panic = type(error).__module__ == "pyo3_runtime"
    return is_panic or (isinstance(error, ValueError) and not isinstance(error, PkbError))


def check_intact(folder: Path) -> None:
    """Raises `TextDamaged` if a file of the index, or of its windows, is missing or has a wrong checksum."""
    _check_index(folder)
    _check_index(windows_folder(folder))


def _check_index(folder: Path) -> None:
    try:
        before = (folder / "meta.json").read_bytes()
        # A writer that commits meanwhile removes the segments that it has merged.
        is_damaged = not _has_its_segments(folder, before) and (folder / "meta.json").read_bytes() == before
    except OSError:
        return
    if is_damaged:
        raise TextDamaged("The text index is damaged, and is being built again. Try again.")


def _has_its_segments(folder: Path, meta: bytes) -> bool:
    try:
        for segment in json.loads(meta)["segments"]:
            deletes = [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
            name = segment["segment_id"].replace("-", "")
            if not all(_has_its_checksum(folder / f"{name}.{part}") for part in (*_PARTS_OF_SEGMENT, *deletes)):
                return False
    except (FileNotFoundError, ValueError, LookupError, TypeError, struct.error):
        return False
    return True


def _has_its_checksum(path: Path) -> bool:
    data = path.read_bytes()
    footer_bytes, _ = _TRAILER.unpack(data[-_TRAILER.size :])
    end = len(data) - _TRAILER.size - footer_bytes
    return bool(zlib.crc32(memoryview(data)[:end]) == json.loads(data[end : -_TRAILER.size])["crc"])

"""Files that another process has open. Windows then refuses to replace, move or delete them, and at times to read them.

Virus scanners, search indexers and sync clients open every file that has just changed, for a moment.
"""

import errno
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.4, 0.5)
_ACCESS_DENIED, _SHARING_VIOLATION, _LOCK_VIOLATION = 5, 32, 33


def is_surely_held(error: BaseException) -> bool:
    return getattr(error, "winerror", None) in (_SHARING_VIOLATION, _LOCK_VIOLATION)


def may_be_held(error: BaseException) -> bool:
    """Also true of "access denied", which is all that Windows says when a held file is replaced, opened or read."""
    if is_surely_held(error) or getattr(error, "winerror", None) == _ACCESS_DENIED:
        return True
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EACCES:
        return True
    return error.__cause__ is not None and may_be_held(error.__cause__)


def retry_while_held(attempt: Callable[[], T], is_transient: Callable[[OSError], bool] = may_be_held) -> T:
    """Repeats `attempt` for about 2 s while its file is held.

    The holder may change the file, so `attempt` must include any check of its version.
    """
    for pause in _PAUSES:
        try:
            return attempt()
        except OSError as error:
            if not is_transient(error):
                raise
        time.sleep(pause)
    return attempt()


def remove(path: Path) -> None:
    """Deletes a file if it exists, and waits while it is held."""
    retry_while_held(lambda: path.unlink(missing_ok=True))


def read_when_free(path: str) -> bytes:
    with retry_while_held(lambda: open_shared(path, buffering=0), is_surely_held) as file:
        return file.read()


def open_shared(path: str, buffering: int = -1) -> BinaryIO:
    """Opens a file for reading, in such a way that others can still move and delete it."""
    return open(path, "rb", buffering, opener=shared_descriptor)


def shared_descriptor(path: str, flags: int) -> int:
    """Like `os.open` for reading, but on Windows it keeps nobody from moving or deleting the file."""
    if sys.platform == "win32":
        import msvcrt

        import win32file

        sharing = win32file.FILE_SHARE_READ | win32file.FILE_SHARE_WRITE | win32file.FILE_SHARE_DELETE
        try:
            handle = win32file.CreateFile(path, win32file.GENERIC_READ, sharing, None, win32file.OPEN_EXISTING, 0, None)
        except win32file.error as error:
            raise OSError(None, error.strerror.rstrip("."), path, error.winerror) from None
        return msvcrt.open_osfhandle(handle.Detach(), flags)
    return os.open(path, flags)

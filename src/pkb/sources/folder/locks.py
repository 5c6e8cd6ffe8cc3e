"""Locks folders with `flock`, so that writers take turns even if they differ in state, root, link or spelling.

Nothing is stored in the folder, and a lock is released when its holder dies.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pkb.errors import Unavailable
from pkb.own_folders import private_folder, profile_folder
from pkb.state.database import LOCK_SECONDS, file_lock

_POLL_SECONDS = 0.002


@contextmanager
def lock_tree(root: Path) -> Iterator[None]:
    """Locks out every writer whose root is `root`, lies inside it or holds it."""
    with ExitStack() as held:
        if sys.platform == "win32":
            # Windows cannot lock a folder, so all writers of one user take turns.
            held.enter_context(file_lock(private_folder(profile_folder()) / "write.lock"))
        for parent in reversed(root.parents):
            held.enter_context(lock_folder(parent, shared=True))
        held.enter_context(lock_folder(root))
        yield


@contextmanager
def lock_folder(folder: str | Path, *, shared: bool = False) -> Iterator[None]:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:  # Then no writer with our rights can have it as its root.
        descriptor = None
    if descriptor is None:
        yield
        return
    try:
        deadline = time.monotonic() + LOCK_SECONDS
        while not _try_to_lock(descriptor, shared):
            if time.monotonic() > deadline:
                raise Unavailable(f"Another program has held a lock on {folder} for {LOCK_SECONDS} s. Try again.")
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        _unlock(descriptor)
        os.close(descriptor)


def _try_to_lock(descriptor: int, shared: bool) -> bool:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_NB | (fcntl.LOCK_SH if shared else fcntl.LOCK_EX))
        except BlockingIOError:
            return False
        except OSError:  # Some network disks have no locks. Writers that share a state still take turns.
            return True
    return True


def _unlock(descriptor: int) -> None:
    """Releases the lock. Closing the descriptor would not do that if the program has forked meanwhile."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)

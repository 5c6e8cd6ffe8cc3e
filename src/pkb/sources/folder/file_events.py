"""Watches a folder for changes, with the system's file events or, where those do not work, by polling."""

import logging
import math
import os
import sys
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from watchfiles import Change

log = logging.getLogger(__name__)
logging.getLogger("watchfiles").setLevel(logging.WARNING)  # Below that it logs every batch, with the names of files.

POLL_SECONDS = 2.0
RETRY_EVENTS_SECONDS = 60.0
# Events can be lost, to a full queue or a sleeping laptop, and the system does not always say so.
_RESCAN_SECONDS = 900
_IDENTITY_CHECK_SECONDS = 1
_DEBOUNCE_MS = 200
_STEP_MS = 50
_PAUSE_PER_SCAN = 10
"""A pause is this many times as long as the scan before it, so that polling leaves a core mostly idle."""
_BURST = 50 if sys.platform == "win32" else 500
"""After more events than this at once, the whole folder is scanned. Windows drops what overflows its small buffer."""
_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "9p", "fuse.sshfs", "fuse.rclone", "vboxsf", "drvfs", "davfs")


class FolderChanges(NamedTuple):
    paths: set[str]
    """The paths that may have changed, as `Source.watch` yields them."""
    problem: str | None = None
    """Why the folder is polled, as in `Source.watch_problem`."""


def watch_folder(root: Path, stop: Event, *, poll: bool) -> Iterator[FolderChanges]:
    """Yields the changes below `root` until `stop` is set. While events fail, it polls and tries them again."""
    wants_events = not (poll or _is_network_mount(root))
    problem = None
    next_try = time.monotonic()
    while not stop.is_set():
        identity = _identity(root)
        if wants_events and identity and time.monotonic() >= next_try:
            try:
                for paths in _events(root, identity, stop):
                    problem = None
                    yield FolderChanges(paths)
                continue  # The events ended without an error, so subscribe again at once.
            except FileNotFoundError:
                pass  # A folder went while its watch was being added, so the next try will do.
            except (OSError, RuntimeError) as error:
                if not problem:
                    log.warning("File events do not work in %s (%s), so it is polled.", root, error)
                problem = _describe_failure(root, error)
                next_try = time.monotonic() + RETRY_EVENTS_SECONDS
        started = time.monotonic()
        yield FolderChanges({""}, problem)
        stop.wait(_pause_after(time.monotonic() - started))


def _pause_after(scan_seconds: float) -> float:
    pause = max(POLL_SECONDS, _PAUSE_PER_SCAN * scan_seconds)
    return min(pause, _RESCAN_SECONDS)


def _events(root: Path, identity: tuple[int, int], stop: Event) -> Iterator[set[str]]:
    """Yields the paths that file events name, after "" for whatever changed before they began.

    It ends when events could be missed from then on: `root` was unmounted or replaced, or a new folder got no watch.
    """
    from watchfiles import Change

    prefix = os.path.join(root, "")
    rescan_at = check_at = -math.inf
    with closing(_subscribe([str(root)], _STEP_MS, stop)) as batches:
        for events in batches:
            if not _can_watch(path for change, path in events if change == Change.added):
                return
            paths = {path[len(prefix) :].replace(os.sep, "/") for _, path in events}
            now = time.monotonic()
            if now >= rescan_at or len(paths) > _BURST:
                rescan_at = now + _RESCAN_SECONDS
                yield {""}
            elif paths:
                yield paths
            if paths or now >= check_at:
                check_at = now + _IDENTITY_CHECK_SECONDS
                if _identity(root) != identity:
                    return


def _subscribe(
    folders: list[str], step_ms: int, stop: Event | None = None
) -> Generator[set[tuple["Change", str]], None, None]:
    """Yields the events below `folders` in batches, and an empty batch after each step without any.

    watchfiles subscribes only when it is first asked for a batch, so the first batch shows that the watches are set.
    """
    from watchfiles import watch

    return watch(
        *folders,
        watch_filter=None,
        debounce=_DEBOUNCE_MS,
        step=step_ms,
        rust_timeout=step_ms,
        yield_on_timeout=True,
        stop_event=stop,
        # These three would otherwise be taken from the environment.
        debug=False,
        force_polling=False,
        ignore_permission_denied=False,  # True would hide every error, and leave the rest of the tree unwatched.
    )


def _can_watch(new_paths: Iterable[str]) -> bool:
    """Whether the folders among `new_paths` can be watched.

    inotify needs a watch for each new folder, and watchfiles reports one that fails only when a subscription begins.
    """
    if sys.platform != "linux":
        return True
    folders = [path for path in new_paths if os.path.isdir(path) and not os.path.islink(path)]
    if not folders:
        return True
    try:
        with closing(_subscribe(folders, step_ms=1)) as batches:
            next(batches)
    except (OSError, RuntimeError):
        return False
    return True


def _describe_failure(root: Path, error: Exception) -> str:
    if isinstance(error, PermissionError):
        cause = f"a folder in it cannot be read ({error})"
        remedy = "Make that folder readable"
    elif sys.platform == "linux":
        cause = f"inotify failed ({error})"
        remedy = "Raise the sysctl fs.inotify.max_user_watches or fs.inotify.max_user_instances"
    else:
        cause = f"file events failed ({error})"
        remedy = "Check its disk"
    return (
        f"Edits by other programs in {root} are found by polling, and so later, because {cause}. "
        f"{remedy}, or set `poll = true` for this source."
    )


def _identity(root: Path) -> tuple[int, int] | None:
    """Returns the folder's device and inode, or None if it is missing."""
    try:
        status = root.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _is_network_mount(root: Path) -> bool:
    """Whether `root` is on a network file system, where edits from another machine raise no events."""
    try:
        mounts = [line.split()[1:3] for line in Path("/proc/mounts").read_text(errors="replace").splitlines()]
    except OSError:
        return False
    around = [(len(point), kind) for point, kind in mounts if root.is_relative_to(point.replace("\\040", " "))]
    _, innermost_kind = max(around, default=(0, ""))
    return innermost_kind.startswith(_NETWORK_FILE_SYSTEMS)

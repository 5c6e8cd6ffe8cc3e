"""What changed in a folder: from the system's file events, or by the clock where those do not work."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
RETRY_EVENTS_SECONDS = 60.0
# Events can be lost, to a full queue or a sleeping laptop, and the system does not always say so.
_RESCAN_SECONDS = 900
_PAUSE_PER_SCAN = 10
"""A pause is this many times as long as the scan before it, so that polling leaves a core mostly idle."""
_BURST = 50 if sys.platform == "win32" else 500
"""After more events than this, the whole folder is scanned. Windows drops all that its small buffer cannot hold."""
_SILENT_FILE_SYSTEMS = ("nfs", "cifs", "smb", "9p", "fuse.sshfs", "fuse.rclone", "vboxsf", "drvfs", "davfs")


class FolderChanges(NamedTuple):
    paths: set[str]
    """Relative, as `Source.watch` gives them."""
    problem: str | None = None
    """As `Source.watch_problem`."""


def watch_folder(root: Path, stop: Event, *, poll: bool) -> Iterator[FolderChanges]:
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
                continue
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
    """Ends when events may be missed from now on: the folder was unmounted or replaced, or a new one has no watch."""
    from watchfiles import Change

    prefix = os.path.join(root, "")
    with _subscribe([str(root)]) as notify:
        yield {""}
        scanned = time.monotonic()
        while _identity(root) == identity and not stop.is_set():
            events = notify.watch(debounce_ms=200, step_ms=50, timeout_ms=1000, stop_event=stop)
            if not isinstance(events, str):
                if not _can_watch(path for change, path in events if change == Change.added):
                    return
                paths = {path[len(prefix) :].replace(os.sep, "/") for _, path in events}
                yield {""} if len(paths) > _BURST else paths
            if time.monotonic() - scanned > _RESCAN_SECONDS:
                scanned = time.monotonic()
                yield {""}


def _subscribe(folders: list[str]) -> "RustNotify":
    # The public `watch` starts lazily, so it cannot say from when on nothing is missed.
    from watchfiles._rust_notify import RustNotify

    # `ignore_permission_denied` would hide every kind of error, and leave the rest of the tree unwatched.
    return RustNotify(
        folders, debug=False, force_polling=False, poll_delay_ms=0, recursive=True, ignore_permission_denied=False
    )


def _can_watch(new_paths: Iterable[str]) -> bool:
    """inotify needs a watch for each new folder. Only a new subscription tells of one that could not be added."""
    if sys.platform != "linux":
        return True
    folders = [path for path in new_paths if os.path.isdir(path) and not os.path.islink(path)]
    if not folders:
        return True
    try:
        _subscribe(folders).close()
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
    try:
        status = root.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _is_network_mount(root: Path) -> bool:
    """Edits from another machine raise no events there."""
    try:
        mounts = [line.split()[1:3] for line in Path("/proc/mounts").read_text(errors="replace").splitlines()]
    except OSError:
        return False
    around = [(len(point), kind) for point, kind in mounts if root.is_relative_to(point.replace("\\040", " "))]
    return bool(around) and max(around)[1].startswith(_SILENT_FILE_SYSTEMS)

"""What changed in a folder: from the system's file events, or by the clock where those do not work."""

import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path
from threading import Event

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
# Events can be lost, to a full queue or a sleeping laptop, and the system does not always say so.
_RESCAN_SECONDS = 900
_BURST = 500
_SILENT_FILE_SYSTEMS = ("nfs", "cifs", "smb", "9p", "fuse.sshfs", "fuse.rclone", "vboxsf", "drvfs", "davfs")


def watch_folder(root: Path, stop: Event, *, poll: bool) -> Iterator[set[str]]:
    """Relative paths, as `Source.watch` gives them."""
    poll = poll or _is_network_mount(root)
    while not stop.is_set():
        if not poll and (identity := _identity(root)):
            try:
                yield from _events(root, identity, stop)
                continue
            except (OSError, RuntimeError) as error:
                if poll := _identity(root) == identity:
                    log.warning("File events do not work in %s (%s), so it is polled.", root, error)
        yield {""}
        stop.wait(POLL_SECONDS)


def _events(root: Path, identity: tuple[int, int], stop: Event) -> Iterator[set[str]]:
    """Ends when the folder is unmounted or replaced, since that ends its events too."""
    from watchfiles._rust_notify import RustNotify

    prefix = os.path.join(root, "")
    # The public `watch` starts lazily, so it cannot say from when on nothing is missed.
    with RustNotify([str(root)], False, False, 0, True, True) as notify:
        yield {""}
        scanned = time.monotonic()
        while _identity(root) == identity and not stop.is_set():
            events = notify.watch(200, 50, 1000, stop)
            if not isinstance(events, str):
                paths = {path[len(prefix) :].replace(os.sep, "/") for _, path in events}
                yield {""} if len(paths) > _BURST else paths
            if time.monotonic() - scanned > _RESCAN_SECONDS:
                scanned = time.monotonic()
                yield {""}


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

"""A small process that ends the programs of scripts if pkb is killed, and so cannot end them itself.

It is this file, run by itself. It reads `+PID` and `-PID` lines, and acts when the system closes its input.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 0.5
"""Between asking a program to end and killing it, so that one such as git can remove its lock files."""


class Reaper:
    """For the thread of one event loop."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self.close()
        # In a session of its own, since a client may end pkb's whole process group.
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def watch(self, pid: int) -> None:
        self._tell(f"+{pid}\n")

    def release(self, pid: int) -> None:
        self._tell(f"-{pid}\n")

    def close(self) -> None:
        if self._process:
            self._process.communicate()
            self._process = None

    def _tell(self, line: str) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.write(line.encode())


def _reap() -> None:
    running: set[int] = set()
    for line in sys.stdin:
        if line.startswith("+"):
            running.add(int(line[1:]))
        else:
            running.discard(int(line[1:]))
    if sys.platform != "win32" and running:
        for sign in (signal.SIGTERM, signal.SIGKILL):
            for group in running:
                with suppress(OSError):
                    os.killpg(group, sign)
            time.sleep(GRACE_SECONDS)


if __name__ == "__main__":
    _reap()

"""A small process that ends the programs of scripts if pkb is killed, and so cannot end them itself.

The process is this file, run as a script. It reads a line `+PID` when a program starts and `-PID` when it has ended.
When pkb dies, the system closes the reaper's input, and it ends the programs that are left.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 0.5
"""The time between asking a program to end and killing it, so that one such as git can remove its lock files."""


class Reaper:
    """Starts that process and tells it which programs run. Only the thread of one event loop may use this."""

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
        self._send(f"+{pid}\n")

    def release(self, pid: int) -> None:
        self._send(f"-{pid}\n")

    def close(self) -> None:
        if self._process:
            self._process.communicate()
            self._process = None

    def _send(self, line: str) -> None:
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
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            for group in running:
                with suppress(OSError):
                    os.killpg(group, signal_number)
            time.sleep(GRACE_SECONDS)


if __name__ == "__main__":
    _reap()

"""Runs one program: no shell, no input, none of the server's secrets, bounded time and output."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import ByteReceiveStream, Process

from pkb.code.reaper import GRACE_SECONDS
from pkb.errors import Forbidden, NotFound, Unavailable
from pkb.executables import find_program, is_batch_file, search_path
from pkb.model import Result

# A `ProgramGuard` ends the programs that it watches if pkb is killed.
if sys.platform == "win32":
    from pkb.code.windows_jobs import CREATION_FLAGS, JobObjects

    ProgramGuard = JobObjects
else:
    from pkb.code.reaper import Reaper

    CREATION_FLAGS = 0
    ProgramGuard = Reaper

OUTPUT_BYTES = 1_000_000
_INHERITED_VARIABLES = (
    *("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"),
    *("APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"),
    *("COMSPEC", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "TMP", "WINDIR"),
)


class Exited(Result):
    stdout: str
    stderr: str
    exit_code: int
    notice: str | None = None


class _Capture:
    """The first `OUTPUT_BYTES` of a program's stream."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self.is_cut = False

    async def drain(self, stream: ByteReceiveStream | None) -> None:
        """Reads on past the cap, since a program with a full pipe would never finish."""
        assert stream
        async for chunk in stream:
            room = OUTPUT_BYTES - len(self._kept)
            self._kept += chunk[:room]
            self.is_cut |= len(chunk) > room

    def __str__(self) -> str:
        return self._kept.decode(errors="replace")


async def run_program(call: Sequence[str], folder: Path, seconds: float, guard: ProgramGuard) -> Exited:
    path = os.pathsep.join(search_path())
    environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ} | {"PATH": path}
    command = [_locate(call[0], folder), *call[1:]]
    try:
        guard.start()
        process = await anyio.open_process(
            command,
            stdin=subprocess.DEVNULL,
            cwd=folder,
            env=environment,
            start_new_session=True,
            creationflags=CREATION_FLAGS,
        )
    except (FileNotFoundError, NotADirectoryError) as error:
        raise NotFound(f"Cannot start {call[0]}: {error.strerror}: {error.filename}.") from error
    except OSError as error:
        raise Unavailable(f"Cannot start {call[0]}: {error.strerror}.") from error

    stdout, stderr = _Capture(), _Capture()
    exit_code = None
    try:
        guard.watch(process.pid)
        with anyio.move_on_after(seconds):
            async with anyio.create_task_group() as readers:
                readers.start_soon(stdout.drain, process.stdout)
                readers.start_soon(stderr.drain, process.stderr)
            exit_code = await process.wait()
    finally:
        with anyio.CancelScope(shield=True):
            if exit_code is None:
                await _end_with_children(process, guard)
            with anyio.move_on_after(GRACE_SECONDS):
                await process.aclose()
        guard.release(process.pid)
    if exit_code is None:
        output = f"{stdout}{stderr}"
        raise TimeoutError(
            f"{call[0]} was ended after {seconds:g} s, the limit `code.program_seconds`. "
            f"Its output ended with: {output[-500:]!r}"
        )
    notice = f"The output was cut after {OUTPUT_BYTES:,} bytes." if stdout.is_cut or stderr.is_cut else None
    return Exited(stdout=str(stdout), stderr=str(stderr), exit_code=exit_code, notice=notice)


def _locate(program: str, folder: Path) -> str:
    found = str(folder / program) if os.path.dirname(program) else find_program(program)
    if not found:
        raise NotFound(f"There is no program {program!r} on the server's PATH. Install it, or check the name.")
    if is_batch_file(found):
        raise Forbidden(f"{found} is a batch file, whose arguments a shell would read. Call the program inside it.")
    return found


async def _end_with_children(process: Process, guard: ProgramGuard) -> None:
    if sys.platform == "win32":
        guard.end(process.pid)
    else:
        # The first signal lets a program such as git remove its lock files.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)
            with anyio.move_on_after(GRACE_SECONDS):
                await process.wait()
            os.killpg(process.pid, signal.SIGKILL)

"""Makes the standard streams use UTF-8, whatever the locale or the code page."""

import errno
import io
import os
import sys


def use_utf8() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Arguments and file names are affected too, and for those Python settles the encoding as it starts.
        arguments = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, arguments, os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")  # PowerShell may begin with a byte order mark.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            _reconfigure_output(stream)


def is_closed_pipe(error: OSError) -> bool:
    """Whether `error` comes from writing to a closed pipe, which Windows reports as an invalid argument."""
    is_invalid_write = error.errno == errno.EINVAL and not (error.filename or getattr(error, "winerror", None))
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_invalid_write)


def supports_ansi() -> bool:
    """Whether stdout is a terminal that can show bold text. Windows' old console would print the codes."""
    if not sys.stdout.isatty():
        return False
    from rich.console import detect_legacy_windows

    return not detect_legacy_windows()


def _reconfigure_output(stream: io.TextIOWrapper) -> None:
    if stream.isatty():
        stream.reconfigure(errors="replace")  # A terminal can show only its own encoding.
    else:
        # Windows would make `\r\r\n` of a note's `\r\n`.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")

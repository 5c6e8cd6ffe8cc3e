"""Splits an entry's command line into what starts pkb and pkb's arguments, and checks both."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PureWindowsPath

from cyclopts import CoercionError, CycloptsError

from pkb.cli.serve import serve

_RUNNERS = ("uv", "uvx", "pipx", "poetry", "env")
_REMOTE_RUNNERS = ("ssh", "docker", "podman", "wsl")
_PKB = re.compile(r"(.*[/\\])?pkb(\.exe|@[\w.]+)?")
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Launch:
    launcher: list[str]
    """The words that start pkb, such as `uv run pkb`."""
    arguments: list[str]

    @classmethod
    def parse(cls, words: list[str]) -> "Launch | None":
        """Splits `words`. Returns None if pkb cannot be recognised, as in a shell's line or a bridge to HTTP."""
        if words[1:2] != ["serve"] and "pkb" in _stem(words[0]) and _script_adds_serve(words[0]):
            return cls(words[:1], ["serve", *words[1:]])
        end = _end_of_launcher(words)
        return cls(words[:end], words[end:]) if end else None

    @property
    def runs_elsewhere(self) -> bool:
        """Whether pkb runs on another machine or in a container."""
        return _stem(self.launcher[0]) in _REMOTE_RUNNERS

    def why_arguments_fail(self) -> str | None:
        """Returns why the arguments would not start a server on stdio, or None if they would."""
        from pkb.cli.app import app

        try:
            command, given, _ = app.parse_args(self.arguments, exit_on_error=False, print_error=False)
        except CycloptsError as error:
            is_for_the_client_to_fill = isinstance(error, CoercionError) and "${" in " ".join(self.arguments)
            return None if is_for_the_client_to_fill else f"pkb refuses its arguments. {error}"
        if command is not serve:
            return "its arguments start no server: they must be `serve` and its options."
        if given.arguments.get("transport", "stdio") != "stdio":
            return "its --transport serves HTTP, while the client waits for an answer on stdio."
        return None

    def why_launcher_fails(self, environment: dict[str, str], folder: str | None) -> str | None:
        """Runs the launcher with `--version`, and returns why that failed, if it did.

        Only pkb itself or a Python is tried, because a runner such as uv might download and install.
        """
        if len(self.launcher) > 1 and not _stem(self.launcher[0]).startswith("py"):
            return None
        command = [*self.launcher, "--version"]
        try:
            done = subprocess.run(
                command, env=environment, cwd=folder, input=b"", capture_output=True, timeout=_TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return None
        except FileNotFoundError:
            return "the Python or shell that it names is gone"
        except (OSError, ValueError) as error:
            return str(error)
        if done.returncode == 0:
            return None
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return last_line or f"exit status {done.returncode}"


def _end_of_launcher(words: list[str]) -> int | None:
    """Returns how many of `words` start pkb, or None. A word `pkb` may also be a folder, a package or an image."""
    if _PKB.fullmatch(words[0]) or words[1:2] == ["serve"]:
        return 1
    for end, (before, word) in enumerate(pairwise(words), start=2):
        if not _PKB.fullmatch(word):
            continue
        is_value = before.startswith("-") and end < len(words)
        if before == "-m" or words[end : end + 1] == ["serve"] or (_stem(words[0]) in _RUNNERS and not is_value):
            return end
    return None


def _script_adds_serve(command: str) -> bool:
    """Whether `command` is a script of the user's that adds the word `serve` itself."""
    try:
        with open(shutil.which(command) or command, "rb") as script:
            return bool(re.search(rb"\sserve\s", script.read(4096) + b"\n"))
    except (OSError, ValueError):
        return False


def _stem(command: str) -> str:
    return PureWindowsPath(command).stem.lower()  # It takes both kinds of slash.

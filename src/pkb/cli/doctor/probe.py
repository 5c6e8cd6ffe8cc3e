"""Finds which settings, secrets and programs a pkb process can reach, in this shell or in a client's environment."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from pkb import secrets
from pkb.config import Config
from pkb.errors import PkbError, Unavailable
from pkb.executables import find_program
from pkb.index.ingest.tesseract import find_tesseract
from pkb.login.stored import StoredLogin
from pkb.own_folders import config_path, state_path

_TIMEOUT_SECONDS = 60
_USED_ON_STDIO = {"sources", "state", "summarizer", "embeddings", "upstream"}


class Surroundings(BaseModel):
    settings: Path
    state: Path
    fault: str | None = None
    """Why the settings cannot be used, if they cannot."""
    has_sources: bool = False
    secrets: dict[str, str] = {}
    """The secrets that can be read: each setting with its reference, and each stored login."""
    programs: dict[str, str] = {}
    """The programs that are found, each with its path."""


def probe(folders: Sequence[str | Path]) -> Surroundings:
    found = Surroundings(settings=config_path(), state=state_path())
    try:
        config = Config.load(folders)
    except PkbError as error:
        found.fault = str(error)
        return found
    found.has_sources = bool(config.sources)
    found.secrets = _readable_secrets(config)
    found.programs = _programs(config)
    return found


def probe_in(environment: dict[str, str], folders: Sequence[Path]) -> Surroundings:
    """Runs `probe` in a child process that has `environment`."""
    program = f"import sys, {__name__} as probe; sys.stdout.buffer.write(probe.report(sys.argv[1:]))"
    command = [sys.executable, "-P", "-c", program, *map(str, folders)]
    # The child must import this very pkb.
    environment = environment | {name: value for name, value in os.environ.items() if name == "PYTHONPATH"}
    try:
        done = subprocess.run(
            command, env=environment, input=b"", capture_output=True, check=True, timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Unavailable("pkb hangs in its environment, perhaps at a locked keyring. Unlock that.") from None
    except (subprocess.CalledProcessError, OSError, ValueError):
        raise Unavailable("pkb does not start in its environment. Check `env` in its entry.") from None
    return Surroundings.model_validate_json(done.stdout)


def report(folders: Sequence[str]) -> bytes:
    """The child process's side of `probe_in`."""
    return probe(folders).model_dump_json().encode()


def _readable_secrets(config: Config) -> dict[str, str]:
    references = dict(_references(config.model_dump(include=_USED_ON_STDIO)))
    readable = {
        f"`{setting}`": reference
        for setting, reference in references.items()
        if _is_readable(partial(secrets.reveal, reference, setting))
    }
    logins = [StoredLogin("source", name) for name in config.sources]
    logins += [StoredLogin("upstream", name) for name in config.upstream]
    kept = [login for login in logins if login.exists and _is_readable(login.read)]
    return readable | {f"the login of {login.name}": "keyring://" for login in kept}


def _references(value: object, setting: str = "") -> Iterator[tuple[str, str]]:
    """Yields each setting that refers to a secret, with the reference. In a header, `Bearer` may precede that."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _references(inner, f"{setting}.{key}".removeprefix("."))
    elif isinstance(value, str) and secrets.is_reference(reference := value.rpartition(" ")[2]):
        yield setting, reference


def _is_readable(read: Callable[[], str | None]) -> bool:
    try:
        return bool(read())
    except PkbError:
        return False


def _programs(config: Config) -> dict[str, str]:
    """Finds the programs that pkb starts. An upstream server with a PATH of its own is left out."""
    commands = [upstream.command for upstream in config.upstream.values() if "PATH" not in upstream.env]
    paths = {command: find_program(command) for command in commands if command and command == Path(command).name}
    paths["tesseract"] = find_tesseract()
    return {name: path for name, path in paths.items() if path}

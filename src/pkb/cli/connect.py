"""`pkb connect`: adds pkb to an MCP client's settings."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from pkb.cli.clients import CLIENTS, ClientApp, ClientName, ServerEntry
from pkb.cli.options import Folders
from pkb.config import Config
from pkb.errors import ConfigError, Conflict, Unavailable
from pkb.paths import real_path
from pkb.sources.folder.durable import read_attributes, replace_file
from pkb.sources.folder.mounts import check_is_folder

_XDG_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
SESSION_BUS = "DBUS_SESSION_BUS_ADDRESS"
"""The variable through which a process finds the keyring on Linux."""


def connect(
    client: ClientName,
    /,
    *,
    folders: Folders = (),
    name: str = "pkb",
    read_only: bool = False,
    tools: Literal["all", "minimal", "code"] = "all",
    only_print: Annotated[bool, Parameter(name="--print", negative="")] = False,
) -> None:
    """Add pkb to an assistant's settings: `pkb connect claude-code --folder ~/Notes`.

    Args:
        client: The assistant whose settings are changed.
        name: What the client calls this server. Another name adds a second server.
        read_only: Let the assistant read, but not write. Scripts can still run allowed programs.
        tools: Which tools to offer, as in `pkb serve`.
        only_print: Show the entry, and change nothing.
    """
    target = CLIENTS[client]
    resolved = [real_path(folder) for folder in folders]
    for folder in resolved:
        check_is_folder(folder)
    has_sources = bool(Config.load(resolved).sources)
    arguments = [str(folder) for folder in resolved]
    if read_only:
        arguments.append("--read-only")
    if tools != "all":
        arguments += ["--tools", tools]
    entry = server_entry(arguments)
    if target.passes_on != "all" and (bus := _lasting_session_bus()):
        entry.setdefault("env", {})[SESSION_BUS] = bus
    if only_print:
        print(f"For {target.path()}:", file=sys.stderr)
        print(target.with_entry("", name, entry).strip())
    else:
        _write_entry(target, name, entry)
    if target.passes_on != "all" and os.environ.get(SESSION_BUS) and not _lasting_session_bus():
        print(
            "The keyring's address ends with this session, so it is not in the entry. For logins and keyring:// "
            f"secrets the server needs {SESSION_BUS}: see docs/accounts.md, and run `pkb doctor`.",
            file=sys.stderr,
        )
    if not has_sources:
        print("pkb has no notes yet. Run `pkb add FOLDER`.", file=sys.stderr)


def server_entry(arguments: list[str]) -> ServerEntry:
    """Returns an entry that starts this installation's server from any folder and with any PATH."""
    script = shutil.which("pkb", path=sysconfig.get_path("scripts"))
    # Without -P, Python would import from whichever project the client has open.
    command, *leading = [script] if script else [sys.executable, "-P", "-m", "pkb"]
    entry: ServerEntry = {"command": os.path.abspath(command), "args": [*leading, "serve", *arguments]}
    # Clients start a server with a bare environment, in which it would look for its settings elsewhere.
    names = ("PKB_HOME",) if os.environ.get("PKB_HOME") else _XDG_VARIABLES
    env = {name: os.path.abspath(os.path.expanduser(os.environ[name])) for name in names if os.environ.get(name)}
    if env:
        entry["env"] = env
    return entry


def restrictions_of(entry: ServerEntry) -> list[str]:
    """Returns the options in an entry that restrict the assistant. A misspelled one is read in the stricter way."""
    arguments = entry.get("args")
    words = [entry.get("command"), *(arguments if isinstance(arguments, list) else [arguments])]
    line = " ".join(map(str, words)).lower()
    limits = []
    if re.search(r"\s--?read[-_]?only(?!=(false|no|0)\b)", line):
        limits.append("--read-only")
    tools = re.search(r"\s--?tools?\b[\s=]*(\w*)", line)
    if tools and tools[1] != "all":
        limits += ["--tools", "code" if tools[1] == "code" else "minimal"]
    return limits


def differing_locations(entry: ServerEntry) -> list[str]:
    """Returns the variables of an entry that may lead to other settings or another state than this shell's."""
    env = entry.get("env")
    if not isinstance(env, dict):
        return []
    ours = {**os.environ, **server_entry([]).get("env", {})}
    return [name for name in ("PKB_HOME", *_XDG_VARIABLES, "HOME") if env.get(name) and env[name] != ours.get(name)]


def _lasting_session_bus() -> str | None:
    """Returns the session bus's address if it is the fixed one. Any other changes with the user's next login."""
    address = os.environ.get(SESSION_BUS, "").partition(",guid=")[0]
    return address if address.startswith("unix:path=/run/user/") else None


def _write_entry(client: ClientApp, name: str, entry: ServerEntry) -> None:
    path = client.path().resolve()  # A link into a dotfiles repository stays a link.
    try:
        before = _read(path)
        after = _with_entry(client, before or b"", name, entry)
        backup = _save(path, before, after) if after != before else None
    except OSError as error:
        raise Unavailable(f"Cannot update {path}: {error.strerror}. Add the entry from --print by hand.") from error
    if after == before:
        print(f"{client.title} is already connected, in {path}.")
    else:
        print(f"Connected {client.title}, in {path}.")
        if backup:
            print(f"The earlier file is kept as {backup.name}.")
        print(client.next_step)
    earlier = client.servers((before or b"").decode()).get(name, {})
    for remark in _warnings(earlier, client.servers(after.decode())[name]):
        print(remark, file=sys.stderr)


def _warnings(earlier: ServerEntry, written: ServerEntry) -> Iterator[str]:
    """Yields warnings about a restriction that the new entry has dropped, and about variables that it has kept."""
    had = restrictions_of(earlier)
    if not set(had) <= set(restrictions_of(written)):
        yield f"The earlier entry had {' '.join(had)}. To keep that, run this again with it."
    if names := " and ".join(differing_locations(written)):
        yield f"The entry still sets {names}, unlike this shell. To share this shell's settings, delete it in `env`."


def _with_entry(client: ClientApp, settings: bytes, name: str, entry: ServerEntry) -> bytes:
    try:
        text = client.with_entry(settings.decode(), name, entry)
        written = client.servers(text)[name]
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            f"{client.path()} was left alone, because it cannot be understood: {error}. "
            "Mend it and try again, or add the entry from --print by hand."
        ) from error
    if "url" in written:
        raise Conflict(f"{client.title} already has a remote server called {name!r}. Choose another with --name.")
    return text.encode()


def _save(path: Path, before: bytes | None, after: bytes) -> Path | None:
    """Writes the client's settings, unless the client has changed them meanwhile. Returns the backup's path, if any."""

    @contextmanager
    def check_unchanged() -> Iterator[None]:
        if _read(path) != before:
            raise Conflict(f"The client has just written to {path}. Run this again.")
        yield

    path.parent.mkdir(parents=True, exist_ok=True)
    backup, attributes = None, {"mode": 0o600}
    if before is not None:
        attributes = read_attributes(path)
        names = (Path(f"{path}.pkb-backup-{number}") for number in count(1))
        backup = next(name for name in names if not name.exists())
        replace_file(backup, before, attributes, check_unchanged)
    replace_file(path, after, attributes, check_unchanged)
    return backup


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None

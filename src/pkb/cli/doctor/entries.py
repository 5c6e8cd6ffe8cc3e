"""The entries in the clients' settings that start pkb, and what each gives its process."""

import os
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from pkb.cli.clients import CLIENTS, Client, ClientName, ServerEntry

_OPTIONS_WITH_A_VALUE = ("--transport", "--host", "--port", "--tools")
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")


@dataclass(frozen=True)
class Entry:
    client_name: ClientName
    name: str
    values: ServerEntry

    @property
    def client(self) -> Client:
        return CLIENTS[self.client_name]

    @property
    def title(self) -> str:
        return self.client.title if self.name == "pkb" else f"{self.client.title} ({self.name})"

    @property
    def connect_command(self) -> str:
        words = ["pkb connect", self.client_name, *(["--name", self.name] if self.name != "pkb" else [])]
        return f"`{' '.join(words)}{' --folder FOLDER' if self.folder_arguments else ''}`"

    @property
    def command(self) -> str:
        return self._expanded(self.values.get("command", ""))

    @property
    def starts_pkb(self) -> bool:
        before_serve, serve, _ = " ".join([self.command, *self._arguments, ""]).partition(" serve ")
        return bool(serve and re.search(r"\bpkb(\.exe)?$", before_serve))

    @property
    def folder_arguments(self) -> list[str]:
        arguments = self._arguments
        if "serve" not in arguments:
            return []
        from_serve = arguments[arguments.index("serve") :]
        pairs = pairwise(from_serve)
        return [word for before, word in pairs if not word.startswith("-") and before not in _OPTIONS_WITH_A_VALUE]

    @property
    def folders(self) -> list[Path]:
        """Without those that only the client can fill in, such as `${workspaceFolder}`."""
        return [Path(os.path.expanduser(argument)) for argument in self.folder_arguments if "${" not in argument]

    @property
    def environment(self) -> dict[str, str]:
        """As far as it can be known from this shell."""
        own = {name: self._expanded(value) for name, value in self._get("env", dict).items() if value is not None}
        forwarded = {name: value for name, value in os.environ.items() if name in self._get("env_vars", list)}
        return self.client.handed_down() | forwarded | own

    @property
    def _arguments(self) -> list[str]:
        return list(map(self._expanded, self._get("args", list)))

    def _get(self, key: str, kind: type) -> Any:
        value = self.values.get(key)
        return value if isinstance(value, kind) else kind()

    def _expanded(self, value: object) -> str:
        if self.client.passes_on == "few":
            return str(value)
        return _VARIABLE.sub(lambda found: os.environ.get(found[1], found[0]), str(value))


def read_entries() -> tuple[list[Entry], dict[str, str]]:
    """With a remark for each client whose settings cannot be read, or that could be the first to be connected."""
    entries: list[Entry] = []
    unreadable, unconnected = {}, {}
    for client_name, client in CLIENTS.items():
        try:
            servers = client.servers(client.path().read_text("utf-8"))
        except FileNotFoundError:
            continue
        except (OSError, ValueError) as error:
            unreadable[client.title] = f"{client.path()} cannot be read: {error}. Mend that file."
            continue
        listed = [Entry(client_name, name, values) for name, values in servers.items() if isinstance(values, dict)]
        entries += [entry for entry in listed if entry.name == "pkb" or entry.starts_pkb]
        unconnected[client.title] = f"it has no server called pkb. Run `pkb connect {client_name}`."
    return entries, unreadable if entries else unreadable | unconnected

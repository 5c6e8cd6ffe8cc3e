"""Reads the entries in the MCP clients' settings that start pkb, and works out what each gives its process."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from pkb.cli.clients import CLIENTS, ClientApp, ClientName, ServerEntry
from pkb.cli.connect import restrictions_of
from pkb.cli.doctor.launch import Launch
from pkb.cli.output import command_hint

_OPTIONS_WITH_A_VALUE = ("--transport", "--host", "--port", "--tools")
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")


@dataclass(frozen=True)
class ClientEntry:
    """One server in one client's settings."""

    client_name: ClientName
    name: str
    values: ServerEntry

    @property
    def client(self) -> ClientApp:
        return CLIENTS[self.client_name]

    @property
    def title(self) -> str:
        return self.client.title if self.name == "pkb" else f"{self.client.title} ({self.name})"

    @property
    def connect_command(self) -> str:
        """The command that writes this entry anew, with FOLDER in place of each folder that is not found."""
        return self.connect_command_for([_existing_folder(argument) or "FOLDER" for argument in self.folder_arguments])

    def connect_command_for(self, folders: Sequence[str]) -> str:
        words = ["pkb", "connect", self.client_name]
        if self.name != "pkb":
            words += ["--name", self.name]
        for folder in folders:
            words += ["--folder", folder]
        words += restrictions_of(self.values)
        return command_hint(*words)

    @property
    def command(self) -> str:
        return self._expanded(self.values.get("command") or "")

    @property
    def launch(self) -> Launch | None:
        return Launch.parse([self.command, *self._arguments])

    @property
    def starts_pkb(self) -> bool:
        before_serve = " ".join([self.command, *self._arguments, ""]).partition(" serve ")[0]
        launcher = " ".join(self.launch.launcher) if self.launch else before_serve
        return bool(re.search(r"\bpkb(\.exe|@[\w.]+)?$", launcher))

    @property
    def folder_arguments(self) -> list[str]:
        """The arguments that name folders, even in a command that pkb refuses, such as `serve --folder=Notes`."""
        launch = self.launch
        if not launch or launch.runs_elsewhere or "serve" not in launch.arguments:
            return []
        from_serve = launch.arguments[launch.arguments.index("serve") :]
        pairs = pairwise(word.removeprefix("--folder=") for word in from_serve)
        return [word for before, word in pairs if not word.startswith("-") and before not in _OPTIONS_WITH_A_VALUE]

    @property
    def working_folder(self) -> str | None:
        return _existing_folder(self._expanded(self._get("cwd", str)))

    @property
    def folders(self) -> list[Path]:
        """The folders that it serves, except those that only the client can fill in, such as `${workspaceFolder}`."""
        return [Path(os.path.expanduser(argument)) for argument in self.folder_arguments if "${" not in argument]

    @property
    def environment(self) -> dict[str, str]:
        """The environment that the client gives the server, as far as that can be known from this shell."""
        own = {name: self._expanded(value) for name, value in self._get("env", dict).items() if value is not None}
        forwarded = {name: value for name, value in os.environ.items() if name in self._get("env_vars", list)}
        return self.client.inherited_environment() | forwarded | own

    @property
    def _arguments(self) -> list[str]:
        return list(map(self._expanded, self._get("args", list)))

    def _get(self, key: str, kind: type) -> Any:
        """Returns the entry's value for `key`, or an empty one if it is missing or of another type."""
        value = self.values.get(key)
        return value if isinstance(value, kind) else kind()

    def _expanded(self, value: object) -> str:
        """Fills in `${NAME}` and `${env:NAME}`, unless the client is one that does not."""
        if self.client.passes_on == "few":
            return str(value)
        return _VARIABLE.sub(lambda found: os.environ.get(found[1], found[0]), str(value))


def _existing_folder(folder: str) -> str | None:
    path = os.path.expanduser(folder)
    return path if os.path.isabs(path) and os.path.isdir(path) else None


def read_entries() -> tuple[list[ClientEntry], dict[str, str]]:
    """Returns the entries that start pkb, and remarks by each client's title.

    A client gets a remark if its settings cannot be read, or if no client at all is connected yet.
    """
    entries: list[ClientEntry] = []
    unreadable, unconnected = {}, {}
    for client_name, client in CLIENTS.items():
        try:
            servers = client.servers(client.path().read_text("utf-8"))
        except FileNotFoundError:
            continue
        except (OSError, ValueError) as error:
            unreadable[client.title] = f"{client.path()} cannot be read: {error}. Mend that file."
            continue
        listed = [
            ClientEntry(client_name, name, values) for name, values in servers.items() if isinstance(values, dict)
        ]
        entries += [entry for entry in listed if entry.name == "pkb" or entry.starts_pkb]
        unconnected[client.title] = f"it has no server called pkb. Run `pkb connect {client_name}`."
    remarks = unreadable if entries else unreadable | unconnected
    return entries, remarks

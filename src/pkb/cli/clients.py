"""The MCP clients that pkb can set up: where each keeps its servers, and how an entry is spelled there."""

import os
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import platformdirs
import tomlkit
from tomlkit.items import InlineTable

from pkb.cli import jsonc
from pkb.macos import is_macos

ClientName = Literal["claude-code", "claude-desktop", "codex", "cursor", "vscode"]
ServerEntry = dict[str, Any]
_SYSTEM_PATH = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/usr/sbin:/sbin"


@dataclass(frozen=True)
class ClientApp:
    """An MCP client, such as Claude Desktop, with the file and the table in which it keeps its servers."""

    title: str
    path: Callable[[], Path]
    table: str
    next_step: str
    """What the user must do before the client starts a new server."""
    names_transport: bool = False
    """Whether an entry must say `"type": "stdio"`."""
    passes_on: Literal["all", "few", "unknown"] = "all"
    """How much of its own environment the client passes on to a server.

    The clients that pass on "few" variables also do not expand `${NAME}` in an entry.
    """
    runs_in_terminal: bool = False

    @property
    def app_with_permissions(self) -> str:
        """The app whose permissions apply to the server on macOS."""
        return f"the terminal or app that runs {self.title}" if self.runs_in_terminal else self.title

    def inherited_environment(self) -> dict[str, str]:
        """Returns the part of this shell's environment that a server gets. If unknown, the usual minimum."""
        from mcp.client.stdio import get_default_environment

        if self.passes_on == "all":
            return dict(os.environ)
        environment = get_default_environment()
        if not self.runs_in_terminal and sys.platform != "win32":
            environment["PATH"] = _SYSTEM_PATH
        return environment

    @property
    def uses_toml(self) -> bool:
        return self.path().suffix == ".toml"

    def servers(self, text: str) -> dict[str, ServerEntry]:
        servers: dict[str, ServerEntry] = self._parse(text)[self.table]
        return servers

    def with_entry(self, text: str, name: str, entry: ServerEntry) -> str:
        """Returns the settings `text` with the entry added or updated, and everything else as it was.

        What the user added to an earlier entry, such as a timeout or a variable, stays.
        """
        entry = {"type": "stdio", **entry} if self.names_transport else entry
        wanted = self._parse(text)
        merged = wanted[self.table].setdefault(name, {})
        if not isinstance(merged, dict) or not isinstance(merged.get("env", {}), dict):
            raise ValueError(f"its entry `{name}` is malformed")
        with_value = _with_toml_value if self.uses_toml else jsonc.with_value
        for key, value in entry.items():
            if key == "env":
                merged[key] = merged.get(key, {}) | value
                for variable in value:
                    text = with_value(text, [self.table, name, key, variable], value[variable])
            else:
                merged[key] = value
                text = with_value(text, [self.table, name, key], value)
        if self._parse(text) != wanted:
            raise ValueError("the entry does not fit its layout")
        return text

    def _parse(self, text: str) -> dict[str, Any]:
        """Parses `text`. Raises ValueError unless it holds settings that an entry can be added to."""
        settings = tomllib.loads(text.removeprefix("\ufeff")) if self.uses_toml else jsonc.loads(text)
        if not isinstance(settings, dict) or not isinstance(settings.setdefault(self.table, {}), dict):
            raise ValueError(f"it has no place for a table of `{self.table}`")
        return settings


def _with_toml_value(text: str, keys: list[str], value: Any) -> str:
    """Returns the TOML `text` with `value` set at the path `keys`: the servers' table, a server, and a key in it."""
    byte_order_mark = "\ufeff" if text.startswith("\ufeff") else ""
    document = tomlkit.loads(text.removeprefix(byte_order_mark))
    servers = document.get(keys[0], {})
    if keys[1] not in servers and not isinstance(servers, InlineTable):
        # Among dotted keys, tomlkit would put the new table above settings that then belong to it.
        separator = "\n" if text else ""
        added = separator + tomlkit.dumps(_nested(keys, value))
        return text + (added.replace("\n", "\r\n") if "\r\n" in text else added)
    table: Any = document
    while len(keys) > 1 and keys[0] in table:
        table, keys = table[keys[0]], keys[1:]
    if table.get(keys[0]) != value:
        table[keys[0]] = _nested(keys[1:], value)
    return byte_order_mark + tomlkit.dumps(document)


def _nested(keys: list[str], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _folder_from_variable(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _application_data() -> Path:
    """Returns the folder for apps' settings. On macOS, platformdirs obeys XDG_CONFIG_HOME but these apps do not."""
    if is_macos():
        return Path.home() / "Library" / "Application Support"
    return platformdirs.user_config_path(roaming=True)


def _claude_desktop_path() -> Path:
    """Returns the path of Claude Desktop's settings.

    The packaged Windows app reads its private copy of the file in %APPDATA%, and the usual one only if it has none.
    """
    name = Path("Claude", "claude_desktop_config.json")
    packages = sorted(platformdirs.user_data_path().glob("Packages/Claude_*"))
    paths = [*(package / "LocalCache" / "Roaming" / name for package in packages), _application_data() / name]
    return next(filter(os.path.exists, paths), paths[0])


def _vs_code_path() -> Path:
    if portable := os.environ.get("VSCODE_PORTABLE"):
        return Path(portable, "user-data", "User", "mcp.json")
    return _folder_from_variable("VSCODE_APPDATA", _application_data()) / "Code" / "User" / "mcp.json"


CLIENTS: dict[ClientName, ClientApp] = {
    "claude-code": ClientApp(
        title="Claude Code",
        path=lambda: _folder_from_variable("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json",
        table="mcpServers",
        next_step="Start a new session; /mcp lists the server.",
        names_transport=True,
        runs_in_terminal=True,
    ),
    "claude-desktop": ClientApp(
        title="Claude Desktop",
        path=_claude_desktop_path,
        table="mcpServers",
        next_step="Quit the app and open it again.",
        passes_on="few",
    ),
    "codex": ClientApp(
        title="Codex",
        path=lambda: _folder_from_variable("CODEX_HOME", Path.home() / ".codex") / "config.toml",
        table="mcp_servers",
        next_step="Start a new session; /mcp lists the server.",
        passes_on="few",
        runs_in_terminal=True,
    ),
    "cursor": ClientApp(
        title="Cursor",
        path=lambda: Path.home() / ".cursor" / "mcp.json",
        table="mcpServers",
        next_step="Restart Cursor.",
        names_transport=True,
        passes_on="unknown",
    ),
    "vscode": ClientApp(
        title="VS Code",
        path=_vs_code_path,
        table="servers",
        next_step="Run `MCP: List Servers` from the command palette, and start it.",
        names_transport=True,
    ),
}

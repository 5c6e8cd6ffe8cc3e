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
class Client:
    title: str
    path: Callable[[], Path]
    table: str
    next_step: str
    names_transport: bool = False
    passes_on: Literal["all", "few", "unknown"] = "all"
    """How much of its own environment a server gets."""
    runs_in_terminal: bool = False

    @property
    def app(self) -> str:
        """Whose permissions count on macOS."""
        return f"the terminal or app that runs {self.title}" if self.runs_in_terminal else self.title

    def handed_down(self) -> dict[str, str]:
        """What a server gets of this shell's environment. Where that is not known, the least that is usual."""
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
        servers: dict[str, ServerEntry] = self._settings(text)[self.table]
        return servers

    def with_entry(self, text: str, name: str, entry: ServerEntry) -> str:
        """What the user added to an earlier entry, such as a timeout or a variable, stays."""
        entry = {"type": "stdio", **entry} if self.names_transport else entry
        wanted = self._settings(text)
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
        if self._settings(text) != wanted:
            raise ValueError("the entry does not fit its layout")
        return text

    def _settings(self, text: str) -> dict[str, Any]:
        """Raises ValueError unless `text` is settings that an entry can be added to."""
        settings = tomllib.loads(text.removeprefix("\ufeff")) if self.uses_toml else jsonc.loads(text)
        if not isinstance(settings, dict) or not isinstance(settings.setdefault(self.table, {}), dict):
            raise ValueError(f"it has no place for a table of `{self.table}`")
        return settings


def _with_toml_value(text: str, keys: list[str], value: Any) -> str:
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    document = tomlkit.loads(text.removeprefix(mark))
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
    return mark + tomlkit.dumps(document)


def _nested(keys: list[str], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _application_data() -> Path:
    """On macOS platformdirs obeys XDG_CONFIG_HOME, and these apps do not."""
    if is_macos():
        return Path.home() / "Library" / "Application Support"
    return platformdirs.user_config_path(roaming=True)


def _claude_desktop() -> Path:
    """The packaged Windows app reads its private copy of a file in %APPDATA%, and the usual one only if it has none."""
    name = Path("Claude", "claude_desktop_config.json")
    packages = sorted(platformdirs.user_data_path().glob("Packages/Claude_*"))
    paths = [*(package / "LocalCache" / "Roaming" / name for package in packages), _application_data() / name]
    return next(filter(os.path.exists, paths), paths[0])


def _vs_code() -> Path:
    if portable := os.environ.get("VSCODE_PORTABLE"):
        return Path(portable, "user-data", "User", "mcp.json")
    return _folder("VSCODE_APPDATA", _application_data()) / "Code" / "User" / "mcp.json"


CLIENTS: dict[ClientName, Client] = {
    "claude-code": Client(
        "Claude Code",
        lambda: _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json",
        "mcpServers",
        "Start a new session; /mcp lists the server.",
        names_transport=True,
        runs_in_terminal=True,
    ),
    "claude-desktop": Client(
        "Claude Desktop",
        _claude_desktop,
        "mcpServers",
        "Quit the app and open it again.",
        passes_on="few",
    ),
    "codex": Client(
        "Codex",
        lambda: _folder("CODEX_HOME", Path.home() / ".codex") / "config.toml",
        "mcp_servers",
        "Start a new session; /mcp lists the server.",
        passes_on="few",
        runs_in_terminal=True,
    ),
    "cursor": Client(
        "Cursor",
        lambda: Path.home() / ".cursor" / "mcp.json",
        "mcpServers",
        "Restart Cursor.",
        names_transport=True,
        passes_on="unknown",
    ),
    "vscode": Client(
        "VS Code",
        _vs_code,
        "servers",
        "Run `MCP: List Servers` from the command palette, and start it.",
        names_transport=True,
    ),
}

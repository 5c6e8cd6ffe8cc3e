import json
import os
import stat
import sys
import tomllib
from pathlib import Path

import pytest
from clients import fill
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from systems import IS_WINDOWS, needs_linux, needs_symlinks

from pkb.cli import jsonc
from pkb.cli.app import app
from pkb.errors import PkbError

APP = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}.get(sys.platform, ".config")
PLACES = {
    "claude-code": (".claude.json", "mcpServers"),
    "claude-desktop": (f"{APP}/Claude/claude_desktop_config.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (f"{APP}/Code/User/mcp.json", "servers"),
}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch) -> Path:
    user = tmp_path / "user"
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(user))
    monkeypatch.setenv("WIN_PD_OVERRIDE_APPDATA", str(user / APP))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(user / "AppData/Local"))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("DBUS_SESSION_BUS_ADDRESS", "VSCODE_APPDATA", "VSCODE_PORTABLE"):
        monkeypatch.delenv(name, raising=False)
    return user


def connect(*arguments: object) -> None:
    app(["connect", *map(str, arguments)], exit_on_error=False, result_action="return_value")


def given_file(user: Path, client: str, content: bytes) -> Path:
    path = user / PLACES[client][0]
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    return path


def servers_of(user: Path, client: str) -> dict:
    place, table = PLACES[client]
    return (tomllib.loads if client == "codex" else jsonc.loads)((user / place).read_text("utf-8-sig"))[table]


def is_within(part: bytes, whole: bytes) -> bool:
    """Whether `whole` is `part` with insertions only."""
    rest = iter(whole)
    return all(byte in rest for byte in part)


@pytest.mark.parametrize("client", PLACES)
@pytest.mark.wine
def test_each_client_gets_an_absolute_command_and_a_second_run_changes_nothing(client, user, vault, monkeypatch):
    monkeypatch.chdir(vault.parent)
    connect(client, "--folder", vault.name)
    entry = servers_of(user, client)["pkb"]
    assert os.path.isabs(entry["command"]) and os.access(entry["command"], os.X_OK)
    assert entry["args"][-2:] == ["serve", str(vault)]
    assert entry["env"] == {"PKB_HOME": os.environ["PKB_HOME"]}
    assert entry.get("type") == (None if client in ("claude-desktop", "codex") else "stdio")
    files = {path: path.read_bytes() for path in user.rglob("*") if path.is_file()}
    connect(client, "--folder", vault)
    assert {path: path.read_bytes() for path in user.rglob("*") if path.is_file()} == files


@pytest.mark.anyio
@pytest.mark.wine
async def test_the_entry_starts_a_server_that_reads_the_notes(user, vault):
    (vault / "Boiler.md").write_text("The service is in April.")
    connect("claude-desktop", "--folder", vault, "--read-only")
    entry = json.loads((user / PLACES["claude-desktop"][0]).read_text())["mcpServers"]["pkb"]
    entry["env"] |= {"PATH": "", "PKB_SEMANTIC": "false"}
    async with Client(StdioServerParameters(**entry, cwd="/")) as client:
        assert "April" in (await client.call_tool("fetch", {"id": "Boiler.md"})).structured_content["text"]
        assert "write" not in [tool.name for tool in (await client.list_tools()).tools]


@pytest.mark.parametrize(
    ("client", "before"),
    [
        ("vscode", '// mine\n{\n\t"servers": {\n\t\t"a": {"url": "http://x//y"} // last, "no" comma\n\t},\n}\n'),
        ("vscode", '\ufeff{\r\n  /* } */ "inputs": [1,],\r\n  "servers": {"a": {},}\r\n}'),
        ("vscode", "// nothing yet"),
        ("cursor", ""),
        ("claude-code", '{"projects":{"/p":{"mcpServers":{"pkb":{}}}},"n":1.50,"é":"\\u00e9"}'),
        ("codex", '# mine\nmodel = "m"  # why\n\n[mcp_servers.a]\ncommand = "a"\n\n[tui]\nx = 1\n'),
        ("codex", 'mcp_servers = { a = { command = "a" } }\n'),
        ("codex", 'mcp_servers.a.command = "a"\nmodel = "m"\n'),
        ("codex", '[mcp_servers.a]\r\ncommand = "a"\r\n[tui]\r\nx = 1\r\n[mcp_servers.b]\r\ncommand = "b"'),
    ],
)
def test_everything_else_in_the_file_stays_and_is_backed_up(client, before, user, vault):
    path = given_file(user, client, before.encode())
    path.chmod(0o640)
    connect(client, "--folder", vault)
    assert is_within(before.encode(), path.read_bytes())
    load = tomllib.loads if client == "codex" else jsonc.loads
    was, now = load(before), load(path.read_bytes().decode())
    assert now[PLACES[client][1]].pop("pkb")["args"][-1] == str(vault)
    assert now == {PLACES[client][1]: {}, **was}
    [backup] = path.parent.glob("*.pkb-backup-*")
    assert backup.read_bytes() == before.encode()
    assert {stat.S_IMODE(file.stat().st_mode) for file in (path, backup)} == {0o666 if IS_WINDOWS else 0o640}


def test_connecting_again_keeps_what_the_user_added_to_the_entry_and_every_backup(user, vault):
    before = b'[mcp_servers.pkb]\ncommand = "old"\ntool_timeout_sec = 90 # slow disk\nenv = { A = "1" }\n'
    path = given_file(user, "codex", before)
    connect("codex", "--folder", vault)
    connect("codex", "--folder", vault, "--tools", "minimal")
    entry = servers_of(user, "codex")["pkb"]
    assert (entry["tool_timeout_sec"], entry["env"]["A"], entry["args"][-1]) == (90, "1", "minimal")
    assert b"# slow disk" in path.read_bytes()
    assert [file.read_bytes() == before for file in sorted(path.parent.glob("*.pkb-backup-*"))] == [True, False]


@pytest.mark.parametrize(
    ("client", "before", "message"),
    [
        ("cursor", b'{"mcpServers": {', "left alone"),
        ("cursor", b"[]", "left alone"),
        ("cursor", b'{"mcpServers": null}', "left alone"),
        ("cursor", b'{"mcpServers": {"pkb": 3}}', "left alone"),
        ("cursor", "{}".encode("utf-16"), "left alone"),
        ("codex", b"model = ", "left alone"),
        ("codex", b"[a]\nb = 1\n[a.b]\n", "left alone"),
        ("cursor", b'{"mcpServers": {"pkb": {"url": "https://example.com/mcp"}}}', "--name"),
    ],
)
def test_settings_that_cannot_take_the_entry_are_left_alone(client, before, message, user, vault):
    path = given_file(user, client, before)
    with pytest.raises(PkbError, match=message):
        connect(client, "--folder", vault)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_connecting_again_names_a_limit_that_is_lifted_and_a_home_that_stays(user, vault, monkeypatch, capsys):
    connect("cursor", "--folder", vault, "--read-only")
    connect("cursor", "--folder", vault, "--read-only", "--tools", "code")
    assert capsys.readouterr().err == ""
    connect("cursor", "--folder", vault)
    assert "had --read-only --tools code" in capsys.readouterr().err
    monkeypatch.delenv("PKB_HOME")
    connect("cursor", "--folder", vault)
    assert "still sets PKB_HOME" in capsys.readouterr().err


def test_print_shows_the_entry_and_writes_nothing(user, vault, capsys):
    connect("vscode", "--folder", vault, "--name", "work", "--print")
    assert json.loads(capsys.readouterr().out)["servers"]["work"]["args"][-1] == str(vault)
    assert not user.exists()


def test_a_mistyped_folder_is_refused(user, vault):
    with pytest.raises(PkbError, match="not a folder"):
        connect("cursor", "--folder", vault / "missing")
    assert not user.exists()


@needs_symlinks
def test_a_link_into_dotfiles_stays_a_link(user, vault, tmp_path):
    user.mkdir()
    (real := tmp_path / "dotfile.json").write_text("{}")
    (user / ".claude.json").symlink_to(real)
    connect("claude-code", "--folder", vault)
    assert (user / ".claude.json").is_symlink() and "pkb" in json.loads(real.read_text())["mcpServers"]


@pytest.mark.parametrize(("client", "variable"), [("codex", "CODEX_HOME"), ("claude-code", "CLAUDE_CONFIG_DIR")])
def test_a_clients_own_variable_moves_its_settings(client, variable, user, vault, monkeypatch):
    monkeypatch.setenv(variable, str(user / "moved"))
    connect(client, "--folder", vault)
    assert [path.parent.name for path in user.rglob("*") if path.is_file()] == ["moved"]


@pytest.mark.parametrize(
    ("client", "place"),
    [("claude-desktop", "Claude/claude_desktop_config.json"), ("vscode", "Code/User/mcp.json")],
)
@needs_linux("the XDG folders")
def test_xdg_moves_a_clients_settings_on_linux_but_not_on_macos(client, place, user, vault, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(user / "xdg"))
    connect(client, "--folder", vault)
    monkeypatch.setattr("pkb.cli.clients.is_macos", lambda: True)
    connect(client, "--folder", vault)
    written = {path for path in user.rglob("*") if path.is_file()}
    assert written == {user / "xdg" / place, user / "Library/Application Support" / place}


@pytest.mark.parametrize(
    ("variable", "place"), [("VSCODE_PORTABLE", "user-data/User/mcp.json"), ("VSCODE_APPDATA", "Code/User/mcp.json")]
)
def test_a_vs_code_that_keeps_its_data_elsewhere_is_connected_there(variable, place, user, vault, monkeypatch):
    monkeypatch.setenv(variable, str(user / "moved"))
    connect("vscode", "--folder", vault)
    assert (user / "moved" / place).exists()


USUAL = PLACES["claude-desktop"][0]
LOCAL = {"darwin": APP, "win32": "AppData/Local"}.get(sys.platform, ".local/share")
PRIVATE = f"{LOCAL}/Packages/Claude_x/LocalCache/Roaming/Claude/claude_desktop_config.json"


@pytest.mark.parametrize(("present", "read"), [([], PRIVATE), ([USUAL], USUAL), ([USUAL, PRIVATE], PRIVATE)])
@pytest.mark.wine
def test_the_packaged_claude_desktop_is_connected_in_the_file_that_it_reads(present, read, user, vault):
    """A new private file would hide the servers in the usual one."""
    fill(user, dict.fromkeys(present, "{}") | {f"{LOCAL}/Packages/Claude_x/Settings/settings.dat": ""})
    connect("claude-desktop", "--folder", vault)
    assert "pkb" in json.loads((user / read).read_text())["mcpServers"]


@pytest.mark.parametrize(
    ("client", "bus", "is_carried"),
    [
        ("codex", "unix:path=/run/user/1000/bus", True),
        ("codex", "unix:path=/tmp/dbus-x", False),
        ("claude-code", "unix:path=/run/user/1000/bus", False),
    ],
)
@needs_linux("a session bus")
def test_a_client_that_would_drop_the_way_to_the_keyring_gets_it(client, bus, is_carried, user, vault, monkeypatch):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus)
    connect(client, "--folder", vault)
    assert (bus in servers_of(user, client)["pkb"]["env"].values()) == is_carried


@needs_linux("a session bus")
def test_a_way_to_the_keyring_that_cannot_be_stored_is_named(user, vault, monkeypatch, capsys):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/tmp/dbus-x")
    connect("codex", "--folder", vault)
    assert "needs DBUS_SESSION_BUS_ADDRESS" in capsys.readouterr().err


awkward = st.text('/*",\\{}[] \né', max_size=6)
values = st.recursive(
    awkward | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(awkward, inner), max_leaves=6
)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(awkward, values, max_size=4), awkward, values, st.sampled_from([None, 2, "\t"]))
def test_strict_json_stays_strict_whatever_it_holds(document, key, value, indent):
    assert json.loads(jsonc.with_value(json.dumps(document, indent=indent), [key], value)) == {**document, key: value}

"""`pkb upstream`: other MCP servers, whose tools scripts can call."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from cyclopts import App, Parameter
from pydantic import ValidationError

from pkb import secrets
from pkb.cli.config_editing import editing_config
from pkb.cli.logout import end_login
from pkb.cli.output import strip_controls
from pkb.code.capabilities import identifier
from pkb.config import Config, Upstream, describe
from pkb.errors import ConfigError, Conflict, InvalidInput, NotFound, PkbError, Unavailable
from pkb.login.stored import StoredLogin
from pkb.paths import quote_for_shell

app = App(name="upstream", help="Offer the tools of other MCP servers to scripts.")
Repeated = Annotated[list[str] | None, Parameter(negative="", consume_multiple=False, json_list=False)]
_SECRET_NAME = re.compile(r"token|key|secret|passw|auth|cookie|credential|_pat\b", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/@\s]*:[^/@\s]+@")
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}$")


@app.command
def add(
    name: str,
    /,
    *target: str,
    env: Repeated = None,
    header: Repeated = None,
    allow: Repeated = None,
    ask: Repeated = None,
) -> None:
    """Add a server: `pkb upstream add wiki https://wiki.example/mcp`, or `pkb upstream add git -- uvx mcp-server-git`.

    Args:
        name: A name for the server. Scripts call its tools as NAME_TOOL.
        target: Its address, or its command. Put `--` before a command that has options.
        env: An environment variable, as NAME=VALUE. A value may be keyring://NAME or env://NAME.
        header: An HTTP header, as NAME=VALUE, such as "Authorization=Bearer keyring://wiki".
        allow: A tool that runs without asking. It can be repeated.
        ask: A tool that asks even if it is allowed or marked as harmless. It can be repeated.
    """
    if not target:
        usage = f"`pkb upstream add {quote_for_shell(name)} -- COMMAND [ARG ...]`"
        raise InvalidInput(f"Give the server's address or command: {usage}.")
    is_address = len(target) == 1 and "://" in target[0]
    entry = {"url": target[0]} if is_address else {"command": target[0], "args": target[1:]}
    _add(name, {**entry, "env": _parse_pairs(env), "headers": _parse_pairs(header), "allow": allow, "ask": ask})


@app.command(name="list")
def list_servers(*, tools: bool = False) -> None:
    """List the servers.

    Args:
        tools: Connect to each, and show its tools and which of them ask.
    """
    servers = Config.load().upstream
    for name, settings in servers.items():
        print(f"{name}  {_describe_target(settings)}")
        if tools:
            import anyio

            anyio.run(_print_tools, name, settings)
    if not servers:
        print("There is no upstream server. See `pkb upstream add --help`.")


@app.command
def remove(name: str, /) -> None:
    """Remove a server from the settings, and its login from the keyring.

    Args:
        name: The server's name, from `pkb upstream list`.
    """
    with editing_config() as config:
        if config.get("upstream", {}).pop(name, None) is None:
            raise NotFound(f"There is no upstream server {name!r}. See `pkb upstream list`.")
    print(f"Removed {name}. A running pkb server has it until it is restarted.")
    end_login(StoredLogin("upstream", name))


@app.command(name="import")
def import_servers(file: Path, /) -> None:
    """Add the servers of a JSON file with `mcpServers`, such as claude_desktop_config.json or .mcp.json.

    Args:
        file: The path of that file.
    """
    try:
        document = json.loads(file.expanduser().read_text("utf-8-sig"))
        entries = dict(document.get("mcpServers") or document["servers"])
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read {file} as JSON: {error}.") from error
    except (AttributeError, KeyError, TypeError):
        raise InvalidInput(f"{file} names no server under `mcpServers`. Give a client's configuration file.") from None
    for name, entry in entries.items():
        try:
            _add(name, _settings_of_entry(entry))
        except PkbError as error:
            print(f"Skipped {name}: {error}", file=sys.stderr)


def _describe_target(settings: Upstream) -> str:
    """Returns a server's command, or its address without the user and the query, which may hold a key."""
    if not settings.url:
        return " ".join(map(quote_for_shell, [settings.command or "", *settings.args]))
    address = urlsplit(settings.url)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"


def _settings_of_entry(entry: object) -> dict[str, Any]:
    """Returns the settings for one entry of a client's file. Raises `InvalidInput` if it is to be skipped."""
    match entry:
        case {"disabled": True}:
            raise InvalidInput("It is disabled.")
        case {"type": "sse"}:
            raise InvalidInput("It speaks the old SSE transport. Add its streamable HTTP address.")
        case {"command": str(command), "args": [*args]} if _starts_pkb([command, *args]):
            raise InvalidInput("It is pkb itself.")
        case dict():
            address = entry.get("url") or entry.get("serverUrl") or entry.get("httpUrl")
            return {key: entry.get(key) for key in ("command", "args", "env", "cwd", "headers")} | {"url": address}
    raise InvalidInput("It is not an object.")


def _starts_pkb(words: list[object]) -> bool:
    return "serve" in words and any(re.search(r"(^|[/\\])pkb(-mcp)?(\.exe)?$", str(word)) for word in words)


def _add(name: str, entry: dict[str, Any]) -> None:
    if not re.fullmatch(r"[A-Za-z][\w .-]*", name, re.ASCII):
        raise InvalidInput(f"A server cannot be called {name!r}. Begin with a letter; go on with digits, '-' or '_'.")
    try:
        settings = Upstream.model_validate({key: value for key, value in entry.items() if value})
    except ValidationError as error:
        raise InvalidInput(f"{describe(error)}.") from None
    if bool(settings.url) == bool(settings.command):
        raise InvalidInput("It needs either a command or a url.")
    if settings.url and not settings.url.startswith(("http://", "https://", "env://", "keyring://")):
        raise InvalidInput("Its address must begin with https:// or http://.")
    with editing_config() as config:
        servers = config.setdefault("upstream", {})
        if taken := [other for other in servers if identifier(other) == identifier(name)]:
            raise Conflict(f"There is a server {taken[0]!r} already. Remove it first, or choose another name.")
        for values in (settings.env, settings.headers):
            values.update({key: _without_secret(name, key, value) for key, value in values.items()})
        servers[name] = settings.model_dump(exclude_defaults=True)
    print(f"Added {name}. Scripts call its tools as {identifier(name)}_TOOL, in a running pkb server after a restart.")


def _without_secret(server: str, key: str, value: str) -> str:
    """Returns the value to store for a variable or header. What looks like a secret goes to the keyring instead."""
    if re.fullmatch(r"(\S+ )?\$\{.*", value):  # A client's variable, as in `${TOKEN}` or `Bearer ${env:TOKEN}`.
        value = _VARIABLE.sub(r"env://\1", value)
    looks_secret = _SECRET_NAME.search(key) or _PASSWORD_IN_URL.search(value)
    if not (value and looks_secret) or secrets.is_reference(value.rpartition(" ")[2]):
        return value
    try:
        secrets.store(f"{identifier(server)}-{key}", value)
    except ConfigError:
        variable = identifier(f"{server}_{key}").upper()
        print(f"No keyring can hold {key} of {server}. Set {variable} to it where pkb starts.", file=sys.stderr)
        return f"env://{variable}"
    return f"keyring://{identifier(server)}-{key}"


def _parse_pairs(options: list[str] | None) -> dict[str, str]:
    pairs = [re.fullmatch(r"([^=:\s]+)(?:=|:\s*)(.*)", option, re.DOTALL) for option in options or []]
    if not all(pairs):
        raise InvalidInput("Write each --env and --header as NAME=VALUE.")
    return {pair[1]: pair[2] for pair in pairs if pair}


async def _print_tools(name: str, settings: Upstream) -> None:
    from pkb.code.upstream import UpstreamServer

    server = UpstreamServer(name, settings)
    try:
        for tool in await server.list_tools():
            print(strip_controls(f"  {'runs' if tool.is_allowed(settings) else 'asks'}  {tool.name}"))
    except (ConfigError, Unavailable) as error:
        print(strip_controls(f"  {error}"))
    finally:
        await server.close()

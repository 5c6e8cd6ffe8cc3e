"""The user's entrances: an MCP client in process, over stdio and over HTTP, and the command line."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import anyio
from mcp import Client, StdioServerParameters
from servers import free_port

from pkb.server.app import build_server
from pkb.server.service import Service

PKB = [sys.executable, "-m", "pkb"]
PATIENCE_SECONDS = 60


def connect(vault, era="auto", *, read_only=False, tools="all", **options):
    """`vault` is a folder, several, or None for the configured sources."""
    folders = [] if vault is None else vault if isinstance(vault, list) else [vault]
    return Client(build_server(Service(folders, read_only=read_only), tools), mode=era, **options)


def stdio_server(*arguments, env=None):
    """What `Client` takes to start `pkb serve ARGUMENTS`."""
    return StdioServerParameters(
        command=PKB[0], args=[*PKB[1:], "serve", *map(str, arguments)], env={**os.environ, **(env or {})}
    )


@contextmanager
def http_server(*arguments, env=None):
    """Gives the address of a real `pkb serve`."""
    port = free_port()
    command = [*PKB, "serve", *map(str, arguments), "--transport", "streamable-http", "--port", str(port)]
    with subprocess.Popen(command, env={**os.environ, **(env or {})}) as process:
        try:
            wait_until(lambda: process.poll() is not None or _is_listening(port))
            assert process.poll() is None, "the server ended at once"
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.terminate()


def pkb(*arguments, check=True, **options):
    done = subprocess.run([*PKB, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=300, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


async def call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


async def refusal(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.structured_content
    assert "which is a bug" not in result.content[0].text
    return result.content[0].text


async def found(client, query, **arguments):
    """The ids that a search gives once the index is complete."""
    with anyio.fail_after(PATIENCE_SECONDS):
        while "indexing" in (hits := await call(client, "search", query=query, **arguments)):
            await anyio.sleep(0.05)
    return [hit["id"] for hit in hits["results"]]


def fill(folder, files):
    for name, content in files.items():
        name = portable(name)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def portable(name):
    """No name on Windows has a colon, so mail programs put a semicolon before a message's flags there."""
    return str(name).replace(":2,", ";2,") if sys.platform == "win32" else name


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False

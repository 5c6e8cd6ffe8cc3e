"""`pkb serve`: starts the MCP server, on stdio or over HTTP."""

import gc
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pkb.errors import ConfigError


def serve(
    *folders: Path,
    transport: Literal["stdio", "streamable-http"] = "stdio",
    host: str = "127.0.0.1",
    port: int = 8000,
    read_only: bool = False,
    tools: Literal["all", "minimal", "code"] = "all",
) -> None:
    """Serve over MCP: `pkb serve ~/Notes`.

    Args:
        folders: The folders to serve. Notes are written in the first. By default, the sources that `pkb add` stored.
        transport: With streamable-http, the endpoint is /mcp.
        host: The address to listen on, for HTTP. Any but loopback needs a token or OAuth.
        port: The port to listen on, for HTTP.
        read_only: Offer no tool that writes. Scripts can still run allowed programs.
        tools: Which tools to offer. `minimal` is search and fetch; `code` adds the three tools for scripts.
    """
    from pkb.server.workarounds.imports import import_sdk

    import_sdk()
    from pkb.server.app import build_server
    from pkb.server.logs import configure_logging
    from pkb.server.service import Service

    service = Service(folders, read_only=read_only)
    config = None
    with suppress(ConfigError):  # Every tool will say what to correct.
        config = service.config
    configure_logging(config)
    server = build_server(service, tools)
    _return_large_blocks()
    # The garbage collector was off during the imports, for speed. It need never look at what they have made.
    gc.freeze()
    gc.enable()
    if transport == "stdio":
        server.run()
    else:
        from pkb.server.http import serve_http

        serve_http(server, service, host, port)


def _return_large_blocks() -> None:
    """Has glibc give freed blocks of 1 MB or more back to the system.

    It would keep the buffers of each finished index writer, one set for each thread: 100 MB after 20 edits.
    """
    if sys.platform == "linux":
        import ctypes

        m_mmap_threshold = -3  # as in malloc.h
        with suppress(AttributeError):  # Another C library.
            ctypes.CDLL(None).mallopt(m_mmap_threshold, 1 << 20)

"""`pkb serve`."""

import gc
import sys
from contextlib import suppress
from importlib import import_module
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
        folders: Notes are written in the first. With none, the sources that `pkb add` stored.
        transport: HTTP serves /mcp.
        host: For HTTP. Any address but loopback needs a token.
        port: For HTTP.
        read_only: Offer no tool that writes.
        tools: `minimal` is search and fetch; `code` adds the three tools for scripts.
    """
    _import_sdk()
    from pkb.server.app import build_server
    from pkb.server.logs import configure_logging
    from pkb.server.service import Service

    service, config = Service(folders, read_only=read_only), None
    with suppress(ConfigError):  # Every tool will say what to mend.
        config = service.config
    configure_logging(config)
    server = build_server(service, tools)
    _return_large_blocks()
    gc.freeze()
    gc.enable()
    if transport == "stdio":
        server.run()
    else:
        from pkb.server.http import serve_http

        serve_http(server, service, host, port)


def _import_sdk() -> None:
    """It declares hundreds of models, of which one connection uses few. This has each built on first use."""
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True
    try:
        import_module("mcp.server.mcpserver")
    finally:
        del BaseModel.model_config["defer_build"]


def _return_large_blocks() -> None:
    """glibc would keep the buffers of each finished index writer, one set for each thread: 100 MB after 20 edits."""
    if sys.platform == "linux":
        import ctypes

        mmap_threshold = -3
        with suppress(AttributeError):  # Another C library.
            ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 20)

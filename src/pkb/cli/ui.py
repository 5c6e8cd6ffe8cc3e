"""`pkb ui`: the browser's page in an ordinary tab."""

import asyncio
import secrets
import socket
import webbrowser
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlencode

from cyclopts import Parameter

from pkb.cli.options import Folders
from pkb.errors import Unavailable


def ui(
    query: str = "",
    /,
    *,
    folders: Folders = (),
    port: int = 0,
    read_only: bool = False,
    opens: Annotated[bool, Parameter(name="--open", negative="--no-open")] = True,
) -> None:
    """Search, read and undo in your web browser: `pkb ui --folder ~/Notes`.

    Args:
        query: A search to start with.
        port: The port to listen on, for this computer only. By default, any free port.
        read_only: Hide the Undo buttons, and refuse every change.
        opens: Open the page, as well as printing its address.
    """
    from pkb.server.http.browser_tab import serve_tab
    from pkb.server.service import Service

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise Unavailable(f"Cannot listen on port {port}: {error}. Choose another --port.") from None
    token = secrets.token_urlsafe(32)
    # A browser sends the fragment to no server, so the token stays out of requests and referrers.
    fragment = {"token": token, "query": query} if query else {"token": token}
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/#{urlencode(fragment)}"

    def announce() -> None:
        print(f"Open {address}\nCtrl-C stops it.", flush=True)
        if opens:
            webbrowser.open(address)

    with listener, suppress(KeyboardInterrupt):
        asyncio.run(serve_tab(Service(folders, read_only=read_only), listener, token, announce))

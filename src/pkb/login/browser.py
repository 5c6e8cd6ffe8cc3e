"""Logs in with a browser, which may be on another machine.

The SDK listens on loopback for the provider's redirect, and checks PKCE and `state`.
"""

import os
import sys
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from threading import Thread
from urllib.parse import urlsplit

from anyio import to_thread
from mcp.client.oauth import authorize_in_browser

from pkb.login.login import Login

_TIMEOUT_SECONDS = 900


def has_browser() -> bool:
    """Whether a graphical browser can be opened here. The providers' pages do not work in a text browser."""
    if os.environ.get("BROWSER"):
        return True
    if sys.platform in ("win32", "darwin"):
        return not os.environ.get("SSH_CONNECTION")
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


async def log_in_with_browser(login: Login, show: Callable[[str], None]) -> None:
    async def open_url(start_url: str) -> None:
        """`start_url` is on the SDK's listener, and redirects to the provider."""
        answer = await to_thread.run_sync(_ask_listener, start_url, start_url)
        show(f"Log in at this address:\n\n{answer.getheader('Location')}\n")
        show("In a browser on another machine, the last page will not load. Paste its address here, and press Enter.")
        # Neither thread is waited for: the user may paste nothing, and some browsers block until they are closed.
        Thread(target=_forward_pasted_address, args=[start_url, show], daemon=True).start()
        if has_browser():
            Thread(target=webbrowser.open, args=[start_url], daemon=True).start()

    await authorize_in_browser(login.auth, open_url=open_url, timeout=_TIMEOUT_SECONDS)


def _forward_pasted_address(listener: str, show: Callable[[str], None]) -> None:
    """Sends each address that the user pastes to the SDK's listener, until that accepts one."""
    for line in _typed_lines():
        url = line if "://" in line else f"http://{line}"
        with suppress(OSError, ValueError, HTTPException):
            if _ask_listener(listener, url).status == 200:
                return
        show("That address is not the answer to this login. Paste the whole of it, from the address bar.")


def _typed_lines() -> Iterator[str]:
    """Reads stdin without a buffer, because Python cannot exit while a thread holds that of `sys.stdin`."""
    with suppress(OSError, ValueError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
        yield from filter(None, (line.decode(errors="replace").strip() for line in typed))


def _ask_listener(listener: str, url: str) -> HTTPResponse:
    """Requests the path and query of `url` from the SDK's listener, whatever host `url` names."""
    with closing(HTTPConnection(urlsplit(listener).netloc, timeout=10)) as connection:
        connection.request("GET", urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl())
        with connection.getresponse() as answer:
            return answer

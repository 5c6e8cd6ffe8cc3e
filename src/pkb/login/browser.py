"""Logging in with a browser, which may be on another machine. The SDK listens, and checks PKCE and `state`."""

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

_PATIENCE_SECONDS = 900


def has_browser() -> bool:
    """A text browser does not count: the providers' pages do not work in one."""
    if os.environ.get("BROWSER"):
        return True
    if sys.platform in ("win32", "darwin"):
        return not os.environ.get("SSH_CONNECTION")
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


async def in_browser(login: Login, show: Callable[[str], None]) -> None:
    async def begin(start_url: str) -> None:
        """`start_url` is on the SDK's listener, and redirects to the provider."""
        answer = await to_thread.run_sync(_ask_listener, start_url, start_url)
        show(f"Log in at this address:\n\n{answer.getheader('Location')}\n")
        show("In a browser on another machine, the last page will not load. Paste its address here, and press Enter.")
        # Neither is waited for: some browsers block until they are closed.
        Thread(target=_pass_on_pasted, args=[start_url, show], daemon=True).start()
        if has_browser():
            Thread(target=webbrowser.open, args=[start_url], daemon=True).start()

    await authorize_in_browser(login.auth, open_url=begin, timeout=_PATIENCE_SECONDS)


def _pass_on_pasted(listener: str, show: Callable[[str], None]) -> None:
    for line in _typed_lines():
        with suppress(OSError, ValueError, HTTPException):
            if _ask_listener(listener, line if "://" in line else f"http://{line}").status == 200:
                return
        show("That address is not the answer to this login. Paste the whole of it, from the address bar.")


def _typed_lines() -> Iterator[str]:
    """Unbuffered, because Python cannot exit while a thread holds the buffer of `sys.stdin`."""
    with suppress(OSError, ValueError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
        yield from filter(None, (line.decode(errors="replace").strip() for line in typed))


def _ask_listener(listener: str, url: str) -> HTTPResponse:
    """For the path and query of `url`, whatever its host."""
    with closing(HTTPConnection(urlsplit(listener).netloc, timeout=10)) as connection:
        connection.request("GET", urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl())
        with connection.getresponse() as answer:
            return answer

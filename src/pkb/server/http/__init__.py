"""The server over HTTP: Streamable HTTP at `/mcp` with its logins, and the tab that `pkb ui` opens.

Read `serving.py` first, then `access.py`, which shows each check that a request passes.
"""

from pkb.server.http.serving import STOP_SECONDS, serve_http

__all__ = ["STOP_SECONDS", "serve_http"]

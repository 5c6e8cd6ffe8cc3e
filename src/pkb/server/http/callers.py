"""Tells the rest of pkb who is calling, from the access token that the SDK has verified."""

from typing import Any

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from starlette.requests import Request

from pkb.principal import ALL_SCOPES, Principal, current_principal
from pkb.server.http.hosts import is_from_this_machine
from pkb.server.http.tokens import OWNER_NAME


def caller_of(request: Request | None) -> Principal:
    """Returns the caller, who counts as remote unless it is the owner and connects from this machine."""
    is_local = request is not None and is_from_this_machine(request)
    token = get_access_token()
    if token is None:  # The server has no logins, and so listens on loopback alone.
        return Principal(remote=not is_local)
    scopes = frozenset(scope for scope in ALL_SCOPES if scope in token.scopes)
    return Principal(token.client_id, scopes, remote=not (is_local and token.client_id == OWNER_NAME))


async def identify_caller(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """MCP middleware that sets `current_principal`, by which the core, which knows no MCP, checks scopes.

    Each request brings its own token, in a handshake session too.
    """
    previous = current_principal.set(caller_of(ctx.request))
    try:
        return await call_next(ctx)
    finally:
        current_principal.reset(previous)

"""Puts the checks in front of `/mcp`: the server's name, the bearer token, its scopes and the rate limit.

A server with one OAuth issuer, known when it is built, can pass `auth=` and `token_verifier=` to `MCPServer`, which
then stacks the same middleware and adds the same route. pkb also takes tokens that have no issuer, and reads its
settings later if they were bad at the start, so it does the stacking itself.
"""

from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.routes import build_resource_metadata_url, create_protected_resource_routes
from mcp.server.auth.settings import AuthSettings
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from pkb.config import Config
from pkb.server.http.hosts import CheckHostAndOrigin, names_of_server, require_only_loopback
from pkb.server.http.oauth import auth_settings
from pkb.server.http.rate_limit import RateLimit
from pkb.server.http.tokens import Verifier
from pkb.server.workarounds.refusals import Refusal

_METADATA_PATH = "/.well-known/oauth-protected-resource"


def protect(transport: ASGIApp, config: Config, host: str) -> ASGIApp:
    """Returns `transport` behind the checks. Raises `ConfigError` for settings that would leave the notes open."""
    auth = auth_settings(config.oauth) if config.oauth else None
    verifier = Verifier(config)
    names = names_of_server(config, host)

    checks = [Middleware(CheckHostAndOrigin, names)]  # in the order in which a request passes them
    if verifier.has_logins:
        checks.append(Middleware(AuthenticationMiddleware, BearerAuthBackend(verifier)))  # verifies the token
        checks.append(Middleware(AuthContextMiddleware))  # keeps it for `get_access_token()`
        checks.append(_require_token(auth))  # answers 401 or 403, with a challenge
    else:
        require_only_loopback(names)
    checks.append(Middleware(RateLimit, config.requests_per_minute))

    endpoint = transport
    for middleware, arguments, keywords in reversed(checks):
        endpoint = middleware(endpoint, *arguments, **keywords)
    # Both spellings are served, because a redirect would name the address behind the proxy.
    routes = [Route("/mcp", endpoint), Route("/mcp/", endpoint), *_metadata_routes(auth)]
    return Router(routes, redirect_slashes=False, default=_not_found)


def _require_token(auth: AuthSettings | None) -> Middleware:
    if not (auth and auth.resource_server_url):
        return Middleware(RequireAuthMiddleware, ["read"])
    metadata_url = build_resource_metadata_url(auth.resource_server_url)
    return Middleware(RequireAuthMiddleware, ["read"], metadata_url, scopes_supported=auth.scopes_supported)


def _metadata_routes(auth: AuthSettings | None) -> list[Route]:
    """The protected resource metadata (RFC 9728), from which a client that was challenged learns the issuer."""
    if not (auth and auth.resource_server_url):
        return []
    [route] = create_protected_resource_routes(auth.resource_server_url, [auth.issuer_url], auth.scopes_supported)
    # The SDK's route ends in the path of the public address. Some clients leave that out, and a proxy may change it.
    return [Route(_METADATA_PATH + "{path:path}", route.endpoint, methods=route.methods)]


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    raise Refusal(404, "Nothing is here. The MCP endpoint is /mcp.")

"""Sets up the login of an upstream MCP server."""

from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import ServerSettings

from pkb import secrets
from pkb.config import Upstream, UpstreamOAuthClient
from pkb.login.device import DEVICE_GRANT
from pkb.login.login import Login, Steps
from pkb.login.stored import StoredLogin

_MICROSOFT_HOSTS = (
    "login.microsoftonline.com",
    "login.microsoftonline.us",
    "login.partner.microsoftonline.cn",
    "sts.windows.net",
    "*.ciamlogin.com",
)
_TIMEOUT_SECONDS = 30


def has_own_credentials(settings: Upstream, url: str) -> bool:
    """Whether the headers or the URL already carry credentials, which a login would replace."""
    return "authorization" in map(str.lower, settings.headers) or "@" in urlsplit(url).netloc


def upstream_login(
    name: str, url: str, client: UpstreamOAuthClient | None = None, *, issuer: str = "", device: bool = False
) -> Login:
    """The arguments after `url` are needed only to log in."""
    stored = StoredLogin("upstream", name)
    client = client or UpstreamOAuthClient()
    # A client that the user registers has one fixed redirect address. Otherwise each issuer gets its own (RFC 9700).
    path = "callback" if client.client_id else "{issuer_hash}/callback"
    # Nothing listens for a device code, but a registration needs an address all the same.
    port = "" if device else f":{client.port}"
    settings = ServerSettings(
        scopes=client.scopes,
        issuer=client.issuer,
        redirect_uri=f"http://{redirect_host(issuer)}{port}/{path}",
        # Entra ID has PKCE without saying so. `prompt=consent` would stop each user who may not consent.
        assume_pkce_support=client.assume_pkce or _is_microsoft(issuer),
        authorization_params={"prompt": None} if _is_microsoft(issuer) else {},
        allow_fixed_redirect_uri=bool(client.client_id),
        registration_params={"grant_types": ["authorization_code", "refresh_token", DEVICE_GRANT]} if device else {},
    )
    return Login(stored, url, settings=settings, steps=Steps(stored, client))


def redirect_host(issuer: str) -> str:
    """Microsoft's portal takes no http:// address but `localhost`."""
    return "localhost" if _is_microsoft(issuer) else "127.0.0.1"


def _is_microsoft(issuer: str) -> bool:
    host = issuer.partition("://")[2].partition("/")[0].lower()
    return any(fnmatchcase(host, pattern) for pattern in _MICROSOFT_HOSTS)


async def discover_issuer(login: Login) -> str:
    discovery = await login.steps.discover(await login.step_context())
    return discovery.authorization_server.issuer


async def check_token(login: Login, url: str, token: str, headers: dict[str, str]) -> str | None:
    """Tries `token` on the server, and gives its challenge if it refuses. Gives None if it cannot be reached."""
    ping = {"jsonrpc": "2.0", "id": 0, "method": "ping"}
    sent = {**headers, "Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    with suppress(httpx2.HTTPError):
        async with (
            login.http_client() as http,
            http.stream("POST", url, json=ping, headers=sent, timeout=_TIMEOUT_SECONDS) as answer,
        ):
            challenge = answer.headers.get("WWW-Authenticate", "")
            if answer.status_code in (401, 403) and "bearer" in challenge.lower():
                return secrets.redacted(challenge, token, *headers.values())
    return None

"""The login of an upstream MCP server."""

from urllib.parse import urlsplit

from mcp.client.oauth import ServerSettings

from pkb.config import OAuthClient, Upstream
from pkb.login.device import DEVICE_GRANT
from pkb.login.login import Login, Steps
from pkb.login.stored import StoredLogin


def has_own_credentials(settings: Upstream, url: str) -> bool:
    """A login would take their place."""
    return "authorization" in map(str.lower, settings.headers) or "@" in urlsplit(url).netloc


def upstream_login(name: str, url: str, client: OAuthClient | None = None, *, device: bool = False) -> Login:
    """`client` and `device` are needed only for logging in."""
    stored = StoredLogin("upstream", name)
    client = client or OAuthClient()
    # The user registers one address by hand. Else each authorization server gets its own (RFC 9700).
    path = "callback" if client.client_id else "{issuer_hash}/callback"
    port = "" if device else f":{client.port}"  # Nothing listens then, but a registration needs an address.
    settings = ServerSettings(
        scopes=client.scopes,
        issuer=client.issuer,
        redirect_uri=f"http://127.0.0.1{port}/{path}",
        allow_fixed_redirect_uri=bool(client.client_id),
        registration_params={"grant_types": ["authorization_code", "refresh_token", DEVICE_GRANT]} if device else {},
    )
    return Login(stored, url, settings=settings, steps=Steps(stored, client))

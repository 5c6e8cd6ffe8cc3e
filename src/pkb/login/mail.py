"""Sets up the login of a mail account. Its endpoints come from the settings, where an MCP server's are discovered."""

from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode, urlsplit

from mcp.client.oauth import (
    AuthorizationServerMetadata,
    Discovery,
    PendingAuthorization,
    ServerSettings,
    StepContext,
    Tokens,
)

from pkb.config import MailOAuthClient
from pkb.login.login import Login, Steps
from pkb.login.stored import StoredLogin

# The SDK stores tokens under an HTTP address and an account. Mail has no such address, so the account names the server.
_NO_SERVER = "https://mail.invalid/"
_NO_RESOURCE = {"resource": None}  # Microsoft refuses the parameter (RFC 8707).


def mail_login(
    name: str,
    mailbox: str,
    *,
    ca_file: str | None = None,
    client: MailOAuthClient | None = None,
    redirect_host: str = "127.0.0.1",
    parameters: Mapping[str, str | None] | None = None,
) -> Login:
    """`mailbox` is the user and the server, as a URL. The arguments after `ca_file` are needed only to log in."""
    stored = StoredLogin("source", name)
    client = client or MailOAuthClient()
    settings = ServerSettings(
        scopes=client.scopes,
        redirect_uri=f"http://{redirect_host}:{client.port}",
        allow_fixed_redirect_uri=True,
        assume_pkce_support=True,
        authorization_params={**_NO_RESOURCE, **(parameters or {})},
        token_params=_NO_RESOURCE,
    )
    steps = _GivenEndpoints(stored, client)
    return Login(stored, _NO_SERVER, account=mailbox, settings=settings, steps=steps, ca_file=ca_file)


class _GivenEndpoints(Steps):
    """Takes the endpoints from the settings.

    Each token request names the scopes, since Microsoft's grant covers several services and a token only one.
    """

    client: MailOAuthClient

    async def discover(self, ctx: StepContext, /) -> Discovery:
        client = self.client
        if not client.token_url and ctx.tokens:  # During a long outage, the SDK discovers again to renew.
            return Discovery(authorization_server=ctx.tokens.authorization_server, resource=_NO_SERVER)
        page = urlsplit(client.authorization_url or client.token_url or "")
        metadata = {
            "issuer": client.issuer or f"{page.scheme}://{page.netloc}",
            "authorization_endpoint": client.authorization_url,
            "token_endpoint": client.token_url,
            "device_authorization_endpoint": client.device_url,
            "revocation_endpoint": client.revocation_url,
            "token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"],
        }
        server = AuthorizationServerMetadata.model_validate(metadata)
        return Discovery(authorization_server=server, resource=_NO_SERVER)

    async def finish_authorization(
        self, ctx: StepContext, pending: PendingAuthorization, callback_url: str, /, **params: str | None
    ) -> Tokens:
        if not self.client.issuer:
            callback_url = _without_issuer_at(pending.discovery.authorization_server.issuer, callback_url)
        params["scope"] = " ".join(pending.scopes) or None
        return await super().finish_authorization(ctx, pending, callback_url, **params)

    async def refresh(self, ctx: StepContext, tokens: Tokens, /, **params: str | None) -> Tokens:
        params["scope"] = " ".join(tokens.requested_scopes) or None
        return await super().refresh(ctx, tokens, **params)


def _without_issuer_at(origin: str, callback_url: str) -> str:
    """Removes an `iss` (RFC 9207) under `origin` from the URL.

    Without the setting `issuer`, only the issuer's origin is known. The SDK compares `iss` exactly, and would refuse
    the true one. It still refuses one of another origin.
    """
    url = urlsplit(callback_url)
    kept = [(key, value) for key, value in parse_qsl(url.query) if key != "iss" or not value.startswith(f"{origin}/")]
    return url._replace(query=urlencode(kept)).geturl()

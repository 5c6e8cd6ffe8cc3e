"""Uses, renews and revokes the login to one server. Nothing here asks the user.

The stored tokens carry their client and their token endpoint. So renewing them needs no setting, a running server
takes a new login at once, and no change of the settings sends them anywhere else.
"""

from base64 import b64encode
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp.client.oauth import (
    Discovery,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    OAuthUnavailableError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    Tokens,
)

from pkb import secrets
from pkb.config import OAuthClient
from pkb.login.failures import is_outage, login_failure
from pkb.login.stored import StoredLogin
from pkb.login.token_store import TokenStore, parse_tokens

_CLIENT_NAME = "pkb"
_LEAST_PAUSE_SECONDS = 1
T = TypeVar("T")


class Steps(OAuthSteps):
    """The steps of the SDK's OAuth flow, of which a subclass overrides those that it needs to change."""

    def __init__(self, stored: StoredLogin, client: OAuthClient) -> None:
        self.client = client
        self._table = stored.settings_table

    def client_secret(self) -> str | None:
        reference = self.client.client_secret
        return secrets.reveal(reference, f"{self._table}.client_secret") if reference else None

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        """Gives the client that the user has registered, if any, and else has the SDK register one.

        `ServerSettings` takes a client too, but the SDK would then need that setting at each renewal.
        """
        if not self.client.client_id:
            return await super().get_client(ctx, discovery, scopes)
        issuer = discovery.authorization_server.issuer
        return RegisteredClient(issuer=issuer, client_id=self.client.client_id, client_secret=self.client_secret())

    async def refresh(self, ctx: StepContext, tokens: Tokens, /, **params: str | None) -> Tokens:
        """Renews the tokens, and reports an outage as `OAuthUnavailableError`.

        By itself the SDK would add its pauses to pkb's own, and would take a lasting HTTP 500 for a refusal.
        """
        try:
            return await super().refresh(ctx, tokens, **params)
        except OAuthError as error:
            if error.description:  # The SDK stores only the message, and repeats that to later callers.
                error.args = (f'{error} "{secrets.redacted(error.description, *_secrets_in(tokens))}"',)
            if is_outage(error):
                raise OAuthUnavailableError(str(error), retry_after=error.retry_after or _LEAST_PAUSE_SECONDS) from None
            raise


class Login:
    """Connects the SDK's OAuth client to a stored login. Its `auth` signs the requests of an HTTP client."""

    def __init__(
        self,
        stored: StoredLogin,
        server_url: str,
        *,
        account: str | None = None,
        settings: ServerSettings | None = None,
        steps: Steps | None = None,
        ca_file: str | None = None,
    ) -> None:
        self.stored = stored
        self.steps = steps or Steps(stored, OAuthClient())
        self.http_client = partial(_http_client, ca_file)
        self.store = TokenStore(stored)
        app = OAuthApp(
            _CLIENT_NAME,
            store=self.store,
            server_settings={server_url: settings or ServerSettings()},
            steps=self.steps,
            http_client_factory=self.http_client,
        )
        self.auth = app.auth(server_url, user_id="owner", account=account)

    async def step_context(self) -> StepContext:
        """The context that one of `steps` needs when it is called outside the SDK's own flow."""
        return StepContext(
            server_url=self.auth.server_url,
            settings=await self.auth.get_settings(),
            client_name=_CLIENT_NAME,
            http_client_factory=self.http_client,
        )

    def access_token(self, rejected: str | None = None) -> str | None:
        """Gives a current access token other than `rejected`, or None if this server and account have no login."""

        async def current() -> str | None:
            if not await self.auth.get_tokens():
                return None
            return await self.auth.get_access_token(rejected_token=rejected)

        try:
            return _run_blocking(current)
        except OAuthError as error:
            raise login_failure(self.stored, error) from None


def _secrets_in(tokens: Tokens) -> list[str]:
    """The secrets, in each form in which a provider may repeat them in an error."""
    found = [tokens.access_token, tokens.refresh_token or ""]
    client = tokens.client
    if client and client.client_secret:
        basic_credentials = b64encode(f"{client.client_id}:{client.client_secret}".encode()).decode()
        found += [client.client_secret, basic_credentials]
    return found


def revoke(value: str, ca_file: str | None = None) -> bool:
    """Asks the provider to withdraw the login that was stored as `value`, and returns whether it did."""
    stored = parse_tokens(value)
    if not (stored and stored.tokens):
        return False
    context = StepContext(server_url=stored.context.server_url, http_client_factory=partial(_http_client, ca_file))
    try:
        return _run_blocking(partial(OAuthSteps().revoke, context, stored.tokens))
    except (OAuthError, OSError):
        return False


def _http_client(ca_file: str | None) -> httpx2.AsyncClient:
    tls = httpx2.create_ssl_context()
    if ca_file:
        tls.load_verify_locations(Path(ca_file).expanduser())
    return httpx2.AsyncClient(verify=tls)


def _run_blocking(work: Callable[[], Awaitable[T]]) -> T:
    """Runs `work` on an event loop in another thread, since the caller's thread may be running one already."""
    with start_blocking_portal() as portal:
        return portal.call(work)

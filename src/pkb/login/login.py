"""A login to one server: using it, and ending it. Nothing here asks the user.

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
from pkb.login.token_store import TokenStore, parsed

CLIENT_NAME = "pkb"
_LEAST_PAUSE_SECONDS = 1
T = TypeVar("T")


class Steps(OAuthSteps):
    def __init__(self, stored: StoredLogin, client: OAuthClient) -> None:
        self.client = client
        self._table = stored.table

    def client_secret(self) -> str | None:
        reference = self.client.client_secret
        return secrets.reveal(reference, f"{self._table}.client_secret") if reference else None

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        """The user's own, if they have one. Given in `ServerSettings`, it would be needed at each renewal."""
        if not self.client.client_id:
            return await super().get_client(ctx, discovery, scopes)
        issuer = discovery.authorization_server.issuer
        return RegisteredClient(issuer=issuer, client_id=self.client.client_id, client_secret=self.client_secret())

    async def refresh(self, ctx: StepContext, tokens: Tokens, /, **params: str | None) -> Tokens:
        """An outage stays one. The SDK would add pauses to pkb's own, and take a lasting HTTP 500 for a refusal."""
        try:
            return await super().refresh(ctx, tokens, **params)
        except OAuthError as error:
            if error.description:  # The SDK stores only the message, and repeats that to later callers.
                error.args = (f'{error} "{secrets.redacted(error.description, *_secrets_in(tokens))}"',)
            if is_outage(error):
                raise OAuthUnavailableError(str(error), retry_after=error.retry_after or _LEAST_PAUSE_SECONDS) from None
            raise


class Login:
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
            CLIENT_NAME,
            store=self.store,
            server_settings={server_url: settings or ServerSettings()},
            steps=self.steps,
            http_client_factory=self.http_client,
        )
        self.auth = app.auth(server_url, user_id="owner", account=account)

    async def step_context(self) -> StepContext:
        """For taking one of the SDK's steps by hand."""
        return StepContext(
            server_url=self.auth.server_url,
            settings=await self.auth.get_settings(),
            client_name=CLIENT_NAME,
            http_client_factory=self.http_client,
        )

    def access_token(self, rejected: str | None = None) -> str | None:
        """A current one other than `rejected`. None if no login is stored for this server and account."""

        async def current() -> str | None:
            if not await self.auth.get_tokens():
                return None
            return await self.auth.get_access_token(rejected_token=rejected)

        try:
            return _run(current)
        except OAuthError as error:
            raise login_failure(self.stored, error) from None


def _secrets_in(tokens: Tokens) -> list[str]:
    """In the forms in which a provider may echo them."""
    found = [tokens.access_token, tokens.refresh_token or ""]
    if (client := tokens.client) and client.client_secret:
        found += [client.client_secret, b64encode(f"{client.client_id}:{client.client_secret}".encode()).decode()]
    return found


def revoke(value: str, ca_file: str | None = None) -> bool:
    """Whether the provider has withdrawn a login that was stored as `value`."""
    stored = parsed(value)
    if not (stored and stored.tokens):
        return False
    context = StepContext(server_url=stored.context.server_url, http_client_factory=partial(_http_client, ca_file))
    try:
        return _run(partial(OAuthSteps().revoke, context, stored.tokens))
    except (OAuthError, OSError):
        return False


def _http_client(ca_file: str | None) -> httpx2.AsyncClient:
    tls = httpx2.create_ssl_context()
    if ca_file:
        tls.load_verify_locations(Path(ca_file).expanduser())
    return httpx2.AsyncClient(verify=tls)


def _run(work: Callable[[], Awaitable[T]]) -> T:
    """On a loop of its own, since the caller's thread may have one."""
    with start_blocking_portal() as portal:
        return portal.call(work)

"""A login to one server: using it, and ending it. Nothing here asks the user.

The stored tokens carry their client and their token endpoint. So renewing them needs no setting, a running server
takes a new login at once, and no change of the settings sends them anywhere else.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp.client.oauth import (
    AuthorizationRequiredError,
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
from pkb.errors import ConfigError, PkbError, Unavailable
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
        except OAuthUnavailableError as error:
            raise OAuthUnavailableError(str(error), retry_after=error.retry_after or _LEAST_PAUSE_SECONDS) from None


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
        app = OAuthApp(
            CLIENT_NAME,
            store=TokenStore(stored),
            server_settings={server_url: settings or ServerSettings()},
            steps=self.steps,
            http_client_factory=self.http_client,
        )
        self.auth = app.auth(server_url, user_id="owner", account=account)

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


def login_failure(stored: StoredLogin, error: OAuthError) -> PkbError:
    """Of using a login. The SDK's messages hold no token, but a server's `error.description` may."""
    if isinstance(error.__cause__, PkbError):
        return error.__cause__
    if isinstance(error, OAuthUnavailableError):
        return Unavailable(f"The login of {stored.name} is kept, but cannot be renewed now: {error}. Try later.")
    name, command = stored.name, stored.command()
    if not isinstance(error, AuthorizationRequiredError):
        return ConfigError(f"Cannot log in to {name}: {error}. Check its settings, and run {command}.")
    if error.reason == "no_tokens":
        return ConfigError(f"{name} needs a login. Run {command}, or check its `headers`.")
    if error.reason == "insufficient_scope" and error.challenge:
        scopes = secrets.redacted(" ".join(error.challenge.scopes))
        return ConfigError(f"{name} wants the scopes {scopes}. Add them to `{stored.table}.scopes`, and run {command}.")
    return ConfigError(f"The login of {name} has expired or was revoked: {error}. Run {command}.")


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

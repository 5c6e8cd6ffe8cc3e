"""Logs in with a code that the user types on any device (RFC 8628).

The SDK has no such flow, so this module asks for the code itself, and takes the SDK's steps for all the rest.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from urllib.parse import urljoin

import anyio
import httpx2
from mcp.client.oauth import (
    AuthorizationServerMetadata,
    OAuthError,
    RegisteredClient,
    Tokens,
)
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from pkb import secrets
from pkb.errors import ConfigError, Forbidden, Unavailable
from pkb.login.failures import is_outage
from pkb.login.login import Login

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
SLOW_DOWN_SECONDS = 5.0
_LEAST_PAUSE_SECONDS = 0.1
_TIMEOUT_SECONDS = 30


class _DeviceCode(BaseModel):
    device_code: str
    user_code: str
    verification_uri: str = Field(validation_alias=AliasChoices("verification_uri", "verification_url"))
    expires_in: float = 900
    interval: float = 5


async def log_in_with_device_code(login: Login, show: Callable[[str], None]) -> None:
    context = await login.step_context()
    discovery = await login.steps.discover(context)
    endpoint = _device_endpoint(discovery.authorization_server)
    scopes = await login.steps.select_scopes(context, discovery)
    client = await login.steps.get_client(context, discovery, scopes)
    code = await _ask_for_code(login, endpoint, client, scopes)
    show(f"On any device, open {code.verification_uri} and enter the code {code.user_code}")
    grant = {"grant_type": DEVICE_GRANT, "device_code": code.device_code}
    request_tokens = partial(login.steps.request_tokens, context, discovery, client, scopes, **grant)
    tokens = await _poll_for_tokens(request_tokens, code)
    await login.auth.set_tokens(tokens)


def _device_endpoint(server: AuthorizationServerMetadata) -> str:
    endpoint = str(server.model_dump().get("device_authorization_endpoint"))
    token_origin = urljoin(server.token_endpoint, "/")  # The SDK has checked it, so it may be http:// on loopback.
    if not endpoint.startswith(("https://", token_origin)):
        raise ConfigError("This provider offers no device code. Leave out --device: the browser may be elsewhere.")
    return endpoint


async def _ask_for_code(login: Login, endpoint: str, client: RegisteredClient, scopes: Sequence[str]) -> _DeviceCode:
    form = {"client_id": client.client_id, "client_secret": client.client_secret, "scope": " ".join(scopes)}
    given = {key: value for key, value in form.items() if value}
    try:
        async with login.http_client() as http:
            answer = await http.post(endpoint, data=given, timeout=_TIMEOUT_SECONDS)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unavailable(f"Cannot reach {endpoint} ({type(error).__name__}). Check the network.") from None
    try:
        return _DeviceCode.model_validate_json(answer.content)
    except ValidationError:
        failure = OAuthError(f"Asking for a device code failed with HTTP {answer.status_code}", response=answer)
        if answer.is_client_error and not is_outage(failure):
            failure.description = answer.text
        raise failure from None


async def _poll_for_tokens(request: Callable[[], Awaitable[Tokens]], code: _DeviceCode) -> Tokens:
    pause = max(code.interval, _LEAST_PAUSE_SECONDS)
    with anyio.move_on_after(code.expires_in):
        while True:
            await anyio.sleep(pause)
            try:
                return await request()
            except OAuthError as error:
                if error.error_code == "slow_down" or is_outage(error):
                    pause += SLOW_DOWN_SECONDS
                elif error.error_code != "authorization_pending":
                    error.description = secrets.redacted(error.description or "", code.device_code)
                    raise
    raise Forbidden("The code has expired, and nothing was stored. Log in again for a new one.")

"""pkb as an OAuth resource server: it issues no tokens, and verifies the JWTs of one issuer."""

import logging
import math
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
import jwt
from mcp.server.auth.settings import AuthSettings
from pydantic import ValidationError

from pkb.config import OAuth, describe
from pkb.errors import ConfigError, Forbidden, Unavailable
from pkb.principal import ALL_SCOPES, Principal
from pkb.sources.remote import is_secure

KEYS_SECONDS = 300.0
"""How long a key that the issuer has withdrawn may still be accepted."""
ASK_AGAIN_SECONDS = 5.0
"""The least time between two requests for the keys, since any caller can name an unknown key."""
OUTAGE_SECONDS = 3600.0
"""How long known keys serve while the issuer is away."""

# With a symmetric algorithm, anyone could sign with the public key.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_CLOCK_SKEW_SECONDS = 5

logger = logging.getLogger(__name__)


def auth_settings(settings: OAuth) -> AuthSettings:
    """Checks pkb's settings, and gives them in the SDK's form."""
    for key, url in settings.model_dump(include={"issuer", "audience", "jwks_url"}, exclude_none=True).items():
        if not is_secure(url):
            remedy = "Put any other `aud` in `oauth.token_audience`" if key == "audience" else "Mend it"
            raise ConfigError(f"`oauth.{key}` must be an https:// address, or http:// on loopback. {remedy}.")
    values = {
        "issuer_url": settings.issuer,
        "resource_server_url": settings.audience,
        "scopes_supported": [settings.scope_prefix + scope for scope in sorted(ALL_SCOPES)],
        "validate_token_resource": False,  # `Issuer` checks the audience, which need not be a URL.
    }
    try:
        return AuthSettings.model_validate(values)
    except ValidationError as error:
        raise ConfigError(f"`oauth.issuer` and `oauth.audience` must be addresses: {describe(error)}") from None


class Issuer:
    """Verifies tokens with the keys that the issuer publishes.

    PyJWT's own `PyJWKClient` would block the event loop, and forgets its keys while the issuer is away.
    """

    def __init__(self, settings: OAuth) -> None:
        self._settings = settings
        self._keys: list[dict[str, Any]] = []
        self._asked_at = -math.inf
        self._answered_at = -math.inf
        self._is_away = False
        self._asking = anyio.Lock()

    async def principal(self, token: str) -> Principal:
        """Tells whose token this is.

        Raises `Forbidden` for a bad token, and `Unavailable` if the issuer's keys cannot be had.
        """
        settings = self._settings
        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in _ALGORITHMS:
                raise Forbidden("The token is not signed with a private key.")
            key = await self._key(header.get("kid"))
            claims = jwt.decode(
                token,
                jwt.PyJWK(key, key.get("alg") or header["alg"]),
                _ALGORITHMS,
                options={"require": ["exp", settings.name_claim]},
                audience=settings.token_audience or settings.audience,
                issuer=settings.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.InvalidTokenError as error:
            raise Forbidden(f"The token is not valid: {error}.") from None
        except (jwt.PyJWTError, TypeError, ValueError):
            raise Forbidden("The token does not fit the issuer's key.") from None
        granted = claims.get("scope") or claims.get("scp")
        granted = granted if isinstance(granted, list) else str(granted).split()
        # Entra ID leaves the prefix out of its tokens, and others keep it.
        scopes = frozenset(
            scope for scope in ALL_SCOPES if scope in granted or settings.scope_prefix + scope in granted
        )
        return Principal(f"oauth:{claims[settings.name_claim]}", scopes, remote=True)

    async def _key(self, key_id: str | None) -> dict[str, Any]:
        is_stale = time.monotonic() - self._answered_at > KEYS_SECONDS
        # A caller whose key is known need not wait for someone else's request to the issuer.
        if not self._known_key(key_id) or (is_stale and not self._asking.locked()):
            async with self._asking:
                if time.monotonic() - self._asked_at > ASK_AGAIN_SECONDS:
                    await self._fetch_keys()
        if key := self._known_key(key_id):
            return key
        if self._is_away:
            raise Unavailable(f"Cannot get the keys of {self._settings.issuer}. Try again, or see the server's log.")
        raise Forbidden("The token is signed with a key that the issuer does not publish.")

    def _known_key(self, key_id: str | None) -> dict[str, Any] | None:
        if time.monotonic() - self._answered_at > OUTAGE_SECONDS:
            return None
        return next((key for key in self._keys if key_id in (None, key.get("kid"))), None)

    async def _fetch_keys(self) -> None:
        try:
            async with httpx2.AsyncClient(timeout=5) as client:
                answer = await client.get(self._settings.jwks_url or await self._discover_jwks_url(client))
            self._keys = [key for key in answer.raise_for_status().json()["keys"] if key.get("use", "sig") == "sig"]
        except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
            logger.warning("Cannot get the keys of %s: %r. Check `oauth`.", self._settings.issuer, error)
            self._is_away = True
        else:
            self._is_away = False
            self._answered_at = time.monotonic()
        self._asked_at = time.monotonic()

    async def _discover_jwks_url(self, client: httpx2.AsyncClient) -> str:
        issuer = urlsplit(self._settings.issuer)
        path = issuer.path.rstrip("/")
        for place in (f"{path}/.well-known/openid-configuration", f"/.well-known/oauth-authorization-server{path}"):
            answer = await client.get(f"{issuer.scheme}://{issuer.netloc}{place}")
            with suppress(ValueError, KeyError):
                metadata = answer.json()
                if metadata["issuer"] == self._settings.issuer and is_secure(metadata["jwks_uri"]):
                    return str(metadata["jwks_uri"])
        raise LookupError("no metadata names exactly this issuer and an https:// jwks_uri")

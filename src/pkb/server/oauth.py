"""OAuth resource-server mode: pkb issues nothing, and verifies the JWTs of one issuer."""

import logging
import math
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
import jwt

from pkb.config import OAuth
from pkb.errors import ConfigError, Forbidden, Unavailable
from pkb.principal import ALL_SCOPES, Principal
from pkb.sources.remote import is_secure

METADATA_PATH = "/.well-known/oauth-protected-resource"
KEYS_SECONDS = 300.0
"""How long a key that the issuer has withdrawn may still be accepted."""
ASK_AGAIN_SECONDS = 5.0
OUTAGE_SECONDS = 3600.0
"""How long known keys serve while the issuer is away."""

# With a symmetric algorithm, anyone could sign with the public key.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_CLOCK_SKEW_SECONDS = 5

logger = logging.getLogger(__name__)


class Issuer:
    def __init__(self, settings: OAuth) -> None:
        for key, url in settings.model_dump(include={"issuer", "audience", "jwks_url"}, exclude_none=True).items():
            if not is_secure(url):
                remedy = "Put any other `aud` in `oauth.token_audience`" if key == "audience" else "Mend it"
                raise ConfigError(f"`oauth.{key}` must be an https:// address, or http:// on loopback. {remedy}.")
        self._settings = settings
        self._keys: list[dict[str, Any]] = []
        self._asked = self._answered = -math.inf
        self._away = False
        self._asking = anyio.Lock()
        audience = urlsplit(settings.audience)
        self.metadata_url = f"{audience.scheme}://{audience.netloc}{METADATA_PATH}{audience.path.rstrip('/')}"
        self.scopes = [settings.scope_prefix + scope for scope in sorted(ALL_SCOPES)]
        """As a client must ask for them."""
        self.metadata = {
            "resource": settings.audience,
            "authorization_servers": [settings.issuer],
            "scopes_supported": self.scopes,
            "bearer_methods_supported": ["header"],
        }

    async def principal(self, token: str) -> Principal:
        """Raises `Forbidden` for a bad token, and `Unavailable` if the issuer's keys cannot be had."""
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

    async def _key(self, name: str | None) -> dict[str, Any]:
        known = self._known(name)
        # Whoever has a key need not wait for someone else's request to the issuer.
        if not known or (time.monotonic() - self._answered > KEYS_SECONDS and not self._asking.locked()):
            async with self._asking:
                if time.monotonic() - self._asked > ASK_AGAIN_SECONDS:
                    await self._refresh()
        if key := self._known(name):
            return key
        if self._away:
            raise Unavailable(f"Cannot get the keys of {self._settings.issuer}. Try again, or see the server's log.")
        raise Forbidden("The token is signed with a key that the issuer does not publish.")

    def _known(self, name: str | None) -> dict[str, Any] | None:
        if time.monotonic() - self._answered > OUTAGE_SECONDS:
            return None
        return next((key for key in self._keys if name in (None, key.get("kid"))), None)

    async def _refresh(self) -> None:
        try:
            async with httpx2.AsyncClient(timeout=5) as client:
                answer = await client.get(self._settings.jwks_url or await self._discover(client))
            self._keys = [key for key in answer.raise_for_status().json()["keys"] if key.get("use", "sig") == "sig"]
        except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
            logger.warning("Cannot get the keys of %s: %r. Check `oauth`.", self._settings.issuer, error)
            self._away = True
        else:
            self._away, self._answered = False, time.monotonic()
        self._asked = time.monotonic()

    async def _discover(self, client: httpx2.AsyncClient) -> str:
        issuer = urlsplit(self._settings.issuer)
        path = issuer.path.rstrip("/")
        for place in (f"{path}/.well-known/openid-configuration", f"/.well-known/oauth-authorization-server{path}"):
            answer = await client.get(f"{issuer.scheme}://{issuer.netloc}{place}")
            with suppress(ValueError, KeyError):
                metadata = answer.json()
                if metadata["issuer"] == self._settings.issuer and is_secure(metadata["jwks_uri"]):
                    return str(metadata["jwks_uri"])
        raise LookupError("no metadata names exactly this issuer and an https:// jwks_uri")

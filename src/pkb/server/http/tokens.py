"""The SDK's `TokenVerifier`: it accepts the fixed tokens in the settings, and those of the OAuth issuer."""

import hashlib

from mcp.server.auth.provider import AccessToken, TokenVerifier

from pkb import secrets
from pkb.config import Config
from pkb.errors import ConfigError, Forbidden, Unavailable
from pkb.principal import Principal
from pkb.server.http.oauth import Issuer
from pkb.server.workarounds.refusals import Refusal, token_fault

OWNER_NAME = "owner"
"""The name of whoever holds the setting `token`."""


class Verifier(TokenVerifier):
    def __init__(self, config: Config) -> None:
        self._issuer = Issuer(config.oauth) if config.oauth else None
        self._fixed_tokens = _principals_by_digest(config)
        self.has_logins = bool(self._fixed_tokens or self._issuer)

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            principal = await self._principal(token.strip())
        except Forbidden as error:
            token_fault.set(str(error))
            return None
        except Unavailable as error:
            # A 401 would make the client discard a token that may be good.
            raise Refusal(503, str(error), {"Retry-After": "5"}) from None
        # The SDK binds handshake sessions and request states to the `client_id`, so that is the person's name.
        return AccessToken(token=token, client_id=principal.name, scopes=sorted(principal.scopes))

    async def _principal(self, token: str) -> Principal:
        if principal := self._fixed_tokens.get(_digest(token)):
            return principal
        if not self._issuer:
            raise Forbidden("The token is not one of this server's. Check it.")
        try:
            return await self._issuer.principal(token)
        except Forbidden as error:
            raise Forbidden(f"{error} Sign in again.") from None


def _principals_by_digest(config: Config) -> dict[bytes, Principal]:
    """Tokens are looked up by their digests, so that the time of a lookup says nothing about any token."""
    principals: dict[bytes, Principal] = {}

    def add(setting: str, value: str, principal: Principal) -> None:
        digest = _digest(_read_token(setting, value))
        if digest in principals:
            raise ConfigError(f"`{setting}` is also the token of {principals[digest].name}. Give each their own.")
        principals[digest] = principal

    if config.token is not None:
        add("token", config.token, Principal(OWNER_NAME))
    for name, entry in config.tokens.items():
        if name in ("", OWNER_NAME) or name.startswith("oauth:"):
            raise ConfigError(f"A token cannot be called {name!r}, which stands for someone else. Rename it.")
        add(f"tokens.{name}.token", entry.token, Principal(name, frozenset(entry.scopes), remote=True))
    return principals


def _read_token(setting: str, value: str) -> str:
    token = (secrets.reveal(value, setting) if secrets.is_reference(value) else value).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ConfigError(f"`{setting}` must be printable ASCII. Make one with `openssl rand -hex 32`.")
    return token


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()

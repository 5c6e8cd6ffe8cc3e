"""Who may reach the server over HTTP, under which names, as whom, and how often."""

import hashlib
import math
import time
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import Request

from pkb import secrets
from pkb.config import Config
from pkb.errors import ConfigError, Forbidden, Unavailable
from pkb.principal import Principal
from pkb.server.oauth import Issuer
from pkb.sources.remote import is_loopback

_OWNER_NAME = "owner"
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


class Access:
    def __init__(self, config: Config, host: str) -> None:
        self.issuer = Issuer(config.oauth) if config.oauth else None
        self._tokens = _principals_by_digest(config)
        self._rate_limit = _RateLimit(config.requests_per_minute)
        self._is_open = not (self._tokens or self.issuer)
        names = [host, *config.hosts, *([config.oauth.audience] if config.oauth else [])]
        if self._is_open and (public := [name for name in names if not is_loopback(_host_name(name))]):
            raise ConfigError(
                f"Anyone who reaches {public[0]!r} could read and change the notes. Set `token` (or PKB_TOKEN), "
                "`tokens` or `oauth`, or serve on 127.0.0.1 without `hosts`."
            )
        self._names = set(map(_host_name, names)) - {"", "0.0.0.0", "::"}

    async def admit(self, request: Request) -> Principal:
        self._check_names(request)
        principal = Principal() if self._is_open else await self._identify(request)
        if "read" not in principal.scopes:
            raise self._challenge(403, "Every token needs the scope `read`.", "insufficient_scope")
        if principal.remote or not _is_from_this_machine(request):
            self._rate_limit.spend(principal.name)
            return Principal(principal.name, principal.scopes, remote=True)
        return principal

    def _check_names(self, request: Request) -> None:
        """A web page can make a browser call this server, also under a name of the page's own."""
        host = _host_name(request.headers.get("host", ""))
        if not (is_loopback(host) or host in self._names or host == request.scope["server"][0]):
            raise Refusal(421, "This server does not go by that name. Add the name to `hosts`.")
        for origin in map(_host_name, request.headers.getlist("origin")):
            if not (is_loopback(origin) or origin in self._names):
                raise Refusal(403, "Pages of that origin may not call this server. Add its name to `hosts`.")

    async def _identify(self, request: Request) -> Principal:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token.strip()
        if scheme.lower() != "bearer" or not token:
            raise self._challenge(401, "Send a token, as `Authorization: Bearer TOKEN`.")
        if principal := self._tokens.get(_digest(token)):
            return principal
        if not self.issuer:
            raise self._challenge(401, "The token is not one of this server's. Check it.", "invalid_token")
        try:
            return await self.issuer.principal(token)
        except Forbidden as error:
            raise self._challenge(401, f"{error} Sign in again.", "invalid_token") from None
        except Unavailable as error:
            raise Refusal(503, str(error), {"Retry-After": "5"}) from None

    def _challenge(self, status: int, message: str, error: str = "") -> Refusal:
        parameters = {"realm": "pkb", "error": error}
        if self.issuer:
            parameters |= {"resource_metadata": self.issuer.metadata_url, "scope": " ".join(self.issuer.scopes)}
        challenge = ", ".join(f'{key}="{value}"' for key, value in parameters.items() if value)
        return Refusal(status, message, {"WWW-Authenticate": f"Bearer {challenge}"})


class _RateLimit:
    """Each principal has a minute's worth of requests in hand, which fills up again evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._full_at: dict[str, float] = {}

    def spend(self, name: str) -> None:
        if not self._per_minute:
            return
        now = time.monotonic()
        spent = max(self._full_at.get(name, now) - now, 0) + 60 / self._per_minute
        if (wait := math.ceil(round(spent - 60, 6))) > 0:
            message = f"Over {self._per_minute} requests a minute (`requests_per_minute`). Try again in {wait} s."
            raise Refusal(429, message, {"Retry-After": str(wait)})
        self._full_at[name] = now + spent


def _principals_by_digest(config: Config) -> dict[bytes, Principal]:
    """Looking up a digest takes a time that says nothing about the token."""
    entries = [("token", config.token, Principal(_OWNER_NAME))] if config.token is not None else []
    for name, named in config.tokens.items():
        if name in ("", _OWNER_NAME) or name.startswith("oauth:"):
            raise ConfigError(f"A token cannot be called {name!r}, which stands for someone else. Rename it.")
        entries.append((f"tokens.{name}.token", named.token, Principal(name, frozenset(named.scopes), remote=True)))
    principals: dict[bytes, Principal] = {}
    for setting, value, principal in entries:
        token = (secrets.reveal(value, setting) if secrets.is_reference(value) else value).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise ConfigError(f"`{setting}` must be printable ASCII. Make one with `openssl rand -hex 32`.")
        if (first := principals.setdefault(_digest(token), principal)) is not principal:
            raise ConfigError(f"`{setting}` is also the token of {first.name}. Give each their own.")
    return principals


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _host_name(address: str) -> str:
    """The name in a URL, a Host header or a bare address; "" if it is malformed."""
    if address.count(":") > 1 and not {"[", "/"} & set(address):
        return address.lower()
    with suppress(ValueError):
        return urlsplit(address if "://" in address else f"//{address}").hostname or ""
    return ""


def _is_from_this_machine(request: Request) -> bool:
    return (
        bool(request.client and is_loopback(request.client.host))
        and is_loopback(_host_name(request.headers["host"]))
        and not any(header in request.headers for header in _PROXY_HEADERS)
    )

"""Checks the `Host` and `Origin` of a request, against DNS rebinding.

A web page can make a browser call this server, also under a name that the page's author has pointed at it. The SDK's
`TransportSecuritySettings` guards against that with fixed lists, after the token has been checked. pkb checks first,
and also accepts every loopback address and the address on which a request came in, which no list can hold.
"""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from pkb.config import Config
from pkb.errors import ConfigError
from pkb.server.workarounds.refusals import Refusal
from pkb.sources.remote import is_loopback

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_NO_NAMES = {"", "0.0.0.0", "::"}


class CheckHostAndOrigin:
    """ASGI middleware. Each of `names` may be a URL or a bare address."""

    def __init__(self, app: ASGIApp, names: list[str]) -> None:
        self._app = app
        self._names = set(map(_host_name, names)) - _NO_NAMES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Request(scope).headers
        host = _host_name(headers.get("host", ""))
        local_address, _port = scope["server"]
        if not (is_loopback(host) or host in self._names or host == local_address):
            raise Refusal(421, "This server does not go by that name. Add the name to `hosts`.")
        for origin in map(_host_name, headers.getlist("origin")):
            if not (is_loopback(origin) or origin in self._names):
                raise Refusal(403, "Pages of that origin may not call this server. Add its name to `hosts`.")
        await self._app(scope, receive, send)


def names_of_server(config: Config, host: str) -> list[str]:
    public_address = [config.oauth.audience] if config.oauth else []
    return [host, *config.hosts, *public_address]


def require_only_loopback(names: list[str]) -> None:
    """Refuses to serve without logins under a name that other machines can reach."""
    for name in names:
        if not is_loopback(_host_name(name)):
            raise ConfigError(
                f"Anyone who reaches {name!r} could read and change the notes. Set `token` (or PKB_TOKEN), "
                "`tokens` or `oauth`, or serve on 127.0.0.1 without `hosts`."
            )


def is_from_this_machine(request: Request) -> bool:
    """A proxy on this machine also connects over loopback, so a request with a proxy's headers does not count."""
    return (
        bool(request.client and is_loopback(request.client.host))
        and is_loopback(_host_name(request.headers["host"]))
        and not any(header in request.headers for header in _PROXY_HEADERS)
    )


def _host_name(address: str) -> str:
    """The name in a URL, a Host header or a bare address; "" if it is malformed."""
    is_bare_ipv6 = address.count(":") > 1 and "[" not in address and "/" not in address
    if is_bare_ipv6:
        return address.lower()
    with suppress(ValueError):
        return urlsplit(address if "://" in address else f"//{address}").hostname or ""
    return ""

"""Seals the request state, which a stateless client carries from one round of a call to the next.

The SDK does the sealing and all checks. pkb differs from its defaults in three ways:

- The SDK's key is random, so an answer could not go to a restarted server or to another replica. It also takes
  `keys=[...]`, but ours is in the state, which is not open yet when the server is built.
- The SDK accepts a replayed answer, and shows a tool nothing by which to recognise one. See `sealed_request_state`.
- Version 0.1.0 bound the states of HTTP callers without a token to an empty name, and its servers may still be running.
"""

import secrets
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.request_state import AESGCMRequestStateCodec, RequestStateSecurity, authenticated_principal

from pkb.server.service import Service

_ANSWER_SECONDS = 3600
_ANONYMOUS_OVER_HTTP = '["",null,null]'
sealed_request_state: ContextVar[str | None] = ContextVar("sealed_request_state", default=None)
"""The state that came with this request, still sealed. Each question has its own, and a replay has the same again."""


def request_state_security(service: Service) -> RequestStateSecurity:
    return RequestStateSecurity(codec=_StoredKeyCodec(service), ttl=_ANSWER_SECONDS, bind_principal=_principal)


def _principal(ctx: ServerRequestContext[Any, Any]) -> str | None:
    is_over_http = ctx.request is not None
    return authenticated_principal(ctx) or (_ANONYMOUS_OVER_HTTP if is_over_http else None)


class _StoredKeyCodec:
    """The SDK's own codec, with a key that is read from the state, or made, on first use."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def seal(self, payload: bytes) -> str:
        return self._codec.seal(payload)

    def unseal(self, token: str) -> bytes:
        sealed_request_state.set(token)
        return self._codec.unseal(token)

    @cached_property
    def _codec(self) -> AESGCMRequestStateCodec:
        from pkb.state.records import Records

        keys = Records(self._service.kb.state, "keys")
        while not (stored := keys.get("request-state")):
            keys.add("request-state", secrets.token_bytes(32), None)  # Of several replicas, the first one's stays.
        return AESGCMRequestStateCodec([stored.value])

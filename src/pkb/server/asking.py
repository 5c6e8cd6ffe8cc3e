"""What a client can be asked, and the seal on what it carries from one round of a call to the next."""

import secrets
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from mcp.server.mcpserver import Context
from mcp.server.request_state import AESGCMRequestStateCodec, RequestStateSecurity
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from pkb.server.service import Service

_ANSWER_SECONDS = 3600
answered_question: ContextVar[str | None] = ContextVar("answered_question", default=None)
"""The sealed state that came with this request. It is unique to one question, so it shows a replay."""


def is_modern(ctx: Context[Any, Any]) -> bool:
    return ctx.protocol_version in MODERN_PROTOCOL_VERSIONS


def can_sample(ctx: Context[Any, Any]) -> bool:
    return bool(ctx.client_capabilities and ctx.client_capabilities.sampling is not None)


def can_elicit(ctx: Context[Any, Any]) -> bool:
    """A bare `elicitation: {}` means forms."""
    modes = ctx.client_capabilities.elicitation if ctx.client_capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


def request_state_security(service: Service) -> RequestStateSecurity:
    return RequestStateSecurity(codec=_StoredKey(service), ttl=_ANSWER_SECONDS)


class _StoredKey:
    """The key is in the state, so that an answer can go to a restarted server or to another replica."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def seal(self, payload: bytes) -> str:
        return self._codec.seal(payload)

    def unseal(self, token: str) -> bytes:
        answered_question.set(token)
        return self._codec.unseal(token)

    @cached_property
    def _codec(self) -> AESGCMRequestStateCodec:
        from pkb.state.records import Records

        keys = Records(self._service.kb.state, "keys")
        while not (stored := keys.get("request-state")):
            keys.add("request-state", secrets.token_bytes(32), None)
        return AESGCMRequestStateCodec([stored.value])

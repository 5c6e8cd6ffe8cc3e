"""Who is asking, and with which scopes. A front end sets `current_principal` for the duration of a request."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from pkb.errors import Forbidden

Scope = Literal["read", "write", "code"]
ALL_SCOPES: frozenset[Scope] = frozenset({"read", "write", "code"})


@dataclass(frozen=True)
class Principal:
    name: str = ""
    scopes: frozenset[Scope] = ALL_SCOPES
    remote: bool = False
    """Whether this is someone other than the person whose machine runs pkb."""


OWNER = Principal()
current_principal: ContextVar[Principal] = ContextVar("principal", default=OWNER)


def require(scope: Scope) -> None:
    principal = current_principal.get()
    if scope not in principal.scopes:
        raise Forbidden(f"{principal.name!r} lacks the scope {scope!r}. Ask the server's operator for it.")

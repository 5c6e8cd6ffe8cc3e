"""The keyring as the SDK's `OAuthStore`. On its compare-and-set, the SDK lets one process at a time renew a login."""

from collections.abc import Iterator
from contextlib import contextmanager

from anyio import to_thread
from mcp.client.oauth import InMemoryOAuthStore, StoredTokens, StoreKey
from pydantic import ValidationError

from pkb.login.stored import StoredLogin


class TokenStore:
    """Tokens for another server or account count as absent. Only `pkb login` needs the other kinds of value."""

    def __init__(self, stored: StoredLogin) -> None:
        self._stored = stored
        self._others = InMemoryOAuthStore()
        self._is_drafting = False
        self._draft: str | None = None

    @contextmanager
    def drafting(self) -> Iterator[None]:
        """New tokens reach the keyring only if the block succeeds. Until then, others use and renew the last ones."""
        self._is_drafting = True
        try:
            yield
            if self._draft:
                self._stored.write(self._draft)
        finally:
            self._is_drafting, self._draft = False, None

    async def get(self, key: StoreKey, /) -> str | None:
        if key.kind != "tokens":
            return await self._others.get(key)
        return _if_for(key, self._draft or await to_thread.run_sync(self._stored.read))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        if key.kind != "tokens":
            return await self._others.compare_and_set(key, expected, value, ttl)
        if self._is_drafting:
            self._draft = value
            return True
        current = await to_thread.run_sync(self._stored.read)
        return _if_for(key, current) == expected and await to_thread.run_sync(self._stored.replace, current, value)


def parsed(value: str | None) -> StoredTokens | None:
    try:
        return StoredTokens.model_validate_json(value or "")
    except ValidationError:
        return None


def _if_for(key: StoreKey, value: str | None) -> str | None:
    tokens = parsed(value)
    return value if tokens and tokens.context == key.context else None

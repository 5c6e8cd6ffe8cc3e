"""Gives the SDK the keyring as its `OAuthStore`.

The SDK builds on the store's `compare_and_set` to let only one process at a time renew a login.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from anyio import to_thread
from mcp.client.oauth import InMemoryOAuthStore, StoredTokens, StoreKey
from pydantic import ValidationError

from pkb.login.stored import StoredLogin


class TokenStore:
    """Keeps tokens in the keyring. Tokens for another server or account count as absent.

    The SDK's other kinds of value stay in memory, since they are needed only while `pkb login` runs.
    """

    def __init__(self, stored: StoredLogin) -> None:
        self._stored = stored
        self._in_memory = InMemoryOAuthStore()
        self._is_drafting = False
        self._draft: str | None = None

    @contextmanager
    def storing_on_success(self) -> Iterator[None]:
        """Holds new tokens back, and stores them only if the block succeeds.

        Until then, other processes go on using and renewing the earlier login.
        """
        self._is_drafting = True
        try:
            yield
            if self._draft:
                self._stored.write(self._draft)
        finally:
            self._is_drafting = False
            self._draft = None

    async def get(self, key: StoreKey, /) -> str | None:
        if key.kind != "tokens":
            return await self._in_memory.get(key)
        return _matching(key, self._draft or await to_thread.run_sync(self._stored.read))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        if key.kind != "tokens":
            return await self._in_memory.compare_and_set(key, expected, value, ttl)
        if self._is_drafting:
            self._draft = value
            return True
        current = await to_thread.run_sync(self._stored.read)
        if _matching(key, current) != expected:
            return False
        return await to_thread.run_sync(self._stored.replace, current, value)


def parse_tokens(value: str | None) -> StoredTokens | None:
    try:
        return StoredTokens.model_validate_json(value or "")
    except ValidationError:
        return None


def _matching(key: StoreKey, value: str | None) -> str | None:
    """Gives `value` if it holds tokens for the server and account that `key` names."""
    tokens = parse_tokens(value)
    return value if tokens and tokens.context == key.context else None

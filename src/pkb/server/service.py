"""The knowledge base behind a server. It opens on first use, so a bad setting is a tool error that can be read."""

import inspect
import logging
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import anyio.to_thread

from pkb.config import Config
from pkb.errors import PkbError
from pkb.knowledge_base import KnowledgeBase

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")
_HANDSHAKE_SECONDS = 0.8
"""Indexing starts after this, so that it does not slow the client's first requests."""


class Service:
    def __init__(
        self, folders: Sequence[str | Path] = (), *, read_only: bool = False, kb: KnowledgeBase | None = None
    ) -> None:
        """A `kb` that is given stays the caller's to close."""
        self.read_only = read_only or bool(kb and kb.read_only)
        self.lacks: set[str] = set()
        """What a client was found to lack, for `status`."""
        self._folders = folders
        self._given = self._kb = kb
        self._config = kb.config if kb else None
        self._opening = threading.Lock()
        self._on_close: list[Callable[[], Any]] = []
        self._users = 0

    @property
    def config(self) -> Config:
        """Bad settings are read again on each call, so mending them needs no restart."""
        return self._config or Config.load(self._folders)

    def stored_config(self) -> Config:
        """The settings as they are now, so that `pkb allow` needs no restart."""
        return self._given.config if self._given else Config.load()

    @property
    def kb(self) -> KnowledgeBase:
        with self._opening:
            if self._kb is None:
                self._kb = KnowledgeBase.open(*self._folders, read_only=self.read_only, wait=False)
                self._config = self._kb.config
            return self._kb

    async def run(self, function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
        """In a thread, as the current principal."""
        return await anyio.to_thread.run_sync(partial(function, *arguments, **named))

    def on_close(self, callback: Callable[[], Any]) -> None:
        self._on_close.append(callback)

    @asynccontextmanager
    async def lifespan(self, server: object) -> AsyncIterator[None]:
        self._users += 1
        opener = threading.Timer(_HANDSHAKE_SECONDS, self._open_early)
        opener.start()
        try:
            yield
        finally:
            opener.cancel()
            self._users -= 1
            if not self._users:
                with anyio.CancelScope(shield=True):
                    await self.run(opener.join)
                    await self._close()

    def _open_early(self) -> None:
        try:
            self.kb  # noqa: B018
        except PkbError as error:
            log.error("%s", error)

    async def _close(self) -> None:
        for callback in reversed(self._on_close):
            with suppress(PkbError):
                if inspect.isawaitable(outcome := callback()):
                    await outcome
        if self._kb and not self._given:
            kb, self._kb = self._kb, None
            await self.run(kb.close)

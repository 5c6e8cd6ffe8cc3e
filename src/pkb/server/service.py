"""Holds the knowledge base behind a server.

It is opened on first use and not at the start. So the server answers its first requests quickly, and a bad setting is a
tool error that the user can read, where a server that failed to start would show nothing.
"""

import inspect
import logging
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar

import anyio.to_thread

from pkb.config import Config
from pkb.errors import PkbError
from pkb.knowledge_base import KnowledgeBase

logger = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")
_HANDSHAKE_SECONDS = 0.8
"""Unless a call needs it sooner, the knowledge base opens after this time, so as not to slow the first requests."""


class Service:
    def __init__(
        self, folders: Sequence[str | Path] = (), *, read_only: bool = False, kb: KnowledgeBase | None = None
    ) -> None:
        """Serves `folders`, or with none the stored sources, or `kb`, which stays the caller's to close."""
        self.read_only = read_only or bool(kb and kb.read_only)
        self.lacks: set[str] = set()
        """What a client was found to lack, for `status`."""
        self._folders = folders
        self._given_kb = kb
        self._kb = kb
        self._config = kb.config if kb else None
        self._opening = threading.Lock()
        self._on_close: list[Callable[[], Any]] = []
        self._open_lifespans = 0

    @property
    def config(self) -> Config:
        """The settings. They are read on each use until the knowledge base opens, so a correction needs no restart."""
        return self._config or Config.load(self._folders)

    def stored_config(self) -> Config:
        """The settings as they are now, so that `pkb allow` needs no restart."""
        return self._given_kb.config if self._given_kb else Config.load()

    @property
    def kb(self) -> KnowledgeBase:
        """Opens the knowledge base if need be. That blocks, so use this in a thread, as with `run`."""
        with self._opening:
            if self._kb is None:
                self._kb = KnowledgeBase.open(*self._folders, read_only=self.read_only, wait=False)
                self._config = self._kb.config
            return self._kb

    async def run(self, function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
        """Calls `function` in a thread, as the current principal."""
        return await anyio.to_thread.run_sync(partial(function, *arguments, **named))

    def on_close(self, callback: Callable[[], Any]) -> None:
        """Has `callback`, which may be async, called before the knowledge base closes."""
        self._on_close.append(callback)

    @asynccontextmanager
    async def lifespan(self, server: object) -> AsyncIterator[Self]:
        """The SDK enters this when it starts to serve, and gives each request the value that it yields.

        Each client in the same process enters it anew, so only the last to leave closes the knowledge base.
        """
        self._open_lifespans += 1
        opener = threading.Timer(_HANDSHAKE_SECONDS, self._open_early)
        opener.start()
        try:
            yield self
        finally:
            opener.cancel()
            self._open_lifespans -= 1
            if not self._open_lifespans:
                with anyio.CancelScope(shield=True):
                    await self.run(opener.join)
                    await self._close()

    def _open_early(self) -> None:
        try:
            self.kb  # noqa: B018
        except PkbError as error:
            logger.error("%s", error)

    async def _close(self) -> None:
        for callback in reversed(self._on_close):
            with suppress(PkbError):
                outcome = callback()
                if inspect.isawaitable(outcome):
                    await outcome
        if self._kb and not self._given_kb:
            kb, self._kb = self._kb, None
            await self.run(kb.close)

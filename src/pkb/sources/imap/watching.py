"""When to look at a mail account: all of it on a timer, and the inbox as soon as its server tells of news."""

import math
import selectors
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from enum import Enum, auto
from threading import Event

from imapclient import IMAPClient

from pkb.errors import ConfigError, PkbError
from pkb.sources.base import Throttled
from pkb.sources.imap.connection import ImapConnection
from pkb.sources.imap.folders import Folder

_TICK_SECONDS = 0.1
_GATHER_SECONDS = 0.5
_IDLE_SECONDS = 300
"""Routers forget a silent connection long before the 29 minutes that a server must wait."""
_FIRST_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 300
_SOUND_SESSION_SECONDS = 60
_BETWEEN_DEPARTURES_SECONDS = 30
"""Someone who clears their inbox should not cause a listing of all folders for each message."""


class _News(Enum):
    NONE = auto()
    CHANGE = auto()
    DEPARTURE = auto()
    """A message has left the inbox. Only the whole account tells whether it was moved or deleted."""


class InboxWatcher:
    def __init__(self, connection: ImapConnection, inbox: Callable[[], Folder | None], stop: Event) -> None:
        """IDLE takes up a `connection` of its own. `inbox` gives None while there is nothing to wait on."""
        self._connection = connection
        self._inbox = inbox
        self._stop = stop

    def changes(self, refresh_seconds: float) -> Iterator[set[str]]:
        yield {""}
        refresh_at, departure_at = time.monotonic() + refresh_seconds, -math.inf
        with closing(self._connection):
            for news in self._news():
                now = time.monotonic()
                if news is _News.DEPARTURE and departure_at <= now:
                    departure_at = max(now, departure_at + _BETWEEN_DEPARTURES_SECONDS)
                    refresh_at = min(refresh_at, departure_at)
                if refresh_at <= now:
                    yield {""}
                    refresh_at = time.monotonic() + refresh_seconds
                elif news is not _News.NONE and (inbox := self._inbox()):
                    yield {inbox.path}

    def _news(self) -> Iterator[_News]:
        """One at least every tick. A failure costs only time, since the timer finds everything."""
        pause: float = _FIRST_PAUSE_SECONDS
        while not self._stop.is_set():
            if not self._inbox():
                pause = _FIRST_PAUSE_SECONDS
                self._stop.wait(_TICK_SECONDS)
                yield _News.NONE
                continue
            began = time.monotonic()
            try:
                with self._connection.held() as client:
                    yield from self._idling(client)
            except PkbError as error:
                self._connection.disconnect()
                if isinstance(error, Throttled):
                    pause = error.seconds
                elif isinstance(error, ConfigError):
                    pause = _LONGEST_PAUSE_SECONDS
                elif time.monotonic() - began > _SOUND_SESSION_SECONDS:
                    pause = _FIRST_PAUSE_SECONDS
                yield _News.CHANGE  # If the whole account is at fault, that look finds it out and says so.
                yield from self._waiting(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _idling(self, client: IMAPClient) -> Iterator[_News]:
        news = _News.CHANGE
        while inbox := self._inbox():
            client.select_folder(inbox.mailbox, readonly=True)
            client.idle()
            yield news  # Only now, so that nothing can arrive between the look and the wait.
            yield from self._until_told(client)
            if self._stop.wait(_GATHER_SECONDS):
                return
            _, told = client.idle_done()
            news = _News.DEPARTURE if any(b"EXPUNGE" in line for line in told) else _News.CHANGE
        self._connection.disconnect()

    def _until_told(self, client: IMAPClient) -> Iterator[_News]:
        """The library's own wait cannot tell a closed connection from a quiet one."""
        deadline = time.monotonic() + _IDLE_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(client.socket(), selectors.EVENT_READ)
            while not (selector.select(_TICK_SECONDS) or self._stop.is_set() or time.monotonic() > deadline):
                yield _News.NONE

    def _waiting(self, seconds: float) -> Iterator[_News]:
        """It ends early if the account fails, since whatever mends that may mend this too."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self._inbox() and not self._stop.wait(_TICK_SECONDS):
            yield _News.NONE

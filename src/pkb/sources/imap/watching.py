"""Decides when a mail account is listed again: all of it on a timer, and the inbox as soon as IDLE reports a change."""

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
from pkb.sources.imap.folders import ImapFolder

_TICK_SECONDS = 0.1
_GATHER_SECONDS = 0.5
"""How long to wait after a change is reported, so that those that follow it are handled together."""
_IDLE_SECONDS = 300
"""When IDLE is renewed. Routers drop a silent connection long before the 29 minutes that a server must wait."""
_FIRST_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 300
_HEALTHY_SESSION_SECONDS = 60
"""A connection that lasted this long was working, so the pauses after its failure start short again."""
_BETWEEN_DEPARTURES_SECONDS = 30
"""The least time between listings for departures, so that clearing an inbox does not cause one for each message."""


class _InboxEvent(Enum):
    NONE = auto()
    CHANGE = auto()
    DEPARTURE = auto()
    """A message has left the inbox. Only a listing of the whole account tells whether it was moved or deleted."""


class InboxWatcher:
    def __init__(self, connection: ImapConnection, inbox: Callable[[], ImapFolder | None], stop: Event) -> None:
        """IDLE needs a `connection` of its own. `inbox` returns the folder to watch, or None while there is none."""
        self._connection = connection
        self._inbox = inbox
        self._stop = stop

    def changes(self, refresh_seconds: float) -> Iterator[set[str]]:
        """Yields the paths to list again, as `Source.watch` does."""
        yield {""}
        refresh_at = time.monotonic() + refresh_seconds
        departure_at = -math.inf  # When the latest listing for a departure was, or is, due.
        with closing(self._connection):
            for event in self._events():
                now = time.monotonic()
                if event is _InboxEvent.DEPARTURE and departure_at <= now:
                    departure_at = max(now, departure_at + _BETWEEN_DEPARTURES_SECONDS)
                    refresh_at = min(refresh_at, departure_at)
                if refresh_at <= now:
                    yield {""}
                    refresh_at = time.monotonic() + refresh_seconds
                elif event is not _InboxEvent.NONE and (inbox := self._inbox()):
                    yield {inbox.path}

    def _events(self) -> Iterator[_InboxEvent]:
        """Yields an event at least every tick, and reconnects after a failure.

        A failure only delays new mail, since the timer finds everything.
        """
        pause: float = _FIRST_PAUSE_SECONDS
        while not self._stop.is_set():
            if not self._inbox():
                pause = _FIRST_PAUSE_SECONDS
                self._stop.wait(_TICK_SECONDS)
                yield _InboxEvent.NONE
                continue
            began = time.monotonic()
            try:
                with self._connection.logged_in_client() as client:
                    yield from self._idle(client)
            except PkbError as error:
                self._connection.disconnect()
                if isinstance(error, Throttled):
                    pause = error.seconds
                elif isinstance(error, ConfigError):
                    pause = _LONGEST_PAUSE_SECONDS
                elif time.monotonic() - began > _HEALTHY_SESSION_SECONDS:
                    pause = _FIRST_PAUSE_SECONDS
                yield _InboxEvent.CHANGE  # If the whole account is at fault, the listing reports that.
                yield from self._pause(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _idle(self, client: IMAPClient) -> Iterator[_InboxEvent]:
        event = _InboxEvent.CHANGE
        while inbox := self._inbox():
            client.select_folder(inbox.mailbox, readonly=True)
            client.idle()
            yield event  # Only once IDLE is on, so that nothing that arrives after the listing is missed.
            yield from self._wait_for_server(client)
            if self._stop.wait(_GATHER_SECONDS):
                return
            _, responses = client.idle_done()
            event = _InboxEvent.DEPARTURE if any(b"EXPUNGE" in line for line in responses) else _InboxEvent.CHANGE
        self._connection.disconnect()

    def _wait_for_server(self, client: IMAPClient) -> Iterator[_InboxEvent]:
        """Ticks until the server sends something. imapclient's wait takes a closed connection for a quiet one."""
        deadline = time.monotonic() + _IDLE_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(client.socket(), selectors.EVENT_READ)
            while not (selector.select(_TICK_SECONDS) or self._stop.is_set() or time.monotonic() > deadline):
                yield _InboxEvent.NONE

    def _pause(self, seconds: float) -> Iterator[_InboxEvent]:
        """Ticks for `seconds`. It ends early if the main connection fails, since what mends that may mend this one."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self._inbox() and not self._stop.wait(_TICK_SECONDS):
            yield _InboxEvent.NONE

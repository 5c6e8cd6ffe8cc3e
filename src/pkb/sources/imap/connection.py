"""One IMAP connection that logs in on first use, and again after it drops."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError

from pkb import __version__
from pkb.errors import ConfigError, PkbError, Unavailable
from pkb.sources import remote
from pkb.sources.base import Throttled
from pkb.sources.budget import DownloadBudget
from pkb.sources.imap.failures import ignoring_refusal, is_refusal, opens_no_mailbox, requested_pause, server_words
from pkb.sources.imap.imaplib_access import turn_off_trace
from pkb.sources.imap.login import log_in

T = TypeVar("T")


class Refused(Unavailable):
    """The server is there, but said no to one command."""


class ImapConnection:
    def __init__(self, account: remote.Account, budget: DownloadBudget, *, is_spare: bool = False) -> None:
        """`is_spare` marks a second connection. If the server has no room for it, the account is not paused."""
        self._account = account
        self._budget = budget
        self._is_spare = is_spare
        self._client: IMAPClient | None = None
        self._lock = Lock()
        self.can_idle = False
        """Whether it is logged in, to a server that offers IDLE."""

    def run(self, commands: Callable[[IMAPClient], T]) -> T:
        """Calls `commands` with sole use of the connection, and calls it again if the connection drops.

        If the server throttles, the whole account is paused.
        """
        return self._account.retrying(lambda: self._attempt(commands))

    @contextmanager
    def logged_in_client(self) -> Iterator[IMAPClient]:
        """Yields the logged-in client and translates its errors, with no lock and no retry.

        It is for a caller that shares the connection with no other thread.
        """
        self._budget.check_not_paused()
        client = self._client or self._connect()
        try:
            yield client
        except PkbError:
            raise
        except (OSError, IMAPClientError, UnicodeError) as error:
            if isinstance(error, UnicodeError) or is_refusal(error):
                raise Refused(f"{self._account.server} answered: {server_words(error)}") from error
            self.disconnect()
            translated = self._translate(error)
            if isinstance(translated, Throttled):
                raise self._budget.pause(translated) from error
            raise translated from error

    def disconnect(self) -> None:
        client, self._client, self.can_idle = self._client, None, False
        if client:
            with suppress(OSError):
                client.shutdown()

    def close(self) -> None:
        """Disconnects from any thread, and interrupts a command that is waiting for the server."""
        if client := self._client:
            with suppress(OSError):
                # Wakes a thread that waits for the server. The TLS socket's own method is not thread-safe.
                socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)
        if self._lock.acquire(blocking=False):
            self.disconnect()
            self._lock.release()

    def _attempt(self, commands: Callable[[IMAPClient], T]) -> T:
        with self._lock, self.logged_in_client() as client:
            return commands(client)

    def _connect(self) -> IMAPClient:
        try:
            return self._log_in()
        except Throttled as answer:
            if self._is_spare:
                raise answer from None
            raise self._budget.pause(answer) from None

    def _log_in(self) -> IMAPClient:
        account = self._account
        try:
            account.check_open()
            self._client = client = self._open()
            account.check_open()
            self._ensure_tls(client)
            log_in(client, account)
            _introduce(client)
            self.can_idle = client.has_capability("IDLE")
            return client
        except BaseException as error:
            self.disconnect()
            if isinstance(error, OSError | IMAPClientError) and not isinstance(error, PkbError):
                raise self._translate(error) from None
            raise

    def _translate(self, error: Exception) -> PkbError:
        account = self._account
        answered = f'{account.server} answered "{server_words(error).rstrip(".")}".'
        if seconds := requested_pause(str(error)):
            return Throttled(answered, seconds)
        if opens_no_mailbox(error):
            remedy = (
                f"Check that IMAP is turned on for {account.user}, and run `pkb login {account.name}` as that user."
            )
            return ConfigError(f"{answered} {remedy} It also says so for a while when it is overloaded.")
        return account.network_error(error)

    def _open(self) -> IMAPClient:
        account = self._account
        tls = account.tls() if account.scheme == "imaps" else None
        client = IMAPClient(account.host, account.port, ssl=bool(tls), ssl_context=tls, timeout=remote.TIMEOUT_SECONDS)
        turn_off_trace(client)
        # The library sends a search in two pieces, of which the second would wait until the first is acknowledged.
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.folder_encode = False  # Not every name survives decoding and encoding again.
        client.normalise_times = False
        return client

    def _ensure_tls(self, client: IMAPClient) -> None:
        """Starts TLS on a plain connection. Only one to this machine may stay unencrypted."""
        account = self._account
        if account.scheme == "imaps":
            return
        may_be_plain = remote.is_loopback(account.host) and not account.has_ca_file
        if may_be_plain and not client.has_capability("LOGINDISABLED"):
            return
        if not client.has_capability("STARTTLS"):
            raise account.setting_error("url", f"{account.server} offers no STARTTLS, so only imaps:// is safe")
        client.starttls(account.tls())


def _introduce(client: IMAPClient) -> None:
    """Sends pkb's name, and turns on CONDSTORE. NetEase's servers open no folder for a client without a name."""
    if client.has_capability("ID"):
        with ignoring_refusal():
            client.id_({"name": "pkb", "version": __version__})
    if client.has_capability("ENABLE") and client.has_capability("CONDSTORE"):
        with ignoring_refusal():
            client.enable("CONDSTORE")

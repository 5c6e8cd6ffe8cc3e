"""One IMAP connection that logs in on first use, and again after it drops."""

import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from pkb.errors import PkbError, Unavailable
from pkb.sources import remote
from pkb.sources.imap_login import log_in

T = TypeVar("T")


class Refused(Unavailable):
    """The server is there, but said no to one command."""


class ImapConnection:
    def __init__(self, account: remote.Account) -> None:
        self._account = account
        self._client: IMAPClient | None = None
        self._lock = Lock()

    def run(self, commands: Callable[[IMAPClient], T]) -> T:
        """Give `commands` the connection to themselves. They start over if it drops."""
        return self._account.retrying(lambda: self._attempt(commands))

    def close(self) -> None:
        self._account.closed.set()
        if client := self._client:
            with suppress(OSError):
                # Wakes a thread that waits for the server. The TLS socket's own method is not thread-safe.
                socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)
        if self._lock.acquire(blocking=False):
            self._disconnect()
            self._lock.release()

    def _attempt(self, commands: Callable[[IMAPClient], T]) -> T:
        with self._lock:
            client = self._client or self._connect()
            try:
                return commands(client)
            except PkbError:
                raise
            except (OSError, IMAPClientAbortError) as error:
                self._disconnect()
                raise self._account.network_fault(error) from error
            except (IMAPClientError, UnicodeError) as error:
                raise Refused(f"{self._account.server} answered: {str(error)[:200]}") from error

    def _connect(self) -> IMAPClient:
        account = self._account
        try:
            account.check_open()
            self._client = self._open()
            account.check_open()
            self._secure(self._client)
            log_in(self._client, account)
            if self._client.has_capability("ENABLE") and self._client.has_capability("CONDSTORE"):
                self._client.enable("CONDSTORE")
            return self._client
        except BaseException as error:
            self._disconnect()
            if isinstance(error, OSError | IMAPClientError) and not isinstance(error, PkbError):
                raise account.network_fault(error) from None
            raise

    def _open(self) -> IMAPClient:
        account = self._account
        tls = account.tls() if account.scheme == "imaps" else None
        client = IMAPClient(account.host, account.port, ssl=bool(tls), ssl_context=tls, timeout=remote.TIMEOUT_SECONDS)
        client._imap.debug = 0  # Its trace of the protocol goes to the log, and is only partly redacted.
        client.folder_encode = False  # Not every name survives decoding and encoding again.
        client.normalise_times = False
        return client

    def _secure(self, client: IMAPClient) -> None:
        account = self._account
        if account.scheme == "imaps":
            return
        may_be_plain = remote.is_loopback(account.host) and not account.has_own_authority
        if may_be_plain and not client.has_capability("LOGINDISABLED"):
            return
        if not client.has_capability("STARTTLS"):
            raise account.mend("url", f"{account.server} offers no STARTTLS, so only imaps:// is safe")
        client.starttls(account.tls())

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                client.shutdown()

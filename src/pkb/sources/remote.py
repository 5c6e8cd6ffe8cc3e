"""What all sources on a server share: a checked address, credentials, TLS and retries."""

import ipaddress
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import TypeVar
from urllib.parse import quote, unquote, urlsplit

from pkb import secrets
from pkb.config import SourceSettings
from pkb.errors import ConfigError, Unavailable
from pkb.sources.base import Interrupted

TIMEOUT_SECONDS = 25.0
RETRY_PAUSES = (0.2, 1.0, 3.0)

T = TypeVar("T")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_secure(url: str) -> bool:
    """Whether a secret may be sent to `url`: it is HTTPS, or HTTP to this machine."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname:
            return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))
    return False


class Account:
    """One login on one server. Its errors never quote the URL as it was given, since that may hold a password."""

    def __init__(self, name: str, settings: SourceSettings) -> None:
        self.name = name
        self.settings = settings
        self.closed = Event()
        try:
            url = urlsplit(settings.url)
            self.host, self.port = (url.hostname or "").encode("idna").decode(), url.port
        except ValueError:
            raise self.setting_error("url", "The host or port is malformed, or a password stands before it") from None
        if url.password is not None:
            raise ConfigError(
                f"{self.setting_name('url')} holds a password. Take it out, run `pkb secret set {name}`, "
                f'and set {self.setting_name("password")} to "keyring://{name}".'
            )
        if not self.host or url.query or url.fragment:
            raise self.setting_error("url", "The address needs a host, and `%3F` or `%23` for a `?` or `#` in a name")
        self.scheme = url.scheme
        self.server = url.netloc.rpartition("@")[2].lower()
        self.folder = unquote(url.path).strip("/")
        self.user = settings.user or unquote(url.username or "")
        self.secret_setting = "token" if settings.token else "password"
        """The name of the setting that refers to the secret."""
        self.has_secret = bool(settings.token or settings.password)
        self.has_ca_file = bool(settings.ca_file)
        self.token_to_try: str | None = None
        """The access token of a new login, which is used in place of the stored one while it is being checked."""

    @property
    def identity(self) -> str:
        """The scheme, user and server as one URL, without the folder."""
        return f"{self.scheme}://{quote(self.user, safe='')}@{self.server}"

    def setting_name(self, key: str) -> str:
        """Returns the full name of one of this source's settings, as messages show it."""
        return f"`sources.{self.name}.{key}`"

    def setting_error(self, key: str, cause: str) -> ConfigError:
        """Returns an error that gives `cause`, and tells the user to correct the setting `key`."""
        return ConfigError(f"{cause}. Mend {self.setting_name(key)}.")

    def secret(self) -> str:
        """Returns the password or token. It is looked up on every call, because tokens rotate."""
        if reference := self.settings.token or self.settings.password:
            return secrets.reveal(reference, f"sources.{self.name}.{self.secret_setting}")
        raise self.login_error()

    def login_error(self) -> ConfigError:
        if not self.has_secret:
            return ConfigError(
                f"{self.server} needs a login. Run `pkb secret set {self.name}`, "
                f'and set {self.setting_name("password")} to "keyring://{self.name}".'
            )
        hint = "It may have expired" if self.settings.token else "Some providers need an app password"
        return self.setting_error(self.secret_setting, f"{self.server} refused the login of {self.user!r}. {hint}")

    def tls(self) -> ssl.SSLContext:
        if not self.settings.ca_file:
            import httpx2

            # Unlike the standard library's default, this finds the system's authorities on macOS too.
            return httpx2.create_ssl_context()
        try:
            return ssl.create_default_context(cafile=Path(self.settings.ca_file).expanduser())
        except OSError as error:
            raise self.setting_error("ca_file", f"Cannot load the certificate authority: {error}") from error

    def network_error(self, error: BaseException) -> ConfigError | Interrupted:
        """Translates a library's connection error. An untrusted certificate is a `ConfigError`, and is not retried."""
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, ssl.SSLCertVerificationError):
                return ConfigError(
                    f"The certificate of {self.server} is not trusted: {cause}. "
                    f"Check {self.setting_name('url')}, or name a private authority in {self.setting_name('ca_file')}."
                )
            cause = cause.__cause__ or cause.__context__
        return Interrupted(
            f"Cannot reach {self.server}: {str(error)[:200] or type(error).__name__}. "
            f"Check the network and {self.setting_name('url')}."
        )

    def check_open(self) -> None:
        if self.closed.is_set():
            raise Unavailable(f"The source {self.name} has been closed.")

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Calls `attempt`, and again after short pauses while it raises `Interrupted`.

        A longer outage is left to the next refresh.
        """
        self.check_open()
        deadline = time.monotonic() + 1.5 * TIMEOUT_SECONDS  # This leaves time for one retry after a timeout.
        for pause in RETRY_PAUSES:
            try:
                return attempt()
            except Interrupted as error:
                wait = max(pause, error.wait)
                if time.monotonic() + wait > deadline or self.closed.wait(wait):
                    raise
        return attempt()

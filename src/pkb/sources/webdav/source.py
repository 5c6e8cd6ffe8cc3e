"""A folder on a WebDAV server, such as Nextcloud, as a source. It sends only PROPFIND and GET."""

import logging
import re
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Lock
from urllib.parse import quote

import httpx2

from pkb.config import SourceSettings
from pkb.errors import Forbidden, NotFound, Unavailable
from pkb.sources import remote
from pkb.sources.base import File, Interrupted, Skipped, Source
from pkb.sources.webdav import propfind

_MAX_REDIRECTS = 5
_MAX_DEPTH = 64
_MAX_PAGES = 1_000

# These libraries log signed download addresses and session cookies.
for _library in ("httpx2", "httpcore2"):
    logging.getLogger(_library).setLevel(logging.WARNING)


class WebDav(Source):
    def __init__(self, name: str, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        self._account = account = remote.Account(name, settings)
        self._logs_in = bool(settings.password or settings.token)
        if self._logs_in and account.scheme == "http" and not remote.is_loopback(account.host):
            raise account.setting_error("url", "A login over http:// could be read on the way, so it needs https://")
        self._root = f"{account.scheme}://{account.server}/{quote(account.folder)}".removesuffix("/")
        self._authorization = ""
        self._client: httpx2.Client | None = None
        self._lock = Lock()

    @property
    def location(self) -> str:
        """The address with the user in it, because some servers show each user other files at the same address."""
        user = quote(self._account.user, safe="")
        return self._root.replace("://", f"://{user}@", 1) if user else self._root

    def url(self, path: str) -> str:
        return f"{self._root}/{quote(path)}"

    def listing(self, under: str = "") -> Iterator[File | Skipped]:
        under = under.strip("/")
        if under and self.guards.why_name_hidden(under):
            return
        pending = [under]
        while pending:
            for entry in self._list(pending.pop()):
                path = f"{entry.path}/" if isinstance(entry, propfind.Subfolder) else entry.path
                if self.guards.why_hidden(path):
                    continue
                if not isinstance(entry, propfind.Subfolder):
                    yield entry
                elif path.count("/") > _MAX_DEPTH:
                    yield Skipped(entry.path, f"it lies over {_MAX_DEPTH} folders deep, perhaps in a loop")
                else:
                    pending.append(path)

    def chunks(self, path: str) -> Iterator[bytes]:
        self.guards.check_readable(path)
        with self._translating_errors(), closing(self._account.retrying(lambda: self._get(path))) as response:
            yield from response.iter_bytes()

    def read(self, path: str) -> bytes:
        """Reads a whole file. Unlike `chunks`, this can start over when the body is cut off."""
        self.guards.check_readable(path)

        def attempt() -> bytes:
            with self._translating_errors(), closing(self._get(path)) as response:
                return response.read()

        return self._account.retrying(attempt)

    def close(self) -> None:
        self._account.closed.set()
        with self._lock:
            if self._client:
                self._client.close()

    def _list(self, path: str) -> list[propfind.Member]:
        """Lists one folder. A subfolder that fails is returned as skipped, and does not fail the whole listing."""
        try:
            return self._account.retrying(lambda: self._propfind(path))
        except (NotFound, Forbidden, Unavailable) as error:
            if not path and isinstance(error, Unavailable):
                raise
            if not path:
                raise self._account.setting_error("url", f"{self._root} is missing or closed to this user") from None
            # The fault is this folder's own only if the root still answers.
            self._list("")
            return [] if isinstance(error, NotFound) else [Skipped(path.rstrip("/"), str(error), temporary=True)]

    def _propfind(self, path: str) -> list[propfind.Member]:
        """Sends PROPFIND for one folder, and follows any further pages.

        WebDAV has no paging, but some services cut a long listing and name the rest in a `Link` header.
        """
        headers = {"Depth": "1", "Content-Type": "application/xml; charset=utf-8"}
        entries: list[propfind.Member] = []
        pages = [""]
        while True:
            with self._translating_errors(), closing(self._send("PROPFIND", path, headers, pages[-1])) as response:
                if response.status_code in (200, 405, 501):
                    raise Unavailable(
                        f"{self.url(path)} is not a WebDAV folder. Mend {self._account.setting_name('url')}; "
                        "Nextcloud's ends in /remote.php/dav/files/USER."
                    )
                self._check_status(response, path, expected=207)
                entries += propfind.entries(response.iter_bytes(), str(response.url), path.rstrip("/"))
            if "next" not in response.links:
                return list(dict.fromkeys(entries))
            page = response.links["next"]["url"].partition("?")[2]
            if page in pages or len(pages) == _MAX_PAGES:
                raise Unavailable(f"The pages of the listing of {self.url(path)} do not end. Check the server.")
            pages.append(page)

    def _get(self, path: str) -> httpx2.Response:
        with self._translating_errors():
            response = self._send("GET", path, {"Accept-Encoding": "identity"})
        self._check_status(response, path, expected=200)
        return response

    def _send(self, method: str, path: str, headers: dict[str, str], query: str = "") -> httpx2.Response:
        """Sends a request and follows its redirects, which the library would do by turning a PROPFIND into a GET."""
        client = self._connected()
        address = f"{self.url(path)}?{query}" if query else self.url(path)
        url = home = httpx2.URL(address)
        for _ in range(_MAX_REDIRECTS + 1):
            body = propfind.REQUEST_BODY if method == "PROPFIND" else None
            request = client.build_request(method, url, headers=headers, content=body)
            if url.origin == home.origin:
                response = self._send_logged_in(client, request)
            else:
                request.headers.pop("Cookie", None)
                response = client.send(request, stream=True)
            if not response.next_request:
                return response
            response.close()
            url = response.next_request.url
            # A download may come from a storage host, which is told no secret.
            if url.origin != home.origin and (method != "GET" or url.scheme not in ("https", home.scheme)):
                raise Unavailable(
                    f"{self._account.server} redirects to {url.scheme}://{url.netloc.decode()}. "
                    f"If that is the right server, put it in {self._account.setting_name('url')}."
                )
        raise Unavailable(f"{self.url(path)} redirects in a loop. Check the server.")

    def _send_logged_in(self, client: httpx2.Client, request: httpx2.Request) -> httpx2.Response:
        """Sends a request with the credentials, and once more if they are refused and have changed since.

        The keyring is slow, so a secret is kept in memory until the server refuses it.
        """
        authorization = self._authorization or self._credentials()
        refused = None
        for _ in range(2):
            if authorization == refused:
                break
            if authorization:
                request.headers["Authorization"] = self._authorization = authorization
            response = client.send(request, stream=True)
            if response.status_code != 401:
                return response
            response.close()
            self._authorization = ""
            refused = authorization
            authorization = self._credentials()
        raise self._account.login_error()

    def _credentials(self) -> str:
        """Returns the value of the Authorization header, or "" if the source has no login."""
        account = self._account
        if not self._logs_in:
            return ""
        if account.secret_setting == "password":
            if not account.user:
                raise account.setting_error("user", "A password needs a login name")
            return "Basic " + b64encode(f"{account.user}:{account.secret()}".encode()).decode()
        token = account.secret().strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise account.setting_error("token", "The token holds spaces or characters beyond ASCII")
        return f"Bearer {token}"

    def _check_status(self, response: httpx2.Response, path: str, expected: int) -> None:
        status = response.status_code
        if status == expected:
            return
        response.close()
        answer = f"{self._account.server} answered {status} {response.reason_phrase} for {path or '/'!r}"
        if status in (404, 410):
            raise NotFound(f"{answer}. It may have been moved or deleted.")
        if status in (401, 403):
            raise Forbidden(f"{answer}. Check this user's rights on the server.")
        if status in (408, 423, 429, 502, 503, 504):
            after = response.headers.get("Retry-After", "")
            wait = float(after) if after.isdecimal() else propfind.timestamp(after) - time.time()
            raise Interrupted(f"{answer}. Try later.", wait)
        raise Unavailable(f"{answer}. Check the server.")

    def _connected(self) -> httpx2.Client:
        with self._lock:
            self._account.check_open()
            self._client = self._client or httpx2.Client(
                verify=self._account.tls(),
                timeout=remote.TIMEOUT_SECONDS,
                # A proxy from the environment would see a login that was meant to stay on this machine.
                trust_env=not remote.is_loopback(self._account.host),
            )
            return self._client

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            raise self._account.network_error(error) from None

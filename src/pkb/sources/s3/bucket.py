"""Makes single requests to an S3 service and translates its errors. Paths are relative to the source's prefix."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from pkb.config import SourceSettings
from pkb.errors import ConfigError, Conflict, Forbidden, NotFound, PkbError, Unavailable
from pkb.sources import remote
from pkb.sources.base import File, Interrupted

if TYPE_CHECKING:
    from obstore import GetResult, ObjectMeta

_TRANSFER_TIME = timedelta(minutes=30)
_CHUNK_BYTES = 1 << 20
_LARGE_UPLOAD_BYTES = 1 << 20
# Unless one of these groups is set, requests go unsigned, or obstore would ask the cloud's metadata address.
_ENVIRONMENT_LOGINS = [
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
]
_REFUSED_LOGIN = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")


class Bucket:
    def __init__(self, account: remote.Account, settings: SourceSettings) -> None:
        self._account = account
        self._settings = settings
        self._prefix = f"{account.folder}/" if account.folder else ""
        self._cached_store: S3Store | None = None
        self.was_interrupted = False
        """Becomes true when the service fails to answer. Whoever watches it resets it."""
        self.endpoint = (
            settings.endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or ""
        ).rstrip("/")
        if self.endpoint and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", self.endpoint, re.ASCII):
            raise account.setting_error("endpoint", "The endpoint must be https://HOST[:PORT], with no login in it")

    def files(self, folder: str) -> list[File]:
        """Returns all objects below `folder`, at any depth."""
        with self._translating_errors(folder):
            return [self._file(meta) for meta in self._store.list(self._prefix + folder).collect()]

    def children(self, folder: str) -> list[str]:
        """Returns the names of the files and folders directly in `folder`."""
        with self._translating_errors(folder):
            found = self._store.list_with_delimiter(self._prefix + folder)
        keys = [*found["common_prefixes"], *(meta["path"] for meta in found["objects"])]
        return [key.rpartition("/")[2] for key in keys if key != (self._prefix + folder).rstrip("/")]

    def head(self, path: str) -> File | None:
        with suppress(NotFound), self._translating_errors(path):
            return self._file(self._store.head(self._prefix + path))
        return None

    def get(self, path: str) -> "GetResult | None":
        with suppress(NotFound), self._translating_errors(path):
            result = self._store.get(self._prefix + path)
            # SeaweedFS answers for a folder too, with an empty ETag.
            return None if result.meta["e_tag"] == '""' else result
        return None

    def body(self, path: str, result: "GetResult") -> Iterator[bytes]:
        with self._translating_errors(path):
            yield from map(bytes, result.stream(_CHUNK_BYTES))

    def put(self, path: str, data: bytes, etag: str | None, attributes: dict[str, str]) -> str:
        """Replaces the object that has `etag`, or creates one if `etag` is None. Returns the new ETag."""
        # The read timeout would also count the time of an upload, in which nothing is read.
        store = self._store if len(data) < _LARGE_UPLOAD_BYTES else self._connect(read_timeout=_TRANSFER_TIME)
        with self._translating_errors(path, writing=True):
            mode: Any = {"e_tag": etag} if etag else "create"
            return store.put(self._prefix + path, data, mode=mode, attributes=attributes)["e_tag"] or ""

    def delete(self, path: str, etag: str | None) -> None:
        # obstore's delete takes no condition, but a client of its own can carry the header.
        store = self._connect(default_headers={"If-Match": etag}) if etag else self._store
        with self._translating_errors(path, writing=True):
            store.delete(self._prefix + path)

    def _file(self, meta: "ObjectMeta") -> File:
        modified = meta["last_modified"].timestamp()
        version = (meta["e_tag"] or f"{modified}-{meta['size']}").strip('"')
        return File(meta["path"][len(self._prefix) :], version, meta["size"], modified)

    @property
    def _store(self) -> S3Store:
        store = self._cached_store or self._connect()
        self._cached_store = store
        return store

    def _connect(self, **client: Any) -> S3Store:
        options: Any = {"disable_bulk_delete": True, "conditional_put": "etag"} | self._login()
        if self.endpoint:
            options |= {"endpoint": self.endpoint, "aws_endpoint_url_s3": self.endpoint}
        if self._settings.region:
            options["region"] = self._settings.region
        options["client_options"] = {
            "allow_http": self.endpoint.startswith("http://"),
            "timeout": _TRANSFER_TIME,
            "read_timeout": timedelta(seconds=remote.TIMEOUT_SECONDS),
        } | client
        if self._settings.ca_file:
            try:
                options["client_options"]["root_certificate"] = Path(self._settings.ca_file).expanduser().read_bytes()
            except OSError as error:
                cause = f"Cannot load the certificate authority: {error}"
                raise self._account.setting_error("ca_file", cause) from error
        try:
            # obstore must not retry: a write whose answer was lost would conflict with itself.
            return S3Store(self._account.server, retry_config={"max_retries": 0}, **options)
        except (BaseError, ValueError) as error:
            raise ConfigError(f"Mend the S3 settings or the AWS_* variables: {_first_line(error)}.") from None

    def _login(self) -> dict[str, Any]:
        if self._account.user or self._settings.password:
            if not re.fullmatch(r"[!-~]+", self._account.user):
                raise self._account.setting_error("user", "A secret key needs its access key id")
            key = {"access_key_id": self._account.user, "secret_access_key": self._account.secret(), "expires_at": None}
            # Given as options, they would be mixed with a session token from the environment.
            return {"credential_provider": lambda: key}
        if any(all(map(os.environ.get, names)) for names in _ENVIRONMENT_LOGINS):
            return {}
        return {"skip_signature": True}

    @contextmanager
    def _translating_errors(self, path: str, *, writing: bool = False) -> Iterator[None]:
        try:
            yield
        except PkbError:
            raise
        except (AlreadyExistsError, PreconditionError):
            raise Conflict(f"{path!r} was created or changed by someone else. Read it again.") from None
        except (BaseError, OSError, ValueError) as error:
            failure = self._translate(error, path, writing)
            if isinstance(failure, Interrupted):
                self.was_interrupted = True
            raise failure from None

    def _translate(self, error: Exception, path: str, writing: bool) -> PkbError:
        """Chooses pkb's error for one of obstore's, which gives the HTTP status and S3's code only in its text."""
        account, text = self._account, str(error)
        status_match = re.search(r"non-2xx status code: (\d+)", text)
        code_match = re.search(r"<Code>(\w+)</Code>", text)
        status = int(status_match[1]) if status_match else 0
        code = code_match[1] if code_match else ""
        answer = f"The bucket {account.server} answered {status} {code}".rstrip()
        if code == "NoSuchBucket":
            return account.setting_error("url", f"There is no bucket {account.server}")
        if code == "AuthorizationHeaderMalformed" or "redirect without LOCATION" in text:
            return account.setting_error("region", f"The bucket {account.server} is in another region")
        if code == "RequestTimeTooSkewed":
            return Unavailable(f"{answer}. Set this machine's clock right.")
        if status in (401, 403) or code in _REFUSED_LOGIN:
            self._cached_store = None  # The secret may have been replaced.
            if code in _REFUSED_LOGIN or not (path or writing):
                remedy = f"Check {account.setting_name('user')} and {account.setting_name('password')}."
                return ConfigError(f"{answer}. {remedy}")
            return Forbidden(f"{answer}. Check that pkb's access key may {'write' if writing else 'read'} {path!r}.")
        if isinstance(error, FileNotFoundError):
            return NotFound(f"{path!r} is not in the bucket {account.server}.")
        if status == 501 and writing:
            return Forbidden(f"{answer}: it has no conditional writes, so pkb only reads from it.")
        # AWS reports a stalled connection with the status 400.
        if status in (408, 409, 429) or status >= 500 or code == "RequestTimeout":
            return Interrupted(f"{answer}. Try later.")
        if status:
            return Unavailable(f"{answer}. Check the service and {account.setting_name('endpoint')}.")
        if "InvalidCertificate" in text:
            return account.setting_error("ca_file", f"The certificate of {self.endpoint or 'S3'} is not trusted")
        if "empty path segment" in text or "illegal character" in text:
            return Unavailable(f"The bucket holds a key that is no path: {_first_line(error)}. Rename that object.")
        return Interrupted(
            f"Cannot reach the bucket {account.server}: {_first_line(error).rpartition(' - ')[2]}. "
            f"Check the network and {account.setting_name('endpoint')}."
        )


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:400]

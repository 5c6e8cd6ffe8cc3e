"""The body of a WebDAV PROPFIND request, and the parsing of its multistatus response (RFC 4918)."""

import time
from collections.abc import Iterable, Iterator
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from pkb.errors import Unavailable
from pkb.formats.names import fold_name
from pkb.sources.base import File, Skipped

REQUEST_BODY = (
    b'<?xml version="1.0" encoding="utf-8"?><propfind xmlns="DAV:"><prop>'
    b"<resourcetype/><getetag/><getlastmodified/><getcontentlength/></prop></propfind>"
)
_MAX_BYTES = 256 * 2**20


class Subfolder(NamedTuple):
    path: str


Member = File | Skipped | Subfolder
"""One entry in the listing of a folder."""


class _WithoutDoctype(TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ParseError("it has a DOCTYPE")  # Only a DOCTYPE can declare entities.


def entries(body: Iterable[bytes], url: str, path: str) -> Iterator[Member]:
    """Parses the response for `path`, which is at `url`. Yields what lies in that folder, or the file if it is one."""
    here = _segments(url)
    for response in _responses(body, url):
        there = _segments(urljoin(url, response.findtext("{DAV:}href", "").strip()))
        parent, names = there[: len(here)], there[len(here) :]
        if list(map(fold_name, parent)) != list(map(fold_name, here)) or len(names) > 1:
            raise Unavailable(f"The listing of {url} names files elsewhere. Check any proxy before it.")
        entry = _entry("/".join(filter(None, [path, *names])), response)
        if not names and isinstance(entry, Skipped):
            raise Unavailable(f"The listing of {url} is incomplete: {entry.reason}.")
        if names and ("/" in names[0] or "\ufffd" in names[0]):
            yield Skipped(entry.path, "its name is not a UTF-8 file name")
        elif names or isinstance(entry, File):
            yield entry


def timestamp(http_date: str) -> float:
    """Returns an HTTP date in seconds since 1970, or 0 if it is not a date."""
    try:
        parts = parsedate_tz(http_date)
        return mktime_tz(parts) if parts else 0
    except (ValueError, OverflowError):
        return 0


def _responses(body: Iterable[bytes], url: str) -> list[Element]:
    parser, size = XMLParser(target=_WithoutDoctype()), 0
    try:
        for chunk in body:
            size += len(chunk)
            if size > _MAX_BYTES:
                raise ParseError(f"it is over {_MAX_BYTES >> 20} MB")
            parser.feed(chunk)
        responses: list[Element] = parser.close().findall("{DAV:}response")
        if not responses:
            raise ParseError("it names nothing, not even the folder")
    except (ParseError, LookupError, ValueError) as error:
        raise Unavailable(f"The listing of {url} is unusable: {error}. Check the server.") from None
    return responses


def _segments(url: str) -> list[str]:
    # Some servers leave `#` as it is.
    return [unquote(part) for part in urlsplit(url.replace("#", "%23")).path.split("/") if part]


def _entry(path: str, response: Element) -> Member:
    properties: dict[str, str] = {}
    for group in response.findall("{DAV:}propstat"):
        if "200" in group.findtext("{DAV:}status", "200").split():
            for element in group.findall("{DAV:}prop/*"):
                properties[element.tag.removeprefix("{DAV:}")] = (element.text or "").strip()
    if not properties:
        status = response.findtext(".//{DAV:}status", "nothing").strip()
        return Skipped(path, f"the server answered {status}", temporary=True)
    if response.find(".//{DAV:}resourcetype/{DAV:}collection") is not None:
        return Subfolder(path)
    etag = properties.get("getetag", "")
    modified = properties.get("getlastmodified", "")
    size = properties.get("getcontentlength", "")
    # With neither an ETag nor a time, the content may differ at every listing.
    version = f"{etag} {modified} {size}" if etag or modified else str(time.time_ns())
    return File(path, version, int(size) if size.isdecimal() else 0, timestamp(modified))

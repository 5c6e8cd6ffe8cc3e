"""The question and the answer of a WebDAV PROPFIND (RFC 4918)."""

import time
from collections.abc import Iterable, Iterator
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from pkb.errors import Unavailable
from pkb.formats.names import fold_name
from pkb.sources.base import File, Skipped

QUESTION = (
    b'<?xml version="1.0" encoding="utf-8"?><propfind xmlns="DAV:"><prop>'
    b"<resourcetype/><getetag/><getlastmodified/><getcontentlength/></prop></propfind>"
)
_MAX_BYTES = 256 * 2**20


class _WithoutDoctype(TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ParseError("it has a DOCTYPE")  # Only a DOCTYPE can declare entities.


def entries(body: Iterable[bytes], url: str, path: str) -> Iterator[File | Skipped | str]:
    """What lies in the folder `path`, which is at `url`, or else the file `path`. A subfolder is its path."""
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
            yield Skipped(entry if isinstance(entry, str) else entry.path, "its name is not a UTF-8 file name")
        elif names or isinstance(entry, File):
            yield entry


def timestamp(http_date: str) -> float:
    """0 for what is not a date."""
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(http_date)) else 0
    except (ValueError, OverflowError):
        return 0


def _responses(body: Iterable[bytes], url: str) -> list[Element]:
    parser, size = XMLParser(target=_WithoutDoctype()), 0
    try:
        for chunk in body:
            if (size := size + len(chunk)) > _MAX_BYTES:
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


def _entry(path: str, response: Element) -> File | Skipped | str:
    properties = {
        element.tag.removeprefix("{DAV:}"): element
        for group in response.findall("{DAV:}propstat")
        if "200" in group.findtext("{DAV:}status", "200").split()
        for element in group.findall("{DAV:}prop/*")
    }
    if not properties:
        status = response.findtext(".//{DAV:}status", "nothing").strip()
        return Skipped(path, f"the server answered {status}", temporary=True)
    if response.find(".//{DAV:}resourcetype/{DAV:}collection") is not None:
        return path
    etag, modified, size = (
        (properties[name].text or "").strip() if name in properties else ""
        for name in ("getetag", "getlastmodified", "getcontentlength")
    )
    # With neither an ETag nor a time, the content may differ at every look.
    version = f"{etag} {modified} {size}" if etag or modified else str(time.time_ns())
    return File(path, version, int(size) if size.isdecimal() else 0, timestamp(modified))

"""Finds a note's links by URL, which may cite a message or a file in any source."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyromark

from pkb.formats.names import fold_name, name_key
from pkb.formats.note.frontmatter import read_frontmatter
from pkb.formats.note.markdown import OPTIONS

_SCHEMES = ("file", "obsidian", "pkb", "s3", "imap")
_URL = re.compile(rf"mid:|(?:{'|'.join(_SCHEMES)}|https?)://")
# The next two patterns begin at `://` and look behind, because a literal start is found many times faster than a choice
# of words.
_AFTER_SCHEME = re.compile("://(?:{})".format("|".join(f"(?<={scheme}://)" for scheme in _SCHEMES)))
_WEB_HOST = re.compile(r"://(?:(?<=http://)|(?<=https://))([^/\s]{1,300}+)/")
_IN_PROPERTY = re.compile(rf"""(?:\]\(<?|[:-] +["']?)((?:{_URL.pattern})[^\s"'<>)]++)""")
"""A URL in frontmatter: the destination of a Markdown link, or the whole of a value or a list item."""
_PKB_URI = re.compile(r"pkb://(?:notes|documents|messages)/([^#]+)")
_OBSIDIAN_PARAMETER = re.compile(r"[?&](path|vault|file)=([^&#]*)")
_PART_OF_FILE = re.compile(r"(?:(?<=\.md)|(?<=\.pdf))#.*")


class WrittenUrl(NamedTuple):
    offset: int
    url: str


class ObsidianUrl(NamedTuple):
    """What an `obsidian://open` URL names: either a `path` on the disk, or a `vault` and a `file` in it."""

    path: str = ""
    vault: str = ""
    file: str = ""


def find_urls(text: str) -> list[WrittenUrl]:
    """Returns the URLs of inline links, autolinks, reference definitions and properties, in order."""
    frontmatter = read_frontmatter(text)
    in_properties = _IN_PROPERTY.finditer(text, frontmatter.start, frontmatter.end)
    urls = [WrittenUrl(found.start(1), found[1]) for found in in_properties]
    body = text[frontmatter.body_start :].encode(errors="replace")
    offset, position = frontmatter.body_start, 0
    for start, url in sorted(_destinations(body.decode())):
        if _URL.match(url):
            offset += len(body[position:start].decode())
            position = start
            urls.append(WrittenUrl(offset, url))
    return urls


def item_urls(text: str) -> list[WrittenUrl]:
    """Returns the URLs that are not `http` or `https`. A quick test saves parsing most notes."""
    if "mid:" not in text and not _AFTER_SCHEME.search(text):
        return []
    return [written for written in find_urls(text) if not written.url.startswith("http")]


def web_hosts(text: str) -> set[str]:
    """Returns the hosts of all web addresses in the text, whether or not they are links."""
    return set(_WEB_HOST.findall(text))


def id_in(url: str) -> str | None:
    """Returns the id of the item that a `mid:` or `pkb://` URL names."""
    if url.startswith("mid:"):
        return f"mail:{unquote(url.removeprefix('mid:').partition('#')[0]).strip('<>')}"
    uri = _PKB_URI.match(url)
    return unquote(uri[1]) if uri else None


def obsidian_url(url: str) -> ObsidianUrl:
    """Parses an `obsidian://open` URL, and drops the heading or page that it names.

    Any other URL gives empty fields.
    """
    if not url.startswith("obsidian://open?"):
        return ObsidianUrl()
    given = ObsidianUrl(**{name: unquote(value) for name, value in _OBSIDIAN_PARAMETER.findall(url)})
    return given._replace(path=_PART_OF_FILE.sub("", given.path).replace("\\", "/"), file=given.file.partition("#")[0])


def url_key(url: str) -> str:
    """Returns a lookup key that is the same for all spellings of one URL."""
    if id := id_in(url):
        return id_key(id)
    in_obsidian = obsidian_url(url)
    return name_key(in_obsidian.path or in_obsidian.file or without_query_and_fragment(url))


def id_key(id: str) -> str:
    """Returns the `url_key` of any URL that names this id."""
    return fold_name(id.partition("/")[0]) if id.startswith("mail:") else name_key(id)


def without_query_and_fragment(url: str) -> str:
    """Returns the URL percent-decoded, and without its query and fragment."""
    return unquote(url.partition("#")[0].partition("?")[0])


def _destinations(markdown: str) -> Iterator[tuple[int, str]]:
    """Yields the destination of each link, after the byte offset at which the link begins."""
    events: Any = pyromark.events_with_range(markdown, options=OPTIONS)
    for event, where in events:
        opened = event.get("Start") if isinstance(event, dict) else None
        link = isinstance(opened, dict) and (opened.get("Link") or opened.get("Image"))
        if link and link["link_type"] in ("Inline", "Autolink"):
            yield where["start"], link["dest_url"]
    for definition in pyromark.reference_definitions(markdown, options=OPTIONS).values():
        yield definition["span"]["start"], definition["dest"]

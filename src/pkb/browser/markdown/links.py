"""Links and pictures. The page reads a fragment as `#id=...&section=...`, `#line=...` or `#missing=...`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import NamedTuple
from urllib.parse import unquote, urlencode

from pkb.browser.markdown.budget import Budget
from pkb.browser.markdown.markup import caption, element
from pkb.browser.markdown.meanings import WikiLink
from pkb.browser.markdown.sanitising import EXTERNAL
from pkb.formats.note.note import is_markdown

Resolve = Callable[[str, str], str | None]
"""From a link's target and style to the id that it leads to."""
Embed = Callable[[str, str, Budget], str | None]
"""From an id and a section to HTML that shows them in place. None for what is no note."""

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_PAGE = re.compile(r"page=(\d{1,6})(?:&|$)")
_SIZE = re.compile(r"(?:^|\|) *(\d{1,4})(?: *x *(\d{1,4}))? *$")
_LONGEST_TITLE = 500


@dataclass(frozen=True)
class Origin:
    """The item that a text is from, and how its links are followed."""

    id: str = ""
    resolve: Resolve = lambda target, style: None
    embed: Embed = lambda id, section, budget: None


class Target(NamedTuple):
    """Where a link leads: to an item, or a section of its own; to a `url` outside; or by a `name`, to nothing."""

    name: str = ""
    id: str | None = None
    section: str = ""
    url: str | None = None

    @property
    def href(self) -> str | None:
        if self.url:
            return self.url if EXTERNAL.match(self.url) else None
        if self.name and not self.id:
            return fragment(missing=self.name)
        if self.id and (page := _PAGE.match(self.section)):
            return fragment(id=self.id, page=page[1])
        return fragment(id=self.id, section=self.section) if self.id or self.section else None

    @property
    def attributes(self) -> dict[str, str | None]:
        """An address that cannot be followed from here can still be read."""
        href = self.href
        return {"href": href, "title": self.url[:_LONGEST_TITLE] if self.url and not href else None}


def fragment(**fields: object) -> str:
    return "#" + urlencode({name: value for name, value in fields.items() if value})


class Links:
    """Of one part."""

    def __init__(self, origin: Origin, budget: Budget, *, is_embedded: bool) -> None:
        self.budget = budget
        self.own_id = origin.id if is_embedded else None
        """What a link to the text itself must name."""
        self._origin = origin
        self._resolve = cache(origin.resolve)

    def target_of(self, address: str | WikiLink, style: str = "markdown") -> Target:
        if isinstance(address, WikiLink):
            return self._named(address.target, address.section, "wiki")
        if EXTERNAL.match(address):
            return Target(url=address)
        if _SCHEME.match(address):
            cited = self._resolve(address, "url")
            return Target(id=cited, section=_cited_section(address)) if cited else Target(url=address)
        name, _, section = address.partition("#")
        return self._named(unquote(name).strip(), unquote(section).strip(), style)

    def embed_html(self, target: Target, label: str, *, in_link: bool) -> str:
        """A note in place, or else a link, which the page replaces where it leads to a picture or a base."""
        id = target.id if target.name else self._origin.id
        if id and not target.url and not in_link and (note := self._origin.embed(id, target.section, self.budget)):
            return note
        size = _SIZE.search(label)
        label = label[: size.start()] if size else label
        html = escape(label.strip() or "#".join(filter(None, [target.name, target.section])) or _name_of(target.url))
        if target.url and target.url.startswith("data:"):
            return element("span.embed", f"{html} {caption('stored in the text, and not shown here')}")
        width, height = size.groups() if size else (None, None)
        file = {"data_file": target.id, "data_width": width, "data_height": height}
        if in_link:
            return element("span.embed", html, **file)
        remark = {"title": "Not loaded, since it is on the web"} if target.url and target.href else {}
        link = element("a.embed", html, **target.attributes | remark, **file)
        if target.id and target.id.lower().endswith(".base"):
            return self.base_html(link, target.name, target.section)
        return link

    def base_html(self, fallback: str, base: str, view: str = "") -> str:
        if not is_markdown(self._origin.id) and base.startswith("block "):
            return fallback
        return element("div.base", fallback, data_id=self._origin.id, data_base=base, data_view=view or None)

    def _named(self, name: str, section: str, style: str) -> Target:
        return Target(name, self._resolve(name, style) if name else self.own_id, section)


def _cited_section(url: str) -> str:
    """Obsidian's addresses have it encoded."""
    return unquote(url).partition("#")[2]


def _name_of(url: str | None) -> str:
    """Of a picture that has no label."""
    return f"Picture on {url.split('/')[2]}" if url and EXTERNAL.match(url) and "//" in url else "Picture"

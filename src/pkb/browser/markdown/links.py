"""Resolves and renders links and embeds.

An internal link's address is a fragment that the page reads: `#id=...&section=...`, `#line=...` or `#missing=...`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import NamedTuple
from urllib.parse import unquote, urlencode

from pkb.browser.markdown.budget import RenderBudget
from pkb.browser.markdown.markup import caption, element
from pkb.browser.markdown.sanitising import EXTERNAL
from pkb.browser.markdown.tokens import WikiLink
from pkb.formats.base.base_file import is_base
from pkb.formats.note.note import is_markdown

Resolve = Callable[[str, str], str | None]
"""Takes a link's target and style, and returns the id that it leads to."""
Embed = Callable[[str, str, RenderBudget], str | None]
"""Takes an id and a section, and returns HTML that shows them in place, or None if the item is not a note."""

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


class LinkTarget(NamedTuple):
    """Where a link leads.

    With an `id` it leads to an item, and with a `url` outside. With only a `section` it leads into its own text, and
    with only a `name` it is broken.
    """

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
        """The attributes of the `a` element. An address that the page cannot open is shown as a tooltip."""
        href = self.href
        return {"href": href, "title": self.url[:_LONGEST_TITLE] if self.url and not href else None}


def fragment(**fields: object) -> str:
    return "#" + urlencode({name: value for name, value in fields.items() if value})


class LinkRenderer:
    """Resolves the links and renders the embeds of one part."""

    def __init__(self, origin: Origin, budget: RenderBudget, *, is_embedded: bool) -> None:
        self.budget = budget
        self.own_id = origin.id if is_embedded else None
        """The id for links within the text. They need one only when it is embedded in another item."""
        self._origin = origin
        self._resolve = cache(origin.resolve)

    def target_of(self, address: str | WikiLink, style: str = "markdown") -> LinkTarget:
        if isinstance(address, WikiLink):
            return self._named(address.target, address.section, "wiki")
        if EXTERNAL.match(address):
            return LinkTarget(url=address)
        if _SCHEME.match(address):
            cited = self._resolve(address, "url")
            return LinkTarget(id=cited, section=_cited_section(address)) if cited else LinkTarget(url=address)
        name, _, section = address.partition("#")
        return self._named(unquote(name).strip(), unquote(section).strip(), style)

    def embed_html(self, target: LinkTarget, label: str, *, in_link: bool) -> str:
        """Renders an embedded note in place.

        Anything else becomes a link, which the page replaces if it leads to a picture or a base.
        """
        id = target.id if target.name else self._origin.id
        if id and not target.url and not in_link:
            note_html = self._origin.embed(id, target.section, self.budget)
            if note_html:
                return note_html
        size = _SIZE.search(label)
        label = label[: size.start()] if size else label
        written_target = "#".join(filter(None, [target.name, target.section]))
        html = escape(label.strip() or written_target or _picture_name(target.url))
        if target.url and target.url.startswith("data:"):
            return element("span.embed", f"{html} {caption('stored in the text, and not shown here')}")
        width, height = size.groups() if size else (None, None)
        file = {"data_file": target.id, "data_width": width, "data_height": height}
        if in_link:
            return element("span.embed", html, **file)
        remark = {"title": "Not loaded, since it is on the web"} if target.url and target.href else {}
        link = element("a.embed", html, **target.attributes | remark, **file)
        if target.id and is_base(target.id):
            return self.base_html(link, target.name, target.section)
        return link

    def base_html(self, fallback: str, base: str, view: str = "") -> str:
        """Wraps `fallback` in an element that the page fills with the base's table."""
        if not is_markdown(self._origin.id) and base.startswith("block "):
            return fallback
        return element("div.base", fallback, data_id=self._origin.id, data_base=base, data_view=view or None)

    def _named(self, name: str, section: str, style: str) -> LinkTarget:
        return LinkTarget(name, self._resolve(name, style) if name else self.own_id, section)


def _cited_section(url: str) -> str:
    """Returns the section that a URL names. In Obsidian's addresses the `#` itself is percent-encoded."""
    return unquote(url).partition("#")[2]


def _picture_name(url: str | None) -> str:
    """Returns a name for a picture that has no label."""
    return f"Picture on {url.split('/')[2]}" if url and EXTERNAL.match(url) and "//" in url else "Picture"

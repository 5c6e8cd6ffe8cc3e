"""Renders the HTML in a note. Each tag is rebuilt, so that none can carry an attribute that the page acts on."""

from collections.abc import Callable
from html import unescape
from itertools import takewhile

from pkb.browser.markdown.html_tags import OPTIONAL_END, TAG_OR_COMMENT, VOID_ELEMENTS, HtmlTag, is_self_closed
from pkb.browser.markdown.links import LinkRenderer
from pkb.browser.markdown.markup import checkbox, opening
from pkb.browser.markdown.sanitising import TAGS
from pkb.formats.note.raw_html import ATTRIBUTE

_KEPT_ATTRIBUTES = ("title", "dir", "open", "start", "colspan", "rowspan", "align")
_SHOWN_AS = {
    **dict.fromkeys(("article", "aside", "footer", "header", "main", "nav", "section"), "div"),
    **dict.fromkeys(("big", "font", "label", "picture"), "span"),
}
_MAX_DEPTH = 100


class RawHtmlRenderer:
    """Renders the raw HTML of one part. It tracks the open tags, since a later block may close them."""

    def __init__(self, links: LinkRenderer, written: Callable[[str], str], text_html: Callable[[str], str]) -> None:
        self._links = links
        self._written = written
        self._text_html = text_html
        self._open: list[str] = []

    @property
    def in_link(self) -> bool:
        return "a" in self._open

    def html(self, markup: str) -> str:
        parts, position = [], 0
        for found in TAG_OR_COMMENT.finditer(markup):
            parts.append(self._text_html(unescape(markup[position : found.start()])))
            if found["name"]:
                # An unknown tag is shown, because `List<String>` is more likely than a forgotten element.
                tag = self._tag(found)
                parts.append(self._text_html(found[0]) if tag is None else tag)
            position = found.end()
        return "".join(parts) + self._text_html(unescape(markup[position:]))

    def _tag(self, found: HtmlTag) -> str | None:
        """Rebuilds a tag, or returns None if it is to be shown as text."""
        name = _SHOWN_AS.get(found["name"].lower(), found["name"].lower())
        given = self._attributes(found["attributes"] or "")
        if name == "img" and "src" in given:
            return self._picture(given)
        if name == "input":
            return checkbox("checked" in given) if given.get("type") == "checkbox" else None
        if name not in TAGS:
            return None
        if found["slash"]:
            return self._close_element(name)
        if len(self._open) >= _MAX_DEPTH:
            return None
        html = self._open_element(name, given)
        if is_self_closed(found) and name not in VOID_ELEMENTS:
            html += self._close_element(name)
        return html

    def _open_element(self, name: str, given: dict[str, str]) -> str:
        """Opens an element. A cell, a row or a list item first closes the one before it."""
        may_end = takewhile(lambda open_name: open_name in OPTIONAL_END, reversed(self._open))
        ended = self._close_element(name) if name in may_end else ""
        if name not in VOID_ELEMENTS:
            self._open.append(name)
        link = self._links.target_of(given.get("href", ""), "html").attributes if name == "a" else {}
        kept = {key: value for key, value in given.items() if key in _KEPT_ATTRIBUTES}
        return ended + opening(name, **link | kept)

    def _close_element(self, name: str) -> str:
        """Closes an element only if the note opened it, so that a stray end tag cannot close one of pkb's."""
        if name not in self._open:
            return ""
        while self._open.pop() != name:
            pass
        return f"</{name}>"

    def _picture(self, given: dict[str, str]) -> str:
        size = [given.get(side, "").removesuffix("px") for side in ("width", "height")]
        label = given.get("alt", "")
        if size[0].isdecimal():
            label += "|" + "x".join(filter(str.isdecimal, size))
        return self._links.embed_html(self._links.target_of(given.get("src", ""), "html"), label, in_link=self.in_link)

    def _attributes(self, markup: str) -> dict[str, str]:
        return {
            found["name"].lower(): unescape(self._written(found["double"] or found["single"] or found["bare"] or ""))
            for found in ATTRIBUTE.finditer(markup)
        }

"""Renders a note's properties as its frontmatter spells them. As in Obsidian, their only markup is links."""

import re
from html import escape

import yaml

from pkb.browser.markdown.links import Origin, Resolve
from pkb.browser.markdown.markup import caption, checkbox, element
from pkb.browser.markdown.sanitising import sanitised
from pkb.browser.markdown.text import MarkdownText
from pkb.browser.results import ShownItem, ShownProperty
from pkb.formats.note.frontmatter import Frontmatter, is_bare_wikilink, scalar_text, scalar_value
from pkb.formats.note.links import WIKILINK
from pkb.formats.note.tags import TAG_KEYS

_LINK = re.compile(rf"{WIKILINK.pattern}|\[[^\[\]\n]++\]\((?:[^()\s]|\([^()\s]*+\))++\)|(?:https?|obsidian)://\S++")
_MOST_BYTES = 60_000
_LEFT_OUT = caption("The rest is too long to show here")


def shown_properties(frontmatter: Frontmatter, head: ShownItem, resolve: Resolve) -> list[ShownProperty]:
    """Renders the properties, except those that the item's header, `head`, already shows."""
    values = _ValueRenderer(resolve)
    properties: list[ShownProperty] = []
    for key, value in frontmatter.root.value if frontmatter.root else ():
        name = scalar_text(key)
        if values.room <= 0:
            return [*properties, ShownProperty(name="…", html=_LEFT_OUT)]
        if not _is_in_head(name.lower(), scalar_text(value), head):
            properties.append(ShownProperty(name=values.take(name), html=sanitised(values.html(value))))
    return properties


def _is_in_head(name: str, value: str, head: ShownItem) -> bool:
    return name in TAG_KEYS or (name, value) in (("title", head.title), ("date", head.date[:10]))


class _ValueRenderer:
    """Renders the values of one note's properties, until the bytes in `room` are used up."""

    def __init__(self, resolve: Resolve) -> None:
        self.room = _MOST_BYTES
        self._resolve = resolve

    def take(self, text: str) -> str:
        """Cuts a text to the room that is left, and deducts its size."""
        kept = text.encode()[: max(self.room, 0)].decode(errors="ignore")
        self.room -= len(escape(kept).encode()) + len('<span class="value"></span>')
        return kept

    def html(self, node: yaml.Node) -> str:
        if is_bare_wikilink(node):
            return self._text_html(f"[[{scalar_text(node.value[0].value[0])}]]")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar_html(node)
        entries: list[str] = []
        for entry in node.value:
            if self.room <= 0:
                return "".join(entries) + _LEFT_OUT
            if isinstance(entry, tuple):
                key, value = entry
                name = element("span.quiet", escape(f"{self.take(scalar_text(key))}:"))
                entries.append(element("div", f"{name} {self.html(value)}"))
            else:
                entries.append(element("div.value", self.html(entry)))
        return "".join(entries)

    def _scalar_html(self, node: yaml.ScalarNode) -> str:
        text = scalar_text(node)
        value = None if node.style else scalar_value(text)
        if isinstance(value, bool):
            return checkbox(value, title=self.take(text))
        return self._text_html(text)

    def _text_html(self, whole: str) -> str:
        text = self.take(whole)
        parts, position = [], 0
        for link in _LINK.finditer(text):
            if self.room <= 0:
                break
            html = MarkdownText(link[0], Origin(resolve=self._resolve)).line_html()
            self.room -= len(html)
            parts += [escape(text[position : link.start()]), html]
            position = link.end()
        return "".join(parts) + escape(text[position:]) + ("" if text == whole else _LEFT_OUT)

"""A note's properties, spelled as its frontmatter has them. As in Obsidian, their only markup is links."""

import re
from html import escape

import yaml

from pkb.browser.markdown.links import Origin, Resolve
from pkb.browser.markdown.markup import caption, checkbox, element
from pkb.browser.markdown.sanitising import sanitised
from pkb.browser.markdown.text import MarkdownText
from pkb.browser.results import Property, ShownItem
from pkb.formats.note.frontmatter import Frontmatter, is_bare_wikilink, key_text, typed
from pkb.formats.note.links import WIKILINK
from pkb.formats.note.tags import TAG_KEYS

_LINK = re.compile(rf"{WIKILINK.pattern}|\[[^\[\]\n]++\]\((?:[^()\s]|\([^()\s]*+\))++\)|(?:https?|obsidian)://\S++")
_MOST_BYTES = 60_000
_LEFT_OUT = caption("The rest is too long to show here")


def shown_properties(frontmatter: Frontmatter, head: ShownItem, resolve: Resolve) -> list[Property]:
    """Without those that the `head` shows already."""
    values = _Values(resolve)
    properties: list[Property] = []
    for key, value in frontmatter.root.value if frontmatter.root else ():
        name = key_text(key)
        if values.room <= 0:
            return [*properties, Property(name="…", html=_LEFT_OUT)]
        if not _is_in_head(name.lower(), key_text(value), head):
            properties.append(Property(name=values.fitting(name), html=sanitised(values.html(value))))
    return properties


def _is_in_head(name: str, value: str, head: ShownItem) -> bool:
    return name in TAG_KEYS or (name, value) in (("title", head.title), ("date", head.date[:10]))


class _Values:
    def __init__(self, resolve: Resolve) -> None:
        self.room = _MOST_BYTES
        self._resolve = resolve

    def fitting(self, text: str) -> str:
        kept = text.encode()[: max(self.room, 0)].decode(errors="ignore")
        self.room -= len(escape(kept).encode()) + len('<span class="value"></span>')
        return kept

    def html(self, node: yaml.Node) -> str:
        if is_bare_wikilink(node):
            return self._text_html(f"[[{key_text(node.value[0].value[0])}]]")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar_html(node)
        entries: list[str] = []
        for entry in node.value:
            if self.room <= 0:
                return "".join(entries) + _LEFT_OUT
            if isinstance(entry, tuple):
                name = element("span.quiet", escape(f"{self.fitting(key_text(entry[0]))}:"))
                entries.append(element("div", f"{name} {self.html(entry[1])}"))
            else:
                entries.append(element("div.value", self.html(entry)))
        return "".join(entries)

    def _scalar_html(self, node: yaml.ScalarNode) -> str:
        text = key_text(node)
        if not node.style and isinstance(value := typed(text), bool):
            return checkbox(value, title=self.fitting(text))
        return self._text_html(text)

    def _text_html(self, whole: str) -> str:
        text = self.fitting(whole)
        parts, position = [], 0
        for link in _LINK.finditer(text):
            if self.room <= 0:
                break
            html = MarkdownText(link[0], Origin(resolve=self._resolve)).line_html()
            self.room -= len(html)
            parts += [escape(text[position : link.start()]), html]
            position = link.end()
        return "".join(parts) + escape(text[position:]) + ("" if text == whole else _LEFT_OUT)

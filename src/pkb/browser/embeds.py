"""Notes that are shown inside others."""

from html import escape

from pkb.browser.markdown.links import Origin, fragment
from pkb.browser.markdown.markup import caption, element
from pkb.browser.markdown.places import find_place
from pkb.browser.markdown.text import MarkdownText
from pkb.errors import PkbError
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.text import line_number
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched

_DEEPEST = 4
_MOST_EMBEDS = 100
_MOST_HTML_BYTES = 100_000
_MOST_CHARS_READ = 5_000_000


def origin_of(kb: KnowledgeBase, id: str) -> Origin:
    return Origin(id, kb.link_resolver(id), lambda: Embeds(kb, id).html)


def keeps_breaks(item: Fetched) -> bool:
    """Obsidian does. Markdown from elsewhere is often wrapped by hand."""
    return item.url.startswith("obsidian:")


class Embeds:
    """Of one part, at all levels. Those that it has no room for are links."""

    def __init__(self, kb: KnowledgeBase, id: str) -> None:
        self._kb = kb
        self._around = [(id, "")]
        self._opened: dict[str, tuple[Note, MarkdownText]] = {}
        self._count = self._html_bytes = self._chars_read = 0

    def html(self, id: str, section: str) -> str | None:
        if not is_markdown(id):
            return None
        name = " > ".join(filter(None, [Note(id, "").stem, *section.split("#")]))
        link = element("a.embed-title", escape(name), href=fragment(id=id, section=section))
        return element("div.embedded", link + self._content(id, section))

    def _content(self, id: str, section: str) -> str:
        if (id, section) in self._around:
            return caption("Not shown again inside itself")
        if not self._has_room():
            return caption("Not shown here: this page embeds too much")
        self._count += 1
        try:
            note, text = self._open(id)
        except PkbError as error:
            return caption(escape(f"Not shown here: {error}"))
        self._chars_read += len(note.text)
        place = find_place(note, section) if section else (0, len(note.text))
        if not place:
            return caption("The note has no such heading or block")
        first, last = (line_number(note.text, offset) for offset in (place[0], max(place[0], place[1] - 1)))
        bytes_before = self._html_bytes
        self._around.append((id, section))
        html, cut_at = text.excerpt(first, last)
        self._around.pop()
        self._html_bytes = bytes_before + len(html.encode())
        if cut_at:
            return html + caption(element("a", "Cut short here · read on", href=fragment(id=id, line=cut_at)))
        return html or caption("It has no text")

    def _has_room(self) -> bool:
        is_small = self._html_bytes < _MOST_HTML_BYTES and self._chars_read < _MOST_CHARS_READ
        return is_small and self._count < _MOST_EMBEDS and len(self._around) <= _DEEPEST

    def _open(self, id: str) -> tuple[Note, MarkdownText]:
        if id not in self._opened:
            item = self._kb.whole(id)
            note = Note(id, item.text)
            origin = Origin(id, self._kb.link_resolver(id), lambda: self.html)
            self._opened[id] = note, MarkdownText(item.text, origin, keeps_breaks=keeps_breaks(item), title=note.stem)
        return self._opened[id]

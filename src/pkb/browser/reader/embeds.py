"""Renders notes that are embedded in other notes."""

from html import escape

from pkb.browser.markdown.budget import RenderBudget
from pkb.browser.markdown.links import Origin, fragment
from pkb.browser.markdown.markup import caption, element
from pkb.browser.markdown.sections import find_section
from pkb.browser.markdown.text import MarkdownText
from pkb.errors import PkbError
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.text import line_number
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched


def origin_of(kb: KnowledgeBase, id: str) -> Origin:
    return Origin(id, kb.link_resolver(id), _EmbedRenderer(kb, id).html)


def keeps_breaks(item: Fetched) -> bool:
    """Whether a single line break is shown as one. Obsidian shows it, but other Markdown is often hard-wrapped."""
    return item.url.startswith("obsidian:")


class _EmbedRenderer:
    """Renders the embeds of the item `id`, at every depth. One that is not shown becomes a link with the reason."""

    def __init__(self, kb: KnowledgeBase, id: str) -> None:
        self._kb = kb
        self._id = id
        self._opened: dict[str, tuple[Note, MarkdownText]] = {}

    def html(self, id: str, section: str, budget: RenderBudget) -> str | None:
        if not is_markdown(id):
            return None
        headings = [part for part in section.split("#") if part and not part.startswith("^")]
        name = " > ".join([Note(id, "").stem, *headings])
        link = element("a.embed-title", escape(name), href=fragment(id=id, section=section))
        if (id, section) in [(self._id, ""), *budget.open_embeds]:
            return element("div.embedded", link + caption("Not shown again inside itself"))
        if not budget.allows_embed:
            return element("div.embedded", link + caption("Not shown here: too much is embedded"))
        return element("div.embedded", link + self._content(id, section, budget))

    def _content(self, id: str, section: str, budget: RenderBudget) -> str:
        budget.embeds += 1
        try:
            note, text = self._open(id)
        except PkbError as error:
            return caption(escape(f"Not shown here: {error}"))
        budget.chars_read += len(note.text)
        place = find_section(note, section) if section else (0, len(note.text))
        if not place:
            return caption(escape(f"It has no heading or block called “{section}”"))
        start, end = place
        first, last = line_number(note.text, start), line_number(note.text, max(start, end - 1))
        bytes_before = budget.html_bytes
        budget.open_embeds.append((id, section))
        html, cut_at = text.excerpt(first, last, budget)
        budget.open_embeds.pop()
        budget.html_bytes = bytes_before + len(html.encode())
        if cut_at:
            return html + caption(element("a", "Cut short here · read on", href=fragment(id=id, line=cut_at)))
        return html or caption("It has no text")

    def _open(self, id: str) -> tuple[Note, MarkdownText]:
        if id not in self._opened:
            item = self._kb.whole(id)
            note = Note(id, item.text)
            origin = Origin(id, self._kb.link_resolver(id), self.html)
            self._opened[id] = note, MarkdownText(item.text, origin, keeps_breaks=keeps_breaks(item), title=note.stem)
        return self._opened[id]

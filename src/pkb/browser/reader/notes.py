"""Builds the header and text of a note, and renders the Markdown in a vault's other files."""

from pkb.browser.markdown.sections import find_section
from pkb.browser.markdown.text import MarkdownText
from pkb.browser.marks.marking import Marker, matched_words
from pkb.browser.reader.embeds import keeps_breaks, origin_of
from pkb.browser.reader.parts import TextInParts
from pkb.browser.reader.plain import PlainText
from pkb.browser.reader.properties import shown_properties
from pkb.browser.results import ShownItem
from pkb.formats.note.hidden import blank_spans
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.note.raw_html import html_comments
from pkb.formats.text import line_number
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched
from pkb.notices import join_notices

_MOST_WORDS_NAMED = 5


def add_head(kb: KnowledgeBase, shown: ShownItem, item: Fetched) -> None:
    shown.tags = item.metadata["tags"]
    shown.keeps_breaks = keeps_breaks(item)
    shown.properties = shown_properties(Note(item.id, item.text).frontmatter, shown, kb.link_resolver(item.id))


def text_of(kb: KnowledgeBase, item: Fetched) -> TextInParts:
    if not is_markdown(item.id):
        return PlainText(item.text)
    return MarkdownText(item.text, origin_of(kb, item.id), keeps_breaks=keeps_breaks(item), title=item.title)


def shown_line(text: TextInParts, line: int, matches: Marker) -> int:
    """Returns the line on which a written line is shown. They differ for footnotes, which move to the end."""
    return text.shown_line(line, matches) if isinstance(text, MarkdownText) else line


def explain_comments(shown: ShownItem, item: Fetched, matches: Marker) -> None:
    """Adds a notice if a note seems empty, or seems to lack a match, because comments are searched but not shown."""
    note = Note(item.id, item.text)
    comments = [*note.comments, *html_comments(note.text, note.structure)] if _may_have_comments(note) else []
    words = {word for start, end in comments for word in matched_words(note.text[start:end], matches)}
    if words:
        words -= matched_words(f"{item.title}\n{blank_spans(note.text, comments)}", matches)
    if words:
        named = ", ".join(f"“{word}”" for word in sorted(words)[:_MOST_WORDS_NAMED])
        shown.notice = join_notices(f"Found only in a comment, which is not shown here: {named}.", shown.notice)
    elif comments and shown.parts == 1 and not shown.html.strip():
        shown.notice = join_notices("Its text is all comments, which are not shown here.", shown.notice)


def _may_have_comments(note: Note) -> bool:
    """A quick check that saves parsing most notes."""
    return "%%" in note.text or "<!--" in note.text


def markdown_html(kb: KnowledgeBase, id: str, text: str) -> str:
    """Renders a short text inside the item `id`, such as a card of a canvas."""
    return MarkdownText(text, origin_of(kb, id), first_line=None).whole_html()


def line_of(text: str, section: str) -> int | None:
    place = find_section(Note("any.md", text), section)
    return line_number(text, place[0]) if place else None

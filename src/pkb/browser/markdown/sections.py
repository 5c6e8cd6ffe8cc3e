"""Finds the span of a note that the section of a link names."""

from contextlib import suppress

from pkb.browser.markdown.footnotes import footnote_definitions
from pkb.errors import NotFound
from pkb.formats.note.anchors import Anchors
from pkb.formats.note.blocks import find_block
from pkb.formats.note.markdown import Span
from pkb.formats.note.note import Note


def find_section(note: Note, section: str) -> Span | None:
    """Accepts `Heading`, `Parent#Child`, `^block`, `[^footnote]`, a slug or an id. The first match counts."""
    headings = note.structure.headings
    anchors = Anchors(note.text, headings)
    anchor = anchors.find(section, "wiki") or anchors.find(section, "markdown")
    if anchor and anchor.headings:
        index = anchor.headings[-1]
        following = (later.start for later in headings[index + 1 :] if later.level <= headings[index].level)
        return headings[index].start, next(following, len(note.text))
    if anchor and anchor.kind == "id":
        return anchors.offset_of_id(section), anchors.offset_of_id(section)
    name = section.strip().rpartition("#")[2]
    if name.startswith("^"):
        with suppress(NotFound):
            return find_block(note.text, name[1:])
    if name.startswith("[^"):
        start = footnote_definitions(note).get(name[2:-1].casefold())
        if start is not None:
            return start, start
    return None

"""Finds the references to footnotes that a note does not define."""

import re

from pkb.formats.note.markdown import within
from pkb.formats.note.note import Note

_MARK = re.compile(r"(?<![\\\[#])\[\^[^\[\]\s]++\](?!\()")
"""Matches `[^label]`, unless it is escaped, a part of a wikilink, or the text of a link."""


def undefined_footnotes(note: Note) -> dict[str, str]:
    """Returns each reference that has no definition, as it is written, by its case-folded form."""
    marks = list(_MARK.finditer(note.text, note.frontmatter.body_start))
    if not marks:
        return {}
    structure = note.structure
    hiding = [structure.code, structure.comments, structure.formulas, structure.html]
    shown = [mark for mark in marks if not any(within(spans, mark.start()) for spans in hiding)]
    defined = {mark[0].casefold() for mark in shown if _is_definition(mark)}
    return {mark[0].casefold(): mark[0] for mark in shown if mark[0].casefold() not in defined}


def _is_definition(mark: re.Match[str]) -> bool:
    """Whether a colon follows the mark, and no word or punctuation comes directly before it."""
    text = mark.string
    preceding = text[max(mark.start() - 1, 0) : mark.start()]
    return text.startswith(":", mark.end()) and preceding.strip() in ("", ">")

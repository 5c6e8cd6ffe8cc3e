"""What a text holds besides CommonMark, and where. A note is read by the rules of the index, so that both agree."""

import re
from collections.abc import Iterator

from pkb.browser.markdown.footnotes import footnote_references, is_inline_footnote
from pkb.browser.markdown.html_tags import stray_tags
from pkb.browser.markdown.meanings import (
    MARGIN,
    BaseBlock,
    Callout,
    Checkbox,
    Drawing,
    Formula,
    Hidden,
    HighlightMark,
    Piece,
    Tag,
    TemplateCode,
    Verbatim,
    WebAddress,
    WikiLink,
)
from pkb.formats.note.blocks import block_marks
from pkb.formats.note.links import WIKILINK
from pkb.formats.note.markdown import Structure, within
from pkb.formats.note.note import Note
from pkb.formats.note.queries import query_blocks
from pkb.formats.note.tags import TEMPLATER_CODE
from pkb.formats.note.tasks import task_lines
from pkb.formats.text import LINE_END

_IN_ADDRESS = r"""(?:(?!\*\*|%%)[^\s<>"`|()\[\]\\\u3000-\u303f\uff01-\uff20]|\\[_*~&#$=])"""
_WEB_ADDRESS = re.compile(
    rf"http(?<![<a-zA-Z]http)s?://(?:{_IN_ADDRESS}|\({_IN_ADDRESS}{{0,200}}+\)){{1,4000}}(?<![.,;:!?'*_~\\])"
)
_ESCAPE = re.compile(r"\\(.)|&amp;")
_CALLOUT = re.compile(r">[ \t]*+(\[!(?P<type>[^\[\]|\r\n]++)(?:\|[^\[\]\r\n]*+)?\](?!\()(?P<fold>[+-]?))")
_HIGHLIGHT = re.compile(r"==(?<![=\\]==)(?!=)")
_LINK_DEFINITION = re.compile(rf"{MARGIN}(\[)(?!\^[^\]\r\n]++\])([^\[\]]++)(?<!\\)\]:")
_BRACKETED = re.compile(r"\[([^\[\]]++)\]")
_LONG_FENCE = "~" * 20
_QUOTE_MARGIN = re.compile(r"(?<=[\r\n])[ \t]*+>[ \t>]*+")


def note_pieces(note: Note, title: str | None) -> list[Piece]:
    """They may overlap. With a `title`, the note's head is shown elsewhere."""
    text, structure = note.text, note.structure
    marked = [
        *(Piece(*span, Hidden()) for span in note.comments),
        *(Piece(*mark.span(), Hidden()) for mark in block_marks(text)),
        *(Piece(*tag.whole, Tag(tag.name)) for tag in note.inline_tags),
        *(Piece(*code.span(), TemplateCode()) for code in TEMPLATER_CODE.finditer(text)),
        *(Piece(start, start + 1, Verbatim()) for start in stray_tags(note)),
        *_checkboxes(note),
        *_wikilinks(text),
        *_callouts(text),
        *_highlight_marks(text),
        *footnote_references(note),
        *_unused_definitions(text),
        *_web_addresses(text),
    ]
    in_prose = [piece for piece in marked if not within(structure.code, piece.start)]
    in_body = [*in_prose, *_formulas(text, structure), *_base_blocks(text), *_drawing(note)]
    return [*_head(note, title), *(piece for piece in in_body if piece.start >= note.frontmatter.body_start)]


def converted_pieces(text: str, *, has_formulas: bool) -> list[Piece]:
    """Of Markdown that pkb has made of a document, which has none of Obsidian's syntax."""
    note = Note("converted.md", text)
    pieces = [*_web_addresses(text), *_unused_definitions(text)]
    if "[^" in text:
        pieces += [piece for piece in footnote_references(note) if not is_inline_footnote(piece)]
    if has_formulas and "$" in text:
        pieces += _formulas(text, note.structure)
    return pieces


def _web_addresses(text: str) -> Iterator[Piece]:
    for found in _WEB_ADDRESS.finditer(text):
        start, written = found.start(), found[0]
        if written.endswith("==") and "==" in _line_before(text, start):
            written = written.removesuffix("==")  # It ends a highlight.
        if not text.endswith("](", 0, start):
            url = _ESCAPE.sub(lambda escape: escape[1] or "&", written)
            yield Piece(start, start + len(written), WebAddress(url))


def _formulas(text: str, structure: Structure) -> Iterator[Piece]:
    for start, end in {*structure.formulas, *(span for span in structure.code if text[span[0]] == "$")}:
        written = text[start:end]
        is_display = written.startswith("$$")
        tex = written[2:-2] if is_display else written[1:-1]
        if _line_before(text, start).lstrip().startswith(">"):
            tex = _QUOTE_MARGIN.sub("", tex)
        yield Piece(start, end, Formula(tex, is_display))


def _head(note: Note, title: str | None) -> Iterator[Piece]:
    """Frontmatter that is not shown as properties is shown as code."""
    frontmatter = note.frontmatter
    if frontmatter.body_start and (title is None or frontmatter.problem):
        yield Piece(0, len("---"), f"{_LONG_FENCE}frontmatter")
        yield Piece(frontmatter.end, frontmatter.end + len("---"), _LONG_FENCE)
    elif frontmatter.body_start:
        yield Piece(0, frontmatter.body_start, Hidden())
    for top in note.structure.headings[:1]:
        if top.text == title and not note.text[frontmatter.body_start : top.start].strip():
            yield Piece(top.start, top.end, Hidden())


def _base_blocks(text: str) -> Iterator[Piece]:
    """The word in each one's fence."""
    blocks = [block for block in query_blocks(text) if block.language == "base"]
    for number, block in enumerate(blocks, 1):
        start = text.index("base", block.offset)
        yield Piece(start, start + len("base"), BaseBlock(number))


def _checkboxes(note: Note) -> Iterator[Piece]:
    for task in task_lines(note.text, note.frontmatter.body_start, note.structure):
        yield Piece(task.mark_offset - 1, task.mark_offset + 2, Checkbox(task.mark))


def _wikilinks(text: str) -> Iterator[Piece]:
    for found in WIKILINK.finditer(text):
        # In a table, each bar is escaped.
        target, section = ((part or "").removesuffix("\\").strip() for part in found.group("target", "fragment"))
        label = (found["label"] or "").replace("\\|", "|").strip()
        is_embed = text.endswith("!", 0, found.start()) and not text.endswith("\\!", 0, found.start())
        if target or section:
            start = found.start() - 1 if is_embed else found.start()
            yield Piece(start, found.end(), WikiLink(target, section, label, is_embed))


def _callouts(text: str) -> Iterator[Piece]:
    for found in _CALLOUT.finditer(text):
        yield Piece(*found.span(1), Callout(found["type"].strip(), found["fold"]))


def _highlight_marks(text: str) -> Iterator[Piece]:
    for found in _HIGHLIGHT.finditer(text):
        start, end = found.span()
        before, after = text[start - 1 : start].strip(), text[end : end + 1].strip()
        if before or after:
            yield Piece(start, end, HighlightMark(can_open=bool(after), can_close=bool(before)))


def _unused_definitions(text: str) -> Iterator[Piece]:
    """A line such as `[Monday]: dentist` would vanish as the definition of a link that nothing uses."""
    if "]:" in text:
        definitions = {found.start(1): found[2] for found in _LINK_DEFINITION.finditer(text)}
        used = {_label_key(found[1]) for found in _BRACKETED.finditer(text) if found.start() not in definitions}
        for start, label in definitions.items():
            if _label_key(label) not in used:
                yield Piece(start, start + 1, Verbatim())


def _label_key(label: str) -> str:
    return " ".join(label.casefold().split())


def _drawing(note: Note) -> Iterator[Piece]:
    for start, end in note.machine_data:
        yield Piece(start, end, Drawing() if note.text[start] == "`" else Hidden())


def _line_before(text: str, offset: int) -> str:
    """Of a very long one, only the end."""
    return LINE_END.split(text[max(0, offset - 1000) : offset])[-1]

"""Finds the syntax in a text that CommonMark lacks. It uses the index's own parsers, so that both agree."""

import re
from collections.abc import Iterator

from pkb.browser.markdown.footnotes import footnote_references, is_inline_footnote
from pkb.browser.markdown.html_tags import stray_tags
from pkb.browser.markdown.tokens import (
    MARGIN,
    BaseBlock,
    Callout,
    Checkbox,
    ExcalidrawData,
    Formula,
    Hashtag,
    Hidden,
    HighlightMark,
    TemplateCode,
    Token,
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
_LOOKBEHIND_CHARS = 1000
_QUOTE_MARGIN = re.compile(r"(?<=[\r\n])[ \t]*+>[ \t>]*+")


def note_tokens(note: Note, title: str | None) -> list[Token]:
    """Returns a note's tokens, which may overlap.

    With a `title`, the frontmatter and a first heading that repeats the title are hidden, since the page shows them
    above the text.
    """
    text, structure = note.text, note.structure
    marked = [
        *(Token(*span, Hidden()) for span in note.comments),
        *(Token(*mark.span(), Hidden()) for mark in block_marks(text)),
        *(Token(*tag.whole, Hashtag(tag.name)) for tag in note.inline_tags),
        *(Token(*code.span(), TemplateCode()) for code in TEMPLATER_CODE.finditer(text)),
        *(Token(start, start + 1, Verbatim()) for start in stray_tags(note)),
        *_checkboxes(note),
        *_wikilinks(text),
        *_callouts(text),
        *_highlight_marks(text),
        *footnote_references(note),
        *_unused_definitions(text),
        *_web_addresses(text),
    ]
    in_prose = [token for token in marked if not within(structure.code, token.start)]
    in_body = [*in_prose, *_formulas(text, structure), *_base_blocks(text), *_drawing(note)]
    return [*_head(note, title), *(token for token in in_body if token.start >= note.frontmatter.body_start)]


def converted_tokens(text: str, *, has_formulas: bool) -> list[Token]:
    """Returns the tokens of Markdown that pkb converted from a document, which has none of Obsidian's syntax."""
    note = Note("converted.md", text)
    tokens = [*_web_addresses(text), *_unused_definitions(text)]
    if "[^" in text:
        tokens += [token for token in footnote_references(note) if not is_inline_footnote(token)]
    if has_formulas and "$" in text:
        tokens += _formulas(text, note.structure)
    return tokens


def _web_addresses(text: str) -> Iterator[Token]:
    for found in _WEB_ADDRESS.finditer(text):
        start, written = found.start(), found[0]
        if written.endswith("==") and "==" in _line_before(text, start):
            written = written.removesuffix("==")  # It ends a highlight.
        if not text.endswith("](", 0, start):
            url = _ESCAPE.sub(lambda escape: escape[1] or "&", written)
            yield Token(start, start + len(written), WebAddress(url))


def _formulas(text: str, structure: Structure) -> Iterator[Token]:
    counted_as_code = [(start, end) for start, end in structure.code if text[start] == "$"]
    for start, end in {*structure.formulas, *counted_as_code}:
        written = text[start:end]
        is_display = written.startswith("$$")
        tex = written[2:-2] if is_display else written[1:-1]
        if _line_before(text, start).lstrip().startswith(">"):
            tex = _QUOTE_MARGIN.sub("", tex)
        yield Token(start, end, Formula(tex, is_display))


def _head(note: Note, title: str | None) -> Iterator[Token]:
    """Hides the frontmatter and the title heading. Frontmatter that is not shown as properties becomes code."""
    frontmatter = note.frontmatter
    if frontmatter.body_start and (title is None or frontmatter.problem):
        yield Token(0, len("---"), f"{_LONG_FENCE}frontmatter")
        yield Token(frontmatter.end, frontmatter.end + len("---"), _LONG_FENCE)
    elif frontmatter.body_start:
        yield Token(0, frontmatter.body_start, Hidden())
    for top in note.structure.headings[:1]:
        if top.text == title and not note.text[frontmatter.body_start : top.start].strip():
            yield Token(top.start, top.end, Hidden())


def _base_blocks(text: str) -> Iterator[Token]:
    """Yields a token for the word `base` in the fence of each base."""
    blocks = [block for block in query_blocks(text) if block.language == "base"]
    for number, block in enumerate(blocks, 1):
        start = text.index("base", block.offset)
        yield Token(start, start + len("base"), BaseBlock(number))


def _checkboxes(note: Note) -> Iterator[Token]:
    for task in task_lines(note.text, note.frontmatter.body_start, note.structure):
        yield Token(task.mark_offset - 1, task.mark_offset + 2, Checkbox(task.mark))


def _wikilinks(text: str) -> Iterator[Token]:
    for found in WIKILINK.finditer(text):
        # In a table, each bar is escaped.
        target, section = ((part or "").removesuffix("\\").strip() for part in found.group("target", "fragment"))
        label = (found["label"] or "").replace("\\|", "|").strip()
        is_embed = text.endswith("!", 0, found.start()) and not text.endswith("\\!", 0, found.start())
        if target or section:
            start = found.start() - 1 if is_embed else found.start()
            yield Token(start, found.end(), WikiLink(target, section, label, is_embed))


def _callouts(text: str) -> Iterator[Token]:
    for found in _CALLOUT.finditer(text):
        yield Token(*found.span(1), Callout(found["type"].strip(), found["fold"]))


def _highlight_marks(text: str) -> Iterator[Token]:
    for found in _HIGHLIGHT.finditer(text):
        start, end = found.span()
        before, after = text[start - 1 : start].strip(), text[end : end + 1].strip()
        if before or after:
            yield Token(start, end, HighlightMark(can_open=bool(after), can_close=bool(before)))


def _unused_definitions(text: str) -> Iterator[Token]:
    """Keeps a line such as `[Monday]: dentist` visible, which the parser would drop as a link's definition."""
    if "]:" in text:
        definitions = {found.start(1): found[2] for found in _LINK_DEFINITION.finditer(text)}
        used = {_label_key(found[1]) for found in _BRACKETED.finditer(text) if found.start() not in definitions}
        for start, label in definitions.items():
            if _label_key(label) not in used:
                yield Token(start, start + 1, Verbatim())


def _label_key(label: str) -> str:
    return " ".join(label.casefold().split())


def _drawing(note: Note) -> Iterator[Token]:
    for start, end in note.machine_data:
        yield Token(start, end, ExcalidrawData() if note.text[start] == "`" else Hidden())


def _line_before(text: str, offset: int) -> str:
    """Returns the text of the line up to `offset`, or only the end of that if the line is very long."""
    return LINE_END.split(text[max(0, offset - _LOOKBEHIND_CHARS) : offset])[-1]

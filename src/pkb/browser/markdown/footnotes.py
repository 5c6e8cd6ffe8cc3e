"""Numbers a note's footnotes, and moves their texts into a list after its last line."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

from pkb.browser.markdown.tokens import MARGIN, Footnote, Hidden, Token
from pkb.formats.note.markdown import Span, read_structure, within
from pkb.formats.note.note import Note
from pkb.formats.text import LINE_END, line_number, line_numbers

_INSIDE_BRACKETS = r"(?:[^\[\]\r\n]|\[(?:[^\[\]\r\n]|\[[^\[\]\r\n]*+\])*+\])++"
_REFERENCE = re.compile(rf"\[\^(?<!\\\[\^)(?P<label>[^\[\]\r\n]++)\]|\^\[(?<![\\\[]\^\[)(?P<text>{_INSIDE_BRACKETS})\]")
_DEFINITION = re.compile(rf"{MARGIN}(\[\^([^\[\]\r\n]++)\]):")


def footnote_definitions(note: Note) -> dict[str, int]:
    """Returns the offset of each footnote's definition, by casefolded label. Of duplicates, the first counts."""
    found = _DEFINITION.finditer(note.text) if "[^" in note.text else ()
    shown = [definition for definition in found if _is_shown(note, definition.start(1))]
    return {definition[2].casefold(): definition.start(1) for definition in reversed(shown)}


def footnote_references(note: Note) -> list[Token]:
    """Returns a token for each reference. Footnotes are numbered in the order of their first references."""
    definitions = footnote_definitions(note)
    defining = set(definitions.values())
    references = [found for found in _REFERENCE.finditer(note.text) if _is_shown(note, found.start())]
    lines = line_numbers(note.text, [*defining, *(found.start() for found in references)])
    footnotes: dict[str, Footnote] = {}
    tokens = []
    for found in references:
        number, cited_at = len(footnotes) + 1, lines[found.start()]
        label = (found["label"] or "").casefold()
        if found["text"]:
            footnote = Footnote(number, f"^{number}", cited_at, cited_at, found.start("text"), found["text"])
        elif label in definitions and found.start() not in defining:
            footnote = Footnote(number, label, cited_at, lines[definitions[label]], definitions[label])
        else:
            continue
        tokens.append(Token(*found.span(), footnotes.setdefault(footnote.label, footnote)))
    return tokens


def _is_shown(note: Note, offset: int) -> bool:
    hiding = [note.structure.code, note.structure.comments, note.structure.formulas]
    return offset >= note.frontmatter.body_start and not any(within(spans, offset) for spans in hiding)


class FootnoteEntry(NamedTuple):
    """A footnote in the list, with the lines on which its text is written and those on which it is shown."""

    footnote: Footnote
    written_on: range
    shown_on: range


@dataclass
class TextWithFootnotes:
    """A text with its list of footnotes appended, and the tokens of both."""

    text: str
    tokens: list[Token]
    entries: list[FootnoteEntry] = field(default_factory=list)


def list_footnotes(note: Note, tokens: list[Token]) -> TextWithFootnotes:
    """Moves each footnote's text, with its tokens, to the end. An inline footnote becomes a definition there."""
    footnotes = {token.meaning.number: token.meaning for token in tokens if isinstance(token.meaning, Footnote)}
    ends = _definition_ends(note) if footnotes else {}
    if ends is None:
        return TextWithFootnotes(note.text, [token for token in tokens if not is_inline_footnote(token)])
    tokens = sorted(tokens, key=lambda token: token.start)
    line_end = "\r" if "\r" in note.text and "\n" not in note.text else "\n"
    texts, added, entries = [note.text], [], []
    offset, last_line = len(note.text), line_number(note.text, len(note.text))
    for _, footnote in sorted(footnotes.items()):
        opening = line_end * 2
        if footnote.inline_text:
            start, end = footnote.start, footnote.start + len(footnote.inline_text)
            opening += f"[^{footnote.label}]: "
            # A placeholder before the text keeps one such as `- 5` from being parsed as a list.
            added.append(Token(offset + len(opening) - 1, offset + len(opening), Hidden()))
        elif footnote.start in ends:
            start, end = _without_trailing_comment(tokens, footnote.start, ends[footnote.start])
            added.append(Token(start, end, ""))
        else:
            continue
        shift = offset + len(opening) - start
        inside = [token for token in _starting_in(tokens, start, end) if token.end <= end]
        added += [Token(token.start + shift, token.end + shift, token.meaning) for token in inside]
        texts.append(opening + note.text[start:end])
        line_count = note.text.count(line_end, start, end) + 1
        written_on = range(footnote.line, footnote.line + line_count)
        shown_on = range(last_line + 2, last_line + 2 + line_count)
        entries.append(FootnoteEntry(footnote, written_on, shown_on))
        footnote.line = shown_on[0]
        offset, last_line = end + shift, shown_on[-1]
    return TextWithFootnotes("".join(texts), tokens + added, entries)


def moved_line(entries: list[FootnoteEntry], line: int) -> int:
    """Returns the line on which a written line is shown. Only the lines of footnote definitions move."""
    for footnote, written_on, shown_on in entries:
        if line in written_on and not footnote.inline_text:
            return shown_on[written_on.index(line)]
    return line


def is_inline_footnote(token: Token) -> bool:
    return isinstance(token.meaning, Footnote) and bool(token.meaning.inline_text)


def _definition_ends(note: Note) -> dict[int, int] | None:
    """Maps the start of each definition that can be moved to its end.

    Returns None if a code fence that is never closed would swallow the list.
    """
    text = note.text
    # A trial definition shows whether the parser would see one that is appended.
    definitions = read_structure(f"{text}\n\n[^added]:", note.frontmatter.body_start).footnotes
    if not within(definitions, len(text) + 2):
        return None
    trimmed = [(start, start + len(text[start:end].rstrip())) for start, end in definitions[:-1]]
    return {start: end for start, end in trimmed if _can_move(text, start, end)}


def _can_move(text: str, start: int, end: int) -> bool:
    """A definition of several lines cannot leave a quote or a list, since its lines would keep their margins."""
    return start == 0 or text[start - 1] in "\r\n" or not LINE_END.search(text, start, end)


def _without_trailing_comment(tokens: list[Token], start: int, end: int) -> Span:
    """Shortens a definition's span so that a comment which begins in it and ends after it stays behind."""
    return start, min((token.start for token in _starting_in(tokens, start, end) if token.end > end), default=end)


def _starting_in(tokens: list[Token], start: int, end: int) -> list[Token]:
    first, last = (bisect_left(tokens, offset, key=lambda token: token.start) for offset in (start, end))
    return tokens[first:last]

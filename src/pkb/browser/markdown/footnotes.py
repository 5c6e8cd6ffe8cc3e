"""Footnotes: their numbers, and the list of them that follows a note, on lines after its last."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

from pkb.browser.markdown.meanings import MARGIN, Footnote, Hidden, Piece
from pkb.formats.note.markdown import Span, read_structure, within
from pkb.formats.note.note import Note
from pkb.formats.text import LINE_END, line_number, line_numbers

_INSIDE_BRACKETS = r"(?:[^\[\]\r\n]|\[(?:[^\[\]\r\n]|\[[^\[\]\r\n]*+\])*+\])++"
_REFERENCE = re.compile(rf"\[\^(?<!\\\[\^)(?P<label>[^\[\]\r\n]++)\]|\^\[(?<![\\\[]\^\[)(?P<text>{_INSIDE_BRACKETS})\]")
_DEFINITION = re.compile(rf"{MARGIN}(\[\^([^\[\]\r\n]++)\]):")


def footnote_definitions(note: Note) -> dict[str, int]:
    """By its label, folded, where each begins."""
    found = _DEFINITION.finditer(note.text) if "[^" in note.text else ()
    shown = [definition for definition in found if _is_shown(note, definition.start(1))]
    return {definition[2].casefold(): definition.start(1) for definition in reversed(shown)}


def footnote_references(note: Note) -> list[Piece]:
    """Footnotes are numbered in the order of their first references."""
    definitions = footnote_definitions(note)
    defining = set(definitions.values())
    references = [found for found in _REFERENCE.finditer(note.text) if _is_shown(note, found.start())]
    lines = line_numbers(note.text, [*defining, *(found.start() for found in references)])
    footnotes: dict[str, Footnote] = {}
    pieces = []
    for found in references:
        number, cited_at = len(footnotes) + 1, lines[found.start()]
        if found["text"]:
            footnote = Footnote(number, f"^{number}", cited_at, cited_at, found.start("text"), found["text"])
        elif (label := found["label"].casefold()) in definitions and found.start() not in defining:
            footnote = Footnote(number, label, cited_at, lines[definitions[label]], definitions[label])
        else:
            continue
        pieces.append(Piece(*found.span(), footnotes.setdefault(footnote.label, footnote)))
    return pieces


def _is_shown(note: Note, offset: int) -> bool:
    hiding = [note.structure.code, note.structure.comments, note.structure.formulas]
    return offset >= note.frontmatter.body_start and not any(within(spans, offset) for spans in hiding)


class Entry(NamedTuple):
    """Of the list."""

    footnote: Footnote
    written_on: range
    shown_on: range


@dataclass
class Listed:
    """A text that the list has been added to."""

    text: str
    pieces: list[Piece]
    entries: list[Entry] = field(default_factory=list)


def list_footnotes(note: Note, pieces: list[Piece]) -> Listed:
    """Moves each footnote's text to the end, with the pieces in it. An inline one becomes a definition there."""
    footnotes = {piece.meaning.number: piece.meaning for piece in pieces if isinstance(piece.meaning, Footnote)}
    ends = _definition_ends(note) if footnotes else {}
    if ends is None:
        return Listed(note.text, [piece for piece in pieces if not is_inline_footnote(piece)])
    pieces = sorted(pieces, key=lambda piece: piece.start)
    line_end = "\r" if "\r" in note.text and "\n" not in note.text else "\n"
    texts, added, entries = [note.text], [], []
    offset, last_line = len(note.text), line_number(note.text, len(note.text))
    for _, footnote in sorted(footnotes.items()):
        opening = line_end * 2
        if footnote.inline_text:
            start, end = footnote.start, footnote.start + len(footnote.inline_text)
            opening += f"[^{footnote.label}]: "
            # With a stand-in before it, a text such as `- 5` is no list.
            added.append(Piece(offset + len(opening) - 1, offset + len(opening), Hidden()))
        elif footnote.start in ends:
            start, end = _before_overhang(pieces, footnote.start, ends[footnote.start])
            added.append(Piece(start, end, ""))
        else:
            continue
        shift = offset + len(opening) - start
        inside = [piece for piece in _starting_in(pieces, start, end) if piece.end <= end]
        added += [Piece(piece.start + shift, piece.end + shift, piece.meaning) for piece in inside]
        texts.append(opening + note.text[start:end])
        line_count = note.text.count(line_end, start, end) + 1
        written_on = range(footnote.line, footnote.line + line_count)
        shown_on = range(last_line + 2, last_line + 2 + line_count)
        entries.append(Entry(footnote, written_on, shown_on))
        footnote.line = shown_on[0]
        offset, last_line = end + shift, shown_on[-1]
    return Listed("".join(texts), pieces + added, entries)


def moved_line(entries: list[Entry], line: int) -> int:
    """Where a line of a definition has gone. Any other stays."""
    for footnote, written_on, shown_on in entries:
        if line in written_on and not footnote.inline_text:
            return shown_on[written_on.index(line)]
    return line


def is_inline_footnote(piece: Piece) -> bool:
    return isinstance(piece.meaning, Footnote) and bool(piece.meaning.inline_text)


def _definition_ends(note: Note) -> dict[int, int] | None:
    """By their starts. None if a fence that is never closed would swallow the list."""
    text = note.text
    definitions = read_structure(f"{text}\n\n[^added]:", note.frontmatter.body_start).footnotes
    if not within(definitions, len(text) + 2):
        return None
    trimmed = [(start, start + len(text[start:end].rstrip())) for start, end in definitions[:-1]]
    return {start: end for start, end in trimmed if _can_move(text, start, end)}


def _can_move(text: str, start: int, end: int) -> bool:
    """In a quote or a list, its further lines would bring their margins along."""
    return start == 0 or text[start - 1] in "\r\n" or not LINE_END.search(text, start, end)


def _before_overhang(pieces: list[Piece], start: int, end: int) -> Span:
    """A comment that begins in a definition and ends after it stays behind."""
    return start, min((piece.start for piece in _starting_in(pieces, start, end) if piece.end > end), default=end)


def _starting_in(pieces: list[Piece], start: int, end: int) -> list[Piece]:
    first, last = (bisect_left(pieces, offset, key=lambda piece: piece.start) for offset in (start, end))
    return pieces[first:last]

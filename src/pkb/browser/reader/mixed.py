"""Renders a text that mixes plain stretches with stretches of converted Markdown, some of which may be folded."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from pkb.browser.markdown.text import MarkdownText
from pkb.browser.reader.parts import TextInParts
from pkb.browser.reader.plain import PlainText, Style
from pkb.formats.literals import MarkedUpText
from pkb.formats.note.markdown import Span, within
from pkb.formats.text import line_numbers

_PART_WEIGHT = 60_000
"""The size of a part in characters, including an estimate for the markup of each line and each stretch."""
_LINE_WEIGHT, _STRETCH_WEIGHT = 30, 200


class _Chunk(NamedTuple):
    """One part of a stretch."""

    text: TextInParts
    part: int
    is_folded: bool
    weight: int

    @property
    def first_line(self) -> int:
        return self.text.first_lines[self.part]


class MixedText:
    """A document's or a message's text, in parts.

    `folds` are the spans of whole lines to fold, and `key` distinguishes them from the folds of other texts on the
    page.
    """

    def __init__(
        self,
        marked_up: MarkedUpText,
        style: Style,
        *,
        formulas: bool = False,
        folds: Sequence[Span] = (),
        key: str = "",
    ) -> None:
        self._marked_up = marked_up
        self._style = style
        self._formulas = formulas
        self._key = key
        self._parts = list(_packed(self._chunks(list(folds))))
        self.first_lines = [part[0].first_line if part else 1 for part in self._parts]

    def html(self, part: int) -> str:
        return "".join(map(self._chunk_html, self._parts[part]))

    def line_in(self, part: int, line: int) -> str:
        return "".join(chunk.text.line_in(chunk.part, line) for chunk in self._parts[part])

    def _chunks(self, folds: list[Span]) -> Iterator[_Chunk]:
        text, markup = self._marked_up
        borders = sorted({0, len(text), *(border for span in (*markup.converted, *folds) for border in span)})
        spans = [_without_blank_ends(text, *span) for span in pairwise(borders)]
        lines = line_numbers(text, (start for start, _ in spans))
        for start, end in spans:
            if start < end:
                stretch = self._stretch(start, end, lines[start])
                weight = end - start + _LINE_WEIGHT * text.count("\n", start, end) + _STRETCH_WEIGHT
                for part in range(len(stretch.first_lines)):
                    yield _Chunk(stretch, part, within(folds, start), weight)

    def _stretch(self, start: int, end: int, first_line: int) -> TextInParts:
        text, markup = self._marked_up
        if not within(list(markup.converted), start):
            return PlainText(text[start:end], self._style, first_line)
        markdown = markup.escaped(text, start, end)
        return MarkdownText(markdown, converted=True, formulas=self._formulas, first_line=first_line)

    def _chunk_html(self, chunk: _Chunk) -> str:
        html = chunk.text.html(chunk.part)
        if not chunk.is_folded:
            return html
        key = escape(f"{self._key} {chunk.first_line} {chunk.part}")
        return f'<details class="quoted" data-key="{key}"><summary aria-label="Quoted text"></summary>{html}</details>'


def _without_blank_ends(text: str, start: int, end: int) -> Span:
    stretch = text[start:end]
    return end - len(stretch.lstrip("\n")), start + len(stretch.rstrip("\n"))


def _packed(chunks: Iterator[_Chunk]) -> Iterator[list[_Chunk]]:
    """Groups chunks into parts, so that short stretches share one.

    Each chunk of a long stretch has the weight of the whole stretch, and so gets a part of its own.
    """
    part: list[_Chunk] = []
    room = _PART_WEIGHT
    for chunk in chunks:
        if part and chunk.weight > room:
            yield part
            part, room = [], _PART_WEIGHT
        part.append(chunk)
        room -= chunk.weight
    yield part

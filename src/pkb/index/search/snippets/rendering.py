"""Turns spans of an item's text into what a snippet shows."""

import re
from collections.abc import Iterable, Iterator

from pkb.formats.literals import Markup
from pkb.formats.mail import quote_marks
from pkb.formats.note.markdown import Span, within
from pkb.index.search.snippets.matches import ItemMatches
from pkb.index.search.snippets.plain import strip_markdown

_STRUCK = re.compile(r"~~[^~\s](?:[^~]*+(?<=\S))?~~")
_LINE_BREAKS = re.compile(r"(?<!\s)\s*\n")


class SnippetRenderer:
    """Renders the spans around one match.

    Fenced code stays as it is. What a message quotes keeps its `>`, since the sender has not said it.
    """

    def __init__(self, matches: ItemMatches, offset: int, bounds: Span) -> None:
        self._text = text = matches.text
        start, end = bounds
        # Without its markup, a comment would show nothing of the match that it holds.
        is_in_comment = text.rfind("<!--", start, offset) > text.rfind("-->", start, offset)
        self._markup = Markup() if is_in_comment and matches.item.kind == "note" else matches.markup
        self._is_message = matches.item.kind == "message"
        blocks = matches.quotes if self._is_message else matches.code_blocks
        self._blocks = _overlapping(blocks, start, end)
        if self._is_message:
            self._blocks = [quote for block in self._blocks for quote in self._quotes_in(*block)]

    def render(self, start: int, end: int) -> str:
        """Returns the text of a span with its trailing separator, for `join_pieces`. It is empty if nothing shows."""
        words = ""
        for first, last in self._blocks:
            if first < end and start < last:
                words += self._prose(start, first) + self._block(max(start, first), min(end, last))
                start = last
        return words + self._prose(start, end)

    def _quotes_in(self, start: int, end: int) -> Iterator[Span]:
        """Yields the true quotes among lines that begin with `>`, which may also be the writer's own sign."""
        for run in quote_marks.MARKED_LINES.finditer(self._text, start, end):
            at = run.start()
            is_markup = within(list(self._markup.converted), at) and self._markup.escaped(self._text, at, at + 1) == ">"
            if is_markup or quote_marks.is_quote(run[0]):
                yield run.span()

    def _prose(self, start: int, end: int, *, is_quote: bool = False) -> str:
        words = render_span(self._text, self._markup, start, end, is_quote=is_quote) if start < end else ""
        return f"{words} " if words else ""

    def _block(self, start: int, end: int) -> str:
        """Renders a quote in a message, or a code block in anything else."""
        if not self._is_message:
            return self._text[start:end]
        words = self._prose(start, end, is_quote=True)
        return f"\n> {words}\n" if words else ""


def join_pieces(pieces: Iterable[str]) -> str:
    words = "".join(pieces).strip()
    return _LINE_BREAKS.sub("\n", words) if "\n" in words else words


def struck_phrases(text: str, markup: Markup, start: int, end: int) -> list[str]:
    """Returns the struck-out phrases of a span, with their `~~`. Tildes that the writer typed strike nothing."""
    phrases = []
    for first, last in _overlapping(markup.converted, start, end):
        markdown = markup.escaped(text, max(start, first), min(end, last))
        phrases += _STRUCK.findall(strip_markdown(markdown.replace("\\~", "")))
    return phrases


def render_span(text: str, markup: Markup, start: int, end: int, *, is_quote: bool = False) -> str:
    """Returns a span as one line. Markdown loses its markup, and plain text keeps every sign but a quote's marks."""

    def as_written(start: int, end: int) -> str:
        return " ".join((quote_marks.without_marks(text, start, end) if is_quote else text[start:end]).split())

    pieces: list[str] = []
    for first, last in markup.converted:
        if first < end and start < last:
            pieces += as_written(start, first), strip_markdown(markup.escaped(text, max(start, first), min(end, last)))
            start = last
    return " ".join(filter(None, [*pieces, as_written(start, end)]))


def _overlapping(spans: Iterable[Span], start: int, end: int) -> list[Span]:
    return [(first, last) for first, last in spans if first < end and start < last]

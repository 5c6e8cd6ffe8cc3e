"""How the spans around one place are put into words, and joined."""

import re
from collections.abc import Iterable, Iterator

from pkb.formats.literals import Markup
from pkb.formats.mail import quote_marks
from pkb.formats.note.markdown import Span, within
from pkb.index.search.places import Places
from pkb.index.search.plain import plain

_STRUCK = re.compile(r"~~[^~\s](?:[^~]*+(?<=\S))?~~")
_LINE_BREAKS = re.compile(r"(?<!\s)\s*\n")


class Wording:
    """Code stays as it is. What a message quotes keeps its mark, since the sender has not said it."""

    def __init__(self, places: Places, offset: int, bounds: Span) -> None:
        self._text = text = places.text
        is_in_comment = text.rfind("<!--", bounds[0], offset) > text.rfind("-->", bounds[0], offset)
        self._markup = Markup() if is_in_comment and places.item.kind == "note" else places.markup
        self._is_message = places.item.kind == "message"
        blocks = places.quotes if self._is_message else places.code_blocks
        self._blocks = [(start, end) for start, end in blocks if start < bounds[1] and bounds[0] < end]
        if self._is_message:
            self._blocks = [quote for block in self._blocks for quote in self._quotes_in(*block)]

    def of(self, start: int, end: int) -> str:
        """Empty, or ready to be `joined` to the next."""
        words = ""
        for first, last in self._blocks:
            if first < end and start < last:
                words += self._prose(start, first) + self._block(max(start, first), min(end, last))
                start = last
        return words + self._prose(start, end)

    def _quotes_in(self, start: int, end: int) -> Iterator[Span]:
        """Of lines that all begin with `>`, which may also be the writer's own sign."""
        for run in quote_marks.MARKED_LINES.finditer(self._text, start, end):
            at = run.start()
            is_markup = within(list(self._markup.converted), at) and self._markup.escaped(self._text, at, at + 1) == ">"
            if is_markup or quote_marks.is_quote(run[0]):
                yield run.span()

    def _prose(self, start: int, end: int, *, is_quote: bool = False) -> str:
        words = words_between(self._text, self._markup, start, end, is_quote=is_quote) if start < end else ""
        return words and f"{words} "

    def _block(self, start: int, end: int) -> str:
        if not self._is_message:
            return self._text[start:end]
        words = self._prose(start, end, is_quote=True)
        return words and f"\n> {words}\n"


def joined(pieces: Iterable[str]) -> str:
    words = "".join(pieces).strip()
    return _LINE_BREAKS.sub("\n", words) if "\n" in words else words


def struck_phrases(text: str, markup: Markup, start: int, end: int) -> list[str]:
    """Those in that span, with their `~~`. Tildes that the writer typed strike nothing."""
    spans = [(max(start, first), min(end, last)) for first, last in markup.converted if first < end and start < last]
    return [
        phrase for span in spans for phrase in _STRUCK.findall(plain(markup.escaped(text, *span).replace("\\~", "")))
    ]


def words_between(text: str, markup: Markup, start: int, end: int, *, is_quote: bool = False) -> str:
    """Markdown loses its markup, and plain text keeps every sign but the marks of a quote."""

    def as_written(start: int, end: int) -> str:
        return " ".join((quote_marks.without_marks(text, start, end) if is_quote else text[start:end]).split())

    pieces: list[str] = []
    for first, last in markup.converted:
        if first < end and start < last:
            pieces += as_written(start, first), plain(markup.escaped(text, max(start, first), min(end, last)))
            start = last
    return " ".join(filter(None, [*pieces, as_written(start, end)]))

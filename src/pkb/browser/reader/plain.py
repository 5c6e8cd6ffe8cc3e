"""Renders plain text as it was written. The text is escaped here, and so needs no sanitising."""

import re
from collections.abc import Iterator
from html import escape
from itertools import accumulate, groupby
from typing import Literal, NamedTuple
from unicodedata import bidirectional

from pkb.formats.mail.quote_marks import is_labelled, is_marked, is_quote
from pkb.formats.text import break_before

Style = Literal["prose", "mail", "code"]

_PART_CHARS = 40_000
_PART_LINES = 1000
_DEEPEST_QUOTE = 8
"""Quotes that are nested deeper keep their `>` signs as text."""
_ADDRESS = re.compile(r"""\bhttps?://(?:[^\s<>"()\[\]，。、；！？（）「」]|\([^\s<>"()]*+\))+(?<![.,;:!?'*])""", re.I)
# A gap between columns. Two spaces after punctuation do not count, since typists put them after a sentence.
_GAP = re.compile(r"\S(?:\t| {3}|(?<![.!?:,;]) {2})\s*+\S|[│┃║]|\|.*\||[-=]\+[-=]")
_WIDEST_COLUMNS = 200
_WORD = re.compile(r"[^\W\d_]+")


class _Line(NamedTuple):
    number: int
    text: str


class PlainText:
    """Plain text, in parts.

    The style `mail` shows quotes with a bar instead of their `>` signs, and `code` is monospaced and runs from left to
    right.
    """

    def __init__(self, text: str, style: Style = "prose", first_line: int = 1) -> None:
        self._text = text if "\n" in text else text.replace("\r", "\n")
        self._style = style
        self._spans = list(_cut(self._text))
        lengths = (self._text.count("\n", *span) for span in self._spans[:-1])
        self.first_lines = list(accumulate(lengths, initial=first_line))

    def html(self, part: int) -> str:
        lines = self._lines(part)
        if not self._text.strip():
            return ""
        if self._style == "code":
            return f'<pre class="plain" dir="ltr">{_lines_html(lines)}</pre>'
        markup = _with_quotes(lines) if self._style == "mail" else _paragraphs_html(lines)
        return f'<div class="plain">{markup}</div>'

    def line_in(self, part: int, line: int) -> str:
        return next((text for number, text in self._lines(part) if number == line), "")

    def _lines(self, part: int) -> list[_Line]:
        start, end = self._spans[part]
        texts = self._text[start:end].replace("\r\n", "\n").removesuffix("\n").split("\n")
        return [_Line(number, text) for number, text in enumerate(texts, self.first_lines[part])]


def _cut(text: str) -> Iterator[tuple[int, int]]:
    lines = re.compile(rf"(?:.*+\n){{{_PART_LINES}}}")
    start = 0
    while True:
        many = lines.match(text, start, start + _PART_CHARS)
        limit = many.end() if many else start + _PART_CHARS
        if limit >= len(text):
            yield start, len(text)
            return
        end = break_before(text, (start + limit) // 2, limit)
        yield start, end
        start = end


def _with_quotes(lines: list[_Line], depth: int = 0) -> str:
    pieces = []
    for has_marks, group in groupby(lines, key=lambda line: is_marked(line.text)):
        run = list(group)
        if has_marks and depth < _DEEPEST_QUOTE and is_quote("\n".join(line.text for line in run)):
            quoted = [_Line(number, text[1:].removeprefix(" ")) for number, text in run]
            pieces.append(f'<blockquote dir="auto">{_with_quotes(quoted, depth + 1)}</blockquote>')
        else:
            pieces += _with_labelled_quotes(run)
    return "".join(pieces)


def _with_labelled_quotes(lines: list[_Line]) -> Iterator[str]:
    """A mark such as `LK>` gets a bar too. It stays in the text, since it says who is quoted."""
    for has_labels, run in groupby(lines, key=lambda line: is_labelled(line.text)):
        markup = _paragraphs_html(list(run))
        yield f'<blockquote dir="auto">{markup}</blockquote>' if has_labels else markup


def _paragraphs_html(lines: list[_Line]) -> str:
    """Renders lines as paragraphs, and keeps the blank lines between them."""
    runs = groupby(lines, key=lambda line: not line.text.strip())
    return "".join(_lines_html(list(run)) if is_blank else _paragraph_html(list(run)) for is_blank, run in runs)


def _paragraph_html(lines: list[_Line]) -> str:
    kind = ' class="columns"' if _has_columns([line.text for line in lines]) else ""
    return "".join(f'<div dir="{direction}"{kind}>{_lines_html(run)}</div>' for direction, run in _by_direction(lines))


def _by_direction(lines: list[_Line]) -> list[tuple[str, list[_Line]]]:
    """Groups lines by their text direction, since a PDF has no blank lines between its paragraphs.

    A line without letters joins its neighbours.
    """
    directions = [_direction_of(line.text) for line in lines]
    runs: list[tuple[str, list[_Line]]] = [(next(filter(None, directions), "auto"), [])]
    for line, direction in zip(lines, directions, strict=True):
        if direction and direction != runs[-1][0]:
            runs.append((direction, []))
        runs[-1][1].append(line)
    return runs


def _direction_of(text: str) -> str | None:
    """Returns the direction of most of the words, or None if there are none."""
    words = _WORD.findall(_ADDRESS.sub("", text))
    if not words:
        return None
    from_the_right = sum(bidirectional(word[0]) in ("R", "AL") for word in words)
    return "rtl" if 2 * from_the_right >= len(words) else "ltr"


def _has_columns(texts: list[str]) -> bool:
    """Whether most lines seem to be aligned with spaces or box characters, and so need a fixed-width font."""
    if max(map(len, texts)) > _WIDEST_COLUMNS:
        return False
    with_gaps = sum(bool(_GAP.search(text)) for text in texts)
    return with_gaps * 2 >= len(texts)


def _lines_html(lines: list[_Line]) -> str:
    return "".join(f'<span data-line="{line.number}">{_linked(line.text)}\n</span>' for line in lines)


def _linked(text: str) -> str:
    pieces = []
    done = 0
    for address in _ADDRESS.finditer(text):
        pieces.append(escape(text[done : address.start()], quote=False))
        pieces.append(f'<a href="{escape(address[0])}">{escape(address[0])}</a>')
        done = address.end()
    return "".join(pieces) + escape(text[done:], quote=False)

"""Prepares a text for the CommonMark parser, by replacing each token with a placeholder that the parser keeps."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from pkb.browser.markdown.tokens import Footnote, Hidden, Meaning, Token

# These are Unicode's noncharacters, which are set aside for a program's own use.
_RESERVED = re.compile("[\ufdd0-\ufdd3\ud800-\udfff]")
_NUMBER, _FILLER, _HIDDEN_LINE, _PAD = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
# A placeholder begins and ends with punctuation, as its token does, so emphasis around it is parsed the same.
_PLACEHOLDER = re.compile(rf"⸂{_NUMBER}(\d+){_FILLER}*+⸃")
_OPENER, _CLOSER = f"⸂{_NUMBER}".encode(), "⸃".encode()
_QUOTED_PLACEHOLDER = re.compile(rb">[ \t]*+" + _OPENER + rb"(\d+)")
# About how many bytes of HTML each of these signs adds.
_MARKUP_WEIGHTS = {b"\n": 45, b"|": 22, b"[": 40, b"<": 20, b">": 10, b"*": 8, b"`": 8}
_COLOURED_CODE_WEIGHTS = {b"(": 50, b"=": 25, b'"': 15}
_WEIGHTS = {**_MARKUP_WEIGHTS, **_COLOURED_CODE_WEIGHTS, _OPENER: 70, _FILLER.encode(): 6}
_CONTINUATION_BYTES = re.compile(rb"[\x80-\xbf]+")
_LONGEST_FILLER = 10_000
_MOST_PLACEHOLDER_BYTES = 4 * _LONGEST_FILLER
_LOOKBEHIND_CHARS = 80
_EMPHASIS_IN_WORD = re.compile(r"(?:\*(?<=[^\s*~\\]\*)\**+|~~(?<=[^\s*~\\]~~))(?=[^\s*~])")
_LINE_START = re.compile(r"(?<![^\r\n])[ \t]*+\Z")
_REST_OF_LINE = re.compile(r"[ \t]*+(?:\r\n|\r|\n|\Z)")
_LONE_CR = re.compile(rb"\r(?!\n)")


class Placeholder(NamedTuple):
    """A token that was replaced. `number` is its index in `MarkdownSource.placeholders`."""

    number: int
    written: str
    meaning: Meaning


class MarkdownSource:
    """A text whose tokens are replaced with placeholders. Offsets count bytes of `data`, as the parser's do."""

    def __init__(self, text: str, tokens: Iterable[Token], first_line: int = 1) -> None:
        self.placeholders: list[Placeholder] = []
        self._first_line = first_line
        line_end = "\n" if "\n" in text else "\r"
        prepared = "".join(self._replace_tokens(_RESERVED.sub("\ufffd", text), tokens, line_end))
        if not prepared.isascii():
            prepared = _EMPHASIS_IN_WORD.sub(_pad_emphasis, prepared)
        stretches = prepared.encode().split(_HIDDEN_LINE.encode())
        data = b"".join(stretches)
        shown_lines = accumulate(len(line) + 1 for line in data.split(line_end.encode())[:-1])
        hidden_lines = accumulate(map(len, stretches[:-1]))
        self._line_starts = sorted([0, *shown_lines, *hidden_lines])
        self.data = _LONE_CR.sub(b"\n", data)

    @cached_property
    def footnotes(self) -> dict[str, Footnote]:
        """The footnotes, by label."""
        return {meaning.label: meaning for *_, meaning in self.placeholders if isinstance(meaning, Footnote)}

    def line_at(self, offset: int) -> int:
        """Returns the line of an offset, as it is numbered in the original text."""
        return self._first_line + bisect_right(self._line_starts, offset) - 1

    def start_of(self, line: int) -> int:
        index = line - self._first_line
        return self._line_starts[index] if index < len(self._line_starts) else len(self.data)

    def line(self, number: int) -> str:
        return self.data[self.start_of(number) : self.start_of(number + 1)].decode()

    def split(self, text: str) -> Iterator[str | Placeholder]:
        """Splits a piece of the prepared text into plain strings and placeholders."""
        for index, part in enumerate(_PLACEHOLDER.split(text.replace(_PAD, ""))):
            if index % 2:
                yield self.placeholders[int(part)]
            elif part:
                yield part

    def written(self, text: str) -> str:
        """Restores a piece of the prepared text to what was written. Hidden tokens stay out."""
        return "".join(part if isinstance(part, str) else part.written for part in self.split(text))

    def meanings_in(self, start: int, end: int) -> list[Meaning]:
        return [part.meaning for part in self.split(self.data[start:end].decode()) if isinstance(part, Placeholder)]

    def weight(self, start: int, end: int) -> int:
        """Estimates how many bytes of HTML a span renders to."""
        return end - start + sum(weight * self.data.count(sign, start, end) for sign, weight in _WEIGHTS.items())

    def boundary_from(self, offset: int) -> int:
        """Returns the first offset at or after `offset` that is inside neither a character nor a placeholder."""
        opener = self.data.rfind(_OPENER, max(0, offset - _MOST_PLACEHOLDER_BYTES), offset + len(_OPENER) - 1)
        if opener >= 0:
            offset = max(offset, self.data.index(_CLOSER, opener) + len(_CLOSER))
        inside_character = _CONTINUATION_BYTES.match(self.data, offset)
        return inside_character.end() if inside_character else offset

    def opening_of_quote(self, offset: int) -> Meaning | None:
        """Returns the meaning of the token with which the quote at `offset` begins, if there is one."""
        found = _QUOTED_PLACEHOLDER.match(self.data, offset)
        return self.placeholders[int(found[1])].meaning if found else None

    def _replace_tokens(self, text: str, tokens: Iterable[Token], line_end: str) -> Iterator[str]:
        """Yields the text with its tokens replaced.

        Of tokens that overlap, the first counts. Each line end that a token removes leaves a `_HIDDEN_LINE`, so that
        later lines keep their numbers.
        """
        position = 0
        for start, end, meaning in sorted(tokens, key=lambda token: (token.start, -token.end)):
            if start < position:
                continue
            if isinstance(meaning, str):
                replacement = meaning
            elif isinstance(meaning, Hidden) and (lines := _whole_lines(text, start, end)):
                (start, end), replacement = lines, ""
            else:
                replacement = self._add_placeholder("" if isinstance(meaning, Hidden) else text[start:end], meaning)
            yield text[position:start] + replacement + _HIDDEN_LINE * text.count(line_end, start, end)
            position = end
        yield text[position:]

    def _add_placeholder(self, written: str, meaning: Meaning) -> str:
        """Registers a placeholder and returns its text.

        It is padded to the token's length, so that the size of a part accounts for its formulas.
        """
        self.placeholders.append(Placeholder(len(self.placeholders), written, meaning))
        return f"⸂{_NUMBER}{len(self.placeholders) - 1}{_FILLER * min(len(written), _LONGEST_FILLER)}⸃"


def _whole_lines(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Widens a span to whole lines, or returns None if it shares them with other text."""
    before = _LINE_START.search(text, max(0, start - _LOOKBEHIND_CHARS), start)
    after = _REST_OF_LINE.match(text, end)
    if text[end - 1] in "\r\n":
        return start, end
    return (before.start(), after.end()) if before and after else None


def _pad_emphasis(marks: re.Match[str]) -> str:
    """Pads emphasis marks between CJK letters and punctuation, so that the parser does not see the punctuation.

    Otherwise CommonMark finds no emphasis in `**设置：**然后`, where it expects a space.
    """
    before, after = marks.string[marks.start() - 1], marks.string[marks.end()]
    if before.isalnum() == after.isalnum() or not (_is_wide(before) or _is_wide(after)):
        return marks[0]
    return marks[0] + _PAD if before.isalnum() else _PAD + marks[0]


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F", "H")

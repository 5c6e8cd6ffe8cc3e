"""A text as the parser gets it: each piece that is not CommonMark has given way to a stand-in that the parser keeps."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from pkb.browser.markdown.meanings import Footnote, Hidden, Meaning, Piece

# These are Unicode's noncharacters, which are set aside for a program's own use.
_RESERVED = re.compile("[\ufdd0-\ufdd3\ud800-\udfff]")
_NUMBER, _FILLER, _HIDDEN_LINE, _PAD = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
# Its ends are punctuation, as those of the piece are, which matters to the emphasis around it.
_STAND_IN = re.compile(rf"⸂{_NUMBER}(\d+){_FILLER}*+⸃")
_OPENER, _CLOSER = f"⸂{_NUMBER}".encode(), "⸃".encode()
_QUOTED_STAND_IN = re.compile(rb">[ \t]*+" + _OPENER + rb"(\d+)")
_MARKUP_WEIGHTS = {b"\n": 45, b"|": 22, b"[": 40, b"<": 20, b">": 10, b"*": 8, b"`": 8}
_COLOURED_CODE_WEIGHTS = {b"(": 50, b"=": 25, b'"': 15}
_WEIGHTS = {**_MARKUP_WEIGHTS, **_COLOURED_CODE_WEIGHTS, _OPENER: 70, _FILLER.encode(): 6}
_CONTINUATION_BYTES = re.compile(rb"[\x80-\xbf]+")
_LONGEST_PIECE = 10_000
_EMPHASIS_IN_WORD = re.compile(r"(?:\*(?<=[^\s*~\\]\*)\**+|~~(?<=[^\s*~\\]~~))(?=[^\s*~])")
_LINE_START = re.compile(r"(?<![^\r\n])[ \t]*+\Z")
_REST_OF_LINE = re.compile(r"[ \t]*+(?:\r\n|\r|\n|\Z)")
_LONE_CR = re.compile(rb"\r(?!\n)")


class StandIn(NamedTuple):
    number: int
    written: str
    meaning: Meaning


class Source:
    """Offsets count the bytes of `data`, as the parser's do."""

    def __init__(self, text: str, pieces: Iterable[Piece], first_line: int = 1) -> None:
        self.stand_ins: list[StandIn] = []
        self._first_line = first_line
        line_end = "\n" if "\n" in text else "\r"
        prepared = "".join(self._replaced(_RESERVED.sub("\ufffd", text), pieces, line_end))
        if not prepared.isascii():
            prepared = _EMPHASIS_IN_WORD.sub(_padded, prepared)
        stretches = prepared.encode().split(_HIDDEN_LINE.encode())
        data = b"".join(stretches)
        shown_lines = accumulate(len(line) + 1 for line in data.split(line_end.encode())[:-1])
        self._line_starts = sorted([0, *shown_lines, *accumulate(map(len, stretches[:-1]))])
        self.data = _LONE_CR.sub(b"\n", data)

    @cached_property
    def footnotes(self) -> dict[str, Footnote]:
        """By label."""
        return {meaning.label: meaning for *_, meaning in self.stand_ins if isinstance(meaning, Footnote)}

    def line_at(self, offset: int) -> int:
        """In the text as it was written."""
        return self._first_line + bisect_right(self._line_starts, offset) - 1

    def start_of(self, line: int) -> int:
        index = line - self._first_line
        return self._line_starts[index] if index < len(self._line_starts) else len(self.data)

    def line(self, number: int) -> str:
        return self.data[self.start_of(number) : self.start_of(number + 1)].decode()

    def split(self, text: str) -> Iterator[str | StandIn]:
        for index, part in enumerate(_STAND_IN.split(text.replace(_PAD, ""))):
            if index % 2:
                yield self.stand_ins[int(part)]
            elif part:
                yield part

    def written(self, text: str) -> str:
        """With each piece as it was written."""
        return "".join(part if isinstance(part, str) else part.written for part in self.split(text))

    def meanings_in(self, start: int, end: int) -> list[Meaning]:
        return [part.meaning for part in self.split(self.data[start:end].decode()) if isinstance(part, StandIn)]

    def weight(self, start: int, end: int) -> int:
        """About how many bytes of HTML it gives."""
        return end - start + sum(weight * self.data.count(sign, start, end) for sign, weight in _WEIGHTS.items())

    def boundary_from(self, offset: int) -> int:
        """The nearest offset from here on that is inside neither a character nor a stand-in."""
        opener = self.data.rfind(_OPENER, max(0, offset - 4 * _LONGEST_PIECE), offset + len(_OPENER) - 1)
        if opener >= 0:
            offset = max(offset, self.data.index(_CLOSER, opener) + len(_CLOSER))
        inside_character = _CONTINUATION_BYTES.match(self.data, offset)
        return inside_character.end() if inside_character else offset

    def opening_of_quote(self, offset: int) -> Meaning | None:
        found = _QUOTED_STAND_IN.match(self.data, offset)
        return self.stand_ins[int(found[1])].meaning if found else None

    def _replaced(self, text: str, pieces: Iterable[Piece], line_end: str) -> Iterator[str]:
        """Of pieces that overlap, the first counts."""
        position = 0
        for start, end, meaning in sorted(pieces, key=lambda piece: (piece.start, -piece.end)):
            if start < position:
                continue
            if isinstance(meaning, str):
                replacement = meaning
            elif isinstance(meaning, Hidden) and (lines := _whole_lines(text, start, end)):
                (start, end), replacement = lines, ""
            else:
                replacement = self._stand_in("" if isinstance(meaning, Hidden) else text[start:end], meaning)
            yield text[position:start] + replacement + _HIDDEN_LINE * text.count(line_end, start, end)
            position = end
        yield text[position:]

    def _stand_in(self, written: str, meaning: Meaning) -> str:
        """Its length follows that of the piece, so that a part of many formulas is a short one."""
        self.stand_ins.append(StandIn(len(self.stand_ins), written, meaning))
        return f"⸂{_NUMBER}{len(self.stand_ins) - 1}{_FILLER * min(len(written), _LONGEST_PIECE)}⸃"


def _whole_lines(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Where nothing else is on them."""
    before = _LINE_START.search(text, max(0, start - 80), start)
    after = _REST_OF_LINE.match(text, end)
    if text[end - 1] in "\r\n":
        return start, end
    return (before.start(), after.end()) if before and after else None


def _padded(marks: re.Match[str]) -> str:
    """CommonMark sees no emphasis in `**设置：**然后`, since it expects a space. A pad hides the punctuation."""
    before, after = marks.string[marks.start() - 1], marks.string[marks.end()]
    if before.isalnum() == after.isalnum() or not (_is_wide(before) or _is_wide(after)):
        return marks[0]
    return marks[0] + _PAD if before.isalnum() else _PAD + marks[0]


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F", "H")

"""Which signs in converted text are the writer's own, and which are Markdown.

A model, a search and the id of a message want the text without backslashes, and a renderer needs them. So their places
are recorded beside the text. A converter passes what people wrote through `literal`, which gives their signs stand-ins
of the same length, and `converted` puts the signs back once the text is whole.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from pkb.formats.note.markdown import Span

_SIGNS = "\\`*_[]<>&~$!#+-=.) \t"
# Unicode keeps these characters for a program's inner use. Those before them are the marks of `inline.py`.
_STAND_INS = {sign: chr(0xFDD6 + number) for number, sign in enumerate(_SIGNS)}
_SIGN_OF = {stand_in: sign for sign, stand_in in _STAND_INS.items()}
_STAND_IN = re.compile(f"[{''.join(_SIGN_OF)}]")

# Each alternative ends in the sign. A run of text may be only a part of its line, so its ends count as anything.
_INLINE = r"[\\`*\[\]~$]|<(?!\s)|&(?=#?\w*+(?:;|$))|_(?:(?<![^\W_]_)|(?![^\W_]))|!$"
_OF_BLOCKS = r"^ *+(?:[#>+=]|[|: ]*+-|\d*+[.)](?!\S))|#(?= *+$)"
_INDENT = r"^[ \t](?=[ \t]*+\S)"
_IN_PHRASE = re.compile(_INLINE)
_IN_RUN = re.compile(f"{_INLINE}|{_OF_BLOCKS}")
_IN_LINES = re.compile(f"{_INDENT}|{_INLINE}|{_OF_BLOCKS}", re.MULTILINE)


class Markup(NamedTuple):
    """A text is plain but for its `converted` spans. These are Markdown but for the signs at the offsets `literals`."""

    converted: Sequence[Span] = ()
    literals: Sequence[int] = ()

    def dumps(self) -> str:
        """The steps between the offsets take less room than they do."""
        steps = [offset - before for before, offset in pairwise([0, *self.literals])]
        return json.dumps([self.converted, steps], separators=(",", ":"))

    @classmethod
    def loads(cls, dumped: str) -> Self:
        spans, steps = json.loads(dumped)
        return cls([(start, end) for start, end in spans], list(accumulate(steps)))

    def escaped(self, text: str, start: int, end: int) -> str:
        """That span of the text, as Markdown that a renderer shows rightly. It has the same lines."""
        pieces: list[str] = []
        for offset in self.literals[bisect_left(self.literals, start) : bisect_left(self.literals, end)]:
            sign = text[offset]
            pieces += text[start:offset], f"&#{ord(sign)};" if sign.isspace() else f"\\{sign}"
            start = offset + 1
        return "".join([*pieces, text[start:end]])


class Piece(NamedTuple):
    text: str
    markup: Markup = Markup()


def literal_phrase(text: str) -> str:
    """For text that begins no line, such as a cell."""
    return _IN_PHRASE.sub(_with_stand_in, text)


def literal(text: str) -> str:
    """For a run of text in one line."""
    return _IN_RUN.sub(_with_stand_in, text)


def literal_lines(text: str) -> str:
    return _IN_LINES.sub(_with_stand_in, text)


def with_signs(text: str) -> str:
    """In place of their stand-ins."""
    return text if text.isascii() else _STAND_IN.sub(lambda found: _SIGN_OF[found[0]], text)


def converted(markdown: str) -> Piece:
    literals = [] if markdown.isascii() else [found.start() for found in _STAND_IN.finditer(markdown)]
    return Piece(with_signs(markdown), Markup([(0, len(markdown))] if markdown else [], literals))


def joined(pieces: Iterable[Piece]) -> Piece:
    """With a blank line between them, and without the empty ones."""
    texts: list[str] = []
    spans: list[Span] = []
    literals: list[int] = []
    at = 0
    for text, markup in pieces:
        if text:
            texts.append(text)
            spans += [(at + start, at + end) for start, end in markup.converted]
            literals += [at + offset for offset in markup.literals]
            at += len(text) + len("\n\n")
    return Piece("\n\n".join(texts), Markup(spans, literals))


def _with_stand_in(found: re.Match[str]) -> str:
    return found[0][:-1] + _STAND_INS[found[0][-1]]

"""Records which punctuation in converted text is literal, as its author typed it, and which is Markdown syntax.

A model, a search and the id of a message want the text without backslash escapes, but a renderer needs them. So the
offsets of the literal signs are stored beside the text, in a `Markup`. A converter passes what people wrote through
`literal`, which swaps each sign that Markdown would interpret for a one-character stand-in. Once the text is whole,
`converted` puts the signs back and notes where they are.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from pkb.formats.note.markdown import Span

_SIGNS = "\\`*_[]<>&~$!#+-=.) \t"
# The stand-ins are noncharacters, which Unicode reserves for internal use. `inline_marks.py` has U+FDD0 to U+FDD5.
_STAND_INS = {sign: chr(0xFDD6 + number) for number, sign in enumerate(_SIGNS)}
_SIGN_OF = {stand_in: sign for sign, stand_in in _STAND_INS.items()}
_STAND_IN = re.compile(f"[{''.join(_SIGN_OF)}]")

# These find the signs that Markdown could interpret. Each match ends in the sign. The text may be only a part of its
# line, so anything may stand before its start and after its end.
_INLINE_SIGNS = r"""
    [\\`*\[\]~$]
    | <(?!\s)                           # a tag or an autolink
    | &(?=\#?\w*+(?:;|$))               # an entity
    | _(?:(?<![^\W_]_)|(?![^\W_]))      # an underscore that is not inside a word
    | !$                                # which would make an image of a link that follows
"""
_BLOCK_SIGNS = r"""
    ^[ ]*+(?:
        [#>+=]                          # a heading, a quote, a bullet or the underline of a heading
        | [|: ]*+-                      # a bullet, a thematic break or the delimiter row of a table
        | \d*+[.)](?!\S)                # the marker of an ordered list
    )
    | \#(?=[ ]*+$)                      # the closing sequence of a heading
"""
_INDENT = r"^[ \t](?=[ \t]*+\S)"
_IN_PHRASE = re.compile(_INLINE_SIGNS, re.VERBOSE)
_IN_RUN = re.compile(f"{_INLINE_SIGNS}|{_BLOCK_SIGNS}", re.VERBOSE)
_IN_LINES = re.compile(f"{_INDENT}|{_INLINE_SIGNS}|{_BLOCK_SIGNS}", re.MULTILINE | re.VERBOSE)


class Markup(NamedTuple):
    """Says how to render a text."""

    converted: Sequence[Span] = ()
    """The spans that are Markdown. The rest is plain text."""
    literals: Sequence[int] = ()
    """The offsets, in order, of the signs within those spans that are not Markdown syntax."""

    def dumps(self) -> str:
        """Returns JSON. It holds the differences between the offsets, which are shorter than the offsets."""
        steps = [offset - before for before, offset in pairwise([0, *self.literals])]
        return json.dumps([self.converted, steps], separators=(",", ":"))

    @classmethod
    def loads(cls, dumped: str) -> Self:
        spans, steps = json.loads(dumped)
        return cls([(start, end) for start, end in spans], list(accumulate(steps)))

    def escaped(self, text: str, start: int, end: int) -> str:
        """Returns `text[start:end]` with its literal signs escaped for a renderer. The lines stay the same."""
        pieces: list[str] = []
        for offset in self.literals[bisect_left(self.literals, start) : bisect_left(self.literals, end)]:
            sign = text[offset]
            pieces += text[start:offset], f"&#{ord(sign)};" if sign.isspace() else f"\\{sign}"
            start = offset + 1
        return "".join([*pieces, text[start:end]])


class MarkedUpText(NamedTuple):
    """A text with its markup."""

    text: str
    markup: Markup = Markup()


def literal_phrase(text: str) -> str:
    """Like `literal`, for text that never begins a line, such as a table cell."""
    return _IN_PHRASE.sub(_with_stand_in, text)


def literal(text: str) -> str:
    """Swaps the signs that Markdown would interpret for stand-ins, in text that lies within one line."""
    return _IN_RUN.sub(_with_stand_in, text)


def literal_lines(text: str) -> str:
    """Like `literal`, for text of several lines. It also protects their indentation."""
    return _IN_LINES.sub(_with_stand_in, text)


def restore_signs(text: str) -> str:
    """Puts the signs back in place of their stand-ins."""
    return text if text.isascii() else _STAND_IN.sub(lambda found: _SIGN_OF[found[0]], text)


def converted(markdown: str) -> MarkedUpText:
    """Finishes a converter's Markdown: puts the signs back, and records their offsets."""
    literals = [] if markdown.isascii() else [found.start() for found in _STAND_IN.finditer(markdown)]
    return MarkedUpText(restore_signs(markdown), Markup([(0, len(markdown))] if markdown else [], literals))


def join_paragraphs(pieces: Iterable[MarkedUpText]) -> MarkedUpText:
    """Joins the pieces that are not empty, with a blank line between them."""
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
    return MarkedUpText("\n\n".join(texts), Markup(spans, literals))


def _with_stand_in(found: re.Match[str]) -> str:
    return found[0][:-1] + _STAND_INS[found[0][-1]]

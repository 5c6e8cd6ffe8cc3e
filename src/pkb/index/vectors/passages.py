"""Cutting an item into passages that follow its headings, carry its title and fit a model's window."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from pkb.formats.note.hidden import blanked
from pkb.formats.note.markdown import Heading
from pkb.formats.note.note import texts_of
from pkb.index.catalog import Content, StoredItem

# Each group is a place to cut, and a later one is a better place.
_CUT = re.compile(r"(\n(?=[^\S\n]*+[a-z]))|([.!?؟।] ++|[。！？])|(\n(?!\s*?\n))|(\n\s*+)")
_MARKUP = re.compile(
    r"\]\([^()\s]*+\)|</?[a-zA-Z][^<>]{0,200}+>|https?://\S++|[-=:| ]{4,}+|[\[\]*`|\\\ud800-\udfff]|[\w+/=]{100,}+"
)
_HAS_WORD = re.compile(r"[^\W\d_]{2}").search
_NO_PROSE = re.compile(r"\S*\d\S*|true|false|\S+://.*").fullmatch
_MOST_CHARS_IN_TOKEN = 12
_SKETCH_TOKENS = 64

CountTokens = Callable[[str], int]


class Passage(NamedTuple):
    start: int
    end: int
    text: str
    """What the model reads."""


class _Piece(NamedTuple):
    start: int
    end: int
    tokens: int
    cut: tuple[int, int]
    """How good a cut before it is. A checksum breaks ties, since it does not change when text moves."""


def passages_of(item: StoredItem, content: Content, window: int, count: CountTokens) -> Iterator[Passage]:
    details = item.details
    text = blanked(content.text, details.machine_data)
    body_start = details.body_start
    for start, end, headings in _sections(text, content.headings, body_start):
        names = dict.fromkeys(_plain(name).rstrip(" .") for name in (item.title, *headings))
        context = _shortened(". ".join(filter(None, names)), window // 3, count)
        room = window - count(context) - 1
        spans = _joined(list(_pieces(text, start, end, room, count)), room) or [(start, start)]
        yield from (Passage(*span, f"{context}. {_plain(text[slice(*span)])}".strip()) for span in spans)
    values = [value for values in details.properties.values() for value in texts_of(values)]
    if about := [value for value in values if value != item.title and _HAS_WORD(value) and not _NO_PROSE(value)]:
        yield Passage(body_start, body_start, _shortened(_plain(f"{item.title}. {', '.join(about)}"), window, count))


def sketch_of(passages: Sequence[Passage], count: CountTokens) -> Passage:
    """The title and the opening, in place of them all. Each passage begins with the title, and once is enough."""
    sentences = [sentence.strip(" .") for passage in passages[:3] for sentence in passage.text.split(". ")]
    opening = ". ".join(dict.fromkeys(sentences))
    return Passage(0, max(passage.end for passage in passages), _shortened(opening, _SKETCH_TOKENS, count))


def _sections(text: str, headings: list[Heading], start: int) -> Iterator[tuple[int, int, list[str]]]:
    """The text below each heading, page by page, with the headings above it. An empty item has one section."""
    above: dict[int, str] = {}
    for heading in [*headings, None]:
        end = heading.start if heading else len(text)
        pages = [page.span() for page in re.compile(r"\S[^\f]*").finditer(text, start, end)]
        is_leaf = not heading or heading.level <= max(above, default=0)
        for page in pages or ([(min(start, end), end)] if is_leaf else []):
            yield *page, list(above.values())
        if heading:
            above = {level: name for level, name in above.items() if level < heading.level}
            above[heading.level], start = heading.text, heading.end


def _pieces(text: str, start: int, end: int, room: int, count: CountTokens) -> Iterator[_Piece]:
    """Sentences and lines, halved until each fits."""

    def fitting(start: int, end: int, strength: int) -> Iterator[_Piece]:
        plain = _plain(text[start:end])
        if len(plain) <= room * _MOST_CHARS_IN_TOKEN and ((tokens := count(plain)) <= room or end - start < 2):
            yield from [_Piece(start, end, tokens, (strength, crc32(plain.encode())))] if plain else []
            return
        half = (start + end) // 2
        middle = text.rfind(" ", max(start, half - 40), half) + 1 or half
        yield from fitting(start, middle, strength)
        yield from fitting(middle, end, 0)

    cuts = [(start, 0), *((cut.end(), cut.lastindex or 0) for cut in _CUT.finditer(text, start, end)), (end, 0)]
    for (first, strength), (last, _) in pairwise(cuts):
        yield from fitting(first, last, strength)


def _joined(pieces: list[_Piece], room: int) -> list[tuple[int, int]]:
    """Neighbours join across the worst cuts first. Filling from the top would let one edit shift all below it."""
    other_end = list(range(len(pieces)))
    tokens = [piece.tokens for piece in pieces]
    firsts = set(other_end)
    for right in sorted(range(1, len(pieces)), key=lambda index: pieces[index].cut):
        first, last = other_end[right - 1], other_end[right]
        if tokens[first] + tokens[right] <= room:
            tokens[first] += tokens[right]
            other_end[first], other_end[last] = last, first
            firsts.remove(right)
    return [(pieces[first].start, pieces[other_end[first]].end) for first in sorted(firsts)]


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", text).split())


def _shortened(text: str, most: int, count: CountTokens) -> str:
    text = text[: most * _MOST_CHARS_IN_TOKEN]
    while (tokens := count(text)) > most:
        text = text[: len(text) * most // tokens]
    return text

"""Cuts an item into passages that follow its headings, carry its title and fit a model's window."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from pkb.formats.note.hidden import blank_spans
from pkb.formats.note.markdown import Heading
from pkb.formats.note.note import texts_of
from pkb.index.catalog import Content, StoredItem

# Where to cut, from the worst to the best: in a wrapped line, after a sentence, after a line, after a paragraph.
_CUT = re.compile(r"(\n(?=[^\S\n]*+[a-z]))|([.!?؟।] ++|[。！？])|(\n(?!\s*?\n))|(\n\s*+)")
_MARKUP = re.compile(
    r"\]\([^()\s]*+\)|</?[a-zA-Z][^<>]{0,200}+>|https?://\S++|[-=:| ]{4,}+|[\[\]*`|\\\ud800-\udfff]|[\w+/=]{100,}+"
)
_PAGE = re.compile(r"\S[^\f]*")
_HAS_WORD = re.compile(r"[^\W\d_]{2}").search
_NO_PROSE = re.compile(r"\S*\d\S*|true|false|\S+://.*").fullmatch
_MOST_CHARS_IN_TOKEN = 12
_LONGEST_WORD = 40
_SKETCH_TOKENS = 64

CountTokens = Callable[[str], int]


class Passage(NamedTuple):
    start: int
    end: int
    text: str
    """What the model reads."""


class _Segment(NamedTuple):
    start: int
    end: int
    tokens: int
    cut: tuple[int, int]
    """How good a cut before it is, and a checksum. That breaks ties, since it does not change when text moves."""


def passages_of(item: StoredItem, content: Content, window: int, count: CountTokens) -> Iterator[Passage]:
    """Yields passages of at most `window` tokens. The last may hold the values of the item's properties."""
    details = item.details
    text = blank_spans(content.text, details.machine_data)
    body_start = details.body_start
    for start, end, headings in _sections(text, content.headings, body_start):
        names = dict.fromkeys(_without_markup(name).rstrip(" .") for name in (item.title, *headings))
        context = _truncate(". ".join(filter(None, names)), window // 3, count)
        room = window - count(context) - 1
        segments = list(_segments(text, start, end, room, count))
        for first, last in _merge_segments(segments, room) or [(start, start)]:
            yield Passage(first, last, f"{context}. {_without_markup(text[first:last])}".strip())
    values = [value for values in details.properties.values() for value in texts_of(values)]
    if prose := [value for value in values if value != item.title and _HAS_WORD(value) and not _NO_PROSE(value)]:
        of_properties = _without_markup(f"{item.title}. {', '.join(prose)}")
        yield Passage(body_start, body_start, _truncate(of_properties, window, count))


def sketch_of(passages: Sequence[Passage], count: CountTokens) -> Passage:
    """Returns one passage with the title and the opening, which stands in for all of them.

    Each passage begins with the title, so repeated sentences are dropped.
    """
    sentences = [sentence.strip(" .") for passage in passages[:3] for sentence in passage.text.split(". ")]
    opening = ". ".join(dict.fromkeys(sentences))
    return Passage(0, max(passage.end for passage in passages), _truncate(opening, _SKETCH_TOKENS, count))


def _sections(text: str, headings: list[Heading], start: int) -> Iterator[tuple[int, int, list[str]]]:
    """Yields the span below each heading, page by page, with the headings above it. An empty item has one."""
    above: dict[int, str] = {}
    for heading in [*headings, None]:
        end = heading.start if heading else len(text)
        pages = [page.span() for page in _PAGE.finditer(text, start, end)]
        is_leaf = not heading or heading.level <= max(above, default=0)
        if is_leaf and not pages:
            pages = [(min(start, end), end)]
        for first, last in pages:
            yield first, last, list(above.values())
        if heading:
            above = {level: name for level, name in above.items() if level < heading.level}
            above[heading.level] = heading.text
            start = heading.end


def _segments(text: str, start: int, end: int, room: int, count: CountTokens) -> Iterator[_Segment]:
    """Splits a span into sentences and lines, and halves those until each fits in `room` tokens."""

    def fitting(start: int, end: int, strength: int) -> Iterator[_Segment]:
        plain = _without_markup(text[start:end])
        if len(plain) <= room * _MOST_CHARS_IN_TOKEN:  # A longer one cannot fit, and is not worth counting.
            tokens = count(plain)
            if tokens <= room or end - start < 2:
                if plain:
                    yield _Segment(start, end, tokens, (strength, crc32(plain.encode())))
                return
        half = (start + end) // 2
        space = text.rfind(" ", max(start, half - _LONGEST_WORD), half)
        middle = space + 1 if space >= 0 else half
        yield from fitting(start, middle, strength)
        yield from fitting(middle, end, 0)

    cuts = [(start, 0), *((cut.end(), cut.lastindex or 0) for cut in _CUT.finditer(text, start, end)), (end, 0)]
    for (first, strength), (last, _) in pairwise(cuts):
        yield from fitting(first, last, strength)


def _merge_segments(segments: list[_Segment], room: int) -> list[tuple[int, int]]:
    """Merges neighbours while they fit, across the worst cuts first, and returns the spans.

    Filling passages from the top would let one edit shift all those below it.
    """
    # A run of merged segments is known by its two ends, each of which names the other.
    other_end = list(range(len(segments)))
    tokens = [segment.tokens for segment in segments]
    firsts = set(other_end)
    for right in sorted(range(1, len(segments)), key=lambda index: segments[index].cut):
        first, last = other_end[right - 1], other_end[right]
        if tokens[first] + tokens[right] <= room:
            tokens[first] += tokens[right]
            other_end[first], other_end[last] = last, first
            firsts.remove(right)
    return [(segments[first].start, segments[other_end[first]].end) for first in sorted(firsts)]


def _without_markup(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", text).split())


def _truncate(text: str, most: int, count: CountTokens) -> str:
    text = text[: most * _MOST_CHARS_IN_TOKEN]
    while (tokens := count(text)) > most:
        text = text[: len(text) * most // tokens]
    return text

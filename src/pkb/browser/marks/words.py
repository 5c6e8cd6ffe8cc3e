"""Splits a text into words as the index does, and keeps the position of each in the original text."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from pkb.formats.note.markdown import Span
from pkb.index.text.analysis import LONGEST_TERM, fold, is_unspaced, word_pattern

_JOINER = "\u200d"
_VIRAMA = 9
"""The combining class of the signs that join two consonants."""
_CONTINUING_RANGES = (
    ("\u0e33", "\u0e33"),  # the vowel AM in Thai
    ("\u0eb3", "\u0eb3"),  # and in Lao
    ("\u1160", "\u11ff"),  # vowels and finals of a Korean syllable that is written in its parts
    ("\u200c", "\u200d"),  # joiners
    ("\uff9e", "\uff9f"),  # voicing marks of narrow kana
    ("\U0001f3fb", "\U0001f3ff"),  # skin tones
    ("\U000e0020", "\U000e007f"),  # the letters of a region's flag
)


class Words:
    """The words of a text.

    `spellings` equals `words_of(text)`, `spans` has their offsets in `folded`, and `positions` maps a spelling to its
    indexes in both lists.
    """

    def __init__(self, text: str) -> None:
        self.folded, self._borders, self._folded_borders = _folded_with_borders(text)
        self.spans = list(_word_spans(self.folded))
        self.spellings = [self.folded[start:end][:LONGEST_TERM] for start, end in self.spans]
        self.positions: dict[str, list[int]] = defaultdict(list)
        for position, spelling in enumerate(self.spellings):
            self.positions[spelling].append(position)

    def as_written(self, span: Span) -> Span:
        """Converts a span of `folded` to a span of the original text, widened to whole graphemes."""
        first = bisect_right(self._folded_borders, span[0]) - 1
        last = bisect_left(self._folded_borders, span[1])
        return self._borders[first], self._borders[last]


def _folded_with_borders(text: str) -> tuple[str, Sequence[int], Sequence[int]]:
    """Returns the folded text, the offsets of the graphemes in `text`, and their offsets in the folded text."""
    if text.isascii():
        return text.lower(), range(len(text) + 1), range(len(text) + 1)
    graphemes = graphemes_of(text)
    folded = list(map(_folded, graphemes))
    return "".join(folded), [0, *accumulate(map(len, graphemes))], [0, *accumulate(map(len, folded))]


def _word_spans(folded: str) -> Iterator[Span]:
    for run in word_pattern().finditer(folded):
        start, end = run.span()
        is_possessive = run[0] == "s" and start > 1 and folded[start - 1] == "'" and folded[start - 2].isalnum()
        if is_unspaced(run[0]) and end - start > 1:
            yield from ((at, at + 2) for at in range(start, end - 1))
        elif not is_possessive:
            yield start, end


def graphemes_of(text: str) -> list[str]:
    """Splits a text into what a reader sees as characters, exactly enough to tell where a word can begin or end."""
    starts = [at for at, (before, char) in enumerate(pairwise(text), 1) if not (_continues(char) or _joins(before))]
    return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]


@lru_cache(1 << 14)
def _continues(char: str) -> bool:
    return unicodedata.category(char)[0] == "M" or any(first <= char <= last for first, last in _CONTINUING_RANGES)


def _joins(char: str) -> bool:
    return char == _JOINER or unicodedata.combining(char) == _VIRAMA


_folded = lru_cache(1 << 14)(fold)

"""Tells whether a text is English. An English model gives noise for other text, which is therefore not embedded."""

import re
from collections.abc import Callable

from pkb.index.text.languages import END_OF_LATIN, count_function_words

_WORD = re.compile(r"[A-Z]?[a-z]++(?![^\W\d_A-Z])|[A-Z]++(?![^\W\d_])|[^\W\d_]+")
_SAMPLE_WORDS = 80
_FEWEST_TO_JUDGE = 12
_CLEAR_FUNCTION_WORDS = 4
_LEAST_KNOWN = 0.4
"""The share of a passage's letters that must be in words of the model's vocabulary."""

IsKnownWord = Callable[[str], bool | None]


def is_english_passage(text: str, is_known_word: IsKnownWord) -> bool:
    words = _WORD.findall(text)[-_SAMPLE_WORDS:]
    english, other = _function_words(words)
    if _is_in_other_script(words) or other > english + 1:
        return False
    if english >= max(other + 1, _CLEAR_FUNCTION_WORDS) or len(words) < _FEWEST_TO_JUDGE:
        return True
    # A list or a table has no function words, and neither has a language for which pkb lacks them.
    known = sum(len(word) for word in words if word.isascii() and is_known_word(word) is not False)
    return known >= _LEAST_KNOWN * sum(map(len, words))


def is_english_query(text: str) -> bool:
    """Is more lenient than for a passage: a few words tell little, and a rare word is no sign of another language."""
    words = _WORD.findall(text)
    english, other = _function_words(words)
    return not _is_in_other_script(words) and other <= english + 1


def _function_words(words: list[str]) -> tuple[int, int]:
    """Counts the function words of English, and those of the other language that has the most."""
    votes = count_function_words(word.lower() for word in words if len(word) > 1)
    return votes.pop("en", 0), max(votes.values(), default=0)


def _is_in_other_script(words: list[str]) -> bool:
    letters = "".join(words)
    return not letters.isascii() and sum(letter >= END_OF_LATIN for letter in letters) > len(letters) / 4

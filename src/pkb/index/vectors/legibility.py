"""What an English model can read. Its vectors for other text are noise, so they are neither computed nor asked."""

import re
from collections.abc import Callable

from pkb.index.text.languages import count_function_words

_WORD = re.compile(r"[A-Z]?[a-z]++(?![^\W\d_A-Z])|[A-Z]++(?![^\W\d_])|[^\W\d_]+")
_SAMPLE_WORDS = 80
_LEAST_KNOWN = 0.4

Knows = Callable[[str], bool | None]


def is_english_passage(text: str, knows: Knows) -> bool:
    words = _WORD.findall(text)[-_SAMPLE_WORDS:]
    english, other = _votes(words)
    if _is_in_other_script(words) or other > english + 1:
        return False
    if english >= max(other + 1, 4) or len(words) < 12:
        return True
    # A list or a table has no function words, and neither has a language for which pkb lacks them.
    known = sum(len(word) for word in words if word.isascii() and knows(word) is not False)
    return known >= _LEAST_KNOWN * sum(map(len, words))


def is_english_query(text: str) -> bool:
    """A few words tell little, and a rare word is no sign of another language."""
    words = _WORD.findall(text)
    english, other = _votes(words)
    return not _is_in_other_script(words) and other <= english + 1


def _votes(words: list[str]) -> tuple[int, int]:
    votes = count_function_words(word.lower() for word in words if len(word) > 1)
    return votes.pop("en", 0), max(votes.values(), default=0)


def _is_in_other_script(words: list[str]) -> bool:
    letters = "".join(words)
    return not letters.isascii() and sum(letter >= "\u0250" for letter in letters) > len(letters) / 4

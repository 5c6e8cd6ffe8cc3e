"""Tells an inflection of an English word from another word that only has the same stem.

The index gives `animal` and `animation` one stem, and `Bill` and `billing` too. That does little harm to a ranking,
but a hit with the one must not seem to hold the other.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from pkb.index.text.analysis import fold, word_pattern
from pkb.index.text.languages import stem

_ENDINGS = ("", "e", "s", "es", "d", "ed", "ing", "ings", "ly", "ally")
_VERB_ENDINGS = ("ed", "ing", "ings")
_DOUBLED_LAST_LETTER = re.compile(r"(.)\1$")
_BEFORE_SENTENCE = re.compile(r"(?:\A|[.!?\n])[\W\dx]*\Z")
"""The end of a sentence or a line, and then perhaps the marks of a list, a checkbox or a heading."""
_LOWER_CASE_WORD_OR_END = re.compile(r" +[a-z]|[.!?]? *(?:[\r\n]|\Z)")
_CONTEXT_CHARS = 20


def is_inflection_at(text: str, offset: int, typed: str, languages: Sequence[str]) -> bool:
    """Whether the word at `offset`, which has a stem of the folded word `typed`, is that word in some form."""
    found = word_pattern().match(text, offset)
    if not found:
        return True
    word = fold(found[0])
    if word == typed:
        return True
    if stem(word, "en") != stem(typed, "en"):  # Another language's stemmer is trusted, if it gives both words one stem.
        return any(stem(word, language) == stem(typed, language) for language in languages)
    if _bases(word).isdisjoint(_bases(typed)):
        return False
    # A name or an abbreviation has a plural, but no tenses.
    return _has_tense(word) or not (_has_tense(typed) and _is_name(found))


def _has_tense(word: str) -> bool:
    return word.endswith(_VERB_ENDINGS) and stem(word, "en") != word


@lru_cache
def _bases(word: str) -> frozenset[str]:
    """Returns the word without each ending that it may have, spelled alike for `try` and `tried`, `up` and `upped`."""
    rests = [word.removesuffix(ending).replace("y", "i") for ending in _ENDINGS]
    return frozenset(_DOUBLED_LAST_LETTER.sub(r"\1", rest) for rest in rests)


def _is_name(word: re.Match[str]) -> bool:
    """Whether the word has a capital for another reason than that it begins a sentence."""
    if not word[0].istitle():
        return False
    before = word.string[max(word.start() - _CONTEXT_CHARS, 0) : word.start()]
    return not (_BEFORE_SENTENCE.search(before) and _LOWER_CASE_WORD_OR_END.match(word.string, word.end()))

"""The terms that say what a text is about. They are the index's: its words, function words and stems."""

import re
from collections import Counter
from functools import cache, partial

from pkb.index.text.analysis import fold, words_of
from pkb.index.text.languages import LATIN, function_word_in, stem

_PUNCTUATION = "\"'“”„‘’«»()[]¿¡?!.,;:،؟"
# Hiragana spells the grammar of Japanese, and these characters that of Chinese.
_HOLDS_GRAMMAR = re.compile("[\u3041-\u309f的了是在和]").search


class Vocabulary:
    """Of one text, in the language that explains most of its words: `die` and `war` mean something in English."""

    def __init__(self, text: str) -> None:
        # Function words are listed with their accents, which `words_of` takes off.
        counts = Counter(word.strip(_PUNCTUATION) for word in text.lower().split())
        language = _latin_language(counts)
        self._stop_words = {fold(word) for word in {*counts, *words_of(text)} if _is_function_word(word, language)}
        self._stem = cache(partial(stem, latin=language))

    def terms_of(self, text: str) -> set[str]:
        words = set(words_of(text)) - self._stop_words
        return {self._stem(word) for word in words if not _HOLDS_GRAMMAR(word)}


def _latin_language(counts: Counter[str]) -> str:
    votes = Counter[str]()
    for word, count in counts.items():
        for language in function_word_in(word):
            votes[language] += count
    return max(("en", *LATIN), key=votes.__getitem__)


def _is_function_word(word: str, latin: str) -> bool:
    return any(language == latin or language not in LATIN for language in function_word_in(word))

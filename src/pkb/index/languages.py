"""What the analyser knows about languages: stemmers, function words, and how to tell which one a text is in."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

_NAMES = {
    **{"da": "danish", "de": "german", "en": "english", "es": "spanish", "fi": "finnish", "fr": "french"},
    **{"hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese"},
    **{"ro": "romanian", "sv": "swedish", "tr": "turkish"},
    **{"ar": "arabic", "el": "greek", "ru": "russian", "ta": "tamil"},
}
LATIN = tuple(_NAMES)[:-4]
_BY_SCRIPT = (
    ("\u0370", "\u03ff", "el"),
    ("\u0400", "\u052f", "ru"),
    ("\u0600", "\u06ff", "ar"),
    ("\u0b80", "\u0bff", "ta"),
)

# tantivy has no list for these, and its English one lacks the words that questions are made of.
_FUNCTION_WORDS = {
    "en": """a about am an and any are as at be been being but by can could did do does for from had has have he her
        him his how i if in into is it its me my of on or our she should so some such than that the their them then
        there these they this those to us was we were what when where which who whom whose why with would you your""",
    "ro": "acest această al ale care ce cu cum când de din dar este fost iar la mai nu pe pentru să sunt și şi unde în",
    "tr": "ama bir bu çok da daha de gibi hangi için ile kadar kaç kim mi mı nasıl ne nedir nerede olan olarak ve veya",
    "ar": "في من على إلى الى عن مع ما ماذا متى أين اين كيف كم هل هو هي التي الذي كان كانت أن ان أي اي هذا هذه ذلك أو و",
}


def stem(word: str, latin: str) -> str:
    """By the stemmer of the word's script, and for Latin script by that of `latin`."""
    if not word.isalpha() and word.isascii():
        return word
    language = latin if word[0] < "\u0250" else _language_of_script(word)
    return (_stemmer(language)(word)[0] or word) if language else word


@lru_cache(1 << 16)
def function_word_in(word: str) -> tuple[str, ...]:
    """The languages in which `word`, in lower case and with its accents, carries no meaning of its own."""
    if len(word) > 9 or not word.isalpha():
        return ()
    candidates = LATIN if word[0] < "\u0250" else [_language_of_script(word)]
    return tuple(language for language in candidates if language and _is_function_word(language)(word))


def latin_language(words: Sequence[str], configured: Sequence[str]) -> str:
    """The first of `configured`, unless the function words among `words` clearly say otherwise."""
    votes = count_function_words(word for word in words if len(word) > 1)
    expected = max(configured, key=votes.__getitem__)
    best = max(LATIN, key=votes.__getitem__)
    return best if votes[best] >= max(votes[expected] + 3, len(words) / 25) else expected


def count_function_words(words: Iterable[str]) -> Counter[str]:
    return Counter([language for word in set(words) for language in function_word_in(word)])


def _language_of_script(word: str) -> str | None:
    return next((language for first, last, language in _BY_SCRIPT if first <= word[0] <= last), None)


@cache
def _stemmer(language: str) -> Callable[[str], list[str]]:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer(_NAMES[language])).build().analyze


@cache
def _is_function_word(language: str) -> Callable[[str], bool]:
    if language in _FUNCTION_WORDS or language in ("el", "ta"):
        return frozenset(_FUNCTION_WORDS.get(language, "").split()).__contains__
    analyze = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(_NAMES[language])).build().analyze
    return lambda word: not analyze(word)

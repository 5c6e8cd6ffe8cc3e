"""What the analyser knows about languages: stemmers, function words, and how to tell which one a text is in."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

_LATIN_NAMES = (
    {"da": "danish", "de": "german", "en": "english", "es": "spanish", "fi": "finnish", "fr": "french"}
    | {"hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese"}
    | {"ro": "romanian", "sv": "swedish", "tr": "turkish"}
)
_NAMES = _LATIN_NAMES | {"ar": "arabic", "el": "greek", "ru": "russian", "ta": "tamil"}
LATIN = tuple(_LATIN_NAMES)
END_OF_LATIN = "\u0250"
"""A word that begins before this character counts as one in Latin script."""
_LONGEST_FUNCTION_WORD = 9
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
# Question words are rare in texts, and so would count the most in a query.
_QUESTION_WORD_LIST = """
    wann warum wer wen wem wessen wieso weshalb welche welcher welches welchen welchem wieviel wofür womit
    woher wohin quand quel quelle quels quelles quoi où pourquoi combien qué quién quiénes cuál cuáles cuándo
    cómo dónde cuánto cuánta cuántos cuántas quais onde quanto quanta quantos quantas quando quale quali
    quanti quante cosa wanneer welk welke waar waarom hoeveel när vem vilken vilket vilka varför hur hvem
    hvilken hvilke hvorfor hvordan hvornår cine unde când câte câți cât neden niçin kimdir hangisi hangisidir
    nereye kaçtır kto kiedy gdzie dlaczego jaki jaka jakie który która które ile kdo kdy kde proč jaký jaká
    jaké kolik siapa siapakah apa apakah kapan berapa mengapa bagaimana gì nào đâu nhiêu сколько какой какая
    какое какие каких каким какого каком какую какими каков какова каково каковы почему кем кого кому откуда
    хто коли чому скільки який яка які τι ποιος ποια ποιο ποιοι ποιες ποιον ποιου πότε πού πώς πόσο πόσα πόσοι
    πόσες γιατί لماذا لمن بماذا ماهو ماهي מה מי מתי איפה למה כמה איזה क्या कौन कब कहाँ कहां क्यों कैसे कितने
    कितनी कितना किस किसने किसके किसका किसकी किसे
"""
_QUESTION_WORDS = frozenset(_QUESTION_WORD_LIST.split())
_UNSPACED_QUESTION_WORDS = re.compile(
    "[为為]?什[么麼]|哪[一个個些里裡种種位]*|多少|[谁誰]|如何|怎[么麼样樣]+"
    "|ですか|でしょうか|どこ|どの(?:よう|くらい)|どんな|なぜ|(?<=[はがをの、])何"
    "|อะไร|เมื่อไร|เมื่อใด|ที่ไหน|เท่าไร|เท่าใด|เท่าไหร่|อย่างไร|ทำไม|ใคร"
    r"|\b(?:무엇|언제|어디|누구|어떤|어떻게)\w*"
)
# No other language has these, so they settle most English texts at a glance.
_PLAINLY_ENGLISH = frozenset({"the", "and", "that", "this", "with", "from", "are", "you", "which", "not", "when", "if"})
# Each distinct function word is a vote for its languages. A language wins with a lead, and a vote in so many words.
_CLEAR_LEAD = 3
_WORDS_PER_VOTE, _WORDS_PER_ENGLISH_VOTE = 25, 40


def content_words(typed: list[str], languages: Sequence[str]) -> list[str]:
    """Returns a query's words without the function words of its language. Acronyms such as `IT` and `WHO` stay."""
    bare = [word.strip("¿?؟!.,;:()").lower().removesuffix("'s") for word in typed]
    votes = count_function_words(bare)
    # Another language must be two votes ahead of the base's main one.
    latin = max(languages, key=lambda language: votes[language] if language == languages[0] else votes[language] - 1)
    is_english = latin == "en" and votes["en"] > 0

    def is_function_word(word: str) -> bool:
        if word in _QUESTION_WORDS:
            return not (is_english and word.isascii())  # In English, `cine` asks nothing.
        return any(language == latin or language not in LATIN for language in languages_of_function_word(word))

    kept = []
    for word, lowered in zip(typed, bare, strict=True):
        is_acronym = len(word) > 1 and word.isupper()
        if is_acronym or not is_function_word(lowered):
            kept.append(word)
    return _UNSPACED_QUESTION_WORDS.sub(" ", " ".join(kept)).split()


def stem(word: str, latin: str) -> str:
    """Stems a word by the language of its script, and one in Latin script by the language `latin`."""
    if not word.isalpha() and word.isascii():
        return word
    language = latin if word[0] < END_OF_LATIN else _language_of_script(word)
    if not language:
        return word
    return _stemmer(language)(word)[0] or word


@lru_cache(1 << 16)
def languages_of_function_word(word: str) -> tuple[str, ...]:
    """Returns the languages in which `word`, in lower case and with its accents, is a function word."""
    if len(word) > _LONGEST_FUNCTION_WORD or not word.isalpha():
        return ()
    candidates = LATIN if word[0] < END_OF_LATIN else [_language_of_script(word)]
    return tuple(language for language in candidates if language and _function_word_test(language)(word))


def latin_language(words: Sequence[str], configured: Sequence[str]) -> str:
    """Returns the likeliest of the `configured` languages, unless the function words clearly point to another."""
    if "en" in configured and len(_PLAINLY_ENGLISH.intersection(words)) > len(words) / _WORDS_PER_ENGLISH_VOTE:
        return "en"
    votes = count_function_words([word for word in words if word.isalpha() and len(word) > 1])
    expected = max(configured, key=votes.__getitem__)
    best = max(LATIN, key=votes.__getitem__)
    is_clear = votes[best] >= votes[expected] + _CLEAR_LEAD and votes[best] >= len(words) / _WORDS_PER_VOTE
    return best if is_clear else expected


def count_function_words(words: Iterable[str]) -> Counter[str]:
    """Counts for each language how many of the distinct `words` are its function words."""
    return Counter([language for word in set(words) for language in languages_of_function_word(word)])


def _language_of_script(word: str) -> str | None:
    return next((language for first, last, language in _BY_SCRIPT if first <= word[0] <= last), None)


@cache
def _stemmer(language: str) -> Callable[[str], list[str]]:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer(_NAMES[language])).build().analyze


@cache
def _function_word_test(language: str) -> Callable[[str], bool]:
    if language in _FUNCTION_WORDS or language in ("el", "ta"):
        return frozenset(_FUNCTION_WORDS.get(language, "").split()).__contains__
    analyze = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(_NAMES[language])).build().analyze
    return lambda word: not analyze(word)

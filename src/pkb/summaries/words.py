"""The words that say what a text is about, in any script."""

import re

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out the marks that Indic scripts, Hebrew and Arabic have inside their words.
_WORD = re.compile(rf"(?:[^\W_{UNSPACED}]+|[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff])+")
# Hiragana spells the grammar of Japanese, and these characters that of Chinese.
_PAIR = re.compile(rf"(?=((?:(?![\u3040-\u309f的了是在和])[{UNSPACED}]){{2}}))")
_STEM = 6
_LANGUAGES = "danish dutch finnish french german hungarian italian norwegian portuguese russian spanish swedish"
_ENGLISH = """a about after again all also am an and any are as at be because been before being between both but by can
could did do does doing don each even for from get go going got had has have he her here him his how however i if in
into is it its just like ll many may me might more most much must my no not now of on one only or other our out over re
really s same see she should so some still such t than thank thanks that the their them then there these they thing
things think this those though through to too up us use used using ve very was we well were what when where whether
which while who why will with without would you your"""


def words_of(text: str) -> list[str]:
    """A script without spaces gives its pairs of characters."""
    return _WORD.findall(text.casefold()) + ([] if text.isascii() else _PAIR.findall(text))


def terms_of(text: str, stop_words: set[str]) -> set[str]:
    """The beginning of a word stands in for its stem, in every language."""
    return {word[:_STEM] for word in words_of(text) if word not in stop_words}


def stop_words_for(texts: list[str]) -> set[str]:
    """Those of the language that explains most of the words: `die` and `war` mean something in English."""
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    words = words_of(" ".join(texts))
    distinct = set(words)
    lists = [set(_ENGLISH.split())]
    for language in _LANGUAGES.split():
        analyzer = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stopword(language)).build()
        lists.append(distinct.difference(analyzer.analyze(" ".join(distinct))))
    return max(lists, key=lambda stop_words: sum(map(stop_words.__contains__, words)))

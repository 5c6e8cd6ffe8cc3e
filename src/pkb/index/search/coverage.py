"""Which of a query's words an item lacks. The text index says so, since it knows titles, senders and stems."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tantivy import Occur, Query

from pkb.index.search.keywords import Keywords
from pkb.index.text.analysis import fold, identifiers_of, is_unspaced, words_of
from pkb.index.text.reader import TextView, all_of, numbers_query, rarity, terms_query, unscored

_BITS_OF_A_SCORE = 24
_MOST_MISSING = 10
_LONGEST_WORD = 80
_PUNCTUATION = re.compile(r"^[^\w]+(?=\w)|(?<=[\w+#])[^\w+#]+$")


class Coverage(NamedTuple):
    missing: Sequence[str] = ()
    """As they were typed. Of a pasted paragraph the first few, and then `…`."""
    held: int = 0
    """How many of the words it has."""
    share: float = 1
    """Of the words' weight. A word that no item has weighs the most."""


def coverage_of(view: TextView, keywords: Keywords, numbers: Sequence[int]) -> list[Coverage]:
    queries, weights = {}, {}
    for spelled, words in keywords.read_as.items():
        weights[spelled] = sum(word.rarity for word in words) or rarity(1, view.size)
        if words:
            queries[spelled] = all_of(terms_query("body", [*word.stems, *word.relatives]) for word in words)
    codes = {code: identifiers_of(code)[:1] for code in keywords.codes}
    queries |= {name: terms_query("exact", [name]) for names in codes.values() for name in names}
    queries |= keywords.prefixes
    terms = {typed: [*words_of(typed), *codes.get(typed, ())] for typed in keywords.typed}

    def coverage(held: set[str]) -> Coverage:
        lacking = [typed for typed in terms if not held.issuperset(terms[typed])]
        missing = list(dict.fromkeys(word[:_LONGEST_WORD] for typed in lacking for word in _missing_of(typed, held)))
        missing += [prefix[:_LONGEST_WORD] for prefix in keywords.prefixes if prefix not in held]
        words = held.intersection(weights)
        share = sum(weights[word] for word in words) / sum(weights.values()) if weights else 1
        return Coverage(
            missing if len(missing) <= _MOST_MISSING else [*missing[:_MOST_MISSING], "…"], len(words), share
        )

    met = {number: set[str]() for number in numbers}
    names = list(queries)
    for start in range(0, len(names) if numbers else 0, _BITS_OF_A_SCORE):
        some = names[start : start + _BITS_OF_A_SCORE]
        for number, bits in _bits_met(view, [queries[name] for name in some], numbers):
            met[number].update(name for bit, name in enumerate(some) if bits >> bit & 1)
    return [coverage(met[number]) for number in numbers]


def _bits_met(view: TextView, queries: Sequence[Query], numbers: Sequence[int]) -> Iterable[tuple[int, int]]:
    """Each query scores one bit."""
    bits = [(Occur.Should, Query.const_score_query(query, 2**bit)) for bit, query in enumerate(queries)]
    query = Query.boolean_query([(Occur.Must, unscored(numbers_query(numbers))), *bits])
    return [(number, int(score)) for score, number in view.best(lambda shard: query, len(numbers))]


def _missing_of(typed: str, held: set[str]) -> list[str]:
    """Where a script has no spaces, the stretches between what the item has."""
    if typed.isascii() or not any(map(is_unspaced, typed)):
        return [_PUNCTUATION.sub("", typed)]
    text = fold(typed)
    left = list(text)
    for word in held:
        for found in re.finditer(f"(?={re.escape(word)})", text):
            left[found.start() : found.start() + len(word)] = " " * len(word)
    return [_PUNCTUATION.sub("", stretch) for stretch in "".join(left).split() if words_of(stretch)]

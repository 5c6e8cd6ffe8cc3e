"""Finds other spellings of a query's word in the index: the word that was meant, its variants, and its parts."""

from collections.abc import Iterator
from itertools import islice

from pkb.index.text.reader import TextView

_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "абвгдежзийклмнопрстуфхцчшщъыьэюяіє", "αβγδεζηθικλμνξοπρστυφχψω")
_SHORTEST_WORD = 4
_LONGEST_WORD = 24
_LONGEST_ENDING = 3
_MOST_VARIANTS = 8


def correction(view: TextView, word: str) -> str | None:
    """Returns the most frequent word that is one edit away: a letter that is wrong, missing, added or swapped."""
    alphabet = next((letters for letters in _ALPHABETS if all(letter in letters for letter in word)), None)
    if not (alphabet and _SHORTEST_WORD <= len(word) <= _LONGEST_WORD):
        return None
    # A word is in `body` where it is its own stem, and in `exact` where it is not.
    edits = _one_edit_away(word, alphabet)
    counts = {edit: view.frequency("exact", edit) or view.frequency("body", edit) for edit in edits}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None


def variants(view: TextView, stem: str) -> list[str]:
    """Returns terms that differ from `stem` in a short ending. They stand in for a stemmer, or mend what one missed."""
    if len(stem) < _SHORTEST_WORD or (stem.isascii() and not stem.isalpha()):
        return []
    counts = view.terms("body", stem[: max(_SHORTEST_WORD, len(stem) - _LONGEST_ENDING)])
    shared = {term: len(common_prefix(stem, term)) for term in counts if term != stem}
    close = [term for term, length in shared.items() if len(term) - length <= _LONGEST_ENDING or length == len(stem)]
    close.sort(key=lambda term: (-shared[term], -counts[term]))
    return list(islice((term for term in close if view.frequency("body", term)), _MOST_VARIANTS))


def compound_splits(word: str) -> Iterator[tuple[str, str]]:
    """Yields the ways in which `word` could be a compound of two, the most even first."""
    if not word.isalpha():
        return
    last_cut = min(len(word), 2 * _LONGEST_WORD) - _SHORTEST_WORD
    for cut in sorted(range(_SHORTEST_WORD, last_cut + 1), key=lambda cut: abs(2 * cut - len(word))):
        yield word[:cut], word[cut:]


def common_prefix(first: str, second: str) -> str:
    while not second.startswith(first):
        first = first[:-1]
    return first


def _one_edit_away(word: str, alphabet: str) -> Iterator[str]:
    """Short words lie close together, so one of four letters may only have lost a letter or swapped two."""
    for at in range(len(word) + 1):
        before, rest = word[:at], word[at:]
        yield from (before + letter + rest for letter in alphabet)
        if len(rest) > 1:
            yield before + rest[1] + rest[0] + rest[2:]
        if rest and len(word) > _SHORTEST_WORD:
            yield before + rest[1:]
            yield from (before + letter + rest[1:] for letter in alphabet)

"""Keeps the items that ranking has read, so that their snippets need not read and score them again."""

from collections.abc import Mapping, Sequence

from pkb.index.catalog import Catalog, StoredItem
from pkb.index.search.snippets.matches import ItemMatches
from pkb.index.search.snippets.term_finder import TermFinder
from pkb.index.vectors.similarity import Similarity


class MatchCache:
    def __init__(self, catalog: Catalog, finder: TermFinder) -> None:
        self._catalog = catalog
        self._finder = finder
        self._kept: dict[int, ItemMatches] = {}

    def items(self, numbers: Sequence[int]) -> list[StoredItem]:
        """Returns the items with these numbers that still exist, in the same order."""
        found = {number: matches.item for number, matches in self._kept.items()}
        if unread := [number for number in numbers if number not in found]:
            found |= {number: copies[0] for number, copies in self._catalog.items.by_numbers(unread).items()}
        return [found[number] for number in numbers if number in found]

    def load(self, numbers: Sequence[int], similar: Mapping[int, Similarity]) -> dict[int, ItemMatches]:
        """Reads these items and keeps their matches."""
        self._kept = {item.number: self.matches_in(item, similar) for item in self.items(numbers)}
        return self._kept

    def matches_in(self, item: StoredItem, similar: Mapping[int, Similarity]) -> ItemMatches:
        """Reads the item unless it has been loaded. It is not kept, since a page may have very many long texts."""
        if item.number in self._kept:
            return self._kept[item.number]
        similar_passages = similar[item.number].spans if item.number in similar else []
        return ItemMatches(item, self._catalog.items.content(item.digest), self._finder, similar_passages)

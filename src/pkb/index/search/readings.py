"""The items that one search has looked at. Ranking and snippets share them, so each is read once."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from pkb.index.catalog import Catalog, StoredItem
from pkb.index.search.anchors import Anchor, Anchors, anchor_for
from pkb.index.search.keywords import Keywords
from pkb.index.search.places import Places
from pkb.index.search.query import ParsedQuery
from pkb.index.text.analysis import fold, identifiers_of
from pkb.index.text.reader import TextView
from pkb.index.vectors.similarity import Similarity

_MOST_WORDS = 24
"""Of a pasted paragraph, the rarest will do."""


class Readings:
    def __init__(self, catalog: Catalog, view: TextView, query: ParsedQuery, keywords: Keywords | None) -> None:
        self._catalog = catalog
        self._languages = view.languages
        self._query = query
        self._words = sorted(keywords.words, key=lambda word: -word.rarity)[:_MOST_WORDS] if keywords else []
        self._places: dict[int, Places] = {}

    def items(self, numbers: Sequence[int]) -> list[StoredItem]:
        """Those that still exist."""
        unread = [number for number in numbers if number not in self._places]
        copies = self._catalog.items.numbered(unread) if unread else {}
        found = {number: places.item for number, places in self._places.items()}
        found |= {number: first for number, (first, *_) in copies.items()}
        return [found[number] for number in numbers if number in found]

    def places(self, numbers: Sequence[int], similar: Mapping[int, Similarity]) -> dict[int, Places]:
        """They are kept."""
        self._places |= {item.number: self.places_in(item, similar) for item in self.items(numbers)}
        return self._places

    def places_in(self, item: StoredItem, similar: Mapping[int, Similarity]) -> Places:
        if item.number in self._places:
            return self._places[item.number]
        by_meaning = similar[item.number].spans if item.number in similar else []
        return Places(item, self._catalog.items.content(item.digest), self._anchors, by_meaning)

    @cached_property
    def _anchors(self) -> Anchors:
        query = self._query
        words = [anchor_for(word, self._languages) for word in self._words]
        quoted = [phrase.value for phrase in query.phrases]
        wholes = [*identifiers_of(query.text), *query.prefixes, *quoted]
        if len(query.words) > 1 or not words:
            wholes.insert(0, query.text)
        weight = max((word.weight for word in words), default=1)
        of_wholes = [Anchor(fold(whole), weight, is_quoted=whole in quoted) for whole in wholes[:_MOST_WORDS] if whole]
        return Anchors([*words, *of_wholes])

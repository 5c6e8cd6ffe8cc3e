"""The passages that one hit shows, the best first, and none of them twice."""

from collections.abc import Iterator
from itertools import islice

from pkb.formats.note.markdown import Span
from pkb.index.search.evidence import evidence
from pkb.index.search.places import Places
from pkb.index.search.query import ParsedQuery
from pkb.index.search.snippets import Size, Snippet, snippet_at
from pkb.index.search.values import Searched

_LONG_CHARS = 3000
_MOST_PLACES_TRIED = 100
_WEAK_PLACE = 0.3
"""Where the best place has less than this share of the query's words, meaning knows better."""


class Quoting:
    def __init__(self, places: Places, query: ParsedQuery, searched: Searched) -> None:
        self._statuses = searched.task_statuses
        self._places = places
        self._query = query
        self._shown: list[Span] = []
        self._untried = self._shares_and_offsets()

    @property
    def is_long(self) -> bool:
        return len(self._places.text) > _LONG_CHARS

    def first(self, size: Size, *, with_lead: bool) -> Snippet:
        places = self._places
        place, start = places.best, places.opening
        if places.by_meaning and places.share_at_best < _WEAK_PLACE:
            place, start = places.best_in(places.by_meaning[0]), max(places.by_meaning[0][0], start)
        snippet = snippet_at(places, place.offset if place else start, size, with_lead=with_lead and bool(place))
        asked = evidence(self._query, places.item, places.text, self._statuses, has_text=bool(snippet.text))
        if asked is not None:
            snippet = snippet_at(places, asked, size, with_lead=False)
        self._shown = [snippet.span]
        return snippet

    def further(self, size: Size, least_share: float = 0) -> Snippet | None:
        """After the `first`. It scores at least that share of the best place."""
        for share, offset in self._untried:
            if share < least_share:
                break
            if not any(start <= offset < end for start, end in self._shown):
                snippet = snippet_at(self._places, offset, size, with_lead=bool(share), shown=self._shown)
                self._shown.append(snippet.span)
                if snippet.text:
                    return snippet
        return None

    def _shares_and_offsets(self) -> Iterator[tuple[float, int]]:
        """The places with words, and then the passages that only their meaning speaks for."""
        places = self._places
        best = places.best.score if places.best else 0
        yield from ((place.score / best, place.offset) for place in islice(places.best_first(), _MOST_PLACES_TRIED))
        yield from ((0, max(start, places.opening)) for start, _ in places.by_meaning)

"""The passages that one hit shows, the best first, and none of them twice."""

from itertools import islice

from pkb.formats.note.markdown import Span
from pkb.index.search.evidence import evidence
from pkb.index.search.places import Places
from pkb.index.search.query import ParsedQuery
from pkb.index.search.snippets import Snippet, snippet_at

_LONG_CHARS = 3000
_MOST_PLACES_TRIED = 60
_WEAK_PLACE = 0.3
"""Where the best place has less than this share of the query's words, meaning knows better."""


class Quoting:
    def __init__(self, places: Places, query: ParsedQuery) -> None:
        self._places = places
        self._query = query
        self._further = islice(places.best_first(), _MOST_PLACES_TRIED)
        self._best = next(self._further, None)
        self._shown: list[Span] = []

    @property
    def is_long(self) -> bool:
        return len(self._places.text) > _LONG_CHARS

    def first(self, size: int, *, with_lead: bool) -> Snippet:
        places = self._places
        if places.by_meaning and places.share_at_best < _WEAK_PLACE:
            start, end = places.by_meaning[0]
            offset = next((place.offset for place in places.best_first() if start <= place.offset < end), None)
        else:
            offset = self._best.offset if self._best else None
        if offset is not None:
            snippet = snippet_at(places, offset, size, with_lead=with_lead)
        else:
            start = max(places.by_meaning[0][0], places.opening) if places.by_meaning else places.opening
            snippet = snippet_at(places, start, size, with_lead=False)
        if (asked := evidence(self._query, places.item, places.text, has_text=bool(snippet.text))) is not None:
            snippet = snippet_at(places, asked, size, with_lead=False)
        self._shown = [snippet.span]
        return snippet

    def further(self, size: int, least_share: float = 0) -> Snippet | None:
        """After the `first`. It scores at least that share of the best place."""
        for score, offset in self._further:
            if self._best and score < least_share * self._best.score:
                break
            if not any(start <= offset < end for start, end in self._shown):
                snippet = snippet_at(self._places, offset, size, with_lead=True, shown=self._shown)
                self._shown.append(snippet.span)
                if snippet.text:
                    return snippet
        return None

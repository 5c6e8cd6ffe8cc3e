"""Picks the passages that one hit shows: the best first, and none of them twice."""

import re
from collections.abc import Iterator
from itertools import islice

from pkb.formats.note.markdown import Span
from pkb.index.search.conditions import SearchContext
from pkb.index.search.filters import task_choice
from pkb.index.search.query import ParsedQuery
from pkb.index.search.snippets.cutting import Snippet, SnippetLimit, snippet_at
from pkb.index.search.snippets.matches import ItemMatches

_LONG_CHARS = 3000
_MOST_MATCHES_TRIED = 100
_WEAK_MATCH = 0.3
"""Where the best match has less than this share of the query, the passage that is nearest in meaning is shown."""
_TASK = re.compile(r"^[ \t>]*+(?:[-*+]|\d+[.)])[ \t]+\[(?P<mark>.)\](?!\S)", re.M)


class SnippetPicker:
    """Gives the snippets of one item. Call `first` once, and then `further` for as many as are wanted."""

    def __init__(self, matches: ItemMatches, query: ParsedQuery, context: SearchContext) -> None:
        self._task_statuses = context.task_statuses
        self._matches = matches
        self._query = query
        self._shown: list[Span] = []
        self._untried = self._shares_and_offsets()

    @property
    def is_long(self) -> bool:
        return len(self._matches.text) > _LONG_CHARS

    def words_by_stem_alone(self) -> set[str]:
        return self._matches.words_by_stem_alone()

    def first(self, limit: SnippetLimit, *, with_lead: bool) -> Snippet:
        """Returns the best snippet. With `with_lead`, it may begin some sentences before its match."""
        matches = self._matches
        match, start = matches.best, matches.opening
        if matches.similar_passages and matches.share_at_best < _WEAK_MATCH:
            passage = matches.similar_passages[0]
            match, start = matches.best_in(passage), max(passage[0], start)
        snippet = snippet_at(matches, match.offset if match else start, limit, with_lead=with_lead and bool(match))
        filter_offset = self._filter_match(has_text=bool(snippet.text))
        if filter_offset is not None:
            snippet = snippet_at(matches, filter_offset, limit, with_lead=False)
        self._shown = [snippet.span]
        return snippet

    def further(self, limit: SnippetLimit, least_share: float = 0) -> Snippet | None:
        """Returns the next best snippet, if its match has at least `least_share` of the best one's score."""
        for share, offset in self._untried:
            if share < least_share:
                break
            if not any(start <= offset < end for start, end in self._shown):
                snippet = snippet_at(self._matches, offset, limit, with_lead=share > 0, shown=self._shown)
                self._shown.append(snippet.span)
                if snippet.text:
                    return snippet
        return None

    def _shares_and_offsets(self) -> Iterator[tuple[float, int]]:
        """Yields the matches, with their share of the best score, and then the passages that are near in meaning."""
        matches = self._matches
        if matches.best:
            for match in islice(matches.best_first(), _MOST_MATCHES_TRIED):
                yield match.score / matches.best.score, match.offset
        for start, _ in matches.similar_passages:
            yield 0, max(start, matches.opening)

    def _filter_match(self, *, has_text: bool) -> int | None:
        """Returns the offset of the task or property that a filter asked for, in a note that filters alone found.

        A note that has no text to show falls back on its first property.
        """
        item, text = self._matches.item, self._matches.text
        has_words = self._query.words or self._query.prefixes
        if item.kind != "note" or (has_text and has_words):
            return None
        body_start = item.details.body_start
        for choice in self._query.values_of("task"):
            statuses = self._task_statuses(item.source)
            for task in _TASK.finditer(text, body_start):
                if task_choice(statuses.get(task["mark"])) == choice:
                    return task.start()
        keys = [re.escape(condition.key) for condition in self._query.positive if condition.name == "property"]
        for key in keys if has_text else [*keys, r"\w.*?"]:
            if in_frontmatter := re.search(rf"""^["']?{key}["']?:""", text[:body_start], re.M | re.I):
                return in_frontmatter.start()
        for key in keys:
            if inline_field := re.compile(rf"(?<!\w){key}[*_~ ]{{0,4}}::", re.I).search(text, body_start):
                return inline_field.start()
        return None
